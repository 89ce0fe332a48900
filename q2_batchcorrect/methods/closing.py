"""The last step of a count correction: whole reads again, at each sample's own depth."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.options import ThreadOptions
from q2_batchcorrect.solvers.rounding import apportion
from q2_batchcorrect.table import sample_totals
from q2_batchcorrect.threads import map_samples

KEPT_ONE_READ = "; the target lacks it, so only one read was kept"


def whole_reads(weights: sparse.csr_matrix, reads: np.ndarray, seen: sparse.spmatrix) -> sparse.csr_matrix:
    """Turn `weights`, in place, into counts that sum to `reads`, with one or more each as far as the reads go.

    Where they do not go far enough, the cells that are non-zero in `seen` come first.
    """
    weights.eliminate_zeros()
    weights.sort_indices()
    shallow = np.flatnonzero(weights.getnnz(axis=1) > reads)
    observed = seen.tocsr() if len(shallow) else weights
    for sample in shallow:
        cells, own = slice(*weights.indptr[sample : sample + 2]), slice(*observed.indptr[sample : sample + 2])
        row, filled = weights.data[cells], ~np.isin(weights.indices[cells], observed.indices[own])
        row[np.lexsort((-row, filled))[int(reads[sample]) :]] = 0
    weights.eliminate_zeros()
    weights.data = apportion(weights.indptr.astype(np.int64), weights.data, reads)
    return weights


def keep_totals(
    counts: sparse.csc_matrix,
    proposed: sparse.spmatrix,
    movable: np.ndarray,
    fixed_samples: np.ndarray,
    options: ThreadOptions,
    totals: np.ndarray | None = None,
) -> tuple[sparse.csc_matrix, np.ndarray]:
    """Scale `proposed` to each sample's total (or to `totals`), so that a failed library never passes for a deep one.

    Only `movable` features of samples that are not `fixed_samples` change. Also returns the
    features that would have vanished, and keep one read.
    """
    totals = sample_totals(counts) if totals is None else totals
    kept_reads, rescued = sparse.csc_matrix(counts.shape), np.zeros(len(movable), bool)

    def close(weights: sparse.spmatrix, rows: slice) -> sparse.csc_matrix:
        free = select(own := counts[rows], ~fixed_samples[rows], movable)
        fixed = own - free + kept_reads[rows]
        weights = select(weights, ~fixed_samples[rows], movable)
        emptied = (sample_totals(weights) == 0) & ~fixed_samples[rows]
        weights = weights + select(free, emptied, movable) if emptied.any() else weights
        return fixed + whole_reads(weights.tocsr(), (totals[rows] - sample_totals(fixed)).clip(0), free)

    while True:
        closed = map_samples(close, proposed, options)
        erased = np.flatnonzero((closed.getnnz(axis=0) == 0) & (counts.getnnz(axis=0) > 0))
        if not len(erased):
            return closed, rescued
        holders = np.asarray(counts[:, erased].argmax(axis=0)).ravel()
        kept_reads += sparse.csc_matrix((np.ones(len(erased)), (holders, erased)), counts.shape)
        rescued[erased] = True


def with_no_empty_sample(values: sparse.spmatrix, counts: sparse.csc_matrix) -> sparse.csc_matrix:
    """A sample that a published method would empty keeps its counts."""
    return (values + select(counts, sample_totals(values) == 0, np.ones(counts.shape[1], bool))).tocsc()


def select(values: sparse.spmatrix, samples: np.ndarray, features: np.ndarray) -> sparse.csc_matrix:
    """`values` with zeros outside the chosen samples and features."""
    chosen = sparse.csc_matrix(values, copy=True)
    if samples.all() and features.all():
        return chosen
    chosen.data *= samples[chosen.indices] & np.repeat(features, np.diff(chosen.indptr))
    chosen.eliminate_zeros()
    return chosen


def widen(values: sparse.spmatrix, features: np.ndarray) -> sparse.csc_matrix:
    """Columns for the chosen features (a mask) as a whole table, with zeros for the rest."""
    values, stored = values.tocsc(), np.zeros(len(features), int)
    stored[features] = np.diff(values.indptr)
    return sparse.csc_matrix(
        (values.data, values.indices, np.r_[0, np.cumsum(stored)]), (values.shape[0], len(features))
    )

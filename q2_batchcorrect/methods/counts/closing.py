"""The last step of a count correction: whole reads again, at each sample's own depth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.methods.counts.depths import has_failed, measure_depths, scale_factors
from q2_batchcorrect.parallel.threads import map_samples
from q2_batchcorrect.solvers.rounding import apportion
from q2_batchcorrect.spec.options import MethodRunOptions, ThreadOptions
from q2_batchcorrect.stats.shares import sample_totals

FEWEST_NON_ZEROS = 3  # A feature in fewer samples is left alone.
TRACE = 0.001  # The most of its sample that a filled zero may hold, unless that is under one read.
# No feature is erased, so a batch that was lowered further would hold too many single reads. All then go to the
# deepest batch's depth, unless the user named the reference.
_MOST_LOWERED = 4
_SLIGHT = 0.25  # A log factor that is too small to be worth changing the features that were left alone.
KEPT_ONE_READ = "; the target lacks it, so only one read was kept"


@dataclass(frozen=True)
class Closing:
    """Turns a method's proposal for some samples into rows of the table."""

    table: Table
    movable: np.ndarray  # The features that the proposal is for. The rest keep their share.
    moved: np.ndarray  # The samples that it is for.
    factors: np.ndarray  # What each sample's total is multiplied by.
    failed: np.ndarray | None  # Libraries that get no fill. With None, fills have no limit.
    largest: float = np.inf  # Scaling lets no count pass this.
    reserved: sparse.csc_matrix | None = None  # Reads that are kept whatever is proposed.

    def of_shares(self, shares: sparse.csr_matrix, rows: slice) -> sparse.csc_matrix:
        """`shares` have a column for each movable feature."""
        shares.data *= np.repeat(self.table.totals[rows], np.diff(shares.indptr))
        shape = shares.shape[0], len(self.movable)
        return self(
            sparse.csr_matrix((shares.data, np.flatnonzero(self.movable)[shares.indices], shares.indptr), shape), rows
        )

    def __call__(self, proposed: sparse.spmatrix, rows: slice) -> sparse.csc_matrix:
        own, factors = self.table.values[rows], self._bounded_factors(proposed, rows)
        moved, counts = self.moved[rows] | (factors != 1), self.table.holds_counts
        free = select(own, moved, self.movable)
        fixed, totals, reads = own - free, self.table.totals[rows], sample_totals(free)
        if (factors != 1).any():
            rescaled = np.where(abs(np.log(factors)) > _SLIGHT, factors, 1)
            fixed.data = np.round(fixed.data * rescaled[fixed.indices]).clip(1)
            totals = np.round(totals * factors).clip(1)
            reads = np.maximum(totals - sample_totals(fixed), np.ceil(reads * factors / 2)) * (reads > 0)
        if self.reserved is not None:
            fixed, reads = fixed + self.reserved[rows], (reads - sample_totals(self.reserved[rows])).clip(0)

        weights = select(proposed, moved, self.movable)
        observed = weights if self.failed is None else weights.multiply(free > 0)
        emptied = sample_totals(observed) == 0
        observed = observed + select(free, emptied, self.movable) if emptied.any() else observed
        if self.failed is not None and observed.nnz != weights.nnz:
            fills = select(weights - weights.multiply(free > 0), ~self.failed[rows] & ~emptied, self.movable)
            fills = _traces(fills.tocsr(), reads / sample_totals(weights).clip(1e-300), totals, counts)
            fills = _affordable(fills, np.minimum(reads / 2, reads - counts * observed.getnnz(axis=1)))
            fixed, reads = fixed + fills, reads - sample_totals(fills)
        if counts:
            closed = fixed + whole_reads(observed.tocsr(), reads, free)
            if (factors > 1).any():
                closed.data = np.minimum(closed.data, np.maximum(self.largest, self.table.totals[rows])[closed.indices])
            return closed
        return fixed + sparse.diags(reads / sample_totals(observed).clip(1e-300)) @ observed

    def _bounded_factors(self, proposed: sparse.spmatrix, rows: slice) -> np.ndarray:
        factors, totals = self.factors[rows], self.table.totals[rows]
        if (factors * totals <= self.largest).all():
            return factors
        peaks = proposed.max(axis=1).toarray().ravel() / sample_totals(proposed).clip(1e-300)
        return np.where(
            factors * totals * peaks > self.largest, np.minimum(factors, (self.largest / totals).clip(1)), factors
        )


def _traces(fills: sparse.csr_matrix, scales: np.ndarray, totals: np.ndarray, counts: bool) -> sparse.csr_matrix:
    stored = np.diff(fills.indptr)
    values, most = fills.data * np.repeat(scales, stored), np.repeat(TRACE * totals, stored)
    fills.data = np.minimum(np.round(values), np.floor(most)).clip(1) if counts else np.minimum(values, most)
    return fills


def _affordable(fills: sparse.csr_matrix, budgets: np.ndarray) -> sparse.csr_matrix:
    """A shallow sample keeps only its largest fills."""
    fills.sort_indices()
    for sample in np.flatnonzero(sample_totals(fills) > budgets):
        row = fills.data[fills.indptr[sample] : fills.indptr[sample + 1]]
        order = np.argsort(-row, kind="stable")
        row[order[np.cumsum(row[order]) > budgets[sample]]] = 0
    fills.eliminate_zeros()
    return fills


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
    table: Table,
    proposed: sparse.spmatrix,
    movable: np.ndarray,
    options: ThreadOptions,
    moved: np.ndarray | None = None,
) -> sparse.csc_matrix:
    """For a method that leaves presence as it is: `proposed`, scaled to each sample's total."""
    everyone = np.ones(len(table.totals), bool)
    closing = Closing(table, movable, everyone if moved is None else moved, 1.0 * everyone, None)
    return _erasing_nothing(closing, proposed, options)[0]


def at_one_depth(
    study: CountStudy, proposed: sparse.spmatrix, movable: np.ndarray, reference: int | None, options: MethodRunOptions
) -> tuple[sparse.csc_matrix, np.ndarray, np.ndarray]:
    """For a method that changes presence. Also gives the features that keep one read, and each sample's factor."""
    table, batch = study.table, study.design.batch.values
    references = unscaled = np.arange(batch.max() + 1) == reference
    depths = measure_depths(table, table.totals, batch, references | (reference is None))
    if getattr(options, "reference_batch", None) is None and depths.reads.max() > _MOST_LOWERED * depths.common:
        depths, unscaled = replace(depths, common=depths.reads.max()), np.zeros_like(references)
    factors, failed = scale_factors(depths, unscaled)[batch], has_failed(table, table.totals, batch, depths)
    closing = Closing(table, movable, ~references[batch], factors, failed, float(depths.largest))
    return *_erasing_nothing(closing, proposed, options), factors


def _erasing_nothing(
    closing: Closing, proposed: sparse.spmatrix, options: ThreadOptions
) -> tuple[sparse.csc_matrix, np.ndarray]:
    """Also gives the features that would have vanished, and keep one read."""
    counts, rescued = closing.table.values, np.zeros(len(closing.movable), bool)
    while True:
        closed = map_samples(closing, proposed, options)
        erased = np.flatnonzero((closed.getnnz(axis=0) == 0) & (counts.getnnz(axis=0) > 0))
        if not len(erased):
            return closed, rescued
        rescued[erased] = True
        holders = np.asarray(counts[:, rescued].argmax(axis=0)).ravel()
        reserved = sparse.csc_matrix((np.ones(len(holders)), (holders, np.flatnonzero(rescued))), counts.shape)
        closing = replace(closing, reserved=reserved)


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

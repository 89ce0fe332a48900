"""The last step of a count correction: whole reads again, at each sample's own depth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.methods.counts.depths import has_failed, measure_depths, scale_factors
from q2_batchcorrect.methods.counts.selecting import select
from q2_batchcorrect.parallel.threads import map_samples
from q2_batchcorrect.solvers.rounding import apportion
from q2_batchcorrect.spec.options import MethodRunOptions, ThreadOptions
from q2_batchcorrect.stats.shares import sample_totals

FEWEST_NON_ZEROS = 3  # A feature in fewer samples is left alone.
ALL_TOO_RARE = f"No feature is in {FEWEST_NON_ZEROS} or more samples. Collapse the table to a higher rank."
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
        features = np.flatnonzero(self.movable)[shares.indices]
        proposed = sparse.csr_matrix((shares.data, features, shares.indptr), (shares.shape[0], len(self.movable)))
        return self(proposed, rows)

    def __call__(self, proposed: sparse.spmatrix, rows: slice) -> sparse.csc_matrix:
        """The `fixed` cells are set aside, and each sample's other `reads` are shared out as proposed."""
        factors = self._bounded_factors(proposed, rows)
        moved = self.moved[rows] | (factors != 1)
        raw = self.table.values[rows]
        free = select(raw, moved, self.movable)
        fixed = raw - free
        totals = self.table.totals[rows]
        reads = sample_totals(free)
        if (factors != 1).any():
            rescaled = np.where(abs(np.log(factors)) > _SLIGHT, factors, 1)
            fixed.data = np.round(fixed.data * rescaled[fixed.indices]).clip(1)
            totals = np.round(totals * factors).clip(1)
            reads = np.maximum(totals - sample_totals(fixed), np.ceil(reads * factors / 2)) * (reads > 0)
        if self.reserved is not None:
            fixed = fixed + self.reserved[rows]
            reads = (reads - sample_totals(self.reserved[rows])).clip(0)

        weights = select(proposed, moved, self.movable)
        observed = weights if self.failed is None else weights.multiply(free > 0)
        emptied = sample_totals(observed) == 0
        if emptied.any():
            observed = observed + select(free, emptied, self.movable)
        if self.failed is not None and observed.nnz != weights.nnz:
            fills = select(weights - weights.multiply(free > 0), ~self.failed[rows] & ~emptied, self.movable)
            reads_per_weight = reads / sample_totals(weights).clip(1e-300)
            fills = _traces(fills.tocsr(), reads_per_weight, totals, self.table.holds_counts)
            spare = reads - observed.getnnz(axis=1) if self.table.holds_counts else reads
            fills = _affordable(fills, np.minimum(reads / 2, spare))
            fixed = fixed + fills
            reads = reads - sample_totals(fills)

        if not self.table.holds_counts:
            return fixed + sparse.diags(reads / sample_totals(observed).clip(1e-300)) @ observed
        closed = fixed + whole_reads(observed.tocsr(), reads, free)
        if (factors > 1).any():
            closed.data = np.minimum(closed.data, np.maximum(self.largest, self.table.totals[rows])[closed.indices])
        return closed

    def _bounded_factors(self, proposed: sparse.spmatrix, rows: slice) -> np.ndarray:
        """Lower, for a sample whose largest count would pass `largest`."""
        factors = self.factors[rows]
        totals = self.table.totals[rows]
        if (factors * totals <= self.largest).all():
            return factors
        peak_shares = proposed.max(axis=1).toarray().ravel() / sample_totals(proposed).clip(1e-300)
        lowered = np.minimum(factors, (self.largest / totals).clip(1))
        return np.where(factors * totals * peak_shares > self.largest, lowered, factors)


def _traces(fills: sparse.csr_matrix, scales: np.ndarray, totals: np.ndarray, whole: bool) -> sparse.csr_matrix:
    """The fills, scaled for each sample, and held to a trace of its total."""
    stored = np.diff(fills.indptr)
    values = fills.data * np.repeat(scales, stored)
    most = np.repeat(TRACE * totals, stored)
    fills.data = np.minimum(np.round(values), np.floor(most)).clip(1) if whole else np.minimum(values, most)
    return fills


def _affordable(fills: sparse.csr_matrix, budgets: np.ndarray) -> sparse.csr_matrix:
    """A shallow sample keeps only its largest fills."""
    fills.sort_indices()
    for sample in np.flatnonzero(sample_totals(fills) > budgets):
        row = fills.data[_cells_of(fills, sample)]
        order = np.argsort(-row, kind="stable")
        row[order[np.cumsum(row[order]) > budgets[sample]]] = 0
    fills.eliminate_zeros()
    return fills


def _cells_of(values: sparse.csr_matrix, sample: int) -> slice:
    return slice(values.indptr[sample], values.indptr[sample + 1])


def whole_reads(weights: sparse.csr_matrix, reads: np.ndarray, seen: sparse.spmatrix) -> sparse.csr_matrix:
    """Turn `weights`, in place, into counts that sum to `reads`, with one or more each as far as the reads go.

    Where they do not go far enough, the cells that are non-zero in `seen` come first.
    """
    weights.eliminate_zeros()
    weights.sort_indices()
    shallow = np.flatnonzero(weights.getnnz(axis=1) > reads)
    if len(shallow):
        seen = seen.tocsr()
    for sample in shallow:
        cells = _cells_of(weights, sample)
        row = weights.data[cells]
        filled = ~np.isin(weights.indices[cells], seen.indices[_cells_of(seen, sample)])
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
    n_samples = len(table.totals)
    moved = np.ones(n_samples, bool) if moved is None else moved
    closing = Closing(table, movable, moved, factors=np.ones(n_samples), failed=None)
    return _erasing_nothing(closing, proposed, options)[0]


def at_one_depth(
    study: CountStudy, proposed: sparse.spmatrix, movable: np.ndarray, reference: int | None, options: MethodRunOptions
) -> tuple[sparse.csc_matrix, np.ndarray, np.ndarray]:
    """For a method that changes presence. Also gives the features that keep one read, and each sample's factor."""
    table = study.table
    batch = study.design.batch.values
    references = unscaled = np.arange(batch.max() + 1) == reference
    depths = measure_depths(table, table.totals, batch, references | (reference is None))
    if getattr(options, "reference_batch", None) is None and depths.reads.max() > _MOST_LOWERED * depths.common:
        depths = replace(depths, common=depths.reads.max())
        unscaled = np.zeros_like(references)
    factors = scale_factors(depths, unscaled)[batch]
    failed = has_failed(table, table.totals, batch, depths)
    closing = Closing(table, movable, ~references[batch], factors, failed, float(depths.largest))
    closed, rescued = _erasing_nothing(closing, proposed, options)
    return closed, rescued, factors


def _erasing_nothing(
    closing: Closing, proposed: sparse.spmatrix, options: ThreadOptions
) -> tuple[sparse.csc_matrix, np.ndarray]:
    """Also gives the features that would have vanished, and keep one read."""
    counts = closing.table.values
    rescued = np.zeros(len(closing.movable), bool)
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
    return (values + select(counts, samples=sample_totals(values) == 0)).tocsc()

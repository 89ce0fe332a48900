"""Correct centred log-ratios, and turn them back into counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.methods.counts.closing import FEWEST_NON_ZEROS, keep_totals
from q2_batchcorrect.metrics.distances import PSEUDOCOUNT
from q2_batchcorrect.parallel.blocks import Block, map_blocks, map_to_table, to_columns
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.options import PublishedRunOptions
from q2_batchcorrect.stats.shares import sample_totals

_HALF_READ = 0.5
_MOST_LOG_COUNT = 60

# From some features' log-ratios (features by samples) and their places: new values, and why any were left alone.
Adjust = Callable[[np.ndarray, slice], tuple[np.ndarray, np.ndarray]]
_Adjusted = Callable[[Block], tuple[np.ndarray, np.ndarray]]  # The same, from their counts.


@dataclass(frozen=True)
class CorrectedRatios:
    """Either form costs as much as the correction itself, so each is made on request."""

    counts: Callable[[], Corrected]
    log_ratios: Callable[[], np.ndarray]  # Samples by features. The caller must not change them.
    centred: bool = False  # They are without their features' means.

    def then(self, step: Callable[[Corrected], Corrected]) -> "CorrectedRatios":
        """With a further step for the counts."""
        return replace(self, counts=partial(_after, step, self.counts))


def _after(step: Callable[[Corrected], Corrected], counts: Callable[[], Corrected]) -> Corrected:
    return step(counts())


@dataclass(frozen=True)
class LogRatios:
    """log(count + 0.5), less each sample's mean."""

    centres: np.ndarray

    @classmethod
    def of(cls, counts: sparse.csc_matrix) -> "LogRatios":
        return cls(sample_totals(_logs(counts)) / counts.shape[1])

    def __call__(self, block: Block) -> np.ndarray:
        return self.dense(block.matrix())

    def dense(self, counts: sparse.csc_matrix) -> np.ndarray:
        """For some of the table's features, as features by samples."""
        ratios = np.empty(counts.shape[::-1])  # NumPy gives it large pages, which `zeros` may not get.
        _logs(counts).toarray(out=ratios.T)
        ratios -= self.centres
        return ratios


def _logs(counts: sparse.csc_matrix) -> sparse.csc_matrix:
    return sparse.csc_matrix((np.log1p(counts.data / PSEUDOCOUNT), counts.indices, counts.indptr), counts.shape)


def correct_log_ratios(
    study: CountStudy, options: PublishedRunOptions, adjust: Adjust, models: np.ndarray | str, centred: bool = False
) -> CorrectedRatios:
    """`models` words the status. If `centred`, the log-ratios are given without their features' means."""
    ratios = LogRatios.of(study.table.values)
    adjusted = partial(_adjusted, ratios, adjust)
    counts = partial(_counts, study.table, options, ratios, adjusted, models)
    return CorrectedRatios(counts, partial(_log_ratios, adjusted, study.table.values, options, centred), centred)


def from_adjusted(
    study: CountStudy,
    options: PublishedRunOptions,
    ratios: LogRatios,
    values: np.ndarray,
    obstacles: np.ndarray,
    models: np.ndarray | str,
) -> CorrectedRatios:
    """For a method that has adjusted all the `ratios` at once, to `values` (features by samples)."""
    counts = partial(_counts, study.table, options, ratios, partial(_look_up, values, obstacles), models)
    return CorrectedRatios(counts, values.transpose)


def _adjusted(ratios: LogRatios, adjust: Adjust, block: Block) -> tuple[np.ndarray, np.ndarray]:
    return adjust(ratios(block), block.features)


def _look_up(values: np.ndarray, obstacles: np.ndarray, block: Block) -> tuple[np.ndarray, np.ndarray]:
    return values[block.features], obstacles[block.features]


def _counts(
    table: Table, options: PublishedRunOptions, ratios: LogRatios, adjusted: _Adjusted, models: np.ndarray | str
) -> Corrected:
    work = partial(_proposed, adjusted, ratios.centres, table.totals, options.as_published)
    proposed, obstacles = map_to_table(work, table.values, options, "Correcting log-ratios")
    # Such a feature's counts stay, but its log-ratios are corrected all the same.
    obstacles[table.values.getnnz(axis=0) < FEWEST_NON_ZEROS] = f"in fewer than {FEWEST_NON_ZEROS} samples"
    movable = obstacles == ""
    return Corrected(keep_totals(table, proposed, movable, options), np.where(movable, models, obstacles))


def _proposed(
    adjusted: _Adjusted, centres: np.ndarray, depths: np.ndarray, as_published: bool, block: Block
) -> tuple[sparse.csc_matrix, np.ndarray]:
    """Counts on each sample's own scale. Only as published does presence change, at half a read."""
    ratios, obstacles = adjusted(block)
    raw = block.dense()
    counts = PSEUDOCOUNT * np.expm1((ratios + centres).clip(max=_MOST_LOG_COUNT))
    # A scale fitted mostly to zeros can blow a non-zero up, so no share exceeds its feature's largest.
    counts = np.minimum(counts, (raw / depths).max(axis=1, keepdims=True) * depths)
    if as_published:
        return to_columns(counts * (counts >= _HALF_READ)), obstacles
    return to_columns(counts.clip(_HALF_READ) * (raw > 0)), obstacles


def _log_ratios(
    adjusted: _Adjusted, counts: sparse.csc_matrix, options: PublishedRunOptions, centred: bool
) -> np.ndarray:
    limits.check("cells in a dense table", counts.shape[0] * counts.shape[1])
    ratios = np.vstack([values for values, _ in map_blocks(adjusted, counts, options, "Log-ratios")]).T
    return ratios - ratios.mean(axis=0) if centred else ratios

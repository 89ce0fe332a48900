"""Correct centred log-ratios, and turn them back into counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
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


@dataclass(frozen=True, kw_only=True)
class CorrectedRatios(Corrected):
    log_ratios: Callable[[], np.ndarray]  # Samples by features. They are dense, so they are made on request.
    centred: bool  # They are without their features' means.


@dataclass(frozen=True)
class LogRatios:
    """log(count + 0.5), less each sample's mean."""

    centres: np.ndarray

    @classmethod
    def of(cls, counts: sparse.csc_matrix) -> "LogRatios":
        return cls(sample_totals((counts / PSEUDOCOUNT).log1p()) / counts.shape[1])

    def __call__(self, block: Block) -> np.ndarray:
        return block.dense(np.log1p(block.values / PSEUDOCOUNT)) - self.centres


@dataclass(frozen=True)
class _Adjusted:
    ratios: LogRatios
    adjust: Adjust
    depths: np.ndarray
    as_published: bool

    def __call__(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        return self.adjust(self.ratios(block), block.features)

    def proposed(self, block: Block) -> tuple[sparse.csc_matrix, np.ndarray]:
        """Counts on each sample's own scale. Only as published does presence change, at half a read."""
        adjusted, obstacles = self(block)
        raw = block.dense()
        counts = PSEUDOCOUNT * np.expm1((adjusted + self.ratios.centres).clip(max=_MOST_LOG_COUNT))
        # A scale fitted mostly to zeros can blow a non-zero up, so no share exceeds its feature's largest.
        counts = np.minimum(counts, (raw / self.depths).max(axis=1, keepdims=True) * self.depths)
        if self.as_published:
            return to_columns(counts * (counts >= _HALF_READ)), obstacles
        return to_columns(counts.clip(_HALF_READ) * (raw > 0)), obstacles


def correct_log_ratios(
    study: CountStudy, options: PublishedRunOptions, adjust: Adjust, models: np.ndarray | str, centred: bool = False
) -> CorrectedRatios:
    """`models` words the status. If `centred`, the log-ratios are given without their features' means."""
    counts = study.table.values
    work = _Adjusted(LogRatios.of(counts), adjust, study.table.totals, options.as_published)
    proposed, obstacles = map_to_table(work.proposed, counts, options, "Correcting log-ratios")
    # Such a feature's counts stay, but its log-ratios are corrected all the same.
    obstacles[counts.getnnz(axis=0) < FEWEST_NON_ZEROS] = f"in fewer than {FEWEST_NON_ZEROS} samples"
    movable = obstacles == ""
    values = keep_totals(study.table, proposed, movable, options)
    log_ratios = partial(_log_ratios, work, counts, options, centred)
    return CorrectedRatios(values, np.where(movable, models, obstacles), log_ratios=log_ratios, centred=centred)


def _log_ratios(work: _Adjusted, counts: sparse.csc_matrix, options: PublishedRunOptions, centred: bool) -> np.ndarray:
    limits.check("cells in a dense table", counts.shape[0] * counts.shape[1])
    ratios = np.vstack([adjusted for adjusted, _ in map_blocks(work, counts, options, "Log-ratios")]).T
    return ratios - ratios.mean(axis=0) if centred else ratios

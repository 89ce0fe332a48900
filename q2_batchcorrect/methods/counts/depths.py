"""Detection goes with depth, so a correction that evens out detection also brings the batches to one depth.

Otherwise the shallow batch would be the richer one after rarefying.
"""

import numpy as np

from q2_batchcorrect.data.counts.model import Depths
from q2_batchcorrect.data.counts.table import Table

# A library has failed below either of these shares of its batch's median.
FAILED_READS = 0.02
FAILED_RICHNESS = 0.2


def measure_depths(table: Table, totals: np.ndarray, batch: np.ndarray, in_target: np.ndarray) -> Depths:
    """The common depth is the geometric mean of the medians of the batches `in_target`."""
    reads = _batch_medians(totals, batch)
    common = np.exp(np.log(reads[in_target]).mean())
    if not table.holds_counts:
        reads = np.zeros(len(reads))
        common = 0.0
    return Depths(reads, _batch_medians(table.richness, batch), np.array(common), largest=np.array(totals.max()))


def _batch_medians(values: np.ndarray, batch: np.ndarray) -> np.ndarray:
    ordered = values[np.lexsort((values, batch))]
    sizes = np.unique(batch, return_counts=True)[1]
    firsts = np.cumsum(sizes) - sizes
    return (ordered[firsts + (sizes - 1) // 2] + ordered[firsts + sizes // 2]) / 2


def scale_factors(depths: Depths, references: np.ndarray) -> np.ndarray:
    """One for each batch. Reference batches, and relative abundances, keep their totals."""
    scaled = (depths.reads > 0) & (depths.common > 0) & ~references
    return np.where(scaled, depths.common / depths.reads.clip(1e-300), 1.0)


def has_failed(table: Table, totals: np.ndarray, batch: np.ndarray, depths: Depths) -> np.ndarray:
    shallow = table.holds_counts & (totals < FAILED_READS * depths.reads[batch])
    return shallow | (table.richness < FAILED_RICHNESS * depths.richness[batch])


def depth_notes(factors: np.ndarray) -> tuple[str, ...]:
    if (factors == 1).all():
        return ()
    return (
        "Each batch's totals were scaled by one factor, so that the batches have the same median depth "
        f"(factors from {factors.min():.3g} to {factors.max():.3g}).",
    )

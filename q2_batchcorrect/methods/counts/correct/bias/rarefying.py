"""Score each non-zero share by the chance that it would be detected at a lower depth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.parallel.threads import column_ranges

# Rarefying depths, in reads for each typical occurrence of a feature. The first gives its mean share, and the last
# its prevalence.
_DEPTHS = np.array([0.02, 0.5, 5.0, 1000.0])
_ANCHOR = 1  # The depth whose chance of detection best follows Bray-Curtis distance.
_RIDGE = 2.0  # Over the root of the number of non-zeros. It keeps the weights from fitting noise.
_TOKEN_VARIANCE = 1e-9  # Of a depth's sum of squares, for one that does not vary within batches.
_LEAST_VARIANCE = 1e-100  # For a feature so faint that its chances round to zero.
_LEAST_MISS = 1e-9  # The chance that rarefying drops one read.
_LEAST_LOG_MISS = -30.0  # And that it drops all the others.
_CELLS_IN_CACHE = 2**15  # Scored together.


class Reads(NamedTuple):
    """What is known of each sample's and each batch's sequencing."""

    batch: np.ndarray
    sizes: np.ndarray  # Of the batches.
    grains: np.ndarray  # The share of one read in each sample.
    floors: np.ndarray  # The least share that most samples of each batch can show.


@dataclass(frozen=True)
class _Layout:
    """Which feature and batch each cell of some features is in. Cells, or features, run along an array's last axis."""

    lengths: np.ndarray  # Each feature's number of cells.
    places: np.ndarray  # Of each cell, in a flat matrix of features by batches.
    n_batches: int

    @classmethod
    def of(cls, lengths: np.ndarray, batch: np.ndarray, n_batches: int) -> "_Layout":
        return cls(lengths, np.repeat(n_batches * np.arange(len(lengths)), lengths) + batch, n_batches)

    def to_cells(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self.lengths, axis=-1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, np.cumsum(self.lengths) - self.lengths, axis=-1)

    def batch_sums(self, values: np.ndarray) -> np.ndarray:
        """Features by batches."""
        return np.bincount(self.places, values, len(self.lengths) * self.n_batches).reshape(-1, self.n_batches)


def shift_scores(
    starts: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    factors: np.ndarray,
    yardsticks: np.ndarray,
    reads: Reads,
    floors: np.ndarray,
) -> np.ndarray:
    """Two scores for each stored cell, whose means rise by 1 with the feature's log share. A zero scores 0.

    If n reads each stand for a share u, then 1 - (1 - t u)^n is the chance of a detection at depth t. Its mean,
    1 - exp(-t * share), is the same however deeply the sample was read, as long as t u <= 1. The first score is the
    steadiest blend of several depths, and the second takes one depth alone.

    A cell's share is `shares`, of a compressed sparse column matrix, times `factors` (features by batches) over its
    sample's yardstick. `floors` are the batches' floors over their yardsticks.
    """
    scores = np.empty((2, len(rows)))
    for part in column_ranges(starts, _CELLS_IN_CACHE):
        lengths = np.diff(starts[part.start : part.stop + 1])
        part_factors = factors[part][lengths > 0]
        cells = slice(starts[part.start], starts[part.stop])
        samples = rows[cells].astype(np.intp)
        layout = _Layout.of(lengths[lengths > 0], reads.batch[samples], len(floors))
        scales = part_factors.take(layout.places) / yardsticks[samples]
        grains = reads.grains[samples]

        seen = layout.batch_sums(scales) > 0
        deepest = 1 / (seen * floors * part_factors).max(axis=1)
        depths = np.minimum(_DEPTHS[:, None] / _typical_shares(layout, shares[cells] * scales), deepest)
        chances, slopes = _chances(layout, depths, grains * scales, shares[cells] / grains)
        slopes /= seen @ reads.sizes
        weights = _best_weights(layout, chances, slopes, reads.sizes)
        scores[0, cells] = np.einsum("ij,ij->j", layout.to_cells(weights), chances)
        scores[1, cells] = chances[_ANCHOR] / layout.to_cells(slopes[_ANCHOR])
    return scores


def _typical_shares(layout: _Layout, shares: np.ndarray) -> np.ndarray:
    """Each feature's geometric mean, weighted by root share."""
    roots = np.sqrt(shares)
    return np.exp(layout.sums(roots * np.log(shares)) / layout.sums(roots))


def _chances(
    layout: _Layout, depths: np.ndarray, grains: np.ndarray, n_reads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each depth: each cell's chance of a detection, and the slope of each feature's sum of them in log share."""
    chances = np.empty((len(depths), len(grains)))
    slopes = np.empty(depths.shape)
    others = n_reads - 1
    for k, depth in enumerate(depths):
        kept = np.minimum(layout.to_cells(depth) * grains, 1 - _LEAST_MISS)
        missed = 1 - kept
        others_missed = np.exp(np.maximum(others * np.log(missed), _LEAST_LOG_MISS))
        chances[k] = 1 - others_missed * missed
        slopes[k] = layout.sums(n_reads * kept * others_missed)
    return chances, slopes


def _best_weights(layout: _Layout, chances: np.ndarray, slopes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Weights for the depths that give a slope of 1 with the least variance within batches. Zeros add nothing.

    With C the covariance of a feature's `chances` within batches and s their `slopes`, these are C^-1 s / (s' C^-1 s).
    """
    n_depths, n_features = slopes.shape
    products = np.empty((n_features, n_depths, n_depths))
    for k in range(n_depths):
        for other in range(k + 1):
            products[:, k, other] = products[:, other, k] = layout.sums(chances[k] * chances[other])
    sums = np.stack([layout.batch_sums(each) for each in chances], axis=1)
    covariances = products - (sums / sizes) @ sums.transpose(0, 2, 1)
    ridges = covariances * (_RIDGE / np.sqrt(layout.lengths))[:, None, None]
    covariances += np.eye(n_depths) * (ridges + _TOKEN_VARIANCE * products + _LEAST_VARIANCE)
    weights = np.linalg.solve(covariances, slopes.T[:, :, None])[:, :, 0].T
    return weights / (weights * slopes).sum(axis=0)

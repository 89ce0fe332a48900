"""What each sample's counts are measured against, and how far its group must be thinned to match the other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.scores import Abundances, Depths
from q2_batchcorrect.inference.differential.counts.sums import TINY, ScoreSums
from q2_batchcorrect.parallel.blocks import Block, split

_MOST_ANCHORS = 200
_SIZE_ROUNDS = 2
_MOST_SHIFT_ROUNDS = 6
_SETTLED = 1.0  # A further shift, in its standard errors.
_PRIOR_FEATURES = 2  # The weight of a sample's total, beside that of its features.
_OUTLYING = 3.0  # Standard errors from the majority, beyond which a feature has no say in it.
_BIWEIGHT_STEPS = 20
_OWN_GAP = 2.5  # Standard errors by which a batch's gap in depth must stand out to be taken as its own.
_LEAST_KEPT = 1e-4
_MOST_WEIGHT = 0.8  # The quantile at which features' weights are capped, so that no few can be the majority.


@dataclass(frozen=True)
class Yardstick:
    depths: Depths
    variance: float  # Of the log fold change that it takes as none.

    @classmethod
    def of(
        cls, values: sparse.csc_matrix, one_read: np.ndarray, totals: np.ndarray, comparison: Comparison
    ) -> "Yardstick":
        """Sizes follow the commonest features, and are then shifted until the majority of those show no effect."""
        commonest = np.sort(np.argsort(-values.getnnz(axis=0), kind="stable")[:_MOST_ANCHORS])
        anchors = values[:, commonest]
        blocks = [Block.of(anchors)] if anchors.shape[0] * anchors.shape[1] < 2**21 else list(split(anchors))
        depths = Depths(one_read, np.log(totals / one_read), np.ones(len(totals)))
        for _ in range(_SIZE_ROUNDS):
            depths = replace(depths, log_size=depths.log_size + _typical_excess(blocks, comparison, depths))
        depths = _levelled(depths, comparison)
        for _ in range(_MOST_SHIFT_ROUNDS):
            effects, errors = np.hstack([_rough_effects(block, comparison, depths) for block in blocks])
            shift, variance = _majority(effects, errors)
            depths = _levelled(replace(depths, log_size=depths.log_size + shift * comparison.variable), comparison)
            if shift**2 <= _SETTLED * variance:
                break
        return cls(depths, variance)


def _typical_excess(blocks: list[Block], comparison: Comparison, depths: Depths) -> np.ndarray:
    """How far each sample's features lie above their usual logs, with the steadier features counting for more."""
    excess, weight = np.zeros((2, len(depths.kept)))
    precisions = []
    for block in blocks:
        cells = Abundances(block, comparison.batch, len(comparison.information), depths)
        precisions.append(1 / cells.spread)
        weights = precisions[-1][block.cell_features()]
        excess += np.bincount(block.rows, weights * cells.logs.values, len(excess))
        weight += np.bincount(block.rows, weights, len(excess))
    return excess / (weight + _PRIOR_FEATURES * np.median(np.concatenate(precisions)))


def _rough_effects(block: Block, comparison: Comparison, depths: Depths) -> np.ndarray:
    score = Abundances(block, comparison.batch, len(comparison.information), depths).scores()[0]
    sums = ScoreSums.of(comparison, block, score)
    usable = (sums.rate > 0) & (sums.variance > 2 * TINY)
    return np.array([sums.total, np.sqrt(sums.variance)])[:, usable] / sums.rate[usable]


def _majority(effects: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """The effect that most features share, by Tukey's biweight from the median, and its variance."""
    if not len(effects):
        return 0.0, 0.0
    precisions = np.minimum(errors**-2, np.quantile(errors**-2, _MOST_WEIGHT))
    order = np.argsort(effects)
    votes = np.cumsum(np.sqrt(precisions[order]))
    centre = effects[order][np.searchsorted(votes, votes[-1] / 2)]
    for _ in range(_BIWEIGHT_STEPS):
        weights = precisions * (1 - ((effects - centre) / (_OUTLYING * errors)) ** 2).clip(0) ** 2
        centre = weights @ effects / weights.sum()
    return float(centre), float(1 / weights.sum())


def _levelled(depths: Depths, comparison: Comparison) -> Depths:
    """With the deeper side thinned, or it would seem to hold every rare feature more often."""
    residuals = comparison.residuals(depths.log_size)
    information = comparison.information
    sums = comparison.units.sums @ (comparison.contrast * residuals)
    gap = sums.sum() / information.sum()
    own = (sums - gap * information) / information.clip(TINY)
    noise = comparison.units.sums @ (comparison.variance_weights * (residuals - gap * comparison.contrast) ** 2)
    own *= own**2 * information**2 > _OWN_GAP**2 * noise + TINY
    gaps = gap + own - own @ information / information.sum()
    surplus = gaps[comparison.sample_batch] * comparison.variable
    least = np.full(len(information), np.inf)
    np.minimum.at(least, comparison.sample_batch, surplus)
    return replace(depths, kept=np.exp(least[comparison.sample_batch] - surplus).clip(_LEAST_KEPT))

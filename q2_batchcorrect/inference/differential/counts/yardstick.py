"""What each sample's counts are measured against, and how far its group must be thinned to match the other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.reads import Depths
from q2_batchcorrect.inference.differential.counts.scores import Abundances
from q2_batchcorrect.inference.differential.counts.sums import TINY, ScoreSums
from q2_batchcorrect.parallel.blocks import Block, split_sparingly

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
    anchors: np.ndarray  # The features that it rests on.

    @classmethod
    def of(cls, values: sparse.csc_matrix, depths: Depths, comparison: Comparison) -> "Yardstick":
        """Sizes follow the commonest features, and are then shifted until the majority of those show no effect."""
        commonest = np.sort(np.argsort(-values.getnnz(axis=0), kind="stable")[:_MOST_ANCHORS])
        blocks = list(split_sparingly(values[:, commonest]))
        for _ in range(_SIZE_ROUNDS):
            depths = depths.shifted(_typical_excess(blocks, comparison, depths))
        depths = _levelled(depths, comparison)
        for _ in range(_MOST_SHIFT_ROUNDS):
            effects, errors = np.hstack([_rough_effects(block, comparison, depths) for block in blocks])
            shift, variance = _majority(effects, errors)
            depths = _levelled(depths.shifted(shift * comparison.variable), comparison)
            if shift**2 <= _SETTLED * variance:
                break
        return cls(depths, variance, commonest)


def _typical_excess(blocks: list[Block], comparison: Comparison, depths: Depths) -> np.ndarray:
    """How far each sample's features lie above their usual logs, with the steadier features counting for more."""
    excess, weight = np.zeros((2, len(depths.kept)))
    precisions = []
    for block in blocks:
        cells = Abundances(block, comparison, depths)
        precisions.append(1 / cells.spread)
        weights = precisions[-1][block.cell_features()]
        excess += np.bincount(block.rows, weights * cells.logs.values, len(excess))
        weight += np.bincount(block.rows, weights, len(excess))
    return excess / (weight + _PRIOR_FEATURES * np.median(np.concatenate(precisions)))


def _rough_effects(block: Block, comparison: Comparison, depths: Depths) -> np.ndarray:
    score = Abundances(block, comparison, depths).scores()[0]
    sums = ScoreSums.of(comparison, block, score)
    usable = sums.can_move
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
    noise = ((residuals - gap * comparison.contrast) ** 2).sum() / max(len(residuals) - comparison.n_batches, 1)
    stands_out = (sums - gap * information) ** 2 > _OWN_GAP**2 * noise * information + TINY
    common = sums[~stands_out].sum() / max(information[~stands_out].sum(), TINY)
    gaps = np.where(stands_out, sums / information.clip(TINY), common)
    surplus = gaps[comparison.sample_batch] * comparison.variable
    least = np.full(len(information), np.inf)
    np.minimum.at(least, comparison.sample_batch, surplus)
    return replace(depths, kept=np.exp(least[comparison.sample_batch] - surplus).clip(_LEAST_KEPT))

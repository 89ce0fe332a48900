"""How much better than chance predictions are, with intervals that need no random draws.

A score carries each sample's influence on it, as in DeLong's test. Two scores of the same samples then
subtract sample by sample, which gives the paired error of their difference.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

CHANCE_AUC = 0.5
_NORMAL_95 = 1.96
# Each sample is both tested and trained on. With nothing to predict, that doubles the variance of a mean over folds.
_REUSE = 2


@dataclass(frozen=True)
class Skill:
    """In one batch: the AUC less 0.5, or the share by which the RMSE is below that of guessing."""

    value: float
    influence: np.ndarray

    def __sub__(self, other: "Skill") -> "Skill":
        return Skill(self.value - other.value, self.influence - other.influence)


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    half_width: float

    @property
    def low(self) -> float:
        return self.value - self.half_width

    @property
    def high(self) -> float:
        return self.value + self.half_width


def auc_skill(predicted: np.ndarray, codes: np.ndarray) -> Skill:
    """The mean, over the groups present, of each against the rest. `predicted` has a column for each code."""
    levels = np.unique(codes)
    influence = np.zeros(len(codes))
    total = 0.0
    for level in levels:
        scores = predicted[:, level]
        ranks = rankdata(scores)
        inside = codes == level
        for side, sign in ((inside, 1), (~inside, -1)):
            size = side.sum()
            share_below = (ranks[side] - rankdata(scores[side])) / (len(codes) - size)  # Of the other side.
            placements = sign * (share_below - CHANCE_AUC)
            influence[side] += (placements - placements.mean()) / np.sqrt(size * max(size - 1, 1))
        total += placements.mean()
    return Skill(total / len(levels), influence / len(levels))


def error_skill(predicted: np.ndarray, values: np.ndarray, guess: float) -> Skill:
    """1 - RMSE / the RMSE of always predicting `guess`. Its influences are the delta method's."""
    errors = (predicted[:, 0] - values) ** 2
    chance = (guess - values) ** 2
    if not errors.any():
        return Skill(1.0, np.zeros(len(values)))
    ratio = np.sqrt(errors.mean() / chance.mean())
    return Skill(1 - ratio, ratio / 2 * (chance / chance.sum() - errors / errors.sum()))


def mean_skill(skills: Sequence[Skill], units: Sequence[np.ndarray], least_error: float = 0) -> Estimate:
    """Over batches. `units` codes each batch's subjects, whose samples count as one piece of evidence.

    The error is that of the samples or that of the scatter between batches, whichever is larger.
    """
    values = np.array([skill.value for skill in skills])
    influences = np.concatenate([skill.influence for skill in skills]) / len(skills)
    of_samples = _REUSE * (np.bincount(np.concatenate(units), influences) ** 2).sum()
    of_batches = values.var(ddof=1) / len(values) if len(values) > 1 else 0
    error = max(np.sqrt(of_samples), np.sqrt(of_batches), least_error)
    return Estimate(float(values.mean()), float(_NORMAL_95 * error))

"""Does a method erase biology? Plant known effects in the user's own table and design, and see what survives.

The part of an effect that lies between batches looks like a batch effect, and no measure of the corrected table
alone shows that it has gone. So the method is run with and without the planted effects. What survives is the
difference that they make to the corrected table, over the difference that they make to the raw one. Both are
slopes on the covariate that ignore the batch, as an analysis of a corrected table would.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from q2_batchcorrect.assess.thresholds import SIGNIFICANT
from q2_batchcorrect.data.protocols import Study, Testbed, Values
from q2_batchcorrect.stats.intervals import Estimate, ratio_of
from q2_batchcorrect.stats.linear_model import fill_with_batch_means
from q2_batchcorrect.stats.variables import Variable

Correction = Callable[[Study], Values]

_STREAM = 31  # Of random numbers.
# Of each size. Methods learn from the whole table how common effects are, so most features must stay as they were.
_SHARE_PLANTED = 0.05
_FEWEST_PLANTED = 12
_MOST_SHARE_PLANTED = 1 / 6
_EXTREME = 2.5  # Standard deviations. Past this, a numeric covariate has no further effect.


@dataclass(frozen=True)
class Survival:
    """The share of the planted effects of one size that a correction leaves. 1 is all."""

    covariate: str
    strength: str  # "strong" or "weak".
    size: str  # In words, such as "sixfold".
    share: Estimate
    n_effects: int


def surviving_effects(
    study: Study, correct: Correction, seed: int = 0, covariate: int = 0, rounds: int = 1
) -> dict[str, Survival]:
    """By strength, for one covariate. Empty if there is no covariate, or too little in the table to plant in.

    It runs `correct` once, and once more for each round, on a part of the features if they are many.
    """
    if not study.design.covariates:
        return {}
    return Planter(study.testbed(), correct, seed).surviving(covariate, rounds)


class Planter:
    """Keeps its runs, so that asking for more rounds costs only the new ones."""

    def __init__(self, testbed: Testbed, correct: Correction, seed: int, corrected: Values | None = None) -> None:
        """`corrected` is the testbed's own corrected values, if they are at hand."""
        self.testbed = testbed
        self.correct = correct
        self.seed = seed
        self._given = corrected
        self._rounds: dict[tuple[int, int], np.ndarray] = {}

    @cached_property
    def _corrected(self) -> Values:
        return self.correct(self.testbed.study) if self._given is None else self._given

    @cached_property
    def _p_values(self) -> np.ndarray:
        design = self.testbed.study.design
        logs = self.testbed.logs(self.testbed.values, self.testbed.candidates)
        return design.tests.p_values(fill_with_batch_means(logs.T, design.batch.values).T)

    def surviving(self, covariate: int, rounds: int) -> dict[str, Survival]:
        testbed = self.testbed
        if len(testbed.candidates) < len(testbed.sizes):
            return {}
        for number in range(rounds):
            if (covariate, number) not in self._rounds:
                self._rounds[covariate, number] = self._plant(covariate, number)
        planted, left = np.concatenate([self._rounds[covariate, number] for number in range(rounds)], axis=2)
        name = testbed.study.design.covariates[covariate].name
        found = {}
        for row, strength in enumerate(testbed.sizes):
            if planted[row].sum() > 0:
                share = ratio_of(left[row], planted[row])
                found[strength] = Survival(name, strength, testbed.size_words[strength], share, planted.shape[1])
        return found

    def _plant(self, covariate: int, number: int) -> np.ndarray:
        """The effects as planted and as left, by strengths, by features. Each is positive in its planted direction."""
        testbed = self.testbed
        rng = np.random.default_rng([self.seed, _STREAM, covariate, number])
        count = _count_to_plant(len(testbed.candidates))
        # A real effect in the same feature would be evidence for the planted one. So those are spared, if they can be.
        p_values = self._p_values[1 + covariate]
        n_free = max(count * len(testbed.sizes), (p_values > SIGNIFICANT).sum())
        free = testbed.candidates[np.argsort(-p_values, kind="stable")[:n_free]]
        features = rng.choice(free, count * len(testbed.sizes), replace=False)
        variable = testbed.study.design.covariates[covariate]
        choices = _contrasts(variable)
        # Every contrast comes in turn, upwards and then downwards.
        turns = number * count + np.tile(np.arange(count), len(testbed.sizes))
        contrasts = choices[:, turns // 2 % choices.shape[1]] * np.where(turns % 2, -1, 1)
        planted = testbed.planted(features, contrasts * np.repeat([*testbed.sizes.values()], count), rng)

        def effects(with_them: Values, without: Values) -> np.ndarray:
            changes = testbed.logs(with_them, features) - testbed.logs(without, features)
            return _slopes(changes[variable.known], contrasts[variable.known])

        found = [effects(planted.values, testbed.values), effects(self.correct(planted.study), self._corrected)]
        return np.reshape(found, (2, len(testbed.sizes), count))


def _count_to_plant(n_candidates: int) -> int:
    wanted = max(_FEWEST_PLANTED, _SHARE_PLANTED * n_candidates)
    return max(1, int(min(wanted, _MOST_SHARE_PLANTED * n_candidates)))


def _contrasts(covariate: Variable) -> np.ndarray:
    """Samples by contrasts. One unit parts a group from the rest, or spans two standard deviations of a number."""
    if covariate.is_numeric:
        return covariate.matrix().clip(-_EXTREME, _EXTREME) / 2
    members = covariate.memberships()
    return members - members.mean(axis=0)


def _slopes(changes: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Each column's slope on its own contrast, over the samples that have a value."""
    known = np.isfinite(changes)
    means = (contrasts * known).sum(axis=0) / known.sum(axis=0).clip(1)
    centred = (contrasts - means) * known
    squares = (centred**2).sum(axis=0)
    products = (centred * np.where(known, changes, 0)).sum(axis=0)
    return np.divide(products, squares, out=np.zeros(len(squares)), where=~np.isclose(squares, 0))

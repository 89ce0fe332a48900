"""How close each method comes to a known truth, and which methods tie."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.trials.planting import Correction
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.stats.intervals import Estimate, mean_of
from q2_batchcorrect.stats.shuffles import shuffles

UNCORRECTED = "no correction"
_STREAM = 47  # Of random numbers.
_FEWEST_DEALS = 2  # For a method that is within reach of the best.
_MOST_DEALS = 12
_NUMERIC_BINS = 4
_NO_ERROR = 1e-6


class Contest:
    """Every method meets the same made-up studies. Each deal of the samples gives one for each kind of batch effect.

    Once the samples are dealt anew, whatever is left of their real batches is noise that no batch shares. So the truth
    is free of batch effects by construction, and not by the grace of any method.
    """

    def __init__(self, study: Study, seed: int) -> None:
        self.design = study.design
        self.truth = study.known_truth()
        self.seed = seed
        self.methods: dict[str, Correction] = {}
        self.errors: dict[str, list[list[float]]] = {}  # By method, deal and kind.
        self._leader = UNCORRECTED
        self._first_trials = self._trials(0)

    def enter(self, name: str, correct: Correction) -> None:
        self.errors[name] = [self._errors(correct, self._first_trials)]
        self.methods[name] = correct

    def settle(self, names: Sequence[str]) -> list[str]:
        """Those of `names`, which come in order of preference, that tie for first place."""
        for deal in range(1, _MOST_DEALS):
            running = self._within(names, thresholds.OUT_OF_REACH) if deal < _FEWEST_DEALS else self._in_doubt(names)
            if not running:
                break
            due = [name for name in dict.fromkeys([UNCORRECTED, *running]) if len(self.errors[name]) == deal]
            trials = self._trials(deal) if due else []
            for name in due:
                self.errors[name].append(self._errors(self.methods[name], trials))
        self._leader = self._best(names)
        return self._within(names, thresholds.TIE)

    def error_left(self, name: str) -> Estimate:
        """As a share of the error with no correction."""
        return mean_of(self._adjusted(name).mean(axis=1))

    def error_left_by_kind(self, name: str) -> dict[str, float]:
        return dict(zip(self.truth.kinds, self._adjusted(name).mean(axis=0), strict=True))

    def n_trials(self, name: str) -> int:
        return np.size(self.errors[name])

    def gap(self, name: str, other: str) -> Estimate:
        """How much more error the first leaves, on the deals that both met."""
        first, second = (self._relative(each).mean(axis=1) for each in (name, other))
        both = min(len(first), len(second))
        return mean_of(first[:both] - second[:both])

    def _best(self, names: Sequence[str]) -> str:
        """Methods may have met different numbers of deals, so each pair is compared on those that both met."""
        best = UNCORRECTED
        for name in names:
            if self.gap(name, best).value < 0:
                best = name
        return best

    def _within(self, names: Sequence[str], margin: float) -> list[str]:
        best = self._best(names)
        return [name for name in names if self.gap(name, best).value <= margin]

    def _in_doubt(self, names: Sequence[str]) -> list[str]:
        """The methods that more deals could make or unmake the choice, and those to measure them against."""
        best = self._best(names)
        chosen = self._within(names, thresholds.TIE)[0]
        rivals = []
        for name in self._within(names, thresholds.OUT_OF_REACH):
            could_tie = names.index(name) < names.index(chosen) and self.gap(name, best).low <= thresholds.TIE
            could_beat = name != chosen and self.gap(chosen, name).high > thresholds.TIE
            if could_tie or could_beat:
                rivals.append(name)
        return [chosen, best, *rivals] if rivals else []

    def _relative(self, name: str) -> np.ndarray:
        """Deals by kinds. Each kind counts by its size, so that one that does almost nothing decides nothing."""
        errors = np.array(self.errors[name]) + _NO_ERROR
        uncorrected = np.array(self.errors[UNCORRECTED][: len(errors)]) + _NO_ERROR
        return 1 + (errors - uncorrected) / uncorrected.mean()

    def _adjusted(self, name: str) -> np.ndarray:
        """A method that dropped out met easier or harder deals than the average. The leader shows by how much."""
        own = self._relative(name)
        if name == UNCORRECTED:
            return own
        leader = self._relative(self._leader)
        return own + leader.mean(axis=0) - leader[: len(own)].mean(axis=0)

    def _trials(self, deal: int) -> list[tuple[Study, Any]]:
        rng = np.random.default_rng([self.seed, _STREAM, deal])
        samples = np.arange(len(self.design.batch.values))
        sources = shuffles(samples, 1, rng, self.design.roles.subject_codes, _strata(self.design))[0]
        return [self.truth.trial(kind, sources, rng) for kind in self.truth.kinds]

    def _errors(self, correct: Correction, trials: list[tuple[Study, Any]]) -> list[float]:
        return [self.truth.error(correct(study), truth) for study, truth in trials]


def _strata(design: Design) -> np.ndarray | None:
    """Samples trade places within their group, so the biology and its tie to the batches stay as they are."""
    if not design.covariates:
        return None
    interest = design.covariates[0]
    if not interest.is_numeric:
        return interest.with_gaps_as_group().values
    ranks = pd.Series(interest.values).rank(method="min").to_numpy() - 1
    return np.where(interest.known, ranks * _NUMERIC_BINS / interest.known.sum(), _NUMERIC_BINS).astype(int)

"""What a correction does to the user's own table. `compare` shows these beside its ranking."""

import numpy as np

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.cells import Cells
from q2_batchcorrect.assess.evaluating.fidelity import Fidelity
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.data.protocols import Profile
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.metrics.permanova import Permanova, gower, permanova
from q2_batchcorrect.stats.variables import Variable

_PERMUTATIONS = 499


class SideEffects:
    def __init__(self, raw: Profile, sampling: Sampling, threads: int) -> None:
        self.raw = raw
        self.sampling = sampling
        self.threads = threads
        self.design = sampling.design
        self.before = self._distances(raw)
        inners = [gower(each) for each in self.before.values()]
        self.batch_tests = [self._test_batch(inners, column, _PERMUTATIONS) for column in self.design.batch_columns]
        self._cells = Cells.of(self.design)
        self.biology_before = self._biology(self.before)

    @property
    def has_batch_effect(self) -> bool:
        return any(test.p_value <= thresholds.EFFECT_P for tests in self.batch_tests for test in tests)

    def measure(self, corrected: Profile) -> dict[str, float]:
        after = self._distances(corrected)
        identity = self.raw.identity_distance
        measures = {
            "batch removed": self._batch_removed(after, self.raw.keeps_presence(corrected)),
            "biology kept": self._biology(after) / self.biology_before if self.biology_before > 0 else np.nan,
            "distances kept": self._cells.distances_kept(self.before[identity], after[identity]),
        }
        losses = self.raw.losses_to(corrected)
        if "zeros filled" in losses:
            detections = self.raw.sample_measures()["richness"].sum()
            measures["detections invented"] = losses["zeros filled"] / detections
            measures["detections lost"] = losses["non-zeros zeroed"] / detections
        return measures

    def has_changed_samples(self, corrected: Profile, kept: float) -> bool:
        """By the rule of `evaluate`, from the distances kept."""
        if not kept < thresholds.DISTANCES_KEPT:
            return False
        before, after = self.raw.take(self.sampling.rows).masked_alike(corrected.take(self.sampling.rows))
        paired = self._cells.comparable(before.paired_with(after, self.design))
        return kept < Fidelity(paired, self.design, self._cells.codes).least_distances_kept

    def _batch_removed(self, distances: dict[str, np.ndarray], keeps_presence: bool) -> float:
        """The share of the R2 above chance, by the worst distance and column. NaN if there was none to speak of.

        A method that changes no zero answers only for the abundance of the features that the batches share.
        """
        names = [name for name in distances if (name == SHARED) == keeps_presence]
        inners = [gower(distances[name]) for name in names]
        shares = []
        for column, tests in zip(self.design.batch_columns, self.batch_tests, strict=True):
            for name, after in zip(names, self._test_batch(inners, column, 1), strict=True):
                before = tests[list(self.before).index(name)]
                if before.p_value <= thresholds.SIGNIFICANT:
                    shares.append((before.r2 - after.r2) / (before.r2 - before.chance))
        return min(shares, default=np.nan)

    def _test_batch(self, inners: list[np.ndarray], column: Variable, permutations: int) -> list[Permanova]:
        sources = self.sampling.shuffles(column, permutations)
        return permanova(inners, column, sources, self.design.covariates, self.threads)

    def _biology(self, distances: dict[str, np.ndarray]) -> float:
        """The R2 of the variable of interest, given the batches and the other covariates."""
        if not self.design.covariates:
            return np.nan
        interest, *others = self.design.covariates
        inners = [gower(distances[self.raw.biology_distance])]
        given = [*self.design.batch_columns, *others]
        return permanova(inners, interest, self.sampling.shuffles(interest, 1), given)[0].r2

    def _distances(self, profile: Profile) -> dict[str, np.ndarray]:
        return profile.take(self.sampling.rows).distances(profile.judged)

"""Known effects in a methylation table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit

from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.stats.keys import id_keys

_MOST_PROBES = 2000
_MEASURED = 0.5  # The share of samples with a value, for an effect on a probe to be measurable.


@dataclass(frozen=True)
class MethylationTestbed:
    probes: Probes
    scale: str
    study_of: Callable[[Probes], Study]  # The user's study, with other probes.
    is_whole: bool = True  # It has every probe that a report sees.

    sizes: ClassVar[dict[str, float]] = {"strong": 1.0, "weak": 0.1}
    size_words: ClassVar[dict[str, str]] = {"strong": "beta 0.50 to 0.73", "weak": "beta 0.50 to 0.525"}

    @classmethod
    def of(cls, probes: Probes, scale: str, study_of: Callable[[Probes], Study], seed: int) -> "MethylationTestbed":
        if len(probes) <= _MOST_PROBES:
            return cls(probes, scale, study_of)
        kept = np.sort(np.argsort(id_keys(probes.ids, seed, "testbed"))[:_MOST_PROBES])
        coverage = None if probes.coverage is None else probes.coverage[kept]
        part = Probes([probes.ids[probe] for probe in kept], probes.values[kept], coverage)
        return cls(part, scale, study_of, is_whole=False)

    @cached_property
    def study(self) -> Study:
        return self.study_of(self.probes)

    @cached_property
    def logits(self) -> np.ndarray:
        return self.probes.logits(self.scale)

    @property
    def values(self) -> np.ndarray:
        return self.probes.values

    @cached_property
    def candidates(self) -> np.ndarray:
        measured = np.isfinite(self.logits).mean(axis=1)
        return np.flatnonzero((measured >= min(_MEASURED, np.median(measured))) & (measured > 0))

    def planted(self, features: np.ndarray, shifts: np.ndarray, rng: np.random.Generator) -> "MethylationTestbed":
        logits = self.logits.copy()
        logits[features] += shifts.T
        values = self.values.copy()
        values[features] = self.written(logits, self.probes.coverage, rng)[features]
        return replace(self, probes=replace(self.probes, values=values))

    def written(self, logits: np.ndarray, coverage: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """Logits on the table's own scale. Reads undo the half read of `Probes.logits`, and are rounded at random."""
        if coverage is None:
            return from_logits(logits, self.scale)
        reads = np.floor(expit(logits) * (coverage + 1) - 0.5 + rng.random(logits.shape))
        return np.where(coverage == 0, 0, reads.clip(0, coverage))

    def logs(self, values: np.ndarray, features: np.ndarray) -> np.ndarray:
        return replace(self.probes, values=values).logits(self.scale)[features].T

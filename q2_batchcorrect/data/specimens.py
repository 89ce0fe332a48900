"""The specimens that a model remembers, so that a later batch can repeat them."""

from dataclasses import dataclass

import numpy as np

MOST_SPECIMENS = 100


@dataclass(frozen=True)
class Specimens:
    labels: list[str]
    profiles: np.ndarray  # Specimens by features: the mean of their corrected runs.
    runs: np.ndarray

    @classmethod
    def none(cls, n_features: int) -> "Specimens":
        return cls([], np.empty((0, n_features)), np.empty(0))

    def joined(self, others: "Specimens") -> "Specimens":
        profiles = np.vstack([self.profiles, others.profiles])
        return Specimens([*self.labels, *others.labels], profiles, np.r_[self.runs, others.runs])

"""How likely it is that a variable affects each feature.

An effect estimated from noise and then protected is how a correction invents biology: batches
that hold more of a group get pushed along that group's chance differences. So methods protect a
covariate only as far as the whole table bears it out.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Mixture:
    """For each row of p-values, a uniform (no effect) mixed with a share of Beta(shape, 1)."""

    share: np.ndarray
    shape: np.ndarray

    @classmethod
    def fit(cls, p_values: np.ndarray) -> "Mixture":
        """By EM."""
        logs, mixture = np.log(p_values.clip(1e-300)), cls(*np.full((len(p_values), 2), (0.5, 0.2)).T[:, :, None])
        # The two extra null features keep a short table from being read as all effects.
        count = (p_values < 1).sum(axis=1, keepdims=True) + 2
        for _ in range(200):
            probability, previous = mixture._posterior(logs), mixture.share
            expected = probability.sum(axis=1, keepdims=True)
            shape = expected / (1e-300 - (probability * logs).sum(axis=1, keepdims=True))
            mixture = cls((expected / count).clip(1e-6, 1 - 1e-6), shape.clip(0.01, 0.5))
            if (abs(mixture.share - previous) <= 1e-3 * mixture.share).all():
                break
        return mixture

    def probability(self, p_values: np.ndarray) -> np.ndarray:
        """That each effect is real."""
        return self._posterior(np.log(p_values.clip(1e-300)))

    def _posterior(self, logs: np.ndarray) -> np.ndarray:
        alternative = (logs < 0) * self.share * self.shape * np.exp((self.shape - 1) * logs)
        return alternative / (alternative + 1 - self.share)


def effect_probability(p_values: np.ndarray) -> np.ndarray:
    return Mixture.fit(p_values).probability(p_values)

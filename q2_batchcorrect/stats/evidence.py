"""How likely it is that a variable affects each feature.

An effect estimated from noise and then protected is how a correction invents biology: batches
that hold more of a group get pushed along that group's chance differences. So methods protect a
covariate only as far as the whole table bears it out.
"""

from dataclasses import dataclass

import numpy as np

LIKELY = 0.5  # A probability above which an effect is taken to be real.
_FIRST_SHARE, _FIRST_SHAPE = 0.5, 0.2
_LEAST_SHARE = 1e-6
_LEAST_SHAPE, _MOST_SHAPE = 0.01, 0.5  # Nearer to 1, effects could not be told from the uniform.
_EXTRA_NULLS = 2  # Features that keep a short table from being read as all effects.
_CONVERGED = 1e-3  # A relative change in the share.
_MOST_STEPS = 200


@dataclass(frozen=True)
class Mixture:
    """For each row of p-values, a uniform (no effect) mixed with a share of Beta(shape, 1).

    The density of p is (1 - share) + share * shape * p^(shape - 1). A p of 1 marks a feature that was not tested.
    """

    share: np.ndarray
    shape: np.ndarray

    @classmethod
    def fit(cls, p_values: np.ndarray) -> "Mixture":
        """By EM. With w each effect's probability, share = sum(w) / n and shape = sum(w) / -sum(w log p)."""
        logs = np.log(p_values.clip(1e-300))
        n_features = (p_values < 1).sum(axis=1, keepdims=True) + _EXTRA_NULLS
        mixture = cls(share=np.full(n_features.shape, _FIRST_SHARE), shape=np.full(n_features.shape, _FIRST_SHAPE))
        for _ in range(_MOST_STEPS):
            probability = mixture._posterior(logs)
            n_effects = probability.sum(axis=1, keepdims=True)
            share = _between(n_effects / n_features, _LEAST_SHARE, 1 - _LEAST_SHARE)
            shape = n_effects / (1e-300 - (probability * logs).sum(axis=1, keepdims=True))
            converged = (abs(share - mixture.share) <= _CONVERGED * share).all()
            mixture = cls(share, _between(shape, _LEAST_SHAPE, _MOST_SHAPE))
            if converged:
                break
        return mixture

    def probability(self, p_values: np.ndarray) -> np.ndarray:
        """That each effect is real."""
        return self._posterior(np.log(p_values.clip(1e-300)))

    def _posterior(self, logs: np.ndarray) -> np.ndarray:
        alternative = (logs < 0) * self.share * self.shape * np.exp((self.shape - 1) * logs)
        return alternative / (alternative + 1 - self.share)


def _between(values: np.ndarray, least: float, most: float) -> np.ndarray:
    """On arrays this small, `clip` takes ten times as long."""
    return np.minimum(np.maximum(values, least), most)


def effect_probability(p_values: np.ndarray) -> np.ndarray:
    return Mixture.fit(p_values).probability(p_values)

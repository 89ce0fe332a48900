"""Missing values from latent factors of the samples, which all probes share, so that no order matters."""

from dataclasses import dataclass

import numpy as np

_MOST_FACTORS = 10
_MOST_PROBES = 2000  # To learn the factors from.
_LEAST_NOISE = 1e-6  # Of a standardised probe's variance.


@dataclass(frozen=True)
class Imputer:
    """Probabilistic PCA: a standardised probe is `factors` times standard normal loadings, plus noise."""

    factors: np.ndarray  # Samples by factors, over the noise's standard deviation.

    @classmethod
    def fit(cls, logits: np.ndarray) -> "Imputer":
        logits = logits[(~np.isnan(logits)).sum(axis=1) > 1]
        logits = logits[:: 1 + len(logits) // _MOST_PROBES]
        n_probes, n_samples = logits.shape
        count = min(_MOST_FACTORS, n_probes // 2, n_samples // 2)
        if not count:
            return cls(np.empty((n_samples, 0)))
        centred = np.nan_to_num(logits - np.nanmean(logits, axis=1, keepdims=True))
        standardised = centred / centred.std(axis=1, keepdims=True).clip(_LEAST_NOISE)
        _, singular, directions = np.linalg.svd(standardised, full_matrices=False)
        variances = singular**2 / n_probes
        noise = max(variances[count:].mean(), _LEAST_NOISE)
        return cls(directions[:count].T * np.sqrt((variances[:count] / noise - 1).clip(0)))

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        """Each gap filled, within the range of its probe's values. A probe with no value stays empty."""
        missing = np.isnan(logits)
        terms = np.c_[np.ones(len(self.factors)), self.factors]
        prior = np.diag(np.r_[0.0, np.ones(self.factors.shape[1])])
        filled = logits.copy()
        for probe in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
            gaps = missing[probe]
            values = logits[probe, ~gaps]
            known = terms[~gaps]
            loadings = np.linalg.solve(known.T @ known + prior, known.T @ values)
            filled[probe, gaps] = (terms[gaps] @ loadings).clip(values.min(), values.max())
        return filled

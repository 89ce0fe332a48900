"""Features rise and fall together from sample to sample, so their sampling errors are not independent."""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.methods.counts.correct.bias.contrasts import Contrasts
from q2_batchcorrect.methods.counts.correct.bias.posterior import Posterior

_FACTORS = 20
_TRUSTED = 0.5  # Of the factors' variance. They come from few samples, so the rest is taken for chance.


@dataclass(frozen=True)
class SharedNoise:
    loadings: np.ndarray  # Factors by features, for one sample.

    @classmethod
    def fit(cls, residuals: np.ndarray, contrasts: Contrasts) -> "SharedNoise":
        scaled = residuals / np.sqrt(contrasts.variance + np.median(contrasts.variance))
        axes = np.linalg.eigh(scaled @ scaled.T)[1][:, -_FACTORS:]
        return cls(axes.T @ residuals * np.sqrt(_TRUSTED / (len(residuals) * contrasts.terms.spare_share)))

    def taken_from(self, contrasts: Contrasts, posterior: Posterior) -> Contrasts:
        """Without the part of each batch's gaps that lies along the factors: it is likely the luck of its samples.

        The mean of n samples has a position ~ N(0, I / n) on the factors. With L the loadings and W the gaps' weights,
        its posterior mean is (n I + L W L')^-1 L W gaps.
        """
        sizes = contrasts.terms.worth
        noise = np.zeros_like(posterior.gaps)
        # The positions' sum of squares, and what luck alone would give.
        found = 1e-12
        expected = 0.0
        for batch, size in enumerate(sizes[:, 0]):
            weighted = self.loadings * posterior.weights[batch]
            inverse = np.linalg.inv(size * np.eye(len(weighted)) + weighted @ self.loadings.T)
            positions = inverse @ (weighted @ posterior.gaps[batch])
            noise[batch] = positions @ self.loadings
            found += size * positions @ positions
            expected += (len(inverse) - size * np.trace(inverse)) * (1 - size / sizes.sum()) / _TRUSTED
        # Batches that lie further along the factors than luck allows really differ there.
        luck = min(1, expected / found)
        return replace(contrasts, means=contrasts.means - luck * noise, explained=(self.loadings**2).sum(axis=0))

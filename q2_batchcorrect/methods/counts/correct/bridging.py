"""Samples of a new batch that repeat an earlier specimen measure its bias free of biology.

As in `bias/replicates.py`, a share with mean m has the variance m^2 * (scatter + floor / m).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Baseline

_CROSSTALK = 0.05  # Of a feature's usual share. Far less than that may have come from other samples.
_SCATTER_RANGE = (1e-3, 10)
_PRIOR_DEGREES = 4  # With which a feature's scatter is taken to be the table's.
_SCALINGS = 3
_LEAST_LIKENESS = 0.6  # A true replicate is expected to reach this,
_SWAPPED = 0.5  # and one with under this share of what is expected is another specimen.
_BETTER_MATCH = 0.25  # So is one that is this much more like another.


class Gaps(NamedTuple):
    """For each feature, an estimate of the log bias. Where there is none, the precision is 0."""

    values: np.ndarray
    precisions: np.ndarray


def without_bias(shares: sparse.csr_matrix, log_bias: np.ndarray) -> sparse.csr_matrix:
    """Each sample keeps its total, and the cells keep their order."""
    scaled = shares.copy()
    scaled.data *= np.exp(-log_bias)[shares.indices]
    ones = np.ones(shares.shape[1])
    scaled.data *= np.repeat(shares @ ones / (scaled @ ones).clip(1e-300), np.diff(shares.indptr))
    return scaled


@dataclass(frozen=True)
class Bridges:
    """A row for each replicate in the new batch."""

    shares: sparse.csr_matrix
    grains: np.ndarray
    earlier: np.ndarray  # Its specimen's corrected shares.
    runs: np.ndarray  # Of which those are the mean.
    baseline: Baseline
    scatter: float = 0.1  # Between a specimen's runs, as a relative variance. One replicate cannot show it.

    def take(self, rows: np.ndarray) -> "Bridges":
        return Bridges(self.shares[rows], self.grains[rows], self.earlier[rows], self.runs[rows], self.baseline)

    def gaps(self, log_bias: np.ndarray) -> Gaps:
        """One step of Fisher scoring from `log_bias`."""
        errors, weights, _ = self._misfit(log_bias)
        information = weights.sum(axis=0)
        steps = (weights * errors).sum(axis=0) / information.clip(1e-12)
        degrees = self._spare(weights).sum(axis=0)
        excess = ((weights * (errors - steps) ** 2).sum(axis=0) + _PRIOR_DEGREES) / (degrees + _PRIOR_DEGREES)
        return Gaps(log_bias + steps, information / excess)

    def with_scatter(self, log_bias: np.ndarray) -> "Bridges":
        """Scaled so that the squared errors are as large as expected, in the abundant features above all."""
        errors, weights, means = self._misfit(log_bias)
        spare = self._spare(weights)
        importance = np.sqrt(means)
        if spare.sum() < _PRIOR_DEGREES:
            return self
        steps = (weights * errors).sum(axis=0) / weights.sum(axis=0).clip(1e-12)
        ratio = (importance * weights * (errors - steps) ** 2).sum() / (importance * spare).sum()
        return replace(self, scatter=float(np.clip(self.scatter * ratio, *_SCATTER_RANGE)))

    def distances(self, log_bias: np.ndarray) -> np.ndarray:
        """Each one's Bray-Curtis distance to its specimen."""
        now = without_bias(self.shares, log_bias).toarray()
        return abs(now - self.earlier).sum(axis=1) / (now + self.earlier).sum(axis=1).clip(1e-300)

    def swapped(self, log_bias: np.ndarray) -> np.ndarray:
        """By their likeness: the correlation of what sets two samples apart from the training samples' mean."""
        now, earlier = map(self._peculiarities, (without_bias(self.shares, log_bias).toarray(), self.earlier))
        likeness = now @ earlier.T
        own = likeness.diagonal()
        expected = max(np.median(own), _LEAST_LIKENESS)
        return (own < _SWAPPED * expected) | (likeness.max(axis=1) > own + _BETTER_MATCH)

    def _peculiarities(self, shares: np.ndarray) -> np.ndarray:
        scores = np.log1p(shares / self.baseline.knees) - self.baseline.means
        scores -= scores.mean(axis=1, keepdims=True)
        return scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12)

    def _misfit(self, log_bias: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each share's relative difference from its specimen's, that difference's precision, and their mean."""
        now = without_bias(self.shares, log_bias).toarray()
        runs = self.runs[:, None]
        floors = np.maximum(self.grains[:, None] * np.exp(-log_bias), self.baseline.grain)
        floors += _CROSSTALK * self.baseline.roots**2
        for _ in range(_SCALINGS):  # A few abundant features can sway a sample's total.
            means = (now + runs * self.earlier) / (1 + runs)
            weights = means / (self.scatter * means + floors) * runs / (1 + runs)
            errors = (now - self.earlier) / means.clip(1e-300)
            drifts = (weights * errors).sum(axis=1) / weights.sum(axis=1).clip(1e-300)
            now *= np.exp(-drifts.clip(-1, 1))[:, None]
        return errors, weights, means

    @staticmethod
    def _spare(weights: np.ndarray) -> np.ndarray:
        """The degrees of freedom that each cell has left once its feature's gap is fitted."""
        return (weights > 0) * (1 - weights / weights.sum(axis=0).clip(1e-300))

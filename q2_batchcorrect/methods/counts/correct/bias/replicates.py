"""Specimens run in several batches measure the bias free of biology.

A sample's share of a feature, without the bias, has its specimen's mean m and the variance m^2 * (scatter + floor / m).
The estimate from all samples is the prior, so each source counts by its precision.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.methods.counts.correct.bias.posterior import MOST_STEP
from q2_batchcorrect.methods.counts.correct.bias.scoring import Scorer

_PRIOR_DEGREES = 4  # With which a feature's scatter is taken to be the table's.
_CROSSTALK = 0.2  # Of a feature's mean share. Far less than that may have come from other samples, without their bias.
_SCATTER_RANGE = (1e-3, 10)
_SCALE_STEP = 2  # The factor by which one round may change a sample's scale.
_LEAST_SPARE = 1e-3  # With a smaller share of degrees of freedom to spare, the scatter cannot be seen.
_REWEIGHTINGS = 2  # A specimen's mean and its samples' weights depend on each other.
_MOST_ITERATIONS = 40


@dataclass(frozen=True)
class _Misfit:
    """Arrays are replicate samples by features."""

    weights: np.ndarray
    errors: np.ndarray  # Relative to the specimen's mean.
    leverages: np.ndarray
    means: np.ndarray

    @property
    def degrees(self) -> np.ndarray:
        return ((self.weights > 0) * (1 - self.leverages)).sum(axis=0)


@dataclass(frozen=True)
class Replicates:
    rows: np.ndarray
    batch: np.ndarray
    specimen: np.ndarray
    batches: sparse.csr_matrix  # Batches by replicate samples.
    specimens: sparse.csr_matrix  # Specimens by replicate samples.
    scales: np.ndarray  # For each sample, beyond its yardstick, which a few abundant features can sway.
    scatter: float = 0.3  # Between a specimen's runs, as a relative variance.
    doubt: float = 0.3  # The variance by which the prior proves wrong, beyond its own.

    @classmethod
    def of(cls, specimens: np.ndarray, scorer: Scorer) -> "Replicates":
        """`specimens` is -1 for a sample that was run once."""
        rows = np.flatnonzero(specimens >= 0)
        specimen = np.unique(specimens[rows], return_inverse=True)[1]
        members = sparse.csr_matrix((np.ones(len(rows)), (specimen, np.arange(len(rows)))))
        return cls(
            rows=rows,
            batch=scorer.terms.batch[rows],
            specimen=specimen,
            batches=scorer.terms.members[:, rows],
            specimens=members,
            scales=np.ones(len(rows)),
        )

    def learn(
        self, shares: sparse.csc_matrix, scorer: Scorer, log_bias: np.ndarray, prior: np.ndarray, variance: np.ndarray
    ) -> "Replicates":
        """With the scatter and the doubt that these features show, by the method of moments.

        The doubt is the weighted mean of (the replicates' estimate - the prior)^2, less both of their variances.
        """
        misfit = self._misfit(shares, scorer, log_bias)
        information = self.batches @ misfit.weights
        gaps = self.batches @ (misfit.weights * misfit.errors) / information.clip(1e-12)
        noise = 1 / information.clip(1e-12) + variance
        weights = scorer.seen(shares) * (information > 0) / (noise + self.doubt) ** 2
        linked = max(np.count_nonzero(self.batches.getnnz(axis=1)), 2)
        surprises = (log_bias + gaps - prior) ** 2 * linked / (linked - 1) - noise
        doubt = max((weights * surprises).sum() / (weights.sum() + 1e-300), 0)
        ratios = ((misfit.weights * (1 + misfit.errors)).sum(axis=1) + 1e-9) / (misfit.weights.sum(axis=1) + 1e-9)
        scales = self.scales * ratios.clip(1 / _SCALE_STEP, _SCALE_STEP)
        return replace(self, scales=scales, scatter=self._scatter(misfit, gaps, information), doubt=doubt)

    def refine(
        self, shares: sparse.csc_matrix, scorer: Scorer, log_bias: np.ndarray, prior: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """One step of Fisher scoring from `log_bias`."""
        misfit = self._misfit(shares, scorer, log_bias)
        squares = (misfit.weights * misfit.errors**2).sum(axis=0)
        weights = misfit.weights / ((squares + _PRIOR_DEGREES) / (misfit.degrees + _PRIOR_DEGREES))
        precisions = 1 / (variance + self.doubt + 1e-9)
        scores = self.batches @ (weights * misfit.errors) - precisions * (log_bias - prior)
        return log_bias + self._solve(weights, precisions, scores).clip(-MOST_STEP, MOST_STEP)

    def _scatter(self, misfit: _Misfit, gaps: np.ndarray, information: np.ndarray) -> float:
        """Scaled so that the squared errors are as large as expected, in the abundant features above all."""
        spare = (1 - misfit.leverages) * (1 - misfit.weights / information[self.batch].clip(1e-12))
        importance = np.sqrt(misfit.means) * (misfit.weights > 0)
        if (importance * spare).sum() < _LEAST_SPARE * importance.sum():
            return self.scatter
        squares = misfit.weights * (misfit.errors - gaps[self.batch]) ** 2
        return float(np.clip(self.scatter * (importance * squares).sum() / (importance * spare).sum(), *_SCATTER_RANGE))

    def _misfit(self, shares: sparse.csc_matrix, scorer: Scorer, log_bias: np.ndarray) -> _Misfit:
        factors = np.exp(-log_bias)[self.batch]
        values = shares[self.rows].toarray() * factors / (scorer.yardsticks[self.rows] * self.scales)[:, None]
        floors = scorer.floors()[self.batch, None] * factors + _CROSSTALK * values.mean(axis=0)
        usable = scorer.seen(shares)[self.batch]
        weights = usable.astype(float)
        for _ in range(_REWEIGHTINGS):
            means = self._specimen_means(values, weights)
            weights = usable * means / (self.scatter * means + floors)
        means = self._specimen_means(values, weights).clip(1e-300)
        leverages = weights / (self.specimens @ weights)[self.specimen].clip(1e-300)
        return _Misfit(weights, values / means - 1, leverages, means)

    def _specimen_means(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (self.specimens @ (weights * values) / (self.specimens @ weights).clip(1e-300))[self.specimen]

    def _solve(self, weights: np.ndarray, precisions: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Every feature's normal equations at once, by conjugate gradients. Specimens tie the batches together."""
        diagonal = precisions + self.batches @ weights
        solution = np.zeros_like(scores)
        residual = scores.copy()
        direction = residual / diagonal
        size = (residual**2 / diagonal).sum(axis=0)
        for _ in range(min(len(scores) + 1, _MOST_ITERATIONS)):
            moved = direction[self.batch]
            image = precisions * direction + self.batches @ (weights * (moved - self._specimen_means(moved, weights)))
            length = size / ((direction * image).sum(axis=0) + 1e-300)
            solution += length * direction
            residual -= length * image
            previous = size
            size = (residual**2 / diagonal).sum(axis=0)
            direction = residual / diagonal + size / (previous + 1e-300) * direction
        return solution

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
_LEAST_DISPERSION = 0.02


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
class Evidence:
    """What the replicates say, from a trial log bias. The first three are batches by features."""

    trial: np.ndarray
    scores: np.ndarray
    information: np.ndarray
    weights: np.ndarray  # Replicate samples by features.

    @property
    def estimates(self) -> np.ndarray:
        return self.trial + self.scores / self.information.clip(1e-12)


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
    crosstalk: float = _CROSSTALK
    dispersion: float = 1.0  # The squared errors, over what the scatter and the floors lead one to expect.
    mock_shares: np.ndarray | None = None  # For the rows past the study's. NaN, or None, for features they do not hold.

    @classmethod
    def of(
        cls, specimens: np.ndarray, batch: np.ndarray, n_batches: int, mock_shares: np.ndarray | None = None
    ) -> "Replicates":
        """`specimens` is -1 for a sample that was run once."""
        rows = np.flatnonzero(specimens >= 0)
        specimen = np.unique(specimens[rows], return_inverse=True)[1]
        ones = np.ones(len(rows))
        places = np.arange(len(rows))
        return cls(
            rows=rows,
            batch=batch[rows],
            specimen=specimen,
            batches=sparse.csr_matrix((ones, (batch[rows], places)), (n_batches, len(rows))),
            specimens=sparse.csr_matrix((ones, (specimen, places))),
            scales=ones,
            mock_shares=mock_shares,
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
        return replace(self, scales=self._scales(misfit), scatter=self._scatter(misfit), doubt=doubt)

    def calibrated(self, shares: sparse.csc_matrix, scorer: Scorer, log_bias: np.ndarray) -> "Replicates":
        """With the scatter that these features show, and with the dispersion, for replicates that beat the floors."""
        misfit = self._misfit(shares, scorer, log_bias)
        scaled = replace(self, scales=self._scales(misfit))
        misfit = scaled._misfit(shares, scorer, log_bias)
        scaled = replace(scaled, scatter=scaled._scatter(misfit))
        misfit = scaled._misfit(shares, scorer, log_bias)
        squares, spare = scaled._residuals(misfit)
        importance = np.sqrt(misfit.means) * (misfit.weights > 0)
        if (importance * spare).sum() <= _LEAST_SPARE * importance.sum():
            return scaled
        dispersion = (importance * squares).sum() / (importance * spare).sum()
        return replace(scaled, dispersion=max(float(dispersion), _LEAST_DISPERSION))

    def evidence(self, shares: sparse.csc_matrix, scorer: Scorer, log_bias: np.ndarray) -> Evidence:
        """Each feature's scatter is read from how far its specimens disagree on the bias, whatever the trial is."""
        misfit = self._misfit(shares, scorer, log_bias)
        squares, spare = self._residuals(misfit)
        degrees = (spare * (misfit.weights > 0)).sum(axis=0)
        dispersions = (squares.sum(axis=0) + _PRIOR_DEGREES * self.dispersion) / (degrees + _PRIOR_DEGREES)
        return self._evidence(misfit, log_bias, dispersions)

    def refine(
        self, shares: sparse.csc_matrix, scorer: Scorer, log_bias: np.ndarray, prior: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        misfit = self._misfit(shares, scorer, log_bias)
        squares = (misfit.weights * misfit.errors**2).sum(axis=0)
        dispersions = (squares + _PRIOR_DEGREES) / (misfit.degrees + _PRIOR_DEGREES)
        return self.step(self._evidence(misfit, log_bias, dispersions), prior, variance + self.doubt)

    def step(self, evidence: Evidence, prior: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """One step of Fisher scoring from the trial."""
        precisions = 1 / (variance + 1e-9)
        scores = evidence.scores - precisions * (evidence.trial - prior)
        return evidence.trial + self._solve(evidence.weights, precisions, scores).clip(-MOST_STEP, MOST_STEP)

    def _evidence(self, misfit: _Misfit, log_bias: np.ndarray, dispersions: np.ndarray) -> Evidence:
        weights = misfit.weights / dispersions
        return Evidence(log_bias, self.batches @ (weights * misfit.errors), self.batches @ weights, weights)

    def _scales(self, misfit: _Misfit) -> np.ndarray:
        ratios = ((misfit.weights * (1 + misfit.errors)).sum(axis=1) + 1e-9) / (misfit.weights.sum(axis=1) + 1e-9)
        return self.scales * ratios.clip(1 / _SCALE_STEP, _SCALE_STEP)

    def _residuals(self, misfit: _Misfit) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's weighted squared error around its batch's mean error, and its degrees of freedom."""
        information = (self.batches @ misfit.weights).clip(1e-12)
        gaps = self.batches @ (misfit.weights * misfit.errors) / information
        spare = (1 - misfit.leverages) * (1 - misfit.weights / information[self.batch])
        return misfit.weights * (misfit.errors - gaps[self.batch]) ** 2, spare

    def _scatter(self, misfit: _Misfit) -> float:
        """Scaled so that the squared errors are as large as expected, in the abundant features above all."""
        squares, spare = self._residuals(misfit)
        importance = np.sqrt(misfit.means) * (misfit.weights > 0)
        if (importance * spare).sum() <= _LEAST_SPARE * importance.sum():
            return self.scatter
        return float(np.clip(self.scatter * (importance * squares).sum() / (importance * spare).sum(), *_SCATTER_RANGE))

    def _misfit(self, shares: sparse.csc_matrix, scorer: Scorer, log_bias: np.ndarray) -> _Misfit:
        factors = np.exp(-log_bias)[self.batch]
        values = self._shares(shares, scorer) * factors / self.scales[:, None]
        usable = scorer.seen(shares)[self.batch] & ~np.isnan(values)
        values = np.nan_to_num(values)
        is_sample = self.rows < shares.shape[0]
        crosstalk = self.crosstalk * values[is_sample].sum(axis=0) / max(is_sample.sum(), 1)
        floors = scorer.floors()[self.batch, None] * factors + crosstalk
        weights = usable.astype(float)
        for _ in range(_REWEIGHTINGS):
            means = self._specimen_means(values, weights)
            weights = usable * means / (self.scatter * means + floors)
        means = self._specimen_means(values, weights).clip(1e-300)
        leverages = weights / (self.specimens @ weights)[self.specimen].clip(1e-300)
        return _Misfit(weights, values / means - 1, leverages, means)

    def _shares(self, shares: sparse.csc_matrix, scorer: Scorer) -> np.ndarray:
        """Of the replicate samples, over their yardsticks."""
        n_samples = shares.shape[0]
        is_sample = self.rows < n_samples
        samples = self.rows[is_sample]
        values = np.full((len(self.rows), shares.shape[1]), np.nan)
        values[is_sample] = shares[samples].toarray() / scorer.yardsticks[samples, None]
        if self.mock_shares is not None:
            values[~is_sample] = self.mock_shares[self.rows[~is_sample] - n_samples]
        return values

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

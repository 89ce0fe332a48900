"""ComBat (Johnson, Li and Rabinovic 2007): a shift and a scale for each batch, shrunk by empirical Bayes.

It serves M-values and log-ratios alike. Values are features by samples, and may be NaN.
"""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.solvers.linear import batch_residuals, least_squares


@dataclass(frozen=True)
class LinearFit:
    """Least squares on batch and covariates. Arrays with batches are features by batches."""

    intercepts: np.ndarray
    slopes: np.ndarray
    covariate_part: np.ndarray  # Features by samples.
    sizes: np.ndarray
    squares: np.ndarray  # Of the residuals.
    separable: np.ndarray
    constant: np.ndarray  # Batches of two or more values, all equal.

    @classmethod
    def of(cls, values: np.ndarray, design: Design, used: np.ndarray) -> "LinearFit":
        count, batch, values = len(design.batch_labels), design.batch.values, np.ascontiguousarray(values)
        wanted = np.array(used[:, design.owners], order="C")
        fits, separable = least_squares(values, batch, np.array(design.matrix.T, order="C"), wanted, count)
        intercepts, slopes = fits[:, :count].copy(), fits[:, count:]
        part = slopes @ design.matrix.T
        sizes, squares, equal = batch_residuals(values, batch, intercepts, part)
        return cls(intercepts, slopes, part, sizes, squares, separable, equal & (sizes > 1))

    def obstacles(self, reference: int | None, constant_is_fine: bool = False) -> np.ndarray:
        """For each feature, why it cannot be corrected, or an empty string."""
        reasons = np.full(len(self.sizes), "", object)
        reasons[self.squares.sum(axis=1) < 1e-18] = "too few values, or no variation within batches"
        if not constant_is_fine:
            reasons[self.constant.any(axis=1)] = "constant in a batch"
        reasons[~self.separable] = "batch and covariates are confounded among its values"
        if reference is not None:
            reasons[self.sizes[:, reference] < 2] = "too few values in the reference batch"
        reasons[(self.sizes > 0).sum(axis=1) < 2] = "values in fewer than two batches"
        return reasons

    def target_weights(self, reference: int | None) -> np.ndarray:
        if reference is None:
            return self.sizes / self.sizes.sum(axis=1, keepdims=True).clip(1)
        return np.tile(np.eye(self.sizes.shape[1])[reference], (len(self.sizes), 1))


@dataclass(frozen=True)
class Priors:
    """For each batch: a normal on the shifts, and an inverse gamma on the variances."""

    centre: np.ndarray
    spread: np.ndarray
    shape: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, shifts: np.ndarray, variances: np.ndarray) -> "Priors":
        """By the method of moments, from features by batches with NaN for what is unknown."""
        (centre, spread), (mean, variance) = _moments(shifts), _moments(variances)
        # With one feature, or identical ones, nothing is known of the spread: then nothing is shrunk.
        spread, variance = (np.where(each > 1e-12, each, 1e12) for each in (spread, variance))
        return cls(centre, spread, 2 + mean**2 / variance, mean + mean**3 / variance)

    def posterior(self, shifts: np.ndarray, variances: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each batch's shrunk shift and variance. A variance that is NaN stays at 1."""
        known, squares = ~np.isnan(variances), np.nan_to_num(variances) * (sizes - 1)
        shifts, variance = np.nan_to_num(shifts), np.where(known, variances, 1)
        for _ in range(40):
            shift = (sizes * self.spread * shifts + variance * self.centre) / (sizes * self.spread + variance)
            around, previous = squares + sizes * (shifts - shift) ** 2, variance
            variance = np.where(known, (around / 2 + self.scale) / (sizes / 2 + self.shape - 1), 1)
            if (abs(variance - previous) <= 1e-13 * variance).all():
                break
        return shift, variance


@dataclass(frozen=True)
class Combat:
    design: Design
    reference: int | None
    mean_only: bool
    has_missing: bool
    non_zeros: bool  # MMUPHin's variant, in which NaN is an absence and batches may hold one value.
    blind: bool  # One map serves every sample of a batch.
    priors: Priors | None = None

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        design: Design,
        used: np.ndarray,
        reference: int | None = None,
        mean_only: bool = False,
        non_zeros: bool = False,
        blind: bool = False,
    ) -> "Combat":
        model = cls(design, reference, mean_only, non_zeros or bool(np.isnan(values).any()), non_zeros, blind)
        fit = LinearFit.of(values, design, used)
        _, _, shifts, variances = model._standardised(fit)
        if non_zeros:  # MMUPHin fits the variances' prior to standard deviations.
            variances = np.sqrt(np.where(variances < 1e-18, 1, variances))
        usable = fit.obstacles(reference, non_zeros) == ""
        return replace(model, priors=Priors.fit(shifts[usable], variances[usable]))

    def adjust(self, values: np.ndarray, used: np.ndarray, removed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The adjusted values, and for each feature why it was left alone. `removed` scales each feature's shifts."""
        assert self.priors is not None
        fit, batch = LinearFit.of(values, self.design, used), self.design.batch.values
        obstacles, (grand, spread, shifts, variances) = (
            fit.obstacles(self.reference, self.non_zeros),
            self._standardised(fit),
        )
        # With mean_only, sva weighs a batch as one sample.
        shift, variance = self.priors.posterior(
            shifts, variances, np.ones_like(fit.sizes) if self.mean_only else fit.sizes
        )
        centres = grand + spread * shift
        scales, covariate_part = variance**-0.5, fit.covariate_part
        if self.blind:  # The covariates' spread within a batch is no batch effect, so it is not rescaled.
            within = self.design.within_batches(covariate_part.T)
            explained = (self.design.indicators @ within**2).T / self.design.batch.sizes / spread**2
            scales, covariate_part = np.sqrt((1 + explained) / (variance + explained)), covariate_part - within.T
        offsets = centres * (1 - scales) - spread * shift * removed[:, None]
        adjusted = values - covariate_part
        adjusted *= scales.take(batch, axis=1)
        adjusted += covariate_part
        adjusted += offsets.take(batch, axis=1)
        left, kept = obstacles != "", batch == self.reference
        adjusted[left], adjusted[:, kept] = values[left], values[:, kept]
        return adjusted, obstacles

    def _standardised(self, fit: LinearFit) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The grand mean and pooled deviation (as columns), and each batch's shift and variance in those units."""
        weights, sizes = fit.target_weights(self.reference), fit.sizes
        if self.reference is None and not self.non_zeros:  # sva weighs batches by all their samples, missing or not.
            weights = (sizes > 0) * self.design.batch.sizes
            weights = weights / weights.sum(axis=1, keepdims=True).clip(1)
        grand, pooled = (weights * fit.intercepts).sum(axis=1, keepdims=True), weights > 0
        # sva divides by n - 1 only if the table has a missing value.
        count = ((sizes * pooled).sum(axis=1, keepdims=True) - self.has_missing).clip(1)
        spread = np.sqrt((fit.squares * pooled).sum(axis=1, keepdims=True) / count).clip(1e-12)
        variances = np.where(
            (sizes > 1 - self.non_zeros) & (not self.mean_only), fit.squares / (sizes - 1).clip(1) / spread**2, np.nan
        )
        return grand, spread, np.where(sizes > 0, (fit.intercepts - grand) / spread, np.nan), variances


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = (~np.isnan(values)).sum(axis=0)
    mean = np.nansum(values, axis=0) / count.clip(1)
    return mean, np.nansum((values - mean) ** 2, axis=0) / (count - 1).clip(1)

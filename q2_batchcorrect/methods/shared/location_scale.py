"""ComBat (Johnson, Li and Rabinovic 2007): a shift and a scale for each batch, shrunk by empirical Bayes.

A value is grand mean + covariates' effects + deviation * (shift + sqrt(variance) * noise), where the shift and the
variance are its batch's. The correction sets them to 0 and 1.

It serves M-values and log-ratios alike. Values are features by samples, and may be NaN.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.shared.linear_fit import NO_VARIATION, LinearFit
from q2_batchcorrect.solvers.least_squares import BatchMaps, rescale

_TINY = 1e-12
_FLAT = 1e12  # The variance of a prior that shrinks nothing.
_CONVERGED = 1e-13  # A relative change in a variance.
_MOST_STEPS = 40


@dataclass(frozen=True)
class Priors:
    """For each batch: a normal on the shifts, and an inverse gamma on the variances."""

    centre: np.ndarray
    spread: np.ndarray  # A variance.
    shape: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, shifts: np.ndarray, variances: np.ndarray) -> "Priors":
        """By the method of moments, from features by batches with NaN for what is unknown."""
        centre, spread = _moments(shifts)
        mean, variance = _moments(variances)
        return cls(centre, spread, shape=2 + mean**2 / variance, scale=mean + mean**3 / variance)

    def posterior(self, shifts: np.ndarray, variances: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each batch's shrunk shift and variance, found in turn. A variance that is NaN stays at 1.

        shift = (n * spread * observed shift + variance * centre) / (n * spread + variance)
        variance = (the squares around that shift / 2 + scale) / (n / 2 + shape - 1)
        """
        known = ~np.isnan(variances)
        squares = np.nan_to_num(variances) * (sizes - 1)
        shifts = np.nan_to_num(shifts)
        variance = np.where(known, variances, 1)
        weight = sizes * self.spread
        # NumPy is slow to broadcast along a few batches, so the loop gets whole arrays.
        centre = np.tile(self.centre, (len(sizes), 1))
        scale = np.tile(self.scale, (len(sizes), 1))
        degrees = sizes / 2 + self.shape - 1
        for _ in range(_MOST_STEPS):
            previous = variance
            shift = (weight * shifts + variance * centre) / (weight + variance)
            around = squares + sizes * (shifts - shift) ** 2
            variance = np.where(known, (around / 2 + scale) / degrees, 1)
            if (abs(variance - previous) <= _CONVERGED * variance).all():
                break
        return shift, variance


class _Standardised(NamedTuple):
    grand_mean: np.ndarray  # A column.
    deviation: np.ndarray  # A column, pooled over the batches.
    shifts: np.ndarray  # Features by batches, in those units, and NaN where unknown.
    variances: np.ndarray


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
        fit: LinearFit,
        design: Design,
        reference: int | None = None,
        mean_only: bool = False,
        non_zeros: bool = False,
        blind: bool = False,
    ) -> "Combat":
        has_missing = non_zeros or bool((fit.sizes < design.batch.sizes).any())
        model = cls(design, reference, mean_only, has_missing, non_zeros, blind)
        _, _, shifts, variances = model._standardised(fit)
        if non_zeros:  # MMUPHin fits the variances' prior to standard deviations.
            variances = np.sqrt(np.where(variances < NO_VARIATION, 1, variances))
        usable = fit.obstacles(reference, constant_is_fine=non_zeros) == ""
        return replace(model, priors=Priors.fit(shifts[usable], variances[usable]))

    def adjust(self, values: np.ndarray, used: np.ndarray, removed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The adjusted values, and for each feature why it was left alone. `removed` scales each feature's shifts."""
        adjusted = np.array(values, float, order="C")
        return adjusted, self.adjust_in_place(adjusted, LinearFit.of(adjusted, self.design, used), removed)

    def adjust_in_place(self, values: np.ndarray, fit: LinearFit, removed: np.ndarray) -> np.ndarray:
        """For values that have been fitted. Returns why each feature was left alone."""
        assert self.priors is not None
        grand_mean, deviation, shifts, variances = self._standardised(fit)
        sizes = np.ones_like(fit.sizes) if self.mean_only else fit.sizes  # Then sva weighs a batch as one sample.
        shift, variance = self.priors.posterior(shifts, variances, sizes)
        scales = variance**-0.5
        kept_columns = fit.columns
        if self.blind:  # The covariates' spread within a batch is no batch effect, so it is not rescaled.
            within = self.design.within_batches(fit.columns.T)
            explained = (
                (self.design.indicators @ (within @ fit.slopes.T) ** 2).T / self.design.batch.sizes / deviation**2
            )
            scales = np.sqrt((1 + explained) / (variance + explained))
            kept_columns = np.ascontiguousarray(fit.columns - within.T)
        centres = grand_mean + deviation * shift
        offsets = centres * (1 - scales) - deviation * shift * removed[:, None]
        obstacles = fit.obstacles(self.reference, constant_is_fine=self.non_zeros)
        moved = (obstacles == "")[:, None] & (np.arange(scales.shape[1]) != self.reference)
        maps = BatchMaps(np.ascontiguousarray(scales), np.ascontiguousarray(offsets), moved)
        rescale(values, self.design.batch.values, kept_columns, fit.slopes, maps)
        return obstacles

    def _standardised(self, fit: LinearFit) -> _Standardised:
        if self.reference is None and not self.non_zeros:  # sva weighs batches by all their samples, missing or not.
            weights = (fit.sizes > 0) * self.design.batch.sizes
            weights = weights / weights.sum(axis=1, keepdims=True).clip(1)
        else:
            weights = fit.target_weights(self.reference)
        grand_mean = (weights * fit.intercepts).sum(axis=1, keepdims=True)
        pooled = weights > 0
        count = (fit.sizes * pooled).sum(axis=1, keepdims=True)
        if self.has_missing:  # Only then does sva divide by n - 1.
            count -= 1
        deviation = np.sqrt((fit.squares * pooled).sum(axis=1, keepdims=True) / count.clip(1)).clip(_TINY)
        shifts = np.where(fit.sizes > 0, (fit.intercepts - grand_mean) / deviation, np.nan)
        has_variance = (fit.sizes >= (1 if self.non_zeros else 2)) & (not self.mean_only)
        variances = np.where(has_variance, fit.squares / (fit.sizes - 1).clip(1) / deviation**2, np.nan)
        return _Standardised(grand_mean, deviation, shifts, variances)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance. One feature, or identical ones, say nothing of the variance."""
    count = (~np.isnan(values)).sum(axis=0)
    mean = np.nansum(values, axis=0) / count.clip(1)
    variance = np.nansum((values - mean) ** 2, axis=0) / (count - 1).clip(1)
    return mean, np.where(variance > _TINY, variance, _FLAT)

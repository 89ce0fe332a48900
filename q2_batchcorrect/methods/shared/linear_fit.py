"""Least squares on batch and covariates. Values are features by samples, and may be NaN."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.shared.protection import regressors_for
from q2_batchcorrect.solvers.least_squares import batch_residuals, least_squares

NO_VARIATION = 1e-18  # A sum of squares that is only rounding.


@dataclass(frozen=True)
class LinearFit:
    """Arrays with batches are features by batches."""

    intercepts: np.ndarray
    slopes: np.ndarray
    columns: np.ndarray  # The covariates', by samples.
    sizes: np.ndarray
    squares: np.ndarray  # Of the residuals.
    separable: np.ndarray
    constant: np.ndarray  # Batches of two or more values, all equal.

    @classmethod
    def of(cls, values: np.ndarray, design: Design, used: np.ndarray) -> "LinearFit":
        values = np.ascontiguousarray(values)
        n_batches = len(design.batch_labels)
        regressors = regressors_for(design, used)
        fits, separable = least_squares(values, regressors, n_batches)
        members = np.concatenate(design.members).astype(np.uint64)  # Unsigned, so that no index can count backwards.
        sizes, squares, equal = batch_residuals(values, regressors, fits, members)
        intercepts = fits[:, :n_batches].copy()
        slopes = fits[:, n_batches:].copy()
        return cls(intercepts, slopes, regressors.covariates, sizes, squares, separable, constant=equal & (sizes > 1))

    @cached_property
    def covariate_part(self) -> np.ndarray:
        """Features by samples."""
        return self.slopes @ self.columns

    def obstacles(self, reference: int | None, constant_is_fine: bool = False) -> np.ndarray:
        """For each feature, why it cannot be corrected, or an empty string."""
        reasons = no_obstacles(len(self.sizes))
        reasons[self.squares.sum(axis=1) < NO_VARIATION] = "too few values, or no variation within batches"
        if not constant_is_fine:
            reasons[self.constant.any(axis=1)] = "constant in a batch"
        reasons[~self.separable] = "batch and covariates are confounded among its values"
        if reference is not None:
            reasons[self.sizes[:, reference] < 2] = "too few values in the reference batch"
        reasons[(self.sizes > 0).sum(axis=1) < 2] = "values in fewer than two batches"
        return reasons

    def target_weights(self, reference: int | None) -> np.ndarray:
        """Each batch's part in what all are moved to."""
        if reference is None:
            return self.sizes / self.sizes.sum(axis=1, keepdims=True).clip(1)
        weights = np.zeros(self.sizes.shape)
        weights[:, reference] = 1
        return weights


def no_obstacles(n_features: int) -> np.ndarray:
    return np.full(n_features, "", object)

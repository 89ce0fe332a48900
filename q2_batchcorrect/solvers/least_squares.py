"""Least squares on batches and covariates, for dense rows of values that may hold NaN."""

import numpy as np

from q2_batchcorrect.solvers.compiled import kernel
from q2_batchcorrect.solvers.inputs import Regressors
from q2_batchcorrect.solvers.linear import cholesky, normal_equations, solve_factored


@kernel
def least_squares(values: np.ndarray, regressors: Regressors, n_batches: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's coefficients, and whether its batches and its covariates could be told apart."""
    batch, covariates, wanted = regressors
    n_features, length = values.shape
    size = n_batches + len(covariates)
    fits = np.zeros((n_features, size))
    separable = np.zeros(n_features, np.bool_)
    information = np.zeros((size, size))
    weight = np.zeros(length)
    response = np.zeros(length)
    for feature in range(n_features):
        for i in range(length):
            known = not np.isnan(values[feature, i])
            weight[i] = 1.0 if known else 0.0
            response[i] = values[feature, i] if known else 0.0
        normal_equations(batch, covariates, weight, response, information, fits[feature])
        full_rank = 0
        for j in range(size):
            if j >= n_batches and not wanted[feature, j - n_batches]:
                for k in range(size):
                    information[j, k] = information[k, j] = 0.0
            full_rank += information[j, j] > 0
        separable[feature] = cholesky(information) == full_rank
        solve_factored(information, fits[feature])
    return fits, separable


@kernel
def batch_residuals(
    values: np.ndarray, batch: np.ndarray, intercepts: np.ndarray, covariate_part: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row and batch: how many values are known, their squared residuals, and whether they all are equal."""
    sizes = np.zeros(intercepts.shape, np.int64)
    squares = np.zeros(intercepts.shape)
    equal = np.ones(intercepts.shape, np.bool_)
    latest = np.zeros(intercepts.shape[1])
    for feature in range(len(values)):
        for i in range(len(batch)):
            value = values[feature, i]
            level = batch[i]
            if not np.isnan(value):
                equal[feature, level] &= (sizes[feature, level] == 0) | (value == latest[level])
                latest[level] = value
                sizes[feature, level] += 1
                squares[feature, level] += (value - covariate_part[feature, i] - intercepts[feature, level]) ** 2
    return sizes, squares, equal

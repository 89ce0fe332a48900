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
    values: np.ndarray, batch: np.ndarray, intercepts: np.ndarray, covariate_part: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row and batch: how many values are known, their squared residuals, and whether they all are equal.

    `members` are the samples, sorted by batch.
    """
    sizes = np.zeros(intercepts.shape, np.int64)
    squares = np.zeros(intercepts.shape)
    equal = np.ones(intercepts.shape, np.bool_)
    for feature in range(len(values)):
        place = 0
        for level in range(intercepts.shape[1]):
            size = 0
            total = 0.0
            least = np.inf
            most = -np.inf
            while place < len(members) and batch[members[place]] == level:
                i = members[place]
                value = values[feature, i]
                known = not np.isnan(value)
                size += known
                total += (value - covariate_part[feature, i] - intercepts[feature, level]) ** 2 if known else 0.0
                least = value if value < least else least
                most = value if value > most else most
                place += 1
            sizes[feature, level] = size
            squares[feature, level] = total
            equal[feature, level] = least >= most
    return sizes, squares, equal


@kernel
def rescale(
    values: np.ndarray, batch: np.ndarray, kept: np.ndarray, scales: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the values, scaled around their `kept` part and then moved, by row and batch."""
    for feature in range(len(values)):
        for i in range(len(batch)):
            level = np.uint64(batch[i])
            around = kept[feature, i]
            out[feature, i] = (values[feature, i] - around) * scales[feature, level] + around + offsets[feature, level]

"""Least squares on batches and covariates, for dense rows of values that may hold NaN."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import kernel
from q2_batchcorrect.solvers.inputs import Regressors
from q2_batchcorrect.solvers.linear import cholesky, normal_equations, predict, solve_factored
from q2_batchcorrect.solvers.vectors import fill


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
    values: np.ndarray, regressors: Regressors, fits: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row and batch: how many values are known, their squared residuals, and whether they all are equal.

    `members` are the samples, sorted by batch.
    """
    batch, covariates, _ = regressors
    shape = len(values), fits.shape[1] - len(covariates)
    sizes = np.zeros(shape, np.int64)
    squares = np.zeros(shape)
    equal = np.zeros(shape, np.bool_)
    fitted = np.zeros(len(batch))
    for feature in range(len(values)):
        predict(batch, covariates, fits[feature], fitted)
        place = 0
        for level in range(shape[1]):
            size = 0
            total = 0.0
            least = np.inf
            most = -np.inf
            while place < len(members) and batch[members[place]] == level:
                value = values[feature, members[place]]
                known = not np.isnan(value)
                size += known
                total += (value - fitted[members[place]]) ** 2 if known else 0.0
                least = value if value < least else least
                most = value if value > most else most
                place += 1
            sizes[feature, level] = size
            squares[feature, level] = total
            equal[feature, level] = least >= most
    return sizes, squares, equal


class BatchMaps(NamedTuple):
    """Rows by batches. A value becomes (value - kept) * scale + kept + offset, if it is `moved`."""

    scales: np.ndarray
    offsets: np.ndarray
    moved: np.ndarray


@kernel
def rescale(values: np.ndarray, batch: np.ndarray, columns: np.ndarray, slopes: np.ndarray, maps: BatchMaps) -> None:
    """In place. What a row keeps is its `slopes` times the `columns` (columns by samples)."""
    scales, offsets, moved = maps
    kept = np.zeros(len(batch))
    for feature in range(len(values)):
        fill(kept, 0.0)
        for j in range(len(columns)):
            slope = slopes[feature, j]
            for i in range(len(batch)):
                kept[i] += slope * columns[j, i]
        for i in range(len(batch)):
            cell = feature, np.uint64(batch[i])
            if moved[cell]:
                values[feature, i] = (values[feature, i] - kept[i]) * scales[cell] + kept[i] + offsets[cell]

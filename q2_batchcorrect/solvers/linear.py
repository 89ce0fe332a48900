"""Small dense linear algebra. At these sizes loops beat LAPACK calls, and they tolerate aliased columns."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel

_ALIASED = 1e-11


@helper
def cholesky(matrix: np.ndarray) -> int:
    """Factor the lower triangle in place, and return the rank.

    A column that the earlier ones determine gets a zero diagonal, and `solve_factored` gives it a zero.
    """
    size, rank = len(matrix), 0
    for j in range(size):
        pivot, first = matrix[j, j], 0
        while first < j and matrix[j, first] == 0:  # Batch indicators are orthogonal, so most rows start with zeros.
            first += 1
        for k in range(first, j):
            pivot -= matrix[j, k] * matrix[j, k]
        independent = pivot > _ALIASED * matrix[j, j]
        rank += independent
        root = np.sqrt(pivot) if independent else 0.0
        matrix[j, j] = root
        for i in range(j + 1, size):
            total = matrix[i, j]
            for k in range(first, j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total / root if independent and total != 0 else 0.0
    return rank


@helper
def solve_factored(factor: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with the solution of the system that `cholesky` factored."""
    size = len(factor)
    for i in range(size):
        total = vector[i]
        for k in range(i):
            total -= factor[i, k] * vector[k]
        vector[i] = total / factor[i, i] if factor[i, i] > 0 else 0.0
    for i in range(size - 1, -1, -1):
        total = vector[i]
        for k in range(i + 1, size):
            total -= factor[k, i] * vector[k]
        vector[i] = total / factor[i, i] if factor[i, i] > 0 else 0.0


@helper
def normal_equations(
    group: np.ndarray,
    columns: np.ndarray,
    weight: np.ndarray,
    score: np.ndarray,
    information: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Fill the lower triangle of X'WX, and X's, where X is an indicator per group and then `columns`.

    Indicators are never multiplied out, so the cost does not grow with the number of batches.
    """
    size, groups = len(gradient), len(gradient) - len(columns)
    for j in range(size):
        gradient[j] = 0.0
        for k in range(j + 1):
            information[j, k] = 0.0
    first = 0
    while first < len(group):
        # Sum over each run of rows in one group, so that sorted rows vectorise.
        last, level = first + 1, group[first]
        while last < len(group) and group[last] == level:
            last += 1
        weights, scores = weight[first:last], score[first:last]
        weight_total = score_total = 0.0
        for i in range(len(weights)):
            weight_total += weights[i]
            score_total += scores[i]
        information[level, level] += weight_total
        gradient[level] += score_total
        for j in range(len(columns)):
            column, total = columns[j, first:last], 0.0
            for i in range(len(weights)):
                total += weights[i] * column[i]
            information[groups + j, level] += total
        first = last
    for j in range(len(columns)):
        total = 0.0
        for i in range(len(group)):
            total += score[i] * columns[j, i]
        gradient[groups + j] = total
        for k in range(j + 1):
            total = 0.0
            for i in range(len(group)):
                total += weight[i] * columns[j, i] * columns[k, i]
            information[groups + j, groups + k] = total


@helper
def predict(group: np.ndarray, columns: np.ndarray, coefficients: np.ndarray, fitted: np.ndarray) -> None:
    """Fill `fitted` with X times the coefficients, for the X of `normal_equations`."""
    groups = len(coefficients) - len(columns)
    for i in range(len(group)):
        fitted[i] = coefficients[group[i]]
    for j in range(len(columns)):
        slope = coefficients[groups + j]
        for i in range(len(group)):
            fitted[i] += slope * columns[j, i]


@kernel
def least_squares(
    values: np.ndarray, batch: np.ndarray, covariates: np.ndarray, wanted: np.ndarray, n_batches: int
) -> tuple[np.ndarray, np.ndarray]:
    """Regress each row of `values`, less its NaNs, on the batches and its `wanted` covariate columns.

    Returns the coefficients, and whether the batches and those covariates could be told apart.
    """
    size, length = n_batches + len(covariates), values.shape[1]
    fits, separable = np.zeros((len(values), size)), np.zeros(len(values), np.bool_)
    information, work = np.zeros((size, size)), np.zeros((2, length))
    for feature in range(len(values)):
        for i in range(length):
            known = not np.isnan(values[feature, i])
            work[0, i], work[1, i] = 1.0 if known else 0.0, values[feature, i] if known else 0.0
        normal_equations(batch, covariates, work[0], work[1], information, fits[feature])
        expected = 0
        for j in range(size):
            if j >= n_batches and not wanted[feature, j - n_batches]:
                for k in range(size):
                    information[j, k] = information[k, j] = 0.0
            expected += information[j, j] > 0
        separable[feature] = cholesky(information) == expected
        solve_factored(information, fits[feature])
    return fits, separable


@kernel
def batch_residuals(
    values: np.ndarray, batch: np.ndarray, intercepts: np.ndarray, covariate_part: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row and batch: how many values are known, their squared residuals, and whether they all are equal."""
    sizes, squares = np.zeros(intercepts.shape, np.int64), np.zeros(intercepts.shape)
    equal, latest = np.ones(intercepts.shape, np.bool_), np.zeros(intercepts.shape[1])
    for feature in range(len(values)):
        for i in range(len(batch)):
            value, level = values[feature, i], batch[i]
            if not np.isnan(value):
                equal[feature, level] &= (sizes[feature, level] == 0) | (value == latest[level])
                latest[level] = value
                sizes[feature, level] += 1
                squares[feature, level] += (value - covariate_part[feature, i] - intercepts[feature, level]) ** 2
    return sizes, squares, equal

"""Small dense linear algebra. At these sizes loops beat LAPACK calls, and they tolerate aliased columns.

The design matrix X is an indicator for each `group` and then `columns` (columns by rows).
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper
from q2_batchcorrect.solvers.inputs import Regressors

_ALIASED = 1e-11


@helper
def design_at(rows: np.ndarray, regressors: Regressors, feature: int) -> tuple[np.ndarray, np.ndarray]:
    """One feature's `group` and `columns` at some rows. A column that it does not want is all zeros."""
    batch, covariates, wanted = regressors
    group = np.empty(len(rows), np.int64)
    columns = np.zeros((len(covariates), len(rows)))
    for i in range(len(rows)):
        group[i] = batch[rows[i]]
    for j in range(len(covariates)):
        if wanted[feature, j]:
            for i in range(len(rows)):
                columns[j, i] = covariates[j, rows[i]]
    return group, columns


@helper
def cholesky(matrix: np.ndarray) -> int:
    """Factor the lower triangle in place, and return the rank.

    A column that the earlier ones determine gets a zero diagonal, and `solve_factored` gives it a zero.
    """
    size = len(matrix)
    rank = 0
    for j in range(size):
        first = 0
        while first < j and matrix[j, first] == 0:  # Batch indicators are orthogonal, so most rows start with zeros.
            first += 1
        pivot = matrix[j, j]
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
    """Fill `information` with the lower triangle of X' diag(weight) X, and `gradient` with X' score.

    Indicators are never multiplied out, so the cost does not grow with the number of batches.
    """
    n_groups = len(gradient) - len(columns)
    for j in range(len(gradient)):
        gradient[j] = 0.0
        for k in range(j + 1):
            information[j, k] = 0.0
    first = 0
    while first < len(group):
        # Sum over each run of rows in one group, so that sorted rows vectorise.
        level = group[first]
        last = first + 1
        while last < len(group) and group[last] == level:
            last += 1
        weights = weight[first:last]
        scores = score[first:last]
        weight_total = score_total = 0.0
        for i in range(len(weights)):
            weight_total += weights[i]
            score_total += scores[i]
        information[level, level] += weight_total
        gradient[level] += score_total
        for j in range(len(columns)):
            column = columns[j, first:last]
            total = 0.0
            for i in range(len(weights)):
                total += weights[i] * column[i]
            information[n_groups + j, level] += total
        first = last
    for j in range(len(columns)):
        total = 0.0
        for i in range(len(group)):
            total += score[i] * columns[j, i]
        gradient[n_groups + j] = total
        for k in range(j + 1):
            total = 0.0
            for i in range(len(group)):
                total += weight[i] * columns[j, i] * columns[k, i]
            information[n_groups + j, n_groups + k] = total


@helper
def predict(group: np.ndarray, columns: np.ndarray, coefficients: np.ndarray, fitted: np.ndarray) -> None:
    """Fill `fitted` with X times the coefficients."""
    n_groups = len(coefficients) - len(columns)
    for i in range(len(group)):
        fitted[i] = coefficients[group[i]]
    for j in range(len(columns)):
        slope = coefficients[n_groups + j]
        for i in range(len(group)):
            fitted[i] += slope * columns[j, i]

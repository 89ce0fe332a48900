"""Penalised logistic regression by Newton's method."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.linear import normal_equations, predict
from q2_batchcorrect.solvers.newton import advance, newton_step, retreat
from q2_batchcorrect.solvers.special import expit
from q2_batchcorrect.solvers.vectors import clip, fill, largest_magnitude

# Enough to keep a separated fit finite, and too little to move any other.
TOKEN_RIDGE = 1e-7
_CONVERGED = 1e-6  # The fall in the objective that a step promises.
_SWEEP_CONVERGED = 1e-3 * _CONVERGED
_MOST_OVERSHOOT = 1.0
_LONGEST_STEP = 5.0
_MOST_STEPS = 200
_MOST_SWEEPS = 500


class Binomials(NamedTuple):
    """The rows of a regression with an intercept for each group, and then a slope for each of `columns`."""

    group: np.ndarray
    columns: np.ndarray
    successes: np.ndarray
    trials: np.ndarray


@helper
def _lasso_step(
    information: np.ndarray, gradient: np.ndarray, coefficients: np.ndarray, lasso: np.ndarray, step: np.ndarray
) -> None:
    """Minimise the quadratic model plus the L1 penalty, by coordinate descent."""
    size = len(step)
    fill(step, 0.0)
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for j in range(size):
            pull = gradient[j] + information[j, j] * (coefficients[j] + step[j])
            for k in range(size):
                pull -= information[max(j, k), min(j, k)] * step[k]
            shrunk = pull - clip(pull, -lasso[j], lasso[j])
            change = shrunk / information[j, j] - coefficients[j] - step[j]
            step[j] += change
            largest = max(largest, information[j, j] * change * change)
        if largest < _SWEEP_CONVERGED:
            return


@kernel
def fit_logistic(data: Binomials, ridge: np.ndarray, lasso: np.ndarray, coefficients: np.ndarray) -> bool:
    """Improve `coefficients` in place, and return whether they converged.

    The objective is the negative log-likelihood plus, for each coefficient b, ridge * b^2 / 2 + lasso * |b|.
    """
    group, columns, successes, trials = data
    length = len(group)
    size = len(coefficients)
    by_row = np.zeros((3, length))  # One allocation, since this runs for every fold of every penalty.
    logit, weight, score = by_row[0], by_row[1], by_row[2]
    gradient = np.zeros(size)
    step = np.zeros(size)
    information = np.zeros((size, size))
    has_lasso = largest_magnitude(lasso) > 0
    for _ in range(_MOST_STEPS):
        predict(group, columns, coefficients, logit)
        for i in range(length):
            chance = expit(logit[i])
            expected = trials[i] * chance
            weight[i] = expected * (1 - chance)
            score[i] = successes[i] - expected
        normal_equations(group, columns, weight, score, information, gradient)
        overshoot = 0.0  # The objective's slope along the last step, where that step ended.
        for j in range(size):
            information[j, j] += ridge[j]
            gradient[j] -= ridge[j] * coefficients[j]
            penalty = lasso[j] * (abs(coefficients[j]) - abs(coefficients[j] - step[j]))
            overshoot += penalty - gradient[j] * step[j]
        if overshoot > _MOST_OVERSHOOT:
            retreat(coefficients, step)
            continue

        if has_lasso:
            _lasso_step(information, gradient, coefficients, lasso, step)
        else:
            newton_step(information, gradient, step)
        promised = 0.0
        for j in range(size):
            promised += gradient[j] * step[j] - lasso[j] * (abs(coefficients[j] + step[j]) - abs(coefficients[j]))
        advance(coefficients, step, _LONGEST_STEP)
        if promised < _CONVERGED:
            return True
    return False

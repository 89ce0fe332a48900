"""The moves of Newton's method that the logistic and the negative binomial regressions share."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper
from q2_batchcorrect.solvers.linear import cholesky, solve_factored
from q2_batchcorrect.solvers.vectors import copy_into, largest_magnitude


@helper
def newton_step(information: np.ndarray, gradient: np.ndarray, step: np.ndarray) -> None:
    """Fill `step` with the solution of information @ step = gradient. This overwrites `information`."""
    copy_into(step, gradient)
    cholesky(information)
    solve_factored(information, step)


@helper
def advance(coefficients: np.ndarray, step: np.ndarray, longest: float) -> None:
    """Take the step, first shortening it so that no coefficient moves by more than `longest`."""
    shortening = min(1.0, longest / max(largest_magnitude(step), 1e-300))
    for j in range(len(step)):
        step[j] *= shortening
        coefficients[j] += step[j]


@helper
def retreat(coefficients: np.ndarray, step: np.ndarray) -> None:
    """Take back half of a step that overshot."""
    for j in range(len(step)):
        step[j] /= 2
        coefficients[j] -= step[j]

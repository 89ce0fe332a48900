"""BEclear's matrix completion: minimise |known cells - L R|^2 + |L|^2 + |R|^2 by a fixed number of gradient steps."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel

_STEPS = 50
_FIRST_SIZE = 0.01
_GROWTH = 1.05  # Of the step size, which is halved instead after the loss rises.


@kernel
def descend(block: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """L R after the last step. `left` and `right` are the start, and are overwritten. NaN is unknown."""
    errors = np.empty(block.shape)
    size = _FIRST_SIZE
    loss = _loss(block, left, right, errors)
    for _ in range(_STEPS):
        left_pull = np.dot(errors, right.T)
        right_pull = np.dot(left.T, errors)
        _step(left.ravel(), left_pull.ravel(), size)
        _step(right.ravel(), right_pull.ravel(), size)
        previous = loss
        loss = _loss(block, left, right, errors)
        size = size / 2 if loss > previous else size * _GROWTH
    return np.dot(left, right)


@helper
def _step(factor: np.ndarray, pull: np.ndarray, size: float) -> None:
    for i in range(len(factor)):
        factor[i] += 2 * size * (pull[i] - factor[i])


@helper
def _loss(block: np.ndarray, left: np.ndarray, right: np.ndarray, errors: np.ndarray) -> float:
    """Also fills `errors` for the gradient, to which an exact zero adds nothing, as in the R package."""
    np.dot(left, right, errors)
    values = block.ravel()
    cells = errors.ravel()
    loss = np.dot(left.ravel(), left.ravel()) + np.dot(right.ravel(), right.ravel())
    for i in range(len(values)):
        error = values[i] - cells[i] if values[i] >= 0 else 0.0
        loss += error * error
        cells[i] = error if values[i] > 0 else 0.0
    return loss

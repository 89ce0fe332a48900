"""A fit to the majority of features, which those that stand out cannot move."""

import numpy as np

_OUTLYING = 3.0  # Standard errors from the fit, beyond which a feature has no say in it.
_HUBER_STEPS = 8
_BIWEIGHT_STEPS = 8
_RIDGE = 1e-9


def majority_fit(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Coefficients for `values` whose standard errors are 1.

    Nearly least absolute deviations give the start, and Tukey's biweight the end.
    """
    weights = np.ones(len(values))
    ridge = _RIDGE * np.eye(columns.shape[1])
    for step in range(_HUBER_STEPS + _BIWEIGHT_STEPS):
        information = (columns.T * weights) @ columns + ridge
        coefficients = np.linalg.solve(information, (weights * values) @ columns)
        misses = np.abs(values - columns @ coefficients)
        if step < _HUBER_STEPS:
            weights = 1 / np.maximum(misses, 0.5)
        else:
            reach = _OUTLYING * max(1, np.sort(misses)[len(misses) // 4])
            weights = (1 - (misses / reach) ** 2).clip(0) ** 2
    return coefficients

"""False discovery rates."""

import numpy as np


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg adjusted p-values.

    >>> q_values(np.array([0.04, 0.01, 0.5, 0.9])).round(2).tolist()
    [0.08, 0.04, 0.67, 0.9]
    """
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted

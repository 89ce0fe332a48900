"""Tails of sums under shuffling, which small samples and rare features take far from the normal's."""

import numpy as np
from scipy import special

_LEAST_UNEXPLAINED = 1e-6
_LEAST = 1e-9
_LEVEL = 0.05


def shuffled_cumulants(weights: list[np.ndarray], values: list[np.ndarray], sizes: np.ndarray) -> list[np.ndarray]:
    """The second to fourth cumulants of sum(weight x value), when the values are shuffled within each group.

    Both lists hold each group's sums of second, third and fourth powers about its mean, with groups in rows.
    """
    w2, w3, w4 = weights
    v2, v3, v4 = values
    pairs = (sizes * (sizes - 1)).clip(1)
    triples = pairs * (sizes - 2).clip(1)
    quadruples = triples * (sizes - 3).clip(1)
    spread = w2 / (sizes - 1).clip(1)
    of_pairs = 3 * (w2**2 - w4) / pairs
    of_more = (w2**2 - 2 * w4) * (6 / triples + 9 / quadruples)
    per_fourth = w4 / sizes.clip(1) + 4 * w4 / pairs - of_pairs - 2 * of_more
    per_square = of_pairs + of_more - 3 * spread**2
    return [spread @ v2, (w3 * sizes**2 / triples) @ v3, per_fourth @ v4 + per_square @ v2**2]


def normal_deviate(size: np.ndarray, skew: np.ndarray, kurtosis: np.ndarray, degrees: float) -> np.ndarray:
    """The normal deviate with the tail that a standardised sum has beyond `size`. Positive skew is towards that tail.

    Skew is undone as for a gamma, by Wilson and Hilferty's cube root, and the excess kurtosis that remains as for a
    beta or a t. No tail is taken as lighter than that of a correlation on `degrees`, which is the t-test's.
    """
    skew = skew.clip(_LEAST)
    unskewed = np.minimum(6 / skew * (np.cbrt(1 + skew * size / 2) - 1) + skew / 6, size)
    remaining = np.maximum(kurtosis - 1.5 * skew**2, -6 / (degrees + 2))
    return correlation_deviate(unskewed, -remaining / (6 + 2 * remaining))


def correlation_deviate(size: np.ndarray, per_degree: np.ndarray | float) -> np.ndarray:
    """Where size^2 x `per_degree` is a squared correlation. A negative `per_degree` gives Student's heavy tails."""
    per_degree = np.where(np.abs(per_degree) < _LEAST, _LEAST, per_degree)
    unexplained = np.maximum(1 - per_degree * size**2, _LEAST_UNEXPLAINED)
    return np.sqrt((1.5 - 1 / per_degree) * np.log(unexplained))


def student_statistic(deviate: np.ndarray, degrees: float) -> np.ndarray:
    """The t statistic, on `degrees` - 1, that `correlation_deviate` takes to this normal deviate."""
    return np.sqrt((degrees - 1) * np.expm1(deviate**2 / (degrees - 1.5)))


def larger_of_two(size: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """The chance that either of two correlated normal deviates is beyond +-`size`."""
    correlation = np.abs(correlation).clip(0, 1 - _LEAST)
    slope = np.sqrt((1 - correlation) / (1 + correlation))
    return (4 * (special.owens_t(size, slope) + special.owens_t(size, 1 / slope))).clip(1e-300, 1)


def critical_of_two(correlation: np.ndarray) -> np.ndarray:
    """The size at which `larger_of_two` is 5%."""
    sizes = np.array([[1.9], [2.3]]) + np.zeros(len(correlation))
    for _ in range(2):  # Secants: the log of the tail is nearly straight.
        low, high = np.log(larger_of_two(sizes, correlation) / _LEVEL)
        size = sizes[0] + (sizes[1] - sizes[0]) * low / (low - high)
        sizes = size + np.array([[0], [0.01]])
    return size

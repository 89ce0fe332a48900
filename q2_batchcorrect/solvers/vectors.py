"""Loops over vectors. Numba compiles these far faster than the NumPy expressions that they stand for."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper


@helper
def clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@helper
def fill(vector: np.ndarray, value: float) -> None:
    for i in range(len(vector)):
        vector[i] = value


@helper
def filled(length: int, value: float) -> np.ndarray:
    vector = np.zeros(length)
    fill(vector, value)
    return vector


@helper
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@helper
def count_below(rising: np.ndarray, length: int, value: float) -> int:
    """As `np.searchsorted` in the first `length` of a sorted vector."""
    low = 0
    while length > 1:
        half = length // 2
        low += half * (rising[low + half - 1] < value)
        length -= half
    return low + (rising[low] < value)


@helper
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@helper
def largest_magnitude(vector: np.ndarray) -> float:
    largest = 0.0
    for i in range(len(vector)):
        largest = max(largest, abs(vector[i]))
    return largest

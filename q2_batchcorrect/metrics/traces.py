"""The sum of x' A x over each shuffle's rows x, for several symmetric matrices A, in single precision.

One triangle of A holds it all, at half the work.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import blas

_TILE = 64  # Samples along each side of a piece of a projection, which then stays in the cache.
_SHUFFLES_AT_ONCE = 128
# Measured, in products of a matrix with a column: writing a projection and reading it back, and each row in it.
_PROJECTION_COST = 28
_PROJECTED_ROW_COST = 1.5

Matrices = Sequence[np.ndarray] | np.ndarray


def traces(inners: Matrices, rows: np.ndarray) -> np.ndarray:
    """Matrices by shuffles. `rows` is shuffles by rows by samples."""
    rows = np.ascontiguousarray(rows, np.float32)
    if trace_cost(rows.shape[1], len(inners)) < rows.shape[1]:
        return _through_projections(inners, rows)
    return _row_by_row(inners, rows)


def trace_cost(n_rows: int, n_matrices: int) -> float:
    """The time for one shuffle and one matrix, in products of a matrix with a column."""
    return min(n_rows, (_PROJECTION_COST + _PROJECTED_ROW_COST * n_rows) / n_matrices)


def _row_by_row(inners: Matrices, rows: np.ndarray) -> np.ndarray:
    flat = rows.reshape(-1, rows.shape[2])
    diagonals = np.array([inner.diagonal() for inner in inners], np.float32) @ np.square(flat).T
    singles = (inner.astype(np.float32, copy=False) for inner in inners)  # One at a time, in the same memory.
    doubled = [np.einsum("ij,ij->i", blas.strmm(2, single.T, flat.T).T, flat) for single in singles]
    return (np.array(doubled, float) - diagonals).reshape(len(inners), *rows.shape[:2]).sum(axis=2)


def _through_projections(inners: Matrices, rows: np.ndarray) -> np.ndarray:
    """The sum is also that of A times the rows' projection, cell by cell. One projection serves every matrix."""
    sums = np.zeros((len(rows), len(inners)))
    sides = [slice(first, first + _TILE) for first in range(0, rows.shape[2], _TILE)]
    for down, across in combinations_with_replacement(sides, 2):
        tiles = np.array([inner[down, across] for inner in inners], np.float32).reshape(len(inners), -1)
        times_met = 1 if down == across else 2
        for first in range(0, len(rows), _SHUFFLES_AT_ONCE):
            some = slice(first, first + _SHUFFLES_AT_ONCE)
            projections = rows[some, :, down].transpose(0, 2, 1) @ rows[some, :, across]
            sums[some] += times_met * (projections.reshape(len(projections), -1) @ tiles.T)
    return sums.T

"""The sum of x' A x over each shuffle's rows x, for several symmetric matrices A, in single precision.

One triangle of A holds it all, at half the work.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from q2_batchcorrect.parallel.threads import in_threads

_TILE = 64  # Samples along a side of one piece of work, which then stays in the cache.
_SHUFFLES_AT_ONCE = 128
# Measured, in products of a matrix with a column: writing a projection and reading it back, and each row in it.
_PROJECTION_COST = 28
_PROJECTED_ROW_COST = 1.5

Matrices = Sequence[np.ndarray] | np.ndarray


def traces(inners: Matrices, rows: np.ndarray, threads: int = 1) -> np.ndarray:
    """Matrices by shuffles. `rows` is shuffles by rows by samples."""
    rows = np.ascontiguousarray(rows, np.float32)
    if trace_cost(rows.shape[1], len(inners)) < rows.shape[1]:
        return _through_projections(inners, rows, threads)
    return _row_by_row(inners, rows, threads)


def trace_cost(n_rows: int, n_matrices: int) -> float:
    """The time for one shuffle and one matrix, in products of a matrix with a column."""
    return min(n_rows, (_PROJECTION_COST + _PROJECTED_ROW_COST * n_rows) / n_matrices)


def _row_by_row(inners: Matrices, rows: np.ndarray, threads: int) -> np.ndarray:
    flat = rows.reshape(-1, rows.shape[2])

    def in_band(band: slice) -> np.ndarray:
        """What some rows of each matrix add, up to the diagonal."""
        parts = np.array([inner[band, : band.stop] for inner in inners], np.float32)
        parts[:, :, : band.start] *= 2
        products = flat[:, : band.stop] @ parts.reshape(-1, parts.shape[2]).T
        return np.einsum("imj,ij->mi", products.reshape(len(flat), *parts.shape[:2]), flat[:, band])

    sums = np.array(in_threads(in_band, _runs(rows.shape[2], _TILE), threads), float)
    return sums.reshape(-1, len(inners), *rows.shape[:2]).sum(axis=(0, 3))


def _through_projections(inners: Matrices, rows: np.ndarray, threads: int) -> np.ndarray:
    """The sum is also that of A times the rows' projection, cell by cell. One projection serves every matrix."""

    def in_tile(sides: tuple[slice, slice]) -> np.ndarray:
        down, across = sides
        tiles = np.array([inner[down, across] for inner in inners], np.float32).reshape(len(inners), -1)
        sums = []
        for some in _runs(len(rows), _SHUFFLES_AT_ONCE):
            projections = rows[some, :, down].transpose(0, 2, 1) @ rows[some, :, across]
            sums.append(projections.reshape(len(projections), -1) @ tiles.T)
        return np.vstack(sums).T * (1 if down == across else 2)

    tiles = combinations_with_replacement(_runs(rows.shape[2], _TILE), 2)
    return np.sum(in_threads(in_tile, tiles, threads), axis=0, dtype=float)


def _runs(length: int, step: int) -> list[slice]:
    return [slice(first, first + step) for first in range(0, length, step)]

"""Orthonormal bases for model columns."""

import numpy as np

_DETERMINED = 1e-12  # Of a column's sum of squares.


def orthonormal_basis(columns: np.ndarray) -> np.ndarray:
    return orthonormalise(columns)[0]


def added_basis(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """An orthonormal basis for what the columns add to an orthonormal `basis`."""
    return orthonormal_basis(columns - basis @ (basis.T @ columns))


def orthonormalise(columns: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """A basis for the columns, and those of them that the earlier ones do not determine."""
    kept: list[int] = []
    basis = np.empty_like(columns, order="F")
    for index, column in enumerate(columns.T):
        found = basis[:, : len(kept)]
        remainder = column - found @ (found.T @ column)
        if remainder @ remainder > _DETERMINED * max(column @ column, 1):
            basis[:, len(kept)] = remainder / np.linalg.norm(remainder)
            kept.append(index)
    return basis[:, : len(kept)], kept

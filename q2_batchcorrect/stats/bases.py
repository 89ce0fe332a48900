"""Orthonormal bases for model columns."""

import numpy as np


def orthonormal_basis(columns: np.ndarray) -> np.ndarray:
    return orthonormalise(columns)[0]


def orthonormalise(columns: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """A basis for the columns, and those of them that the earlier ones do not determine."""
    kept: list[int] = []
    basis = np.empty_like(columns, order="F")
    for index, column in enumerate(columns.T):
        found = basis[:, : len(kept)]
        remainder = column - found @ (found.T @ column)
        if remainder @ remainder > 1e-12 * max(column @ column, 1):
            basis[:, len(kept)] = remainder / np.linalg.norm(remainder)
            kept.append(index)
    return basis[:, : len(kept)], kept

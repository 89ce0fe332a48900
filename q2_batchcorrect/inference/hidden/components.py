"""Singular values and vectors of a table of features by samples, from the cross-products of its shorter side."""

import numpy as np
from scipy import linalg


def leading(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest squared singular values, and their sample-side vectors as columns."""
    products = _cross_products(values)
    size = len(products)
    squares, vectors = linalg.eigh(products, subset_by_index=(size - count, size - 1), check_finite=False)
    vectors = vectors[:, ::-1]
    if size < values.shape[1]:
        vectors = np.linalg.qr(values.T @ vectors)[0]
    return squares[::-1].clip(0), vectors


def spectrum(values: np.ndarray) -> np.ndarray:
    """Every squared singular value, the largest first."""
    return linalg.eigvalsh(_cross_products(values), check_finite=False)[::-1].clip(0)


def _cross_products(values: np.ndarray) -> np.ndarray:
    return values.T @ values if len(values) >= values.shape[1] else values @ values.T

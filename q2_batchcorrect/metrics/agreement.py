"""How far a table agrees with its former self within batches. Arrays are samples by features.

A correction may move and stretch each feature in each batch. It may not change the order of a batch's samples, or
add variation of its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

_PARTNERS = 4  # Each sample is compared with this many others, so that the work grows with the samples.
_DECISIVE = 2.5  # Standard deviations of counting noise.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Order:
    """For each feature, over pairs of samples that clearly differ in both tables."""

    agreeing: np.ndarray  # The sum of the products of the two differences,
    total: np.ndarray  # and of their sizes. The ratio is 1 if the order is kept, 0 by chance and -1 if reversed.
    pairs: np.ndarray


def order_kept(
    before: np.ndarray, after: np.ndarray, noise_before: np.ndarray, noise_after: np.ndarray, groups: np.ndarray
) -> Order:
    """Goodman and Kruskal's gamma within groups, weighted by the differences. Ties count for nothing."""
    by_group = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    starts = (np.cumsum(sizes) - sizes)[groups]
    places = np.argsort(by_group) - starts
    agreeing, total, pairs = np.zeros((3, before.shape[1]))
    for step in range(1, _PARTNERS + 1):
        partners = by_group[starts + (places + step) % sizes[groups]]
        products = _clear_differences(before, noise_before, partners) * _clear_differences(after, noise_after, partners)
        products[2 * step > sizes[groups]] = 0  # In a small group, these pairs were met the other way round.
        agreeing += products.sum(axis=0)
        total += abs(products).sum(axis=0)
        pairs += np.count_nonzero(products, axis=0)
    return Order(agreeing, total, pairs)


def _clear_differences(values: np.ndarray, noise: np.ndarray, partners: np.ndarray) -> np.ndarray:
    differences = values - values[partners]
    differences *= differences**2 > _DECISIVE**2 * (noise + noise[partners]) + _ROUNDING**2
    return differences


@dataclass(frozen=True)
class Lines:
    """Straight lines from before to after, one for each feature in each group. These four are groups by features."""

    degrees: np.ndarray
    squares_before: np.ndarray
    squares_after: np.ndarray
    added: np.ndarray  # The squares about the line, beyond what counting noise gives.
    sample_added: np.ndarray  # The same for each sample, as a mean over its cells.
    sample_cells: np.ndarray


def fit_lines(before: np.ndarray, after: np.ndarray, noise: np.ndarray, used: np.ndarray, groups: np.ndarray) -> Lines:
    """Through the `used` cells. A line may not fall: a reversed feature has only added variation."""
    summing = _summing(groups)
    weights = used.astype(np.float32)
    sizes = summing @ weights
    before = centred_in_groups(before, weights, groups)
    after = centred_in_groups(after, weights, groups)
    squares_before = summing @ before**2
    slopes = (summing @ (before * after) / squares_before.clip(_ROUNDING**2)).clip(0)
    left_by_line = (sizes - 2).clip(0) / sizes.clip(1)
    added = (after - slopes[groups] * before) ** 2 - noise * weights * left_by_line[groups]
    cells = weights.sum(axis=1)
    return Lines(
        degrees=(sizes - 1).clip(0),
        squares_before=squares_before,
        squares_after=summing @ after**2,
        added=summing @ added,
        sample_added=added.sum(axis=1) / cells.clip(1),
        sample_cells=cells,
    )


def unit_rows(values: np.ndarray) -> np.ndarray:
    """So that the product of two rows is their correlation."""
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(_ROUNDING)


def centred_in_groups(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Less the group's mean of the cells whose weight is 1. The others become 0."""
    return (values - group_means(values, weights, groups)) * weights


def group_means(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each cell, the mean of its feature's cells in its group whose weight is 1."""
    summing = _summing(groups)
    return (summing @ (values * weights) / (summing @ weights).clip(1))[groups]


def _summing(groups: np.ndarray) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))

"""Sums over pairs of samples."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.inputs import Cells

_BRAY_CURTIS, _AITCHISON, _JACCARD, _CANBERRA, _MANHATTAN = range(5)
# Sums over the features that two samples share: of 1, min(x, y), |x - y| / (x + y) and the product of their logs.
_COUNT, _MINIMA, _CONTRASTS, _PRODUCTS = range(4)
_BAND = 16  # Rows that are mirrored together, to stay in the cache.


@helper
def _mirror_upper_triangle(matrix: np.ndarray) -> None:
    for first in range(0, len(matrix), _BAND):
        for later in range(first, len(matrix)):
            for sample in range(first, min(first + _BAND, later)):
                matrix[later, sample] = matrix[sample, later]


@kernel
def fill_distances(
    row_starts: np.ndarray,
    row_features: np.ndarray,
    cells: Cells,
    logs: np.ndarray,
    wanted: np.ndarray,
    matrices: np.ndarray,
) -> None:
    """Fill a matrix for each of the `wanted` distances, numbered as above.

    Each follows from four sums over the features that two samples share, so zeros cost nothing. The table is given
    by rows and as `cells`, each of which has its log(1 + x / pseudocount) in `logs`.
    """
    starts, rows, values = cells
    n_samples = len(row_starts) - 1
    n_features = len(starts) - 1
    reached = starts[1:].copy()  # In each feature, the cell of the latest sample to have it.
    shared = np.zeros((n_samples, 4))  # This sample's sums with each later one,
    alone = np.zeros((n_samples, 4))  # and each sample's with itself.
    log_totals = np.zeros(n_samples)
    found = np.zeros(5)
    for sample in range(n_samples - 1, -1, -1):
        log_total = 0.0
        for feature in row_features[row_starts[sample] : row_starts[sample + 1]]:
            reached[feature] -= 1
            value = values[reached[feature]]
            log = logs[reached[feature]]
            log_total += log
            for cell in range(np.uint64(reached[feature]), np.uint64(starts[feature + 1])):
                other = values[cell]
                row = np.uint64(rows[cell])
                shared[row, _COUNT] += 1.0
                shared[row, _MINIMA] += min(value, other)
                shared[row, _CONTRASTS] += abs(value - other) / (value + other)
                shared[row, _PRODUCTS] += log * logs[cell]
        log_totals[sample] = log_total
        for part in range(4):
            alone[sample, part] = shared[sample, part]
        for later in range(sample, n_samples):
            in_both = shared[later, _COUNT]
            in_either = alone[sample, _COUNT] + alone[later, _COUNT] - in_both
            total = alone[sample, _MINIMA] + alone[later, _MINIMA]
            squares = alone[sample, _PRODUCTS] + alone[later, _PRODUCTS] - 2 * shared[later, _PRODUCTS]
            centring = (log_total - log_totals[later]) ** 2 / n_features
            found[_MANHATTAN] = max(total - 2 * shared[later, _MINIMA], 0.0)
            found[_BRAY_CURTIS] = found[_MANHATTAN] / total if total > 0 else 0.0  # Two empty samples are alike.
            found[_AITCHISON] = np.sqrt(max(squares - centring, 0.0))
            found[_JACCARD] = (in_either - in_both) / max(in_either, 1.0)
            found[_CANBERRA] = (in_either - in_both + shared[later, _CONTRASTS]) / max(in_either, 1.0)
            for place in range(len(wanted)):
                matrices[place, sample, later] = found[wanted[place]] if later > sample else 0.0
            for part in range(4):
                shared[later, part] = 0.0
    for place in range(len(wanted)):
        _mirror_upper_triangle(matrices[place])


@kernel
def between_group_sums(inner: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """The between-group sum of squares for each labelling (a column of `labels`), from centred inner products.

    That is, over the groups, the sum of the inner products within a group over its size. The innermost loop runs
    over labellings, so it vectorises and each inner product is read once.
    """
    length, count = labels.shape
    totals = np.zeros((n_groups, count))
    sizes = np.zeros((n_groups, count))
    row = np.zeros(count, np.float32)
    nothing = np.float32(0)
    for i in range(length):
        for k in range(count):
            row[k] = inner[i, i] / 2
        for j in range(0, i - 3, 4):  # Four at a time, to pass over `row` less often.
            a, b, c, d = inner[i, j], inner[i, j + 1], inner[i, j + 2], inner[i, j + 3]
            for k in range(count):
                label = labels[i, k]
                row[k] += (
                    (a if labels[j, k] == label else nothing)
                    + (b if labels[j + 1, k] == label else nothing)
                    + (c if labels[j + 2, k] == label else nothing)
                    + (d if labels[j + 3, k] == label else nothing)
                )
        for j in range(i - i % 4, i):
            a = inner[i, j]
            for k in range(count):
                row[k] += a if labels[j, k] == labels[i, k] else nothing
        for k in range(count):
            totals[labels[i, k], k] += 2 * row[k]
            sizes[labels[i, k], k] += 1
    sums = np.zeros(count)
    for group in range(n_groups):
        for k in range(count):
            sums[k] += totals[group, k] / max(sizes[group, k], 1.0)
    return sums

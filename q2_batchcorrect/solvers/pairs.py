"""Sums over pairs of samples."""

import numpy as np

from q2_batchcorrect.solvers.compiled import kernel


@kernel
def fill_distances(
    row_starts: np.ndarray,
    row_features: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    logs: np.ndarray,
    wanted: np.ndarray,
    matrices: np.ndarray,
) -> None:
    """Fill a matrix for each of the `wanted`: 0 Bray-Curtis, 1 Aitchison, 2 Jaccard, 3 Canberra, 4 Manhattan.

    Each follows from four sums over the features that two samples share, so zeros cost nothing: of 1,
    min(x, y), |x - y| / (x + y) and the product of `logs`. The table is given by rows and by columns.
    """
    length, reached = len(row_starts) - 1, starts[1:].copy()
    sums, own, found = np.zeros((length, 4)), np.zeros((length, 4)), np.zeros(5)
    for sample in range(length - 1, -1, -1):
        log_total = 0.0
        for feature in row_features[row_starts[sample] : row_starts[sample + 1]]:
            reached[feature] -= 1
            value, log = values[reached[feature]], logs[reached[feature]]
            log_total += log
            for cell in range(np.uint64(reached[feature]), np.uint64(starts[feature + 1])):
                other, row = values[cell], np.uint64(rows[cell])
                sums[row, 0] += 1.0
                sums[row, 1] += min(value, other)
                sums[row, 2] += abs(value - other) / (value + other)
                sums[row, 3] += log * logs[cell]
        own[sample, 0], own[sample, 1] = sums[sample, 0], sums[sample, 1]
        own[sample, 2], own[sample, 3] = log_total, sums[sample, 3]
        for later in range(sample, length):
            either, total = own[sample, 0] + own[later, 0] - sums[later, 0], own[sample, 1] + own[later, 1]
            squares = (
                own[sample, 3] + own[later, 3] - 2 * sums[later, 3] - (log_total - own[later, 2]) ** 2 / len(reached)
            )
            found[4] = max(total - 2 * sums[later, 1], 0.0)
            found[0] = found[4] / total if total > 0 else 0.0  # Two empty samples are alike.
            found[1] = np.sqrt(max(squares, 0.0))
            found[2] = (either - sums[later, 0]) / max(either, 1.0)
            found[3] = (either - sums[later, 0] + sums[later, 2]) / max(either, 1.0)
            for place in range(len(wanted)):
                matrices[place, sample, later] = found[wanted[place]] if later > sample else 0.0
            sums[later, 0] = sums[later, 1] = sums[later, 2] = sums[later, 3] = 0.0
    for place in range(len(wanted)):
        for first in range(0, length, 16):  # In bands, to stay in the cache.
            for later in range(first, length):
                for sample in range(first, min(first + 16, later)):
                    matrices[place, later, sample] = matrices[place, sample, later]


@kernel
def between_group_sums(inner: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """The between-group sum of squares for each labelling (a column of `labels`), from centred inner products.

    The innermost loop runs over labellings, so it vectorises and each inner product is read once.
    """
    length, count = labels.shape
    totals, sizes, row = np.zeros((n_groups, count)), np.zeros((n_groups, count)), np.zeros(count, np.float32)
    nothing = np.float32(0)
    for i in range(length):
        for k in range(count):
            row[k] = inner[i, i] / 2
        for j in range(0, i - 3, 4):
            a, b, c, d = inner[i, j], inner[i, j + 1], inner[i, j + 2], inner[i, j + 3]
            for k in range(count):
                own = labels[i, k]
                row[k] += (
                    (a if labels[j, k] == own else nothing)
                    + (b if labels[j + 1, k] == own else nothing)
                    + (c if labels[j + 2, k] == own else nothing)
                    + (d if labels[j + 3, k] == own else nothing)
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

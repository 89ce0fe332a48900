"""Sums over pairs of samples."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.inputs import Cells

_BRAY_CURTIS, _AITCHISON, _JACCARD, _CANBERRA, _MANHATTAN = range(5)
# Sums over the features that two samples share: of 1, min(x, y), |x - y| / (x + y) and the product of their logs.
_COUNT, _MINIMA, _CONTRASTS, _PRODUCTS = range(4)
LANES = 16  # Matrices whose sums are taken together.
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
    sole = wanted[0] if len(wanted) == 1 else -1  # It may need only one of the sums.
    for sample in range(n_samples - 1, -1, -1):
        log_total = 0.0
        for feature in row_features[row_starts[sample] : row_starts[sample + 1]]:
            reached[feature] -= 1
            value = values[reached[feature]]
            log = logs[reached[feature]]
            log_total += log
            first = np.uint64(reached[feature])
            stop = np.uint64(starts[feature + 1])
            if sole == _BRAY_CURTIS:
                for cell in range(first, stop):
                    shared[np.uint64(rows[cell]), _MINIMA] += min(value, values[cell])
            elif sole == _AITCHISON:
                for cell in range(first, stop):
                    shared[np.uint64(rows[cell]), _PRODUCTS] += log * logs[cell]
            else:
                for cell in range(first, stop):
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
def between_group_sums(inners: np.ndarray, labels: np.ndarray, members: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Labellings by LANES: the between-group sum of squares in each of up to LANES matrices of centred inner products.

    That is, over the groups, the sum of the inner products within a group over its size. Each column of `labels` has
    a row of `members`, which lists the samples by group and then in order, and a row of the groups' `sizes`.
    Only pairs within a group are read. The innermost loop runs over matrices, so it vectorises.
    """
    length, count = labels.shape
    n_groups = sizes.shape[1]
    starts = np.zeros((count, n_groups), np.int64)  # In `members`.
    met = np.zeros((count, n_groups), np.int64)  # How many of each group's samples came before this one.
    for k in range(count):
        for group in range(1, n_groups):
            starts[k, group] = starts[k, group - 1] + sizes[k, group - 1]
    sums = np.zeros((count, LANES))
    row = np.zeros((length, LANES), np.float32)
    own = np.zeros(LANES, np.float32)
    for sample in range(length):
        for lane in range(len(inners)):
            for other in range(sample + 1):
                row[other, lane] = inners[lane, sample, other]
        for k in range(count):
            group = labels[sample, k]
            place = starts[k, group]
            stop = place + met[k, group]
            met[k, group] += 1
            for lane in range(LANES):
                own[lane] = row[sample, lane] * np.float32(0.5)
            while place + 4 <= stop:  # Four at a time, to pass over `own` less often.
                a, b, c, d = members[k, place], members[k, place + 1], members[k, place + 2], members[k, place + 3]
                for lane in range(LANES):
                    own[lane] += row[a, lane] + row[b, lane] + row[c, lane] + row[d, lane]
                place += 4
            for rest in range(place, stop):
                a = members[k, rest]
                for lane in range(LANES):
                    own[lane] += row[a, lane]
            weight = 2 / sizes[k, group]
            for lane in range(LANES):
                sums[k, lane] += weight * own[lane]
    return sums


@kernel
def between_group_sums_of_one(inner: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """The same for one matrix. It reads every pair, and the innermost loop runs over labellings."""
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

"""Sums over pairs of samples."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_kernel, inlined
from q2_batchcorrect.solvers.inputs import Cells

_BRAY_CURTIS, _AITCHISON, _JACCARD, _CANBERRA, _MANHATTAN = range(5)
# Sums over the features that two samples share: of 1, min(x, y), |x - y| / (x + y) and the product of their logs.
_COUNT, _MINIMA, _CONTRASTS, _PRODUCTS = range(4)
LANES = 16  # Matrices whose sums are taken together.
_BAND = 16  # Rows that are mirrored together, to stay in the cache.


class _Sums(NamedTuple):
    reached: np.ndarray  # In each feature, the cell of the latest sample to have it.
    shared: np.ndarray  # This sample's sums with each later one,
    alone: np.ndarray  # and each sample's with itself.
    log_totals: np.ndarray
    found: np.ndarray  # One pair's distances.


class _Lanes(NamedTuple):
    starts: np.ndarray  # Labellings by groups: where the group starts in `members`,
    met: np.ndarray  # and how many of its samples came before this one.
    row: np.ndarray  # This sample's inner products, by lanes.
    own: np.ndarray  # Their sum over its group.


@inlined
def _mirror_upper_triangle(matrix: np.ndarray) -> None:
    for first in range(0, len(matrix), _BAND):
        for later in range(first, len(matrix)):
            for sample in range(first, min(first + _BAND, later)):
                matrix[later, sample] = matrix[sample, later]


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
    n_samples = len(row_starts) - 1
    sums = _Sums(
        reached=cells.starts[1:].copy(),
        shared=np.zeros((n_samples, 4)),
        alone=np.zeros((n_samples, 4)),
        log_totals=np.zeros(n_samples),
        found=np.zeros(5),
    )
    _fill_distances(row_starts, row_features, cells, logs, wanted, matrices, sums)


@borrowing_kernel
def _fill_distances(
    row_starts: np.ndarray,
    row_features: np.ndarray,
    cells: Cells,
    logs: np.ndarray,
    wanted: np.ndarray,
    matrices: np.ndarray,
    sums: _Sums,
) -> None:
    starts, rows, values = cells
    reached, shared, alone, log_totals, found = sums
    n_samples = len(row_starts) - 1
    n_features = len(starts) - 1
    sole = wanted[0] if len(wanted) == 1 else -1  # It may need only one of the sums.
    for sample in range(n_samples - 1, -1, -1):
        log_total = 0.0
        for stored in range(row_starts[sample], row_starts[sample + 1]):
            feature = row_features[stored]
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


def between_group_sums(inners: np.ndarray, labels: np.ndarray, members: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Labellings by LANES: the between-group sum of squares in each of up to LANES matrices of centred inner products.

    That is, over the groups, the sum of the inner products within a group over its size. Each column of `labels` has
    a row of `members`, which lists the samples by group and then in order, and a row of the groups' `sizes`.
    Only pairs within a group are read. The innermost loop runs over matrices, so it vectorises.
    """
    length, count = labels.shape
    starts = np.cumsum(sizes, axis=1) - sizes
    sums = np.zeros((count, LANES))
    lanes = _Lanes(starts, np.zeros_like(starts), np.zeros((length, LANES), np.float32), np.zeros(LANES, np.float32))
    _add_within_groups(inners, labels, members, sizes, sums, lanes)
    return sums


@borrowing_kernel
def _add_within_groups(
    inners: np.ndarray, labels: np.ndarray, members: np.ndarray, sizes: np.ndarray, sums: np.ndarray, lanes: _Lanes
) -> None:
    length, count = labels.shape
    starts, met, row, own = lanes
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


def between_group_sums_of_one(inner: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """The same for one matrix. It reads every pair, and the innermost loop runs over labellings."""
    totals = np.zeros((n_groups, labels.shape[1]))
    sizes = np.zeros_like(totals)
    _add_within_groups_of_one(inner, labels, totals, sizes, np.zeros(labels.shape[1], np.float32))
    return (totals / sizes.clip(1)).sum(axis=0)


@borrowing_kernel
def _add_within_groups_of_one(
    inner: np.ndarray, labels: np.ndarray, totals: np.ndarray, sizes: np.ndarray, row: np.ndarray
) -> None:
    length, count = labels.shape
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

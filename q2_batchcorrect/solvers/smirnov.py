"""Each batch of a row against the row's other values: medians and the two-sided Kolmogorov-Smirnov test.

With m values in the batch and n outside it, the statistic is kept as the whole number D * m * n. After the lowest t
values, i of them the batch's, the two distribution functions differ by |i * (m + n) - t * m| on that scale.
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel

EXACT_BELOW = 10_000  # Of m * n, as in R's ks.test.


@kernel
def against_the_rest(ordered: np.ndarray, batch: np.ndarray, n_batches: int) -> np.ndarray:
    """Four arrays of rows by batches: the batch's median, the rest's, D * sqrt(mn / (m + n)), and the exact p-value.

    Each row of `ordered` is sorted, with NaN last, and `batch` has each cell's batch. What is not worked out is NaN.
    """
    n_rows, length = ordered.shape
    found = np.full((4, n_rows, n_batches), np.nan)
    sizes = np.zeros(n_batches, np.int64)
    statistics = np.zeros(n_batches, np.int64)
    places = np.zeros((n_batches, length), np.int64)
    ends_tie = np.ones(length + 1, np.bool_)
    paths = np.zeros(length + 1)
    untied = np.full((n_batches, EXACT_BELOW), np.nan, np.float64)  # By statistic, for rows with no tie or gap.
    for row in range(n_rows):
        values = ordered[row]
        total = 0
        sizes[:] = 0
        while total < length and not np.isnan(values[total]):
            level = batch[row, total]
            places[level, sizes[level]] = total
            sizes[level] += 1
            total += 1
        is_plain = total == length
        for t in range(1, total + 1):
            ends_tie[t] = t == total or values[t] != values[t - 1]
            is_plain &= ends_tie[t]
        _fill_statistics(batch[row, :total], ends_tie, sizes, statistics)

        for level in range(n_batches):
            m = sizes[level]
            n = total - m
            if m == 0 or n == 0:
                continue
            own = places[level, :m]
            statistic = statistics[level]
            found[0, row, level] = (values[own[(m - 1) // 2]] + values[own[m // 2]]) / 2
            found[1, row, level] = (values[_outside(own, (n - 1) // 2)] + values[_outside(own, n // 2)]) / 2
            found[2, row, level] = statistic / np.sqrt(float(m) * n * total)
            if m * n >= EXACT_BELOW:
                continue
            if is_plain and not np.isnan(untied[level, statistic]):
                found[3, row, level] = untied[level, statistic]
                continue
            found[3, row, level] = _exact_p(statistic, min(m, n), max(m, n), ends_tie, paths)
            if is_plain:
                untied[level, statistic] = found[3, row, level]
    return found


@helper
def _fill_statistics(batch: np.ndarray, ends_tie: np.ndarray, sizes: np.ndarray, statistics: np.ndarray) -> None:
    """A batch's difference peaks just before or just after a run of equal values that holds one of its own."""
    total = len(batch)
    seen = np.zeros(len(sizes), np.int64)
    statistics[:] = 0
    start = 0
    for end in range(1, total + 1):
        if not ends_tie[end]:
            continue
        for level in batch[start:end]:
            statistics[level] = max(statistics[level], start * sizes[level] - seen[level] * total)
            seen[level] += 1
            statistics[level] = max(statistics[level], seen[level] * total - end * sizes[level])
        start = end


@helper
def _outside(own: np.ndarray, rank: int) -> int:
    """The place of the value with this rank, counting from 0, among those that are not at the sorted places `own`."""
    place = rank
    for taken in own:
        place += taken <= place
    return place


@helper
def _exact_p(statistic: int, m: int, n: int, ends_tie: np.ndarray, paths: np.ndarray) -> float:
    """The share of all ways to deal the values into m and n that reach the statistic at the end of a tie.

    `paths[i]` counts the deals of the first t values that give i to the m and have not reached it yet. A deal that
    does is counted with all of its continuations, so that a tiny p-value keeps its digits.
    """
    total = m + n
    paths[: m + 1] = 0
    paths[0] = 1
    low = high = 0
    p_value = 0.0
    for t in range(1, total + 1):
        high = min(high + 1, m)
        for i in range(high, low, -1):
            paths[i] += paths[i - 1]
        if t - low > n:
            paths[low] = 0
            low += 1
        if not ends_tie[t]:
            continue
        while low <= high and t * m - low * total >= statistic:
            p_value += paths[low] * _choose(total - t, m - low)
            paths[low] = 0
            low += 1
        while low <= high and high * total - t * m >= statistic:
            p_value += paths[high] * _choose(total - t, m - high)
            paths[high] = 0
            high -= 1
        if low > high:
            break
    return min(p_value / _choose(total, m), 1.0)


@helper
def _choose(n: int, k: int) -> float:
    """In an exact test k is under 100 and k * (n - k) under 10,000, so neither product overflows."""
    above = below = 1.0
    for i in range(k):
        above *= n - i
        below *= i + 1
    return above / below

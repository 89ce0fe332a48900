"""What thinning reads would give on average, with no random draw.

Each of k reads is kept with chance t. Then, with H the harmonic number, which is 0 at 0 and near log k + 0.58 above,

    seen = P(some are kept) = 1 - (1 - t)^k
    level = E H(kept) = sum over j = 1..k of (1 - (1 - t)^j) / j
    edge = P(one is kept) = k t (1 - t)^(k - 1)

As log t grows, `level` grows at the rate `seen`, and `seen` at the rate `edge`. In a table that reports no count below
a floor f, `seen` is P(kept >= f), H sums from 1 / f, and `edge` is f P(kept = f), so that those rates still hold.
"""

import math

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_kernel, inlined

_MOST_SUMMED = 24
_SURELY_SEEN = 20.0  # Reads expected, beyond twice the floor.
_EULER = 0.5772156649015329
_SERIES_TERMS = 14
_FRACTION_DEPTH = 10
_MOST_CHANCE = 1 - 1e-9


def thinned(counts: np.ndarray, chances: np.ndarray, floor: int) -> np.ndarray:
    """Rows of `level`, `seen` and `edge`, for whole counts."""
    result = np.zeros((3, len(counts)))
    _thin(counts, chances, floor, result)
    return result


@borrowing_kernel
def _thin(counts: np.ndarray, chances: np.ndarray, floor: int, result: np.ndarray) -> None:
    below = 0.0
    for read in range(1, floor):
        below += 1 / read
    for cell in range(len(counts)):
        count, chance = counts[cell], min(chances[cell], _MOST_CHANCE)
        if count < floor:
            continue
        if count * chance > _SURELY_SEEN + 2 * floor:
            result[0, cell] = math.log((count + 0.5) * chance) + _EULER - below
            result[1, cell] = 1
            continue
        level, exactly = _level_and_miss(count, chance)
        seen = 1 - exactly
        harmonic = 0.0
        for kept in range(1, floor + 1):
            exactly *= (count - kept + 1) / kept * chance / (1 - chance)
            if kept < floor:
                harmonic += 1 / kept
                level -= harmonic * exactly
                seen -= exactly
        result[0, cell] = level - below * seen
        result[1, cell] = seen
        result[2, cell] = floor * exactly


@inlined
def _level_and_miss(count: float, chance: float) -> tuple[float, float]:
    """With no floor: the level, and the chance that no read is kept."""
    if count <= _MOST_SUMMED:
        level, missed = 0.0, 1.0
        for read in range(1, int(count) + 1):
            missed *= 1 - chance
            level += (1 - missed) / read
        return level, missed
    rate = -math.log1p(-chance)
    level = math.log((count + 0.5) * chance) + _EULER + _exponential_integral((count + 0.5) * rate)
    return level, math.exp(-count * rate)


@inlined
def _exponential_integral(x: float) -> float:
    """E1, to about 1e-6: by its series near 0, and by its continued fraction beyond."""
    if x < 2:
        total, term = -_EULER - math.log(x), -1.0
        for order in range(1, _SERIES_TERMS):
            term *= -x / order
            total += term / order
        return total
    tail = 0.0
    for order in range(_FRACTION_DEPTH, 0, -1):
        tail = order * order / (x + 2 * order + 1 - tail)
    return math.exp(-x) / (x + 1 - tail)

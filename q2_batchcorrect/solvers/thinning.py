"""What thinning reads would give on average, with no random draw.

Each of k reads is kept with chance t. Then, with H the harmonic number, which is 0 at 0 and near log k + 0.58 above,

    seen = P(some are kept) = 1 - (1 - t)^k
    level = E H(kept) = sum over j = 1..k of (1 - (1 - t)^j) / j
    single = P(one is kept) = k t (1 - t)^(k - 1)

As log t grows, `level` grows at the rate `seen`, and `seen` at the rate `single`.
"""

import math

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel

_MOST_SUMMED = 24
_SURELY_SEEN = 20.0  # Minus the log chance that no read is kept.
_EULER = 0.5772156649015329
_FRACTION_DEPTH = 10


@kernel
def thinned(counts: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`level`, `seen` and `single` for whole counts of at least 1."""
    level = np.empty(len(counts))
    seen = np.ones(len(counts))
    single = np.zeros(len(counts))
    for cell in range(len(counts)):
        count, chance = counts[cell], chances[cell]
        if count <= _MOST_SUMMED:
            total, missed, before = 0.0, 1.0, 1.0
            for read in range(1, int(count) + 1):
                before = missed
                missed *= 1 - chance
                total += (1 - missed) / read
            level[cell] = total
            seen[cell] = 1 - missed
            single[cell] = count * chance * before
            continue
        level[cell] = math.log((count + 0.5) * chance) + _EULER
        if chance < 1 and count * chance < _SURELY_SEEN:
            rate = -math.log1p(-chance)
            missed = math.exp(-count * rate)
            level[cell] += _exponential_integral((count + 0.5) * rate)
            seen[cell] = 1 - missed
            single[cell] = count * chance * missed / (1 - chance)
    return level, seen, single


@helper
def _exponential_integral(x: float) -> float:
    """E1, to about 1e-6: by its series near 0, and by its continued fraction beyond."""
    if x < 2:
        total, term = -_EULER - math.log(x), -1.0
        for order in range(1, 14):
            term *= -x / order
            total += term / order
        return total
    tail = 0.0
    for order in range(_FRACTION_DEPTH, 0, -1):
        tail = order * order / (x + 2 * order + 1 - tail)
    return math.exp(-x) / (x + 1 - tail)

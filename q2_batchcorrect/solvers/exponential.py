"""The exponential function in plain arithmetic. A loop over it vectorises, and a loop over `np.exp` does not."""

import math

import numpy as np

from q2_batchcorrect.solvers.compiled import helper

_LOG_TWO = math.log(2)
# The series for exp(x), highest power first. It has 14 digits for x up to log(2).
_SERIES = tuple(1 / math.factorial(power) for power in range(14, -1, -1))
_LEAST_LOG = -700.0  # Below this, the result is taken for zero.
# Where a float keeps its power of two, and what is added to that.
_EXPONENT_SHIFT = 52
_EXPONENT_BIAS = 1023


@helper
def split_exp(x: float) -> tuple[float, float]:
    """exp(x) as a whole power of two, and a factor between 1 and 2."""
    octave = np.floor(x * (1 / _LOG_TWO))
    rest = x - octave * _LOG_TWO
    factor = 0.0
    for coefficient in _SERIES:
        factor = factor * rest + coefficient
    return octave, factor


@helper
def exp_up_to_one(x: float) -> float:
    """min(exp(x), 1)"""
    octave, factor = split_exp(min(max(x, _LEAST_LOG), 0.0))
    bits = np.int64((np.int64(octave) + _EXPONENT_BIAS) << _EXPONENT_SHIFT)
    return factor * float(bits.view(np.float64)) if x > _LEAST_LOG else 0.0

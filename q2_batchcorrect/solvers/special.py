"""The special functions that kernels need. SciPy's cannot be called from cached, compiled code."""

import math

import numpy as np

from q2_batchcorrect.solvers.compiled import helper

MOST_TERMS = 5000
_SERIES_START = 8
_FRACTION_TOLERANCE = 1e-11


@helper
def polygammas(x: float) -> tuple[float, float]:
    """Digamma and trigamma, by recurrence up to 8 and then the asymptotic series (DLMF 5.11.2 and 5.15.8)."""
    digamma = trigamma = 0.0
    while x < _SERIES_START:
        inverse = 1 / x
        digamma -= inverse
        trigamma += inverse * inverse
        x += 1
    inverse = 1 / x
    square = inverse * inverse
    tail = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square * (1 / 240 - square / 132))))
    slope = square * inverse * (1 / 6 - square * (1 / 30 - square * (1 / 42 - square * (1 / 30 - square * 5 / 66))))
    return digamma + np.log(x) - inverse / 2 - tail, trigamma + inverse + square / 2 + slope


@helper
def expit(logit: float) -> float:
    return 1.0 / (1.0 + np.exp(-logit))


@helper
def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@helper
def fraction_step(
    m: int, a: float, b: float, x: float, top_before: float, bottom_before: float, top: float
) -> tuple[float, float, float]:
    """Two terms of the incomplete beta function's continued fraction (DLMF 8.17.22), by the forward recurrence.

    `top` is the value so far. Start with all three at `fraction_start`.
    """
    base = a + 2 * m
    scale = x / ((base - 1) * base * (base + 1))
    even = m * (b - m) * (base + 1) * scale
    odd = -(a + m) * (a + b + m) * (base - 1) * scale
    top_before = top + even * top_before
    bottom_before = 1 + even * bottom_before
    shrink = 1 / (bottom_before + odd)
    return top_before * shrink, bottom_before * shrink, (top_before + odd * top) * shrink


@helper
def fraction_start(a: float, b: float, x: float) -> float:
    return 1 / (1 - (a + b) * x / (a + 1))


@helper
def _beta_fraction(a: float, b: float, x: float) -> float:
    top_before = bottom_before = top = fraction_start(a, b, x)
    for m in range(1, MOST_TERMS):
        previous = top
        top_before, bottom_before, top = fraction_step(m, a, b, x, top_before, bottom_before, top)
        if abs(top - previous) < _FRACTION_TOLERANCE * abs(top):
            break
    return top


@helper
def beta_tails(a: float, b: float, x: float, rest: float, log_kernel: float) -> tuple[float, float]:
    """Logs of a Beta(a, b)'s mass below and above x.

    `rest` is 1 - x, and `log_kernel` is a log x + b log(1 - x) - log B(a, b).
    """
    lower = x * (a + b + 2) < a + 1
    fraction = _beta_fraction(a, b, x) / a if lower else _beta_fraction(b, a, rest) / b
    near = min(log_kernel + np.log(fraction), -1e-16)
    far = np.log(-np.expm1(near))
    return (near, far) if lower else (far, near)

"""The chance that a feature with a given p-value has no effect, as SVA estimates it."""

import numpy as np
from scipy import ndimage, special

_EDGE = 1e-8
_NULL_P = 0.8  # Larger p-values are taken to come from features with no effect.
_WIDENING = 1.5  # Of Silverman's bandwidth.
_GRID = 1024


def local_fdr(p_values: np.ndarray) -> np.ndarray:
    """The share of nulls times the normal density of z = probit(p), over a kernel density of the z. It rises with p."""
    scores = special.ndtri(p_values.clip(_EDGE, 1 - _EDGE))
    nulls = min(1.0, np.mean(p_values >= _NULL_P) / (1 - _NULL_P))
    low, high = np.quantile(scores, [0.25, 0.75])
    deviation = scores.std(ddof=1)
    spread = min(deviation, (high - low) / 1.34) or deviation or 1
    bandwidth = _WIDENING * 0.9 * spread * len(scores) ** -0.2
    rates = nulls * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi) / _density(scores, bandwidth)
    order = np.argsort(p_values)
    rates[order] = np.maximum.accumulate(rates[order].clip(max=1))
    return rates


def _density(scores: np.ndarray, bandwidth: float) -> np.ndarray:
    """At each score. Each is first shared between its two neighbours on a grid."""
    step = (np.ptp(scores) + bandwidth) / (_GRID - 1)
    places = (scores - scores.min()) / step
    below = places.astype(int)
    beyond = places - below
    masses = np.bincount(below, 1 - beyond, _GRID + 1) + np.bincount(below + 1, beyond, _GRID + 1)
    smooth = ndimage.gaussian_filter1d(masses, bandwidth / step, mode="constant") / (step * len(scores))
    return (1 - beyond) * smooth[below] + beyond * smooth[below + 1]

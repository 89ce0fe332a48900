"""Betas and reads as numbers on which batch effects add up, each with a weight."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.methods.methylation.correct.layout import weighted_means

_USUAL_PRECISION = 20.0  # Past about this many reads, a further one says little more about a sample.
_LEAST_WEIGHED = 0.01  # Of r, so that no deep sample outweighs all others.
_LEAST_LEVEL = 1e-4
_LEAST_OVERDISPERSION, _MOST_OVERDISPERSION = 1e-3, 0.9


class Response(NamedTuple):
    values: np.ndarray  # Probes by samples, less the centres. 0 where missing.
    weights: np.ndarray  # From 0, for a missing value, to 1.
    centres: np.ndarray  # Logits.

    @classmethod
    def of(cls, probes: Probes, scale: str) -> "Response":
        weights = weights_of(probes)
        if probes.coverage is None:
            logits = probes.logits(scale)
            centres = weighted_means(logits, weights)
            return cls(np.nan_to_num(logits - centres[:, None]), weights, centres)
        levels = weighted_means(probes.values / probes.coverage.clip(1), weights)
        centres = logit(levels.clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL))
        return cls(departures(probes, scale, centres[:, None]), weights, centres)

    def take(self, probes: np.ndarray) -> "Response":
        return Response(*(array[probes] for array in self))


def weights_of(probes: Probes) -> np.ndarray:
    known = ~np.isnan(probes.values)
    if probes.coverage is None:
        return known.astype(float)
    reads = np.nan_to_num(probes.coverage) * known
    # A share's variance is p q (r + (1 - r) / reads). The site's r is measured with the weights of a usual one.
    weights = reads / (reads + _USUAL_PRECISION)
    shares = probes.values / reads.clip(1)
    levels = weighted_means(shares, weights).clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL)
    variances = weighted_means((shares - levels[:, None]) ** 2, weights) / (levels * (1 - levels)) ** 2
    excess = overdispersions(variances, logit(levels), reads, weights).clip(_LEAST_WEIGHED)[:, None]
    weights = reads / (excess * reads + 1 - excess)
    return weights / weights.max(axis=1, keepdims=True).clip(1e-12)


def departures(probes: Probes, scale: str, expected: np.ndarray) -> np.ndarray:
    """From the expected logits. For reads it is the logit's tangent: their own logit would depend on the coverage."""
    if probes.coverage is None:
        return np.nan_to_num(probes.logits(scale) - expected)
    levels = expit(expected)
    shares = probes.values / np.where(probes.coverage > 0, probes.coverage, np.nan)
    return np.nan_to_num((shares - levels) / (levels * (1 - levels)))


def off_the_tangent(shifts: np.ndarray, centres: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """The shifts of reads' `departures` as shifts of the logit. `shifts` and `reads` are probes by levels.

    Each level gets a read either way, since a few reads cannot show that it is next to 0 or 1.
    """
    levels = expit(centres)[:, None]
    moved = (levels + shifts * levels * (1 - levels)).clip(0, 1)
    extra = 1 / reads.clip(1)
    return np.log((moved + extra) / (levels + extra)) - np.log((1 - moved + extra) / (1 - levels + extra))


def overdispersions(
    variances: np.ndarray, centres: np.ndarray, coverage: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """One over (precision + 1), from the variance of the `departures`: a share's is p q (r + (1 - r) / reads)."""
    levels = expit(centres)
    sampling = weighted_means(1 / np.fmax(coverage, 1), weights)
    found = (variances * levels * (1 - levels) - sampling) / (1 - sampling).clip(1e-6)
    return found.clip(_LEAST_OVERDISPERSION, _MOST_OVERDISPERSION)

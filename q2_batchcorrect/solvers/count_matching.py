"""Carry counts between negative binomial distributions at the same quantile."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.special import beta_tails, log_beta
from q2_batchcorrect.solvers.vectors import clip

_SUMMED = 60  # Up to this count, adding up probabilities beats the incomplete beta function.
_LEAST_LEVEL = 1e-200
_ROUNDING = 1e-14  # A level that only rounding lifts past a count's mass still belongs to that count.
_INFLATED_EDGE = 1e-6
_MOST_STRETCH = 3.0
_MOST_GUESS = 1e15
_LONGEST_STEP = 1.5  # In the log of a count.
_MOST_STEPS = 200


class NegativeBinomials(NamedTuple):
    """One for each count. The variance is mean + dispersion * mean^2."""

    means: np.ndarray
    dispersions: np.ndarray


class ZeroInflated(NamedTuple):
    means: np.ndarray
    dispersions: np.ndarray
    extra_zeros: np.ndarray  # The chance of a zero in place of the negative binomial's count.


@helper
def _below_and_at(count: float, mean: float, dispersion: float) -> tuple[float, float]:
    """P(X < count) and P(X = count)."""
    size = 1 / dispersion
    odds = mean / (mean + size)
    if count <= _SUMMED:
        below = 0.0
        at = np.exp(-size * np.log1p(mean / size))
        for k in range(int(count)):
            below += at
            at = at * odds * (size + k) / (k + 1)
        return below, at
    log_kernel = -size * np.log1p(mean / size) - count * np.log1p(size / mean) - log_beta(size, count)
    log_below, _ = beta_tails(size, count, size / (mean + size), odds, log_kernel)
    return np.exp(log_below), np.exp(log_kernel) / count


@helper
def _quantile(level: float, mean: float, dispersion: float, guess: float) -> float:
    """The least count whose distribution function reaches `level`, by Newton steps inside a bracket."""
    least, most = 0.0, np.inf
    count = np.floor(min(guess, _MOST_GUESS))
    for _ in range(_MOST_STEPS):
        below, at = _below_and_at(count, mean, dispersion)
        if below + at < level:
            least = count + 1
        elif below >= level and count > 0:
            most = count - 1
        else:
            return count
        if least >= most:
            return most
        move = (level - below - at / 2) / (at + 1e-300)
        middle = count + 0.5
        proposal = np.round(middle * np.exp(clip(move / middle, -_LONGEST_STEP, _LONGEST_STEP)) - 0.5)
        if least <= proposal <= most:
            count = proposal
        elif most == np.inf:
            count = least
        else:
            count = np.floor((least + most) / 2)
    return count


@kernel
def match_counts(
    counts: np.ndarray, old: NegativeBinomials, new: NegativeBinomials, within: float, edge: float
) -> np.ndarray:
    """Each count's quantile in the new distribution, or NaN if its level is 0, or within `edge` of 1.

    The level of a count y is P(X < y) + within * P(X = y), in the old distribution.
    """
    matched = np.zeros(len(counts))
    for i in range(len(counts)):
        below, at = _below_and_at(counts[i], old.means[i], old.dispersions[i])
        level = below + within * at
        if level > 1 - edge or not level > _LEAST_LEVEL:
            matched[i] = np.nan
            continue
        stretch = np.sqrt((1 / new.means[i] + new.dispersions[i]) / (1 / old.means[i] + old.dispersions[i]))
        guess = new.means[i] * (counts[i] / old.means[i]) ** min(stretch, _MOST_STRETCH)
        matched[i] = _quantile(level * (1 - _ROUNDING), new.means[i], new.dispersions[i], guess)
    return matched


@kernel
def match_zero_inflated(counts: np.ndarray, old: ZeroInflated, new: ZeroInflated, draws: np.ndarray) -> np.ndarray:
    """As `match_counts`, for a table, with each level at a drawn point within the count's mass."""
    matched = np.zeros(counts.shape)
    for i in range(counts.shape[0]):
        for j in range(counts.shape[1]):
            count = counts[i, j]
            old_zeros, new_zeros = old.extra_zeros[i, j], new.extra_zeros[i, j]
            below, at = _below_and_at(count, old.means[i, j], old.dispersions[i, j])
            level = (1 - old_zeros) * (below + draws[i, j] * at) + old_zeros * (1.0 if count else draws[i, j])
            scaled = count * new.means[i, j] / old.means[i, j]
            if level > 1 - _INFLATED_EDGE:
                matched[i, j] = np.round(scaled)
            elif level > new_zeros:
                level = (level - new_zeros) / (1 - new_zeros)
                matched[i, j] = _quantile(level, new.means[i, j], new.dispersions[i, j], scaled)
    return matched

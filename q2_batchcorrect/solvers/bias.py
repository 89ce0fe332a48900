"""Passes over a compressed sparse column matrix of shares, for the bias step of `correct`."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.linear import cholesky, solve_factored
from q2_batchcorrect.solvers.vectors import copy_into, dot

# Rarefying depths, in reads for each typical occurrence of a feature. The first gives its mean share, and the last
# its prevalence.
_DEPTHS = (0.02, 0.5, 5.0, 1000.0)
_ANCHOR = 1  # The depth whose chance of detection best follows Bray-Curtis distance.
_RIDGE = 2.0  # Over the root of the number of non-zeros. It keeps the weights from fitting noise.
_TOKEN_VARIANCE = 1e-9  # Of a depth's sum of squares, for one that does not vary within batches.
_LEAST_MISS = 1e-9  # The chance that rarefying drops one read.
_LEAST_LOG_MISS = -30.0  # And that it drops all the others.


class Reads(NamedTuple):
    """What is known of each sample's and each batch's sequencing."""

    batch: np.ndarray
    sizes: np.ndarray  # Of the batches.
    grains: np.ndarray  # The share of one read in each sample.
    floors: np.ndarray  # The least share that most samples of each batch can show.


@kernel
def rescale(
    starts: np.ndarray, rows: np.ndarray, shares: np.ndarray, batch: np.ndarray, factors: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Fill `values` with shares times `factors` (features by batches). Returns each sample's sum before and after."""
    totals = np.zeros((len(batch), 2))
    for feature in range(len(factors)):
        for cell in range(starts[feature], starts[feature + 1]):
            values[cell] = shares[cell] * factors[feature, batch[rows[cell]]]
            totals[rows[cell], 0] += shares[cell]
            totals[rows[cell], 1] += values[cell]
    return totals


@helper
def _best_weights(chances: np.ndarray, batch: np.ndarray, sizes: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Weights for the depths that give a slope of 1 with the least variance within batches. Zeros add nothing.

    With C the covariance of the `chances` within batches and s their `slopes`, these are C^-1 s / (s' C^-1 s).
    """
    length, n_depths = chances.shape
    sums = np.zeros((len(sizes), n_depths))
    covariance = np.zeros((n_depths, n_depths))
    for cell in range(length):
        for k in range(n_depths):
            sums[batch[cell], k] += chances[cell, k]
            for other in range(k + 1):
                covariance[k, other] += chances[cell, k] * chances[cell, other]
    for k in range(n_depths):
        least = _TOKEN_VARIANCE * covariance[k, k]
        for level in range(len(sizes)):
            for other in range(k + 1):
                covariance[k, other] -= sums[level, k] * sums[level, other] / sizes[level]
        covariance[k, k] = covariance[k, k] * (1 + _RIDGE / np.sqrt(length)) + least
    weights = np.zeros(n_depths)
    copy_into(weights, slopes)
    cholesky(covariance)
    solve_factored(covariance, weights)
    slope = dot(weights, slopes)
    for k in range(n_depths):
        weights[k] /= slope
    return weights


@kernel
def shift_scores(
    starts: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    factors: np.ndarray,
    yardsticks: np.ndarray,
    reads: Reads,
    floors: np.ndarray,
) -> np.ndarray:
    """Two scores for each stored cell, whose means rise by 1 with the feature's log share. A zero scores 0.

    If n reads each stand for a share u, then 1 - (1 - t u)^n is the chance of a detection at depth t. Its mean,
    1 - exp(-t * share), is the same however deeply the sample was read, as long as t u <= 1. The first score is the
    steadiest blend of several depths, and the second takes one depth alone.

    A cell's share is `shares` times `factors` (features by batches) over its sample's yardstick. `floors` are the
    batches' floors over their yardsticks.
    """
    scores = np.zeros((2, len(rows)))
    n_depths = len(_DEPTHS)
    for feature in range(len(factors)):
        first = starts[feature]
        length = starts[feature + 1] - first
        batch = np.empty(length, np.int64)
        scales = np.zeros(length)
        sizes_where_seen = np.zeros(len(floors))
        weight = weighted_logs = floor = 0.0
        for i in range(length):
            batch[i] = reads.batch[rows[first + i]]
            scales[i] = factors[feature, batch[i]] / yardsticks[rows[first + i]]
            sizes_where_seen[batch[i]] = reads.sizes[batch[i]]
            share = shares[first + i] * scales[i]
            weight += np.sqrt(share)
            weighted_logs += np.sqrt(share) * np.log(share)
            floor = max(floor, floors[batch[i]] * factors[feature, batch[i]])
        typical_share = np.exp(weighted_logs / weight)
        n_samples = 0.0
        for level in range(len(floors)):
            n_samples += sizes_where_seen[level]

        chances = np.zeros((length, n_depths))
        slopes = np.zeros(n_depths)
        for k in range(n_depths):
            depth = min(_DEPTHS[k] / typical_share, 1 / floor)
            for i in range(length):
                grain = reads.grains[rows[first + i]]
                n_reads = shares[first + i] / grain
                missed = max(1 - depth * grain * scales[i], _LEAST_MISS)
                others_missed = np.exp(max((n_reads - 1) * np.log(missed), _LEAST_LOG_MISS))
                chances[i, k] = 1 - others_missed * missed
                slopes[k] += n_reads * (1 - missed) * others_missed / n_samples
        weights = _best_weights(chances, batch, reads.sizes, slopes)
        for i in range(length):
            for k in range(n_depths):
                scores[0, first + i] += weights[k] * chances[i, k]
            scores[1, first + i] = chances[i, _ANCHOR] / slopes[_ANCHOR]
    return scores

"""Negative binomial regression: log mean = batch intercept + covariates + offset.

The variance is mean + dispersion * mean^2, and a distribution's *size* is 1 / dispersion.
"""

import math
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.inputs import Cells, Regressors
from q2_batchcorrect.solvers.linear import cholesky, design_at, normal_equations, predict
from q2_batchcorrect.solvers.newton import advance, newton_step, retreat
from q2_batchcorrect.solvers.special import polygammas
from q2_batchcorrect.solvers.vectors import clip, dot, fill

_LEAST_DISPERSION, _MOST_DISPERSION = 1e-4, 1e3
_MOST_LOG_MEAN = 50.0
_TOKEN_READS = 1e-8  # Keeps the intercept of a batch with no reads finite.
_LEAST_PIVOT = 1e-3  # In the Cox-Reid term, for a coefficient that nothing determines.

_CONVERGED = 1e-9  # The rise in the log-likelihood that a step promises.
_MOST_OVERSHOOT = 0.5
_LONGEST_STEP = 3.0
_MOST_STEPS = 100

_DISPERSION_CONVERGED = 1e-4  # A change in its log.
_LONGEST_DISPERSION_STEP = 1.5
_MOST_DISPERSION_STEPS = 50


class _Counts(NamedTuple):
    """The rows of one feature's regression."""

    group: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    offset: np.ndarray


@helper
def _start_intercepts(data: _Counts, intercepts: np.ndarray) -> None:
    """Each group's Poisson fit."""
    reads = np.zeros(len(intercepts))
    exposure = np.zeros(len(intercepts))
    for i in range(len(data.counts)):
        reads[data.group[i]] += data.counts[i]
        exposure[data.group[i]] += np.exp(data.offset[i])
    for level in range(len(intercepts)):
        intercepts[level] = np.log((reads[level] + _TOKEN_READS) / exposure[level]) if exposure[level] else 0.0


@helper
def _fit_means(data: _Counts, dispersions: np.ndarray, coefficients: np.ndarray, means: np.ndarray) -> bool:
    """Newton's method for the coefficients, given each group's dispersion. Fills `means`, and says if it converged."""
    group, columns, counts, offset = data
    size = len(coefficients)
    weight = np.zeros(len(counts))
    score = np.zeros(len(counts))
    step = np.zeros(size)
    gradient = np.zeros(size)
    information = np.zeros((size, size))
    for _ in range(_MOST_STEPS):
        predict(group, columns, coefficients, means)
        for i in range(len(counts)):
            means[i] = np.exp(clip(means[i] + offset[i], -_MOST_LOG_MEAN, _MOST_LOG_MEAN))
            damping = 1 / (1 + dispersions[group[i]] * means[i])
            score[i] = (counts[i] - means[i]) * damping
            weight[i] = means[i] * (1 + dispersions[group[i]] * counts[i]) * damping * damping
        normal_equations(group, columns, weight, score, information, gradient)
        if -dot(gradient, step) > _MOST_OVERSHOOT:
            retreat(coefficients, step)
            continue
        newton_step(information, gradient, step)
        if dot(gradient, step) < _CONVERGED:
            return True
        advance(coefficients, step, _LONGEST_STEP)
    return False


@helper
def _improve_dispersions(data: _Counts, means: np.ndarray, sharing: np.ndarray, dispersions: np.ndarray) -> float:
    """A Newton step on each log size; groups with the same `sharing` have one. Returns the largest step.

    With size r, the slope of a count y's log-likelihood in log r is
    r * (digamma(y + r) - digamma(r) + log(r / (r + mean)) - (y - mean) / (r + mean)).
    """
    by_group = np.zeros((4, len(dispersions)))
    slopes, curvatures, digammas, trigammas = by_group[0], by_group[1], by_group[2], by_group[3]
    for level in range(len(dispersions)):
        digammas[level], trigammas[level] = polygammas(1 / dispersions[level])
    for i in range(len(means)):
        level = data.group[i]
        size = 1 / dispersions[level]
        digamma, trigamma = polygammas(data.counts[i] + size)
        total = size + means[i]
        excess = (data.counts[i] - means[i]) / total
        slope = size * (digamma - digammas[level] + np.log(size / total) - excess)
        bend = trigamma - trigammas[level] + (means[i] / size + excess) / total
        slopes[sharing[level]] += slope
        curvatures[sharing[level]] += slope + size * size * bend
    largest = 0.0
    for level in range(len(dispersions)):
        slope = slopes[sharing[level]]
        curvature = curvatures[sharing[level]]
        if curvature < 0:
            step = clip(-slope / curvature, -_LONGEST_DISPERSION_STEP, _LONGEST_DISPERSION_STEP)
        else:
            step = np.sign(slope)
        improved = clip(dispersions[level] * np.exp(-step), _LEAST_DISPERSION, _MOST_DISPERSION)
        largest = max(largest, abs(np.log(improved / dispersions[level])))
        dispersions[level] = improved
    return largest


@kernel
def fit_non_zeros(
    cells: Cells,
    log_depths: np.ndarray,
    regressors: Regressors,
    sharing: np.ndarray,
    usable: np.ndarray,
    coefficients: np.ndarray,
    dispersions: np.ndarray,
) -> None:
    """Maximum likelihood on each usable feature's non-zeros. One that does not converge stops being usable.

    `sharing` (features by batches) names the batch whose dispersion each batch has.
    """
    n_batches = dispersions.shape[1]
    for feature in range(len(usable)):
        if not usable[feature]:
            continue
        first, last = cells.starts[feature], cells.starts[feature + 1]
        rows = cells.rows[first:last]
        offset = np.zeros(len(rows))
        for i in range(len(rows)):
            offset[i] = log_depths[rows[i]]
        group, columns = design_at(rows, regressors, feature)
        data = _Counts(group, columns, cells.values[first:last], offset)
        means = np.zeros(len(rows))
        _start_intercepts(data, coefficients[feature, :n_batches])
        fill(dispersions[feature], 1.0)
        usable[feature] = False
        for _ in range(_MOST_DISPERSION_STEPS):
            if not _fit_means(data, dispersions[feature], coefficients[feature], means):
                break
            if _improve_dispersions(data, means, sharing[feature], dispersions[feature]) < _DISPERSION_CONVERGED:
                usable[feature] = True
                break


@helper
def _adjusted_likelihood(data: _Counts, means: np.ndarray, dispersion: float) -> float:
    """One group's log-likelihood, up to a constant, less log det(X'WX) / 2 (Cox and Reid 1987)."""
    group, columns, counts, _ = data
    size = 1 / dispersion
    log_gamma = math.lgamma(size)
    weight = np.zeros(len(counts))
    total = 0.0
    for i in range(len(counts)):
        weight[i] = means[i] / (1 + means[i] / size)
        total -= size * np.log1p(means[i] / size)
        if counts[i] > 0:
            total += math.lgamma(counts[i] + size) - log_gamma - counts[i] * np.log1p(size / means[i])
    width = 1 + len(columns)
    information = np.zeros((width, width))
    normal_equations(group, columns, weight, weight, information, np.zeros(width))
    cholesky(information)
    for j in range(width):
        total -= np.log(max(information[j, j], _LEAST_PIVOT))
    return total


@kernel
def adjusted_profile(counts: np.ndarray, offset: np.ndarray, regressors: Regressors, grid: np.ndarray) -> np.ndarray:
    """The adjusted profile log-likelihood of each feature at each dispersion. Every sample is of batch 0."""
    profile = np.zeros((len(counts), len(grid)))
    means = np.zeros(len(offset))
    rows = np.arange(len(offset))
    for feature in range(len(counts)):
        group, columns = design_at(rows, regressors, feature)
        data = _Counts(group, columns, counts[feature], offset)
        coefficients = np.zeros(1 + len(columns))
        _start_intercepts(data, coefficients[:1])
        for place in range(len(grid)):
            _fit_means(data, grid[place : place + 1], coefficients, means)
            profile[feature, place] = _adjusted_likelihood(data, means, grid[place])
    return profile


@kernel
def fit_all_counts(
    counts: np.ndarray, offset: np.ndarray, regressors: Regressors, dispersions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature's batch intercepts and means, given its dispersions, and whether they converged."""
    n_features, n_batches = dispersions.shape
    fits = np.zeros((n_features, n_batches + len(regressors.covariates)))
    means = np.zeros(counts.shape)
    converged = np.zeros(n_features, np.bool_)
    rows = np.arange(len(offset))
    for feature in range(n_features):
        group, columns = design_at(rows, regressors, feature)
        data = _Counts(group, columns, counts[feature], offset)
        _start_intercepts(data, fits[feature, :n_batches])
        converged[feature] = _fit_means(data, dispersions[feature], fits[feature], means[feature])
    return fits[:, :n_batches], means, converged

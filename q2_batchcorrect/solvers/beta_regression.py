"""Beta and beta-binomial regression: logit mean = batch intercept + covariates, and a log precision for each batch.

The shapes are a = mean * precision and b = (1 - mean) * precision.
"""

import math
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_kernel, inlined
from q2_batchcorrect.solvers.inputs import Regressors
from q2_batchcorrect.solvers.linear import cholesky, solve_factored
from q2_batchcorrect.solvers.special import expit, log_beta, polygammas
from q2_batchcorrect.solvers.vectors import clip, copy_into, dot, largest_magnitude

_LEAST_LOG_PRECISION, _MOST_LOG_PRECISION = -6.0, 13.0
_CONVERGED = 1e-9  # The rise in the log-likelihood that a step promises.
_LONGEST_STEP = 2.0
_MOST_STEPS = 300
_LEAST_DAMPING, _MOST_DAMPING = 0.01, 1e12
_TOKEN_RIDGE = 1e-9
_PINNING_RIDGE = 1e30


class BetaData(NamedTuple):
    """Three numbers for each feature and row of the regression.

    For betas, a row is a stratum: its size, its sum of log y and its sum of log(1 - y).
    For reads it is a sample: 1 if it has any, its methylated reads and its unmethylated reads.
    """

    statistics: np.ndarray  # Features by 3 by rows.
    are_reads: bool


class NormalPrior(NamedTuple):
    """For each parameter. Zeros give maximum likelihood."""

    centres: np.ndarray
    precisions: np.ndarray


class _Scratch(NamedTuple):
    best: np.ndarray  # The derivatives at the best fit so far,
    trial: np.ndarray  # and at the proposal.
    factor: np.ndarray
    step: np.ndarray
    proposal: np.ndarray


class _Terms(NamedTuple):
    """A row's log-likelihood, its slopes in a and b, and minus its curvatures."""

    value: float
    by_a: float
    by_b: float
    aa: float
    ab: float
    bb: float


@inlined
def _beta_terms(a: float, b: float, size: float, sum_logs: float, sum_rest_logs: float) -> _Terms:
    """Of a * sum log y + b * sum log(1 - y) - size * log B(a, b)."""
    slope_a, bend_a = polygammas(a)
    slope_b, bend_b = polygammas(b)
    slope, bend = polygammas(a + b)
    return _Terms(
        value=a * sum_logs + b * sum_rest_logs - size * log_beta(a, b),
        by_a=sum_logs + size * (slope - slope_a),
        by_b=sum_rest_logs + size * (slope - slope_b),
        aa=size * (bend_a - bend),
        ab=-size * bend,
        bb=size * (bend_b - bend),
    )


@inlined
def _beta_binomial_terms(a: float, b: float, methylated: float, unmethylated: float) -> _Terms:
    """Of log B(a + methylated, b + unmethylated) - log B(a, b)."""
    slope_a, bend_a = polygammas(a)
    slope_b, bend_b = polygammas(b)
    slope, bend = polygammas(a + b)
    after_a, curve_a = polygammas(a + methylated)
    after_b, curve_b = polygammas(b + unmethylated)
    after, curve = polygammas(a + b + methylated + unmethylated)
    ab = curve - bend
    return _Terms(
        value=log_beta(a + methylated, b + unmethylated) - log_beta(a, b),
        by_a=after_a - slope_a + slope - after,
        by_b=after_b - slope_b + slope - after,
        aa=bend_a - curve_a + ab,
        ab=ab,
        bb=bend_b - curve_b + ab,
    )


@inlined
def _evaluate(
    data: BetaData,
    regressors: Regressors,
    feature: int,
    sharing: np.ndarray,
    parameters: np.ndarray,
    derivatives: np.ndarray,
) -> float:
    """The log-likelihood. `derivatives` gets the information's lower triangle and, as a last row, the gradient."""
    batch, columns, wanted = regressors
    sizes, firsts, seconds = data.statistics[feature, 0], data.statistics[feature, 1], data.statistics[feature, 2]
    n_batches = len(sharing)
    width = len(columns)
    for j in range(len(derivatives)):
        for k in range(len(parameters)):
            derivatives[j, k] = 0.0
    gradient = derivatives[-1]
    total = 0.0
    for i in range(len(batch)):
        if sizes[i] == 0:
            continue
        intercept = batch[i]  # The places of this row's intercept and log precision among the parameters.
        spread = n_batches + width + sharing[batch[i]]
        logit = parameters[intercept]
        for j in range(width):
            logit += parameters[n_batches + j] * columns[j, i]
        mean, rest = expit(logit), expit(-logit)
        precision = math.exp(parameters[spread])
        a, b = mean * precision, rest * precision
        if data.are_reads:
            value, by_a, by_b, aa, ab, bb = _beta_binomial_terms(a, b, firsts[i], seconds[i])
        else:
            value, by_a, by_b, aa, ab, bb = _beta_terms(a, b, sizes[i], firsts[i], seconds[i])

        # The chain rule, from a and b to the logit and the log precision.
        a_by_logit = mean * rest * precision
        by_logit = a_by_logit * (by_a - by_b)
        by_spread = a * by_a + b * by_b
        bend = a_by_logit * a_by_logit * (aa - 2 * ab + bb) - (rest - mean) * by_logit
        cross = a_by_logit * (a * (aa - ab) + b * (ab - bb)) - by_logit
        total += value
        gradient[intercept] += by_logit
        gradient[spread] += by_spread
        derivatives[intercept, intercept] += bend
        derivatives[spread, intercept] += cross
        derivatives[spread, spread] += a * a * aa + 2 * a * b * ab + b * b * bb - by_spread
        for j in range(width):
            x = columns[j, i] if wanted[feature, j] else 0.0
            gradient[n_batches + j] += x * by_logit
            derivatives[n_batches + j, intercept] += x * bend
            derivatives[spread, n_batches + j] += x * cross
            for k in range(j + 1):
                derivatives[n_batches + j, n_batches + k] += x * bend * columns[k, i] if wanted[feature, k] else 0.0
    return total


@inlined
def _factor_damped(
    derivatives: np.ndarray, fit: np.ndarray, first_precision: int, damping: float, factor: np.ndarray
) -> float:
    """Factor the information plus `damping` on its diagonal, raising that until it is definite. Returns the damping."""
    size = len(fit)
    while damping < _MOST_DAMPING:
        for j in range(size):
            for k in range(j + 1):
                factor[j, k] = derivatives[j, k]
            at_bound = j >= first_precision and fit[j] >= _MOST_LOG_PRECISION and derivatives[size, j] > 0
            factor[j, j] += damping + (_PINNING_RIDGE if at_bound else _TOKEN_RIDGE)
        if cholesky(factor) == size:
            break
        damping = max(4 * damping, _LEAST_DAMPING)
    return damping


def fit_beta(
    data: BetaData,
    regressors: Regressors,
    sharing: np.ndarray,
    prior: NormalPrior,
    usable: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Improve each usable feature's `fits` by damped Newton steps. One that does not converge stops being usable.

    Parameters
    ----------
    sharing : ndarray of shape (n_features, n_batches)
        The batch whose precision each batch has.
    fits : ndarray of shape (n_features, n_parameters)
        Batch intercepts, slopes and batch log precisions.
    """
    size = fits.shape[1]
    scratch = _Scratch(
        best=np.zeros((size + 1, size)),
        trial=np.zeros((size + 1, size)),
        factor=np.zeros((size, size)),
        step=np.zeros(size),
        proposal=np.zeros(size),
    )
    _climb(data, regressors, sharing, prior, usable, fits, scratch)


@borrowing_kernel
def _climb(
    data: BetaData,
    regressors: Regressors,
    sharing: np.ndarray,
    prior: NormalPrior,
    usable: np.ndarray,
    fits: np.ndarray,
    scratch: _Scratch,
) -> None:
    best, trial, factor, step, proposal = scratch
    size = fits.shape[1]
    first_precision = size - sharing.shape[1]
    for feature in range(len(usable)):
        if not usable[feature]:
            continue
        usable[feature] = False
        fit = fits[feature]
        highest = -np.inf
        damping = 0.0
        copy_into(proposal, fit)
        for _ in range(_MOST_STEPS):
            value = _evaluate(data, regressors, feature, sharing[feature], proposal, trial)
            for j in range(size):
                gap = proposal[j] - prior.centres[j]
                value -= prior.precisions[j] * gap**2 / 2
                trial[size, j] -= prior.precisions[j] * gap
                trial[j, j] += prior.precisions[j]
            if value > highest:
                highest = value
                best, trial = trial, best
                damping /= 10
                copy_into(fit, proposal)
            else:
                damping = max(10 * damping, _LEAST_DAMPING)
            if damping < _MOST_DAMPING:
                damping = _factor_damped(best, fit, first_precision, damping, factor)
                copy_into(step, best[size])
            solve_factored(factor, step)
            usable[feature] = dot(step, best[size]) < _CONVERGED
            if usable[feature] or damping >= _MOST_DAMPING:
                break
            largest = max(largest_magnitude(step), _LONGEST_STEP)
            for j in range(size):
                proposal[j] = fit[j] + step[j] * _LONGEST_STEP / largest
                if j >= first_precision:
                    proposal[j] = clip(proposal[j], _LEAST_LOG_PRECISION, _MOST_LOG_PRECISION)
        for level in range(sharing.shape[1]):
            fit[first_precision + level] = fit[first_precision + sharing[feature, level]]

"""Generalised least squares for rows of values with gaps, with errors that do not trust the model's variances.

In the whitened space an effect is a'y. Each subject s has one score: its residuals along its own part of a,
z_s = a_s'r_s / |a_s|, whose variance is (1 - h_s) times that of its values. The effect's variance is |a|^2 times
a weighted mean of z_s^2 / (1 - h_s). Weights of |a_s|^2 give the sandwich, which without repeats is HC2. Weights
that are equal within strata give a pooled variance. Degrees of freedom are Bell and McCaffrey's (2002).
"""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, inlined, kernel
from q2_batchcorrect.solvers.inputs import Comparison
from q2_batchcorrect.solvers.vectors import dot
from q2_batchcorrect.solvers.whitening import Basis, Whitening, absorb, add_multiple, basis_of, whiten, whitening_of

SANDWICH = 0
POOLED = 1
_NEGLIGIBLE = 1e-9


class Solution(NamedTuple):
    """Features are the first axis. What is for each tested column is NaN where that cannot be estimated."""

    coefficients: np.ndarray  # For each column.
    unscaled: np.ndarray  # For each tested column: its variance, if the values' were 1.
    variances: np.ndarray  # For each tested column, the values' variance: SANDWICH and POOLED.
    degrees: np.ndarray  # Of those.
    squares: np.ndarray  # Of the residuals.
    spare: np.ndarray
    log_determinant: np.ndarray


class _Plan(NamedTuple):
    """What follows from the weights alone, for each tested column."""

    unscaled: np.ndarray
    headings: np.ndarray  # For each row: a_s / |a_s|.
    shares: np.ndarray  # For each kind of variance and subject: what multiplies z_s^2.
    degrees: np.ndarray


@kernel
def solve(values: np.ndarray, weights: np.ndarray, model: Comparison, solution: Solution) -> None:
    """Fill `solution`, which starts as zeros. A weight of 0 marks a gap. Equal weights in a row share their work."""
    first = 0
    while first < len(values):
        last = _end_of_run(weights, first)
        whitening = whitening_of(weights[first], model)
        basis = basis_of(whitening, model)
        plan = _plan(whitening, basis, model)
        for feature in range(first, last):
            residuals = whiten(values[feature], whitening, model)
            absorb(residuals, basis.intercepts, model.group)
            for j in range(len(model.columns)):
                along = dot(residuals, basis.directions[j])
                add_multiple(residuals, -along, basis.directions[j])
                add_multiple(solution.coefficients[feature], along, basis.recipes[j])
            solution.squares[feature] = dot(residuals, residuals)
            solution.spare[feature] = basis.spare
            solution.log_determinant[feature] = basis.log_determinant
            for tested in range(model.n_tested):
                scores = _by_subject(plan.headings[tested], residuals, model)
                for subject in range(len(scores)):
                    scores[subject] *= scores[subject]
                solution.unscaled[feature, tested] = plan.unscaled[tested]
                for kind in range(2):
                    solution.variances[feature, tested, kind] = dot(plan.shares[tested, kind], scores)
                    solution.degrees[feature, tested, kind] = plan.degrees[tested, kind]
        first = last


@inlined
def _end_of_run(weights: np.ndarray, first: int) -> int:
    """The next feature whose weights differ from this one's."""
    for feature in range(first + 1, len(weights)):
        changed = False
        for i in range(weights.shape[1]):
            changed |= weights[feature, i] != weights[first, i]
        if changed:
            return feature
    return len(weights)


@helper
def _by_subject(first: np.ndarray, second: np.ndarray, model: Comparison) -> np.ndarray:
    products = np.zeros(len(model.stratum))
    for i in range(len(first)):
        products[model.subject[i]] += first[i] * second[i]
    return products


@inlined
def _plan(whitening: Whitening, basis: Basis, model: Comparison) -> _Plan:
    n_columns, length = model.columns.shape
    plan = _Plan(
        np.zeros(model.n_tested),
        np.zeros((model.n_tested, length)),
        np.zeros((model.n_tested, 2, len(model.stratum))),
        np.zeros((model.n_tested, 2)),
    )
    for tested in range(model.n_tested):
        column = n_columns - model.n_tested + tested
        if not basis.estimable[column]:
            plan.unscaled[tested] = np.nan
            continue
        heading = plan.headings[tested]
        for j in range(column, n_columns):
            add_multiple(heading, basis.recipes[j, column], basis.directions[j])
        plan.unscaled[tested] = dot(heading, heading)
        influence = _by_subject(heading, heading, model)
        for i in range(length):
            subject = model.subject[i]
            if whitening.sizes[subject] == 1:
                heading[i] = whitening.root[i] > 0
            elif influence[subject] > _NEGLIGIBLE * plan.unscaled[tested]:
                heading[i] /= np.sqrt(influence[subject])
            else:
                heading[i] = 0.0
        _weigh(heading, influence, basis, model, plan.shares[tested], plan.degrees[tested])
    return plan


@inlined
def _weigh(
    heading: np.ndarray, influence: np.ndarray, basis: Basis, model: Comparison, shares: np.ndarray, degrees: np.ndarray
) -> None:
    """Fill one tested column's `shares` and `degrees`."""
    n_subjects = len(influence)
    in_intercept = _by_subject(heading, basis.intercepts, model)
    in_directions = np.zeros((len(basis.directions), n_subjects))
    free = _by_subject(heading, heading, model)  # 1 - h_s, or 0 for a subject without a score.
    for j in range(len(in_directions)):
        add_multiple(in_directions[j], 1.0, _by_subject(heading, basis.directions[j], model))
        for subject in range(n_subjects):
            free[subject] -= in_directions[j, subject] ** 2
    stratum_influence = np.zeros(n_subjects)
    stratum_free = np.zeros(n_subjects)
    for subject in range(n_subjects):
        free[subject] -= in_intercept[subject] ** 2
        stratum_influence[model.stratum[subject]] += influence[subject]
        stratum_free[model.stratum[subject]] += free[subject]
    for subject in range(n_subjects):
        if free[subject] > _NEGLIGIBLE:
            stratum = model.stratum[subject]
            shares[SANDWICH, subject] = influence[subject] / free[subject]
            shares[POOLED, subject] = stratum_influence[stratum] / stratum_free[stratum]
    for kind in range(2):
        share = shares[kind]
        total = dot(share, free)
        usable = total > _NEGLIGIBLE * dot(influence, np.ones(n_subjects))
        for subject in range(n_subjects):
            share[subject] = share[subject] / total if usable else 0.0
        if usable:
            degrees[kind] = 1 / _unsteadiness(share, free, in_intercept, in_directions, model)


@inlined
def _unsteadiness(
    share: np.ndarray, free: np.ndarray, in_intercept: np.ndarray, in_directions: np.ndarray, model: Comparison
) -> float:
    """The sum over pairs of subjects of their shares times their scores' squared covariance, without forming pairs."""
    n_subjects = len(share)
    group = np.zeros(n_subjects, np.int64)
    for i in range(len(model.group)):
        group[model.subject[i]] = model.group[i]
    total = 0.0
    sums = np.zeros(n_subjects)
    for subject in range(n_subjects):
        total += share[subject] ** 2 * (2 * free[subject] - 1)
        sums[group[subject]] += share[subject] * in_intercept[subject] ** 2
    total += dot(sums, sums)
    weighted = np.zeros(n_subjects)
    for j in range(len(in_directions)):
        for subject in range(n_subjects):
            weighted[subject] = share[subject] * in_directions[j, subject]
            sums[subject] = 0.0
        for subject in range(n_subjects):
            sums[group[subject]] += weighted[subject] * in_intercept[subject]
        total += 2 * dot(sums, sums) + dot(weighted, in_directions[j]) ** 2
        for k in range(j):
            total += 2 * dot(weighted, in_directions[k]) ** 2
    return total

"""Estimate the batch-free distribution, and say what a given batch should look like under it.

For a sample with covariates x, a feature is present with chance expit(intercept + x @ presence slopes). Where it is,
its log share is x @ abundance slopes, plus a draw from its quantiles.
"""

import numpy as np
from scipy.special import expit

from q2_batchcorrect.data.counts.model import Target
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.solvers.inputs import Regressors
from q2_batchcorrect.solvers.targets import abundance_slopes, mixed_quantiles, pooled_quantiles, presence_intercepts
from q2_batchcorrect.solvers.two_part import fit_presence

_INTERCEPT_RIDGE = 0.01
_SLOPE_RIDGE = 1.0
_LEAST_PROTECTED = 1e-3  # A feature with no covariate more likely than this gets no slopes.


def fit_target(block: Block, strata: Strata, protected: np.ndarray, in_target: np.ndarray) -> Target:
    """Covariate effects come from within batches, and are scaled by `protected` (features by columns)."""
    n_batches = len(in_target)
    batch = strata.batch[strata.of_sample]
    columns = np.ascontiguousarray(strata.columns[:, strata.of_sample])
    logs = np.log(block.values)
    present = strata.count_present(block)
    sloped = (protected > _LEAST_PROTECTED).any(axis=1)
    lifts = np.zeros(protected.shape)  # Slopes of presence,
    shifts = np.zeros(protected.shape)  # and of abundance.
    if sloped.any():
        ridge = np.tile([_INTERCEPT_RIDGE] * n_batches + [_SLOPE_RIDGE] * len(columns), (sloped.sum(), 1))
        lifts[sloped] = fit_presence(present[sloped], strata.sizes, strata.batch, strata.columns, ridge)[:, n_batches:]
        lifts *= protected
        regressors = Regressors(batch, columns, wanted=np.repeat(sloped[:, None], len(columns), axis=1))
        shifts = abundance_slopes(block.cells(logs), regressors, n_batches) * protected
    feature = block.cell_features()
    effects = sum(column[block.rows] * slopes[feature] for column, slopes in zip(columns, shifts.T, strict=True))
    places, non_zeros = block.cell_groups(batch, n_batches)

    def pooled(values: np.ndarray) -> np.ndarray:
        return pooled_quantiles(np.r_[0, np.cumsum(non_zeros)], values[np.lexsort((values, places))], in_target)

    quantiles = pooled(logs - effects)
    counted = in_target[strata.batch]
    n_present = present @ counted.astype(float)
    intercepts = presence_intercepts(lifts @ strata.columns[:, counted], strata.sizes[counted], n_present)
    target = Target(intercepts, lifts, quantiles, shifts, misfit=np.zeros_like(quantiles))

    # Groups differ in spread as well as level. Left in, that misfit would bend every batch the same way.
    weights = non_zeros * in_target
    sloped &= weights.any(axis=1)
    if sloped.any():
        weights = weights[sloped] / weights[sloped].sum(axis=1, keepdims=True)
        of_sloped = target.take(sloped)
        predicted = sum(weights[:, [level]] * goal(of_sloped, strata, level)[1] for level in np.flatnonzero(in_target))
        target.misfit[sloped] = pooled(logs)[sloped] - predicted
    return target


def goal(target: Target, strata: Strata, batch: int) -> tuple[np.ndarray, np.ndarray]:
    """The prevalence and the log quantiles that each feature should have among one batch's strata."""
    voters = np.flatnonzero((strata.batch == batch) & (strata.votes > 0))
    shifts = target.abundance_slopes @ strata.columns[:, voters]
    masses = _chances(target, strata, voters) * strata.votes[voters]
    quantiles = np.sort(mixed_quantiles(target.quantiles, shifts, masses) + target.misfit, axis=1)
    return prevalence(target, strata, batch), quantiles


def prevalence(target: Target, strata: Strata, batch: int) -> np.ndarray:
    in_batch = np.flatnonzero(strata.batch == batch)
    return _chances(target, strata, in_batch) @ strata.sizes[in_batch] / strata.sizes[in_batch].sum()


def _chances(target: Target, strata: Strata, chosen: np.ndarray) -> np.ndarray:
    return expit(target.presence_intercepts[:, None] + target.presence_slopes @ strata.columns[:, chosen])

"""Estimate the batch-free distribution, and say what a given batch should look like under it."""

import numpy as np
from scipy.special import expit

from q2_batchcorrect.data.counts.model import Target
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.solvers.targets import abundance_slopes, mixed_quantiles, pooled_quantiles, presence_intercepts
from q2_batchcorrect.solvers.two_part import fit_presence

_INTERCEPT_RIDGE, _SLOPE_RIDGE = 0.01, 1.0


def fit_target(block: Block, kinds: Kinds, protected: np.ndarray, in_target: np.ndarray) -> Target:
    """Covariate effects come from within batches, and are scaled by `protected` (features by columns)."""
    n_batches, wanted = len(in_target), (protected > 1e-3).any(axis=1)
    batch, columns = kinds.batch[kinds.of_sample], np.ascontiguousarray(kinds.columns[:, kinds.of_sample])
    logs, present = np.log(block.values), kinds.count_present(block)
    feature = np.repeat(np.arange(len(block)), np.diff(block.starts))
    lifts, shifts = np.zeros(protected.shape), np.zeros(protected.shape)
    if wanted.any():
        ridge = np.tile([_INTERCEPT_RIDGE] * n_batches + [_SLOPE_RIDGE] * len(columns), (wanted.sum(), 1))
        lifts[wanted] = fit_presence(present[wanted], kinds.sizes, kinds.batch, kinds.columns, ridge)[:, n_batches:]
        lifts *= protected
        shifts = abundance_slopes(block.starts, block.rows, logs, batch, columns, n_batches, wanted) * protected
    residuals = logs - sum(
        column[block.rows] * slopes[feature] for column, slopes in zip(columns, shifts.T, strict=True)
    )
    cell = feature * n_batches + batch[block.rows]
    non_zeros = np.bincount(cell, minlength=len(block) * n_batches)

    def pooled(values: np.ndarray) -> np.ndarray:
        return pooled_quantiles(np.r_[0, np.cumsum(non_zeros)], values[np.lexsort((values, cell))], in_target)

    counted, quantiles = in_target[kinds.batch], pooled(residuals)
    intercepts = presence_intercepts(lifts @ kinds.columns[:, counted], kinds.sizes[counted], present @ (1.0 * counted))
    target = Target(intercepts, lifts, quantiles, shifts, np.zeros_like(quantiles))
    # Groups differ in spread as well as level. Left in, that misfit would bend every batch the same way.
    weights = non_zeros.reshape(-1, n_batches) * in_target
    wanted &= weights.any(axis=1)
    if wanted.any():
        weights, some = weights[wanted] / weights[wanted].sum(axis=1, keepdims=True), target.take(wanted)
        predicted = sum(weights[:, [level]] * goal(some, kinds, level)[1] for level in np.flatnonzero(in_target))
        target.misfit[wanted] = pooled(logs)[wanted] - predicted
    return target


def goal(target: Target, kinds: Kinds, batch: int) -> tuple[np.ndarray, np.ndarray]:
    """The prevalence and the log quantiles that each feature should have among one batch's kinds of sample."""
    own = np.flatnonzero(kinds.batch == batch)
    chances = _chances(target, kinds, own)
    voting = kinds.votes[own] > 0
    shifts = target.abundance_slopes @ kinds.columns[:, own[voting]]
    masses = np.ascontiguousarray(chances[:, voting] * kinds.votes[own[voting]])
    quantiles = np.sort(mixed_quantiles(target.quantiles, shifts, masses) + target.misfit, axis=1)
    return prevalence(target, kinds, batch), quantiles


def prevalence(target: Target, kinds: Kinds, batch: int) -> np.ndarray:
    own = np.flatnonzero(kinds.batch == batch)
    return _chances(target, kinds, own) @ kinds.sizes[own] / kinds.sizes[own].sum()


def _chances(target: Target, kinds: Kinds, chosen: np.ndarray) -> np.ndarray:
    return expit(target.presence_intercepts[:, None] + target.presence_slopes @ kinds.columns[:, chosen])

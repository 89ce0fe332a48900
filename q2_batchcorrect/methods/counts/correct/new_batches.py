"""The correction of batches that the model never saw, from their own samples to the stored target."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from q2_batchcorrect.data.counts.model import Detection, Maps, Step
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.methods.counts.correct.baseline import bias_against
from q2_batchcorrect.methods.counts.correct.coding import code
from q2_batchcorrect.methods.counts.correct.mapping import LEAST_WEIGHT, MapBuilder
from q2_batchcorrect.methods.counts.correct.prevalence import matched_counts
from q2_batchcorrect.methods.counts.correct.rescaling import remove_bias
from q2_batchcorrect.methods.counts.correct.target import goal, prevalence
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.evidence import effect_probability
from q2_batchcorrect.stats.variables import Variable

FEWEST_SAMPLES = 8
_LEAST_NON_ZEROS = 0.5  # Among the training samples. It keeps a feature that the target lacks testable.


def with_new_batches(
    step: Step,
    shares: sparse.csr_matrix,
    batch: Variable,
    covariates: pd.DataFrame | None,
    zeros: str,
    keys: CellKeys,
    options: ThreadOptions,
) -> tuple[Step, str]:
    """The step with these batches after its own, and a sentence on what that assumes."""
    labels = batch.levels or ()
    if batch.sizes.min() < FEWEST_SAMPLES:
        raise InputError(
            f"The new batch '{labels[batch.sizes.argmin()]}' has {counted(batch.sizes.min(), 'sample')}"
            f", too few to estimate its effect. Apply the model to {FEWEST_SAMPLES} or more of its samples at once. "
            f"The model knows {listed(step.batches)}."
        )
    note = f"New to the model, and fitted to its target: {listed(labels)}."
    if covariates is None:
        note += " This assumes a case mix like that of the training samples."
    columns = None if covariates is None else code(step.codings, covariates, batch.values)
    # One batch at a time, so that a batch's result does not depend on which others come with it.
    members = [np.flatnonzero(batch.values == level) for level in range(len(labels))]
    log_bias = np.zeros((len(labels), shares.shape[1]))
    if step.baseline is not None:
        for level, rows in enumerate(members):
            mix = None if columns is None else columns[rows].mean(axis=0)
            log_bias[level] = bias_against(step.baseline, step.n_samples, shares[rows], mix)
    detection = step.detection
    if detection is not None:
        strata = _strata(detection, batch, columns)
        weights = _evidence(shares, members, strata, detection, step.n_samples)
        seen = np.array([shares[rows].getnnz(axis=0) for rows in members], np.int64)
        sizes = batch.sizes[:, None]
        expected = sizes * np.array([prevalence(detection.target, strata, level) for level in range(len(labels))])
        matched = matched_counts(seen, expected, sizes, weights, level_richness=False)
        non_zeros = {"keep": seen, "trim": np.minimum(matched, seen), "match": matched}[zeros]
        unbiased = remove_bias(shares.tocsc(), batch.values, log_bias, options)
        maps = MapBuilder(members, strata, detection.target, weights, non_zeros, keys).build(unbiased, options)
        detection = replace(detection, maps=_joined(detection.maps, maps))
    log_bias = np.vstack([step.log_bias, log_bias])
    return replace(step, batches=[*step.batches, *labels], log_bias=log_bias, detection=detection), note


def _strata(detection: Detection, batch: Variable, columns: np.ndarray | None) -> Strata:
    """Without covariates, each batch is given the training samples'."""
    if columns is not None:
        return Strata.find(batch.values, columns)
    n_batches = len(batch.sizes)
    mix = detection.case_mix
    return Strata.find(np.repeat(np.arange(n_batches), len(mix)), np.tile(mix, (n_batches, 1)))


def _evidence(
    shares: sparse.csr_matrix, members: list[np.ndarray], strata: Strata, detection: Detection, n_training: int
) -> np.ndarray:
    """Batches by features: the probability of a batch effect."""
    weights = np.zeros((len(members), shares.shape[1]))
    for level, rows in enumerate(members):
        chance, quantiles = goal(detection.target, strata, level)
        weights[level] = effect_probability(_p_values(shares[rows], chance, quantiles, n_training)[None])[0]
    return weights * (weights > LEAST_WEIGHT)


def _p_values(shares: sparse.csr_matrix, chance: np.ndarray, quantiles: np.ndarray, n_training: int) -> np.ndarray:
    """A rank test of each feature against its goal.

    Under the goal a sample's mid-level has mean 1/2 and, the zeros being tied, variance (1 - (1 - chance)^3) / 12.
    """
    features = shares.indices
    logs = np.log(shares.data)
    n_samples = shares.shape[0]
    among_present = sum(logs > level[features] for level in quantiles.T) / quantiles.shape[1]
    above_zeros = (1 - chance[features]) / 2 + chance[features] * among_present
    excess = np.bincount(features, above_zeros, len(chance)) / n_samples - chance / 2
    zeros = 1 - chance.clip(_LEAST_NON_ZEROS / n_training)
    variance = (1 - zeros**3) / 12 * (1 / n_samples + 1 / n_training)
    return 2 * special.ndtr(-abs(excess) / np.sqrt(variance))


def _joined(first: Maps, second: Maps) -> Maps:
    return Maps(
        np.vstack([first.weights, second.weights]),
        np.vstack([first.index, np.where(second.index < 0, -1, second.index + len(first.cuts))]),
        np.r_[first.cuts, second.cuts],
        np.r_[first.starts, second.starts[1:] + first.starts[-1]],
        np.vstack([first.knots, second.knots]),
    )

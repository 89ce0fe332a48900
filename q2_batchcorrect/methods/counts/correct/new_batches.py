"""The correction of batches that the model never saw, from their own samples to the stored target."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, special

from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.data.counts.model import Coding, Detection, Maps, Step
from q2_batchcorrect.data.specimens import Specimens
from q2_batchcorrect.design.columns import read_covariate
from q2_batchcorrect.methods.counts.correct.coding import code
from q2_batchcorrect.methods.counts.correct.mapping import LEAST_WEIGHT, MapBuilder
from q2_batchcorrect.methods.counts.correct.measuring import NewBatch, measure
from q2_batchcorrect.methods.counts.correct.old_baseline import baseline_of_target
from q2_batchcorrect.methods.counts.correct.prevalence import matched_counts
from q2_batchcorrect.methods.counts.correct.rescaling import remove_bias
from q2_batchcorrect.methods.counts.correct.specimens import Named
from q2_batchcorrect.methods.counts.correct.target import goal, prevalence
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.evidence import effect_probability
from q2_batchcorrect.stats.variables import Variable

FEWEST_FOR_MAPS = 8  # Fewer samples cannot show a batch's quantiles.
_LEAST_NON_ZEROS = 0.5  # Among the training samples. It keeps a feature that the target lacks testable.


@dataclass(frozen=True)
class NewSamples:
    """Those whose batch a step does not know."""

    rows: np.ndarray  # In the table.
    batch: Variable
    shares: sparse.csr_matrix
    grains: np.ndarray
    keys: CellKeys
    metadata: pd.DataFrame
    reads_covariates: bool  # Otherwise they are taken to be as in training.
    batch_columns: list[str]  # Of later steps. This one protects them as covariates, and may always read them.
    named: Named | None  # Any of the table's samples and mocks that repeat one of the `earlier` specimens.
    earlier: Specimens

    @property
    def labels(self) -> list[str]:
        return list(self.batch.levels or ())

    @cached_property
    def members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.batch.values == level) for level in range(len(self.labels))]

    def replicates_in(self, level: int) -> Named | None:
        if self.named is None:
            return None
        chosen = np.flatnonzero(self.named.places(self.batch.name, self.labels) == level)
        return self.named.take(chosen) if len(chosen) else None


def with_new_batches(step: Step, new: NewSamples, zeros: str, options: ThreadOptions) -> tuple[Step, list[AddedBatch]]:
    """The step with these batches after its own. Each is measured alone, whichever others come with it."""
    columns, is_read, is_comparable = _covariates(step, new)
    log_bias = np.zeros((len(new.labels), new.shares.shape[1]))
    added = []
    for level, rows in enumerate(new.members):
        evidence = None
        baseline = step.baseline
        if baseline is None and step.detection is not None and len(rows) < FEWEST_FOR_MAPS:
            baseline = baseline_of_target(step.detection, step.log_bias, float(np.median(new.grains[rows])))
        if baseline is not None:
            batch = NewBatch(
                new.rows[rows],
                new.shares[rows],
                new.grains[rows],
                columns[rows],
                is_comparable[rows],
                new.replicates_in(level),
            )
            log_bias[level], evidence = measure(batch, baseline, step.n_samples, new.earlier)
        added.append(AddedBatch(step.column, new.labels[level], new.rows[rows], evidence if step.baseline else None))
    detection = step.detection
    if detection is not None:
        strata = _strata(detection, new, columns, is_read)
        maps = _maps(detection, new, strata, log_bias, step.n_samples, zeros, options)
        detection = replace(detection, maps=_joined(detection.maps, maps))
    log_bias = np.vstack([step.log_bias, log_bias])
    return replace(step, batches=[*step.batches, *new.labels], log_bias=log_bias, detection=detection), added


def _covariates(step: Step, new: NewSamples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The samples' columns; which of them were read; and which samples are of groups that the model knows."""
    is_comparable = np.ones(len(new.rows), bool)
    bridged = [level for level in range(len(new.labels)) if new.replicates_in(level) is not None]
    parts = [np.empty((len(new.rows), 0))]
    is_read = []
    for coding in step.codings:
        parts.append(np.zeros((len(new.rows), len(coding.centres))))
        is_batch = coding.name in new.batch_columns
        is_read += [is_batch or new.reads_covariates] * len(coding.centres)
        if not (is_batch or new.reads_covariates):
            continue
        strange = _of_unknown_group(coding, new.metadata)
        if not is_batch:
            strange &= np.isin(new.batch.values, bridged)  # Without replicates, `code` refuses them.
            is_comparable &= ~strange
        if not strange.all():
            parts[-1][~strange] = code([coding], new.metadata[~strange], new.batch.values[~strange])
    return np.hstack(parts), np.array(is_read, bool), is_comparable


def _of_unknown_group(coding: Coding, metadata: pd.DataFrame) -> np.ndarray:
    if coding.known_levels is None:
        return np.zeros(len(metadata), bool)
    variable = read_covariate(metadata, coding.name, categorical=True)
    return variable.known & ~pd.Index(variable.labels).isin(coding.known_levels)


def _strata(detection: Detection, new: NewSamples, columns: np.ndarray, is_read: np.ndarray) -> Strata:
    """For the columns that were not read, each batch is given the training samples'."""
    if is_read.all():
        return Strata.find(new.batch.values, columns)
    mixes = [np.where(is_read, columns[rows].mean(axis=0), detection.case_mix) for rows in new.members]
    return Strata.find(np.repeat(np.arange(len(mixes)), len(detection.case_mix)), np.vstack(mixes))


def _maps(
    detection: Detection,
    new: NewSamples,
    strata: Strata,
    log_bias: np.ndarray,
    n_training: int,
    zeros: str,
    options: ThreadOptions,
) -> Maps:
    sizes = new.batch.sizes[:, None]
    weights = _evidence(new.shares, new.members, strata, detection, n_training) * (sizes >= FEWEST_FOR_MAPS)
    seen = np.array([new.shares[rows].getnnz(axis=0) for rows in new.members], np.int64)
    expected = sizes * np.array([prevalence(detection.target, strata, level) for level in range(len(sizes))])
    matched = matched_counts(seen, expected, sizes, weights, level_richness=False)
    non_zeros = {"keep": seen, "trim": np.minimum(matched, seen), "match": matched}[zeros]
    unbiased = remove_bias(new.shares.tocsc(), new.batch.values, log_bias, options)
    return MapBuilder(new.members, strata, detection.target, weights, non_zeros, new.keys).build(unbiased, options)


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

"""Learn a model from a study."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Step
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.specimens import Specimens
from q2_batchcorrect.data.training import Training
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, counted
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.counts.closing import ALL_TOO_RARE, FEWEST_NON_ZEROS
from q2_batchcorrect.methods.counts.contaminants import without_contaminants
from q2_batchcorrect.methods.counts.correct.baseline import fit_baseline
from q2_batchcorrect.methods.counts.correct.bias import Bias, fit_bias
from q2_batchcorrect.methods.counts.correct.bias.bridges import Groups
from q2_batchcorrect.methods.counts.correct.bias.scoring import grains_of, read_sequencing
from q2_batchcorrect.methods.counts.correct.coding import learn_codings
from q2_batchcorrect.methods.counts.correct.detection import detected_unevenly, fit_detection
from q2_batchcorrect.methods.counts.correct.linking import linking_groups
from q2_batchcorrect.methods.counts.correct.mapping import send_through
from q2_batchcorrect.methods.counts.correct.plan import make_plan
from q2_batchcorrect.methods.counts.correct.rescaling import remove_bias
from q2_batchcorrect.methods.counts.correct.specimens import Named, Replicates, remembered
from q2_batchcorrect.methods.counts.depths import measure_depths, scale_factors
from q2_batchcorrect.spec.corrections import FitOptions
from q2_batchcorrect.stats.keys import cell_keys


def fit_model(study: CountStudy, options: FitOptions) -> BatchModel:
    model = _fit_steps(without_contaminants(study), options)
    return replace(model, exclude_kinds=options.exclude_kinds, contaminants=study.controls.contaminants)


def _fit_steps(study: CountStudy, options: FitOptions) -> BatchModel:
    table = study.table
    plan = make_plan(study, options)
    features = np.flatnonzero(table.values.getnnz(axis=0) >= FEWEST_NON_ZEROS)
    if not len(features):
        raise DesignError(ALL_TOO_RARE)
    shares = table.shares(features)
    mean_shares = np.asarray(shares.mean(axis=0)).ravel()
    totals = table.totals
    notes = [*study.notes, *plan.notes]
    steps = []
    for number, design in enumerate(plan.designs):
        batch = design.batch.values
        labels = np.array(design.batch_labels, dtype=object)
        references = np.zeros(len(labels), bool)
        if plan.reference_rows is not None:
            references[batch[plan.reference_rows]] = True
        in_target = references | (plan.reference_rows is None)
        groups = linking_groups(study, design, features, with_mocks=number == 0, always=options.always_protects)
        bias = _fit_bias(shares, table, design, groups, in_target, options)
        if bias.twins:
            notes.append(
                f"{counted(bias.twins, 'sample')} closely match a sample of another batch, so they were taken for "
                "repeats of one specimen, and their differences helped to measure the bias."
            )
        unbiased = remove_bias(shares, batch, bias.log_bias, options)
        keys = cell_keys(table.sample_ids, table.feature_ids[features], options.random_seed + number)
        detection = depths = None
        if options.zeros != "keep":
            detection = fit_detection(shares, unbiased, design, in_target, keys, options)
            depths = measure_depths(table, totals, batch, in_target)
            totals = totals * scale_factors(depths, references)[batch]
        step = Step(
            column=design.batch.name,
            batches=[*labels],
            reference_batches=[*labels[references]],
            codings=learn_codings(design),
            n_samples=int(in_target[batch].sum()),
            log_bias=bias.log_bias,
            uneven=detected_unevenly(shares, design),
            baseline=fit_baseline(shares, unbiased, grains_of(table), design, bias),
            detection=detection,
            depths=depths,
        )
        steps.append(step)
        if design is not plan.designs[-1]:
            shares = send_through(step.log_bias, detection, shares, batch, keys, options)
    training = Training.of(study.design, study.metadata, options)
    settings = options.zeros, options.random_seed, options.exclude_column, options.exclude_values
    model = BatchModel(table.feature_ids[features], mean_shares, steps, *settings, notes, training)
    if study.design.roles.links is None:
        return model
    named = Named.of(table, study.metadata, Replicates(study.design.roles.links, study.mocks), features)
    return replace(model, specimens=remembered(Specimens.none(len(features)), named, steps, np.arange(len(features))))


def _fit_bias(
    shares: sparse.csc_matrix,
    table: Table,
    design: Design,
    groups: list[Groups],
    in_target: np.ndarray,
    options: FitOptions,
) -> Bias:
    """For every feature, and towards the target. A bias cannot explain why only one batch has a feature."""
    seen = (design.indicators @ shares).toarray() > 0
    shared = seen.sum(axis=0) > 1
    log_bias = np.zeros(seen.shape)
    chances = np.zeros((design.matrix.shape[1], len(shared)))
    if not shared.any():
        return Bias(log_bias, chances)
    reads = read_sequencing(table, design.batch)
    groups = [each.of_features(shared) for each in groups]
    found = fit_bias(
        shares if shared.all() else shares[:, shared], design, groups, reads, options.always_protects, options
    )
    log_bias[:, shared] = found.log_bias
    chances[:, shared] = found.chances
    weights = (design.batch.sizes * in_target)[:, None] * seen
    log_bias -= (weights * log_bias).sum(axis=0) / weights.sum(axis=0).clip(1)
    moved = ~in_target | in_target.all()
    return Bias(log_bias * seen * moved[:, None], chances, found.twins)

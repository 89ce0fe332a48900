"""Correct later samples of methylation with a stored model."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from q2_batchcorrect.assess.later_samples.later import LaterSamples, replicate_column
from q2_batchcorrect.assess.paragraph.stored import applied_methylation_paragraph
from q2_batchcorrect.data.methylation.study import ProbeTable
from q2_batchcorrect.data.opening import AnyTable, StoredRules, open_new_probes
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.counts.correct.coding import new_gap_notes
from q2_batchcorrect.methods.methylation.correct.applying import extend_model
from q2_batchcorrect.methods.shared.case_mix import mix_shifts, require_known_mix
from q2_batchcorrect.spec.corrections import ApplyOptions


def correct_later_methylation(
    table: AnyTable,
    metadata: UserMetadata,
    model: BatchModel,
    coverage: AnyTable | None,
    options: ApplyOptions,
    extends: bool,
) -> LaterSamples:
    assert model.probes is not None
    rules = StoredRules(model.probes.holds, model.exclude_column, model.exclude_values, model.random_seed)
    samples, joined, notes = open_new_probes(table, metadata, coverage, options, rules)
    if options.replicate_column:
        raise InputError(
            "Replicates inform a fit of methylation, but not a later batch. Leave out replicate_column, or run "
            "`correct` on all batches together."
        )
    shifts = mix_shifts(model, joined)
    on_mix = require_known_mix(shifts, options)
    extension = extend_model(model, samples, joined, options, keeps=extends)
    if options.use_covariates:
        notes += new_gap_notes(model, extension.added, joined)
    if extension.added and replicate_column(model, joined, options):
        notes.append("Any replicates in the new batches counted as ordinary samples.")
    methods = applied_methylation_paragraph(samples, model, extension.added, options, extends)
    result = replace(extension.result, notes=(*notes, *on_mix, *extension.result.notes), methods=str(methods))
    moves = _moves(samples, extension.drawn) if extends else np.empty(0)
    return LaterSamples(result, extension.model, extension.added, shifts, samples.sample_ids, moves, "mean beta")


def _moves(samples: ProbeTable, corrected: np.ndarray) -> np.ndarray:
    changes = abs(expit(replace(samples.drawn, values=corrected).logits(samples.scale)) - expit(samples.logits))
    return np.nansum(changes, axis=0) / np.isfinite(changes).sum(axis=0).clip(1)

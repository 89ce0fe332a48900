"""Correct later samples of abundances with a stored model."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.assess.later_samples.later import LaterSamples, replicate_column
from q2_batchcorrect.assess.paragraph.stored import applied_paragraph
from q2_batchcorrect.data.counts.account import build_result
from q2_batchcorrect.data.opening import open_new_samples
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.design.columns import read_batch
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.counts.correct.applying import extend_model
from q2_batchcorrect.methods.counts.correct.coding import new_gap_notes
from q2_batchcorrect.methods.counts.correct.holding import with_new_blanks
from q2_batchcorrect.methods.counts.correct.specimens import read_replicates
from q2_batchcorrect.methods.shared.case_mix import mix_shifts, require_known_mix
from q2_batchcorrect.spec.corrections import ApplyOptions
from q2_batchcorrect.stats.shares import sample_totals


def correct_later_counts(
    table: UserTable, metadata: UserMetadata, model: BatchModel, options: ApplyOptions, extends: bool
) -> LaterSamples:
    samples, joined, notes = open_new_samples(table, metadata, options, model.exclude_column, model.exclude_values)
    column = replicate_column(model, joined, options)
    shifts = mix_shifts(model, joined, column)
    on_mix = require_known_mix(shifts, options)
    batch = read_batch(joined, model.steps[0].column)
    model, controls = with_new_blanks(model, samples, batch, metadata)
    notes += controls.notes
    replicates = read_replicates(samples, joined, metadata, column, controls) if column else None
    extension = extend_model(model, samples, joined, options, options.use_covariates, replicates)
    corrected = replace(extension.corrected, notes=(*extension.corrected.notes, *on_mix))
    if options.use_covariates:
        notes += new_gap_notes(model, extension.added, joined)
    methods = applied_paragraph(samples, model, extension.added, options, extends)
    result = replace(build_result(samples, corrected, notes), methods=str(methods))
    moves = _moves(samples.values, corrected.values) if extends else np.empty(0)
    later = LaterSamples(result, extension.model, extension.added, shifts, samples.sample_ids, moves, "Bray-Curtis")
    return replace(later, controls=(samples, batch, controls))


def _moves(raw: sparse.csc_matrix, corrected: sparse.csc_matrix) -> np.ndarray:
    before, after = (sparse.diags(1 / sample_totals(values)) @ values for values in (raw, corrected))
    return sample_totals(abs(after - before).tocsc()) / 2

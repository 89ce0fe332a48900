"""The recommended corrections, and their stored model."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from q2_batchcorrect.api.publishing import action
from q2_batchcorrect.assess.paragraph import correction_paragraph
from q2_batchcorrect.data.counts.account import Corrected, build_result
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.distances import UserDistances
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.opening import AnyTable, open_distances, open_for_model
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.data.results import Correction, Result
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.design.reference import choose_reference
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.report.results import DistanceResult, ModelResult
from q2_batchcorrect.spec.assessments import EvaluateOptions
from q2_batchcorrect.spec.corrections import ApplyOptions, CorrectDistancesOptions, CorrectOptions, FitOptions
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.options import ReportOptions

if TYPE_CHECKING:
    from skbio import TreeNode

    from q2_batchcorrect.assess.later_samples.later import LaterSamples


@action
def correct(table: AnyTable, metadata: UserMetadata, coverage: AnyTable | None, options: CorrectOptions) -> ModelResult:
    study = open_for_model(table, metadata, options, coverage)
    if isinstance(study, MethylationStudy):
        return _correct_methylation(study, options)
    from q2_batchcorrect.methods.counts.correct import apply_model, fit_model

    model = fit_model(study, options)
    corrected = apply_model(model, study.table, study.metadata, options)
    reference = None
    if options.has_reference:
        reference = study.design.batch_labels[choose_reference(study.design, study.table.values, options)[0]]
    correction = Correction("correct", options, reference)
    paragraph = correction_paragraph(study, correction)
    result = replace(
        build_result(study.table, corrected, model.notes), reference_batch=reference, methods=str(paragraph)
    )
    report = partial(_evaluation, replace(study, notes=result.notes), corrected, correction)
    return ModelResult(**vars(result), make_report=report, model=model)


def _correct_methylation(study: MethylationStudy, options: CorrectOptions) -> ModelResult:
    from q2_batchcorrect.methods.methylation.correct import fit_and_correct

    result, model, drawn = fit_and_correct(study, options)
    correction = Correction("correct", options, result.reference_batch)
    result = replace(result, methods=str(correction_paragraph(study, correction)))
    report = partial(_methylation_evaluation, replace(study, notes=tuple(model.notes)), drawn, correction)
    return ModelResult(**vars(result), make_report=report, model=model)


def _methylation_evaluation(study: MethylationStudy, drawn: np.ndarray, correction: Correction) -> Report:
    from q2_batchcorrect.assess.evaluating.evaluate import evaluate
    from q2_batchcorrect.methods.methylation.correct import held_out_values

    assert isinstance(correction.options, FitOptions)
    held_out = held_out_values(study, correction.options, drawn)
    raw = study.profile()
    study = study.with_notes(*study.profile_notes())
    return evaluate(study, raw, raw.like(drawn), _report_options(correction), correction=correction, held_out=held_out)


def _report_options(correction: Correction) -> EvaluateOptions:
    return EvaluateOptions(**{each.name: getattr(correction.options, each.name) for each in describe(ReportOptions)})


def _evaluation(study: CountStudy, corrected: Corrected, correction: Correction) -> Report:
    from q2_batchcorrect.assess.evaluating.evaluate import evaluate
    from q2_batchcorrect.assess.evaluating.held_out_replicates import held_out_values

    raw = study.profile()
    assert isinstance(correction.options, FitOptions)
    held_out = held_out_values(study, correction.options, corrected.values)
    return evaluate(
        study, raw, raw.like(corrected.values), _report_options(correction), correction=correction, held_out=held_out
    )


@action
def correct_distances(
    distances: "UserDistances | UserTable",
    metadata: UserMetadata,
    phylogeny: "TreeNode | None",
    options: CorrectDistancesOptions,
) -> DistanceResult:
    study = open_distances(distances, metadata, phylogeny, options)
    from q2_batchcorrect.assess.evaluating.distances import distances_report, ordination
    from q2_batchcorrect.inference.distances import shift_batches

    shifted = shift_batches(study, options)
    return DistanceResult(
        study.restore(shifted.matrix),
        (*study.notes, *shifted.notes),
        str(correction_paragraph(study, Correction("correct_distances", options))),
        partial(ordination, shifted.matrix, study.source_ids),
        partial(distances_report, study, shifted, options.metric or "your distance", options),
    )


@action
def fit(table: AnyTable, metadata: UserMetadata, coverage: AnyTable | None, options: FitOptions) -> BatchModel:
    study = open_for_model(table, metadata, options, coverage)
    if isinstance(study, MethylationStudy):
        from q2_batchcorrect.methods.methylation.correct import fit_probes

        return fit_probes(study, options)
    from q2_batchcorrect.methods.counts.correct import fit_model

    return fit_model(study, options)


@action
def apply(
    table: AnyTable, metadata: UserMetadata, model: BatchModel, coverage: AnyTable | None, options: ApplyOptions
) -> Result:
    return _later(table, metadata, model, coverage, options, extends=False).result


@action
def extend(
    table: AnyTable, metadata: UserMetadata, model: BatchModel, coverage: AnyTable | None, options: ApplyOptions
) -> ModelResult:
    later = _later(table, metadata, model, coverage, options, extends=True)
    from q2_batchcorrect.assess.later_samples.extension import extension_report

    return ModelResult(**vars(later.result), make_report=partial(extension_report, later, options), model=later.model)


def _later(
    table: AnyTable,
    metadata: UserMetadata,
    model: BatchModel,
    coverage: AnyTable | None,
    options: ApplyOptions,
    extends: bool,
) -> "LaterSamples":
    if not isinstance(model, BatchModel):
        raise InputError("model must come from `fit`, from `correct(...).model` or from `BatchModel.load(folder)`.")
    if model.probes is not None:
        from q2_batchcorrect.assess.later_samples.later_methylation import correct_later_methylation

        return correct_later_methylation(table, metadata, model, coverage, options, extends)
    if coverage is not None:
        raise InputError("A coverage comes with methylated reads, and this model is for abundances.")
    from q2_batchcorrect.assess.later_samples.later_counts import correct_later_counts

    return correct_later_counts(table, metadata, model, options, extends)

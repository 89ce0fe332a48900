"""The actions that give a verdict."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from q2_batchcorrect.api.publishing import action
from q2_batchcorrect.data.distances import UserDistances
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.opening import AnyTable, correctable, open_for_model, open_study
from q2_batchcorrect.data.protocols import Profile, Study, Values
from q2_batchcorrect.design.cautions import design_cautions
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.methods.registry import method_options, method_values
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import AuditOptions, CheckOptions, CompareOptions, EvaluateOptions
from q2_batchcorrect.spec.corrections import CorrectOptions
from q2_batchcorrect.spec.methods import METHODS, usual_methods

if TYPE_CHECKING:
    from skbio import TreeNode


def _profiled(study: Study, as_counts: bool = False, phylogeny: "TreeNode | None" = None) -> tuple[Study, Profile]:
    return study.with_notes(*study.profile_notes()), study.profile(as_counts, phylogeny)


@action
def check(
    table: AnyTable,
    metadata: UserMetadata,
    coverage: AnyTable | None,
    phylogeny: "TreeNode | None",
    taxonomy: pd.Series | pd.DataFrame | None,
    distances: list[UserDistances] | None,
    options: CheckOptions,
) -> Report:
    study = open_study(table, metadata, options, coverage)
    from q2_batchcorrect.assess.checking.check import check
    from q2_batchcorrect.assess.checking.survey import survey
    from q2_batchcorrect.assess.controls import with_controls

    study, profile = _profiled(study, options.distances_on == "counts", phylogeny)
    if not study.design.batch_columns:
        return with_controls(survey(study, profile, options, distances), study, taxonomy)
    return check(study, profile, options, distances, taxonomy)


@action
def evaluate(
    table: AnyTable,
    corrected_table: AnyTable,
    metadata: UserMetadata,
    coverage: AnyTable | None,
    phylogeny: "TreeNode | None",
    taxonomy: pd.Series | pd.DataFrame | None,
    distances: list[UserDistances] | None,
    corrected_distances: list[UserDistances] | None,
    options: EvaluateOptions,
) -> Report:
    study = open_study(table, metadata, options, coverage)
    from q2_batchcorrect.assess.evaluating.evaluate import evaluate

    study = study.with_notes(*design_cautions(study.design))
    study, raw = _profiled(study, options.distances_on == "counts", phylogeny)
    raw, corrected, notes = study.matching(raw, corrected_table)
    return evaluate(study.with_notes(*notes), raw, corrected, options, (distances, corrected_distances), taxonomy)


@action
def audit(table: AnyTable, metadata: UserMetadata, coverage: AnyTable | None, options: AuditOptions) -> Report:
    expected = METHODS[options.method].takes if options.method else ""
    study = open_study(table, metadata, options, coverage, expected)
    name = options.method or usual_methods(study.holds)[0]
    its_options = method_options(name, options, options.method_options)
    study.require_suited(name, METHODS[name])
    study = correctable(study.with_design(study.design.with_columns_of(study.metadata, its_options)))
    from q2_batchcorrect.assess.trials.audit import audit

    title = f"{name} as published" if options.as_published else name
    return audit(*_profiled(study), options, title, partial(method_values, name, options=its_options))


@action
def compare(table: AnyTable, metadata: UserMetadata, coverage: AnyTable | None, options: CompareOptions) -> Report:
    study = correctable(open_study(table, metadata, options, coverage))
    from q2_batchcorrect.assess.trials.compare import compare

    def run(name: str, shuffled: Study) -> Values:
        shuffled.require_suited(name, METHODS[name])
        common = replace(options, as_published=False) if name == "correct" else options
        return method_values(name, shuffled, method_options(name, common))

    names = options.methods or usual_methods(study.holds)
    return compare(*_profiled(study), options, {name: partial(run, name) for name in names})


@action
def validate(table: AnyTable, metadata: UserMetadata, coverage: AnyTable | None, options: CorrectOptions) -> Report:
    study = open_for_model(table, metadata, options, coverage)
    from q2_batchcorrect.assess.validating.validate import validate

    if isinstance(study, MethylationStudy):
        from q2_batchcorrect.assess.validating.held_out_methylation import held_out_probes, predicting_study

        study = predicting_study(study)
        return validate(study, options, partial(held_out_probes, study, options))
    from q2_batchcorrect.assess.validating.held_out_counts import held_out_tables

    return validate(study, options, partial(held_out_tables, study, options))

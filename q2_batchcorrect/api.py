"""The public functions. Their options and documentation come from `actions.py`.

Methods and reports are imported when called, since they load Numba.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from q2_batchcorrect import options as declared
from q2_batchcorrect.columns import read_labels
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.methods.registry import method_options, probe_corrector, run_method
from q2_batchcorrect.methylation.streaming import correct_all
from q2_batchcorrect.methylation.study import MethylationStudy
from q2_batchcorrect.model import BatchModel
from q2_batchcorrect.opening import is_methylation, open_for, open_study, require_suited
from q2_batchcorrect.option import describe
from q2_batchcorrect.public import public
from q2_batchcorrect.report.page import Report
from q2_batchcorrect.result import (
    Corrected,
    DistanceResult,
    LatentResult,
    ModelResult,
    RatioResult,
    ReportedResult,
    Result,
    build_rescaled_result,
    build_result,
)
from q2_batchcorrect.simulation.scenarios import run_scenario
from q2_batchcorrect.simulation.simulated import Simulated
from q2_batchcorrect.study import Study, read_samples
from q2_batchcorrect.table import Table, UserTable


def _correct(method: str, table: UserTable, metadata: Any, options: Any, coverage: Any = None) -> Result:
    study = open_for(method, table, metadata, options, coverage)
    if isinstance(study, MethylationStudy):
        return correct_all(study, probe_corrector(method, study, options), options)
    corrected = run_method(method, study, options)
    return (build_result if corrected.kept is None else build_rescaled_result)(study.table, corrected, study.notes)


def _correct_ratios(method: str, table: UserTable, metadata: Any, options: Any) -> RatioResult:
    study = open_for(method, table, metadata, options)
    corrected: Any = run_method(method, study, options)
    result = build_result(study.table, corrected, study.notes)
    return RatioResult(**vars(result), make_log_ratios=partial(_log_ratios, study.table, corrected))


def _log_ratios(table: Table, corrected: Any) -> pd.DataFrame:
    return table.to_frame(corrected.log_ratios())


@public
def correct(table: UserTable, metadata: pd.DataFrame, options: declared.CorrectOptions) -> ModelResult:
    study = open_for("correct", table, metadata, options)
    if options.subject_column is not None:  # Only the report reads it, and a typing error should not wait for that.
        read_labels(study.metadata, options.subject_column)
    from q2_batchcorrect.methods.correct import apply_model, fit_model

    model = fit_model(study, options)
    corrected = apply_model(model, study.table, study.metadata, options)
    result = build_result(study.table, corrected, model.notes)
    report = partial(_evaluation, "correct", replace(study, notes=result.notes), corrected, options)
    return ModelResult(**vars(result), make_report=report, model=model)


def _evaluation(method: str, study: Study, corrected: Corrected, options: declared.DesignOptions) -> Report:
    from q2_batchcorrect.assess.evaluate import evaluate
    from q2_batchcorrect.assess.profile import CountProfile

    names = {each.name for each in describe(declared.ReportOptions)}
    shared, raw = {name: value for name, value in vars(options).items() if name in names}, CountProfile.of(study.table)
    return evaluate(study, raw, raw.like(corrected.values), declared.EvaluateOptions(**shared, method=method))


@public
def correct_distances(
    distances: Any, metadata: pd.DataFrame, phylogeny: Any, options: declared.CorrectDistancesOptions
) -> DistanceResult:
    from q2_batchcorrect.assess.distances import distances_report, ordination
    from q2_batchcorrect.assess.opening import open_distances
    from q2_batchcorrect.inference.distances import shift_batches

    study = open_distances(distances, metadata, phylogeny, options)
    shifted = shift_batches(study, options)
    return DistanceResult(
        study.restore(shifted.matrix),
        (*study.notes, *shifted.notes),
        partial(ordination, shifted.matrix, study.source_ids),
        partial(distances_report, study, shifted, options.metric or "your distance", options),
    )


@public
def fit(table: UserTable, metadata: pd.DataFrame, options: declared.FitOptions) -> BatchModel:
    study = open_for("correct", table, metadata, options)
    from q2_batchcorrect.methods.correct import fit_model

    return fit_model(study, options)


@public
def apply(table: UserTable, metadata: pd.DataFrame, model: BatchModel, options: declared.ApplyOptions) -> Result:
    if not isinstance(model, BatchModel):
        raise InputError("model must come from `fit`, from `correct(...).model` or from `BatchModel.load(folder)`.")
    if is_methylation(table, options):
        raise InputError("The table looks like methylation values, and this model is for abundances.")
    values, joined, notes = read_samples(
        table, metadata, options, model.exclude_column, model.exclude_values, strict=False
    )
    from q2_batchcorrect.methods.correct import apply_model

    return build_result(values, apply_model(model, values, joined, options, options.use_covariates), notes)


@public
def validate(table: UserTable, metadata: pd.DataFrame, options: declared.CorrectOptions) -> Report:
    study = open_for("correct", table, metadata, options)
    from q2_batchcorrect.assess.validate import validate

    return validate(study, options)


@public
def conqur(table: UserTable, metadata: pd.DataFrame, options: declared.ConqurOptions) -> Result:
    return _correct("conqur", table, metadata, options)


@public
def tune_conqur(table: UserTable, metadata: pd.DataFrame, options: declared.TuneOptions) -> ReportedResult:
    study = open_for("tune_conqur", table, metadata, options)
    from q2_batchcorrect.assess.tuning import tuning_report
    from q2_batchcorrect.methods.tune_conqur import correct

    tuned = correct(study, options)
    result = build_result(study.table, tuned, study.notes)
    return ReportedResult(**vars(result), make_report=partial(tuning_report, study, tuned, options))


@public
def nb_cqr(table: UserTable, metadata: pd.DataFrame, options: declared.NbCqrOptions) -> Result:
    return _correct("nb_cqr", table, metadata, options)


@public
def abaco(table: UserTable, metadata: pd.DataFrame, options: declared.AbacoOptions) -> LatentResult:
    study = open_for("abaco", table, metadata, options)
    from q2_batchcorrect.assess.training import latent_ordination, training_report
    from q2_batchcorrect.methods.abaco import correct

    trained = correct(study, options)
    result, latent = (
        build_result(study.table, trained, study.notes),
        latent_ordination(trained.latent, study.table.sample_ids),
    )
    return LatentResult(**vars(result), make_report=partial(training_report, study, trained, latent), latent=latent)


@public
def combat_seq(table: UserTable, metadata: pd.DataFrame, options: declared.MethodRunOptions) -> Result:
    return _correct("combat_seq", table, metadata, options)


@public
def mmuphin(table: UserTable, metadata: pd.DataFrame, options: declared.MmuphinOptions) -> Result:
    return _correct("mmuphin", table, metadata, options)


@public
def percentile(table: UserTable, metadata: pd.DataFrame, options: declared.PercentileOptions) -> Result:
    return _correct("percentile", table, metadata, options)


@public
def combat(table: UserTable, metadata: pd.DataFrame, options: declared.MethodRunOptions) -> RatioResult:
    return _correct_ratios("combat", table, metadata, options)


@public
def limma(table: UserTable, metadata: pd.DataFrame, options: declared.MethodRunOptions) -> RatioResult:
    return _correct_ratios("limma", table, metadata, options)


@public
def mean_center(table: UserTable, metadata: pd.DataFrame, options: declared.MethodRunOptions) -> RatioResult:
    return _correct_ratios("mean_center", table, metadata, options)


@public
def plsda(table: UserTable, metadata: pd.DataFrame, options: declared.PlsdaOptions) -> RatioResult:
    return _correct_ratios("plsda", table, metadata, options)


@public
def combat_met(table: UserTable, metadata: pd.DataFrame, options: declared.CombatMetOptions) -> Result:
    return _correct("combat_met", table, metadata, options)


@public
def combat_biseq(table: UserTable, metadata: pd.DataFrame, coverage: Any, options: declared.ProbeOptions) -> Result:
    return _correct("combat_biseq", table, metadata, options, coverage)


@public
def combat_m(table: UserTable, metadata: pd.DataFrame, options: declared.CombatMOptions) -> Result:
    return _correct("combat_m", table, metadata, options)


@public
def check(
    table: UserTable,
    metadata: pd.DataFrame,
    coverage: Any,
    phylogeny: Any,
    taxonomy: Any,
    distances: Any,
    options: declared.DistanceOptions,
) -> Report:
    study = open_study(table, metadata, options, coverage)
    from q2_batchcorrect.assess.check import check
    from q2_batchcorrect.assess.opening import profile_of

    return check(*profile_of(study, options, phylogeny), options, distances, taxonomy)


@public
def evaluate(
    table: UserTable,
    corrected_table: UserTable,
    metadata: pd.DataFrame,
    coverage: Any,
    phylogeny: Any,
    taxonomy: Any,
    distances: Any,
    corrected_distances: Any,
    options: declared.EvaluateOptions,
) -> Report:
    study = open_study(table, metadata, options, coverage)
    from q2_batchcorrect.assess.evaluate import evaluate
    from q2_batchcorrect.assess.opening import matching_values, profile_of

    study, raw = profile_of(replace(study, notes=(*study.notes, *study.design.cautions())), options, phylogeny)
    corrected = raw.like(matching_values(study, corrected_table))
    return evaluate(study, raw, corrected, options, (distances, corrected_distances), taxonomy)


@public
def audit(table: UserTable, metadata: pd.DataFrame, coverage: Any, options: declared.AuditOptions) -> Report:
    usual = "combat_met" if coverage is None else "combat_biseq"
    method = options.method or (usual if is_methylation(table, options, coverage) else "correct")
    own = method_options(method, options, options.method_options)
    study = open_for(method, table, metadata, options, coverage)
    from q2_batchcorrect.assess.audit import audit
    from q2_batchcorrect.assess.opening import profile_of

    name = f"{method} as published" if options.as_published else method
    return audit(*profile_of(study), options, name, lambda shuffled: run_method(method, shuffled, own).values)


@public
def compare(table: UserTable, metadata: pd.DataFrame, coverage: Any, options: declared.CompareOptions) -> Report:
    study = open_study(table, metadata, options, coverage).correctable()
    from q2_batchcorrect.assess.compare import compare
    from q2_batchcorrect.assess.opening import profile_of

    def run(method: str, shuffled: Study) -> Any:
        require_suited(method, shuffled)
        common = replace(options, as_published=False) if method == "correct" else options
        return run_method(method, shuffled, method_options(method, common)).values

    usual = ("combat_met", "combat_m") if coverage is None else ("combat_biseq",)
    methods = options.methods or (usual if isinstance(study, MethylationStudy) else declared.FAST_METHODS)
    return compare(*profile_of(study), options, {method: partial(run, method) for method in methods})


@public
def simulate(template: UserTable, options: declared.SimulateOptions) -> Simulated:
    return run_scenario(None if template is None else Table.from_user(template), options)

"""Every other correction."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from q2_batchcorrect.api.publishing import action, publish
from q2_batchcorrect.assess.paragraph import correction_paragraph
from q2_batchcorrect.assess.paragraph.wording import Paragraph
from q2_batchcorrect.data.counts.account import build_result
from q2_batchcorrect.data.opening import AnyTable, open_counts, open_for
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.data.results import Correction, Result
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.methods.registry import method_result
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.report.results import LatentResult, ReportedResult
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.count_methods import AbacoOptions, TuneOptions
from q2_batchcorrect.spec.methods import METHODS
from q2_batchcorrect.spec.options import DesignOptions


def _run_method(
    name: str, table: AnyTable, metadata: UserMetadata, options: DesignOptions, coverage: AnyTable | None = None
) -> Result:
    study = open_for(name, table, metadata, options, coverage)
    result = method_result(name, study, options)
    paragraph = correction_paragraph(study, Correction(name, options, result.reference_batch))
    return result.with_methods(str(paragraph))


# A correction that gives more than a table and its status has a function of its own.
for _name in METHODS:
    if ACTIONS[_name].returns in ("Result", "RatioResult"):
        publish(ACTIONS[_name], partial(_run_method, _name))


@action
def tune_conqur(table: UserTable, metadata: UserMetadata, options: TuneOptions) -> ReportedResult:
    study = open_counts(table, metadata, options)
    from q2_batchcorrect.assess.tuning import tuning_report
    from q2_batchcorrect.methods.counts.contaminants import correct_study
    from q2_batchcorrect.methods.counts.tune_conqur import correct

    tuned = correct_study(correct, study, options)
    paragraph = correction_paragraph(study, Correction("tune_conqur", options, tuned.reference))
    result = replace(build_result(study.table, tuned, study.notes), methods=str(paragraph))
    report = partial(_with_paragraph, partial(tuning_report, study, tuned, options), paragraph)
    return ReportedResult(**vars(result), make_report=report)


@action
def abaco(table: UserTable, metadata: UserMetadata, options: AbacoOptions) -> LatentResult:
    study = open_counts(table, metadata, options)
    from q2_batchcorrect.assess.training import latent_ordination, training_report
    from q2_batchcorrect.methods.counts.abaco import correct
    from q2_batchcorrect.methods.counts.contaminants import correct_study

    trained = correct_study(correct, study, options)
    paragraph = correction_paragraph(study, Correction("abaco", options))
    result = replace(build_result(study.table, trained, study.notes), methods=str(paragraph))
    latent = latent_ordination(trained.latent, study.sample_ids)
    report = partial(_with_paragraph, partial(training_report, study, trained, latent), paragraph)
    return LatentResult(**vars(result), make_report=report, latent=latent)


def _with_paragraph(make_report: Callable[[], Report], paragraph: Paragraph) -> Report:
    from q2_batchcorrect.assess.writeup import paper_section

    report = make_report()
    return replace(report, sections=[*report.sections, paper_section(paragraph)])

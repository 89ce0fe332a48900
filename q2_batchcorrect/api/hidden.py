"""Batches that nobody recorded."""

from functools import partial

from q2_batchcorrect.api.publishing import action
from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.report.results import FactorResult
from q2_batchcorrect.spec.hidden import HiddenFactorOptions


@action
def hidden_factors(table: UserTable, metadata: UserMetadata, options: HiddenFactorOptions) -> FactorResult:
    study = open_study(table, metadata, options)
    from q2_batchcorrect.assess.hidden.paragraph import factors_paragraph
    from q2_batchcorrect.assess.hidden.report import factors_report
    from q2_batchcorrect.inference.hidden.adjusting import adjusted_table
    from q2_batchcorrect.inference.hidden.running import by_sample, estimate
    from q2_batchcorrect.inference.hidden.signals import Signals

    signals = Signals.of(study, options.as_published)
    factors = estimate(study, signals, options)
    paragraph = factors_paragraph(study, signals.ids.nunique(), factors, options)
    return FactorResult(
        factors=by_sample(study, factors),
        coefficients=factors.coefficients,
        notes=study.notes,
        methods=str(paragraph),
        make_table=partial(adjusted_table, study, factors.values, options),
        make_report=partial(factors_report, study, signals, factors, paragraph, options),
    )

"""Which features differ."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from q2_batchcorrect.api.publishing import action
from q2_batchcorrect.data.marks import correction_cautions
from q2_batchcorrect.data.opening import AnyTable, open_for_testing
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.design.cautions import warn_of
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.inference.differential.asking import question_cautions, question_notes, require_testable
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.report.results import DifferentialResult
from q2_batchcorrect.spec.differential import DifferentialOptions

if TYPE_CHECKING:
    from q2_batchcorrect.inference.differential.answer import Answer


@action
def differential(
    table: AnyTable,
    metadata: UserMetadata,
    coverage: AnyTable | None,
    taxonomy: pd.Series | pd.DataFrame | None,
    options: DifferentialOptions,
) -> DifferentialResult:
    study = open_for_testing(table, metadata, options, coverage)
    require_testable(study.design, options.covariates[0])
    question = _question(study, options)
    corrected = correction_cautions(table)
    cautions = [*corrected, *question_cautions(question)]
    warn_of(cautions)
    from q2_batchcorrect.assess.differential.paragraph import analysis_paragraph
    from q2_batchcorrect.assess.differential.unrecorded import factor_notes
    from q2_batchcorrect.assess.differential.wording import summary_notes
    from q2_batchcorrect.inference.differential.answer import Answer
    from q2_batchcorrect.inference.differential.effects import by_batch_table

    answer = Answer.to(question, study, options)
    notes = (*cautions, *factor_notes(answer), *study.notes, *question_notes(question))
    notes += (*answer.estimates.notes, *summary_notes(answer))
    return DifferentialResult(
        answer.effects.copy(),  # The report is made later, and must not see a user's changes.
        notes,
        str(analysis_paragraph(answer)),
        partial(by_batch_table, answer.estimates, question),
        partial(_report, answer, notes, taxonomy, was_corrected=bool(corrected)),
    )


def _question(study: Study, options: DifferentialOptions) -> Question:
    return Question.of(study.design, options.baseline)


def _report(answer: "Answer", notes: tuple[str, ...], taxonomy: object, was_corrected: bool) -> Report:
    from q2_batchcorrect.assess.differential.page import differential_report

    return differential_report(answer, notes, taxonomy, was_corrected)

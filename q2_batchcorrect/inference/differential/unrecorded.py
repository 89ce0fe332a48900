"""Hidden factors as further covariates of a test."""

from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.inference.hidden.factors import Factors, find_factors
from q2_batchcorrect.inference.hidden.signals import Signals
from q2_batchcorrect.spec.differential import DifferentialOptions


def with_hidden_factors(
    question: Question, study: Study, options: DifferentialOptions
) -> tuple[Question, Factors | None]:
    """Factors are estimated with the labels' help, so each shuffle of the labels needs its own."""
    if options.hidden_factors is None:
        return question, None
    factors = find_factors(Signals.of(study), question.design, options.hidden_factors, options.random_seed)
    return question.adjusting_for(*factors.variables), factors

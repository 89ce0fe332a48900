"""What a test says of the hidden factors that it adjusted for."""

from q2_batchcorrect.assess.hidden.relations import overlaps_with, separable
from q2_batchcorrect.errors import counted
from q2_batchcorrect.inference.differential.answer import Answer
from q2_batchcorrect.spec.hidden import NAMES, SOURCES


def factors_sentence(answer: Answer) -> str:
    """For the methods paragraph."""
    method = answer.options.hidden_factors
    if method is None or answer.factors is None:
        return ""
    how = f"the software's variant of {NAMES[method]} ({SOURCES[method].in_text})"
    if not answer.factors.names:
        return f"Hidden factors were sought by {how}, and none was found."
    number = counted(len(answer.factors.names), "hidden factor")
    return f"Each {answer.kind.noun}'s test was also adjusted for {number}, estimated by {how}."


def factor_notes(answer: Answer) -> list[str]:
    factors = answer.factors
    if factors is None or factors.count is None:
        return []
    if not factors.count.can_tell:
        return ["The study is too small to tell hidden factors from noise, so the tests adjust for none."]
    if not factors.names:
        return ["No hidden factor stands out from noise, so the tests adjust for none."]
    name = answer.question.variable.name
    overlap = separable({name: overlaps_with(answer.question.design, factors)[name]})
    return [
        f"Each {answer.kind.noun}'s test adjusts for {counted(len(factors.names), 'hidden factor')}; the tests of the "
        f"table as a whole do not. {overlap.answer} The action `hidden_factors` shows what they go with.",
        "The factors are estimated anew for each shuffle of the labels. A shuffle also parts the labels from any "
        "unrecorded batch, so it cannot show whether the factors caught all of one.",
    ]

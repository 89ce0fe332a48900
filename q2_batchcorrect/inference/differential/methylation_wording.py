"""What the tests of methylation say of themselves."""

from enum import IntEnum

import numpy as np

from q2_batchcorrect.errors import counted
from q2_batchcorrect.inference.differential.linear import LinearModel
from q2_batchcorrect.inference.differential.methylation_values import EDGE, FENCE, ArrayReading, ReadsReading
from q2_batchcorrect.inference.differential.question import Question


class Outcome(IntEnum):
    """Of a probe in one contrast. Up to OUTLIERS, it was tested."""

    TESTED = 0
    OUTLIERS = 1
    CONSTANT = 2
    NOT_COMPARABLE = 3
    TOO_FEW = 4
    IN_PART = 5  # Only of a probe over all its contrasts.


_WORDS = {
    Outcome.TESTED: "moderated t-test",
    Outcome.OUTLIERS: "moderated t-test, with outliers pulled in",
    Outcome.CONSTANT: "not tested: its values do not vary within batches",
    Outcome.NOT_COMPARABLE: "not tested: too few of its values can be compared within batches, given the covariates",
    Outcome.TOO_FEW: "not tested: too few samples or subjects have a value",
    Outcome.IN_PART: "moderated t-test, for the groups with enough values to compare",
}
DETAILS = np.array([_WORDS[outcome] for outcome in Outcome], object)


def method_of(question: Question, model: LinearModel, reading: ArrayReading | ReadsReading) -> str:
    terms = "with a term for each batch" if model.n_batches > 1 else "without batch terms"
    if len(model.adjusters):
        terms += ", adjusted for the covariates"
    if isinstance(reading, ReadsReading):
        sentences = [
            f"Each site's share of methylated reads was fitted by a linear model {terms}, with beta-binomial weights "
            f"from its coverage (overdispersion {reading.overdispersion:.3f})."
        ]
    else:
        sentences = [
            f"Each probe's M-values, from betas limited to between {EDGE:g} and {1 - EDGE:g}, were fitted by a linear "
            f"model {terms}."
        ]
        if reading.most_outliers:
            sentences.append(
                f"Up to {counted(reading.most_outliers, 'value')} on each side, if more than {FENCE} interquartile "
                "ranges beyond the quartiles, were set to the nearest other value, without regard to the labels."
            )
    if model.has_repeats:
        sentences.append(
            f"Subjects were random intercepts (common correlation {model.whole.correlation:.2f}), and standard errors "
            "were clustered by subject."
        )
    sentences.append(
        "Variances were estimated both pooled within batches and by a heteroscedasticity-consistent sandwich, and "
        "moderated by empirical Bayes (Smyth 2004); the larger of the two t-tests' p-values was kept. Effects are "
        f"differences in mean beta{' per unit' if question.variable.is_numeric else ''}, from the same model, with "
        "sandwich intervals."
    )
    return " ".join(sentences)


def notes_on(outcomes: np.ndarray) -> tuple[str, ...]:
    """`outcomes` is probes by contrasts."""
    pulled_in = int((outcomes == Outcome.OUTLIERS).any(axis=1).sum())
    if not pulled_in:
        return ()
    return (f"Lone outliers were pulled in at {counted(pulled_in, 'probe')}. The column 'detail' marks them.",)

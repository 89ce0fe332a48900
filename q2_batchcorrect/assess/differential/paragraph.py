"""The methods paragraph of a differential test, from what ran."""

from collections.abc import Sequence

from q2_batchcorrect.assess.differential.unrecorded import factors_sentence
from q2_batchcorrect.assess.differential.wording import inflation_sentence, rate_of
from q2_batchcorrect.assess.paragraph.wording import SOFTWARE, Paragraph, batches, covariates, quoted
from q2_batchcorrect.errors import counted
from q2_batchcorrect.inference.differential.answer import Answer
from q2_batchcorrect.inference.differential.asking import idle_batches
from q2_batchcorrect.spec import citations, hidden
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.citations import BENJAMINI_1995, HIGGINS_2002, Citation


def analysis_paragraph(answer: Answer, further: Sequence[str] = ()) -> Paragraph:
    """`further` sentences are on what only the report does."""
    sentences = [
        _opening(answer),
        _left_out(answer),
        _held_fixed(answer),
        factors_sentence(answer),
        answer.estimates.method,
        _multiplicity(answer),
        inflation_sentence(answer),
        _heterogeneity(answer),
        *further,
        f"The random seed was {answer.options.random_seed}.",
    ]
    known = [each for each in vars(citations).values() if isinstance(each, Citation)]
    return Paragraph.of(sentences, [*known, *hidden.SOURCES.values(), *ACTIONS["differential"].citations])


def _opening(answer: Answer) -> str:
    variable = answer.question.variable
    baseline = f", with '{variable.levels[answer.question.baseline]}' as the baseline" if variable.levels else ""
    return (
        f"Each {answer.kind.noun} was tested for association with {covariates([variable])} in "
        f"{counted(len(variable.values), 'sample')}, using {SOFTWARE}{baseline}."
    )


def _left_out(answer: Answer) -> str:
    options = answer.options
    count = answer.study.n_excluded
    if not count:
        return ""
    reason = f"no value for {quoted(options.covariates, 'or')}"
    if options.exclude_values:
        reason = f"{quoted(options.exclude_values, 'or')} in '{options.exclude_column}', or {reason}"
    return f"Samples with {reason} were left out beforehand ({count:,} in all)."


def _held_fixed(answer: Answer) -> str:
    design = answer.question.design
    sentences = ["No batch variable was included."]
    if design.batch_columns:
        sentences = [f"Samples were compared within levels of {batches([design.batch])}."]
    if idle := idle_batches(answer.question):
        sentences.append(f"The variable did not vary in {counted(len(idle), 'batch')}.")
    if others := (*design.other_batches, *design.covariates[1:]):
        sentences.append(f"Tests were adjusted for {covariates(others)}.")
    if design.roles.subjects is not None:
        subjects = counted(len(design.roles.subjects.sizes), "subject")
        sentences.append(f"Repeated measures were identified by '{design.roles.subjects.name}' ({subjects}).")
    return " ".join(sentences)


def _multiplicity(answer: Answer) -> str:
    family = ", separately for each contrast" if len(answer.question.contrasts) > 1 else ""
    features = counted(len(answer.estimates.feature_ids), answer.kind.noun)
    if answer.n_tested < len(answer.estimates.feature_ids):
        features = f"{answer.n_tested:,} of {features} that could be tested"
    return (
        f"P-values of the {features} "
        f"were adjusted for the false discovery rate ({BENJAMINI_1995.in_text}){family}, and findings were called at "
        f"{rate_of(answer)}."
    )


def _heterogeneity(answer: Answer) -> str:
    if not answer.has_batches:
        return ""
    return (
        "Effects were also estimated in each batch and pooled in a random-effects model by restricted maximum "
        f"likelihood, with heterogeneity given as I2 ({HIGGINS_2002.in_text}) and tested by Cochran's Q."
    )

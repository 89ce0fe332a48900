"""What was found, in sentences."""

import numpy as np

from q2_batchcorrect.assess.paragraph.wording import joined
from q2_batchcorrect.errors import counted
from q2_batchcorrect.inference.differential.answer import Answer
from q2_batchcorrect.stats.inflation import inflation_factor

_MOST_CONTRASTS = 4  # In one sentence.


def rate_of(answer: Answer) -> str:
    return f"{100 * answer.options.false_discovery_rate:g}%"


def findings_sentence(answer: Answer) -> str:
    noun = answer.kind.noun
    if not answer.n_tested:
        return f"No {noun} could be tested."
    tested = counted(answer.n_tested, f"tested {noun}")
    verb = "change" if answer.question.variable.is_numeric else "differ"
    link = f"{'with' if answer.question.variable.is_numeric else 'by'} '{answer.question.variable.name}'"
    rate = f"at a false discovery rate of {rate_of(answer)}"
    if not answer.n_found:
        return f"None of the {tested} was found to {verb} {link}, {rate}."
    ending = "s" if answer.n_found == 1 else ""
    return f"{answer.n_found:,} of {tested} {verb}{ending} {link}, {rate}{_directions(answer)}."


def _directions(answer: Answer) -> str:
    question = answer.question
    if len(question.contrasts) > _MOST_CONTRASTS:
        return f", in one or more of {len(question.contrasts)} contrasts"
    found = answer.effects.iloc[answer.findings]
    parts = []
    for contrast in question.contrasts:
        effects = found["effect"][found["contrast"] == contrast]
        higher, lower = (effects > 0).sum(), (effects < 0).sum()
        if question.variable.is_numeric:
            parts.append(f"{higher:,} rising and {lower:,} falling")
        else:
            parts.append(f"{higher:,} higher and {lower:,} lower in {contrast}")
    return ": " + "; ".join(parts)


def n_resting(answer: Answer) -> int:
    return int(answer.effects["rests_on"].notna().sum())


def support_sentence(answer: Answer) -> str:
    if not (answer.has_batches and answer.n_found):
        return ""
    count = n_resting(answer)
    if not count:
        return "No finding rests on one batch."
    return f"{counted(count, 'finding')} rest{'s' if count == 1 else ''} on one batch."


def inflation_by_contrast(answer: Answer) -> dict[str, float]:
    columns = answer.estimates.p_value.T
    return {name: inflation_factor(column) for name, column in zip(answer.question.contrasts, columns, strict=True)}


def inflation_sentence(answer: Answer) -> str:
    factors = {name: value for name, value in inflation_by_contrast(answer).items() if np.isfinite(value)}
    if not (answer.kind.states_inflation and factors):
        return ""
    return f"The inflation factor was {joined([f'{value:.2f} ({name})' for name, value in factors.items()])}."


def summary_notes(answer: Answer) -> list[str]:
    untested = len(answer.estimates.feature_ids) - answer.n_tested
    notes = [f"Effects are given as {answer.estimates.unit}."]
    if inflation_sentence(answer):
        notes.append(
            "An inflation factor is 1 by chance. It is higher if many probes really differ, or if something that goes "
            "with the variable, such as cell types or a hidden batch, was not adjusted for."
        )
    if untested:
        notes.append(
            f"Not tested: {counted(untested, answer.kind.noun)}. The effects' `detail` gives each one's reason."
        )
    return notes

"""The report: what was found, and whether to believe it."""

from collections.abc import Sequence
from functools import partial

from q2_batchcorrect.assess.differential import plots, wording
from q2_batchcorrect.assess.differential.paragraph import analysis_paragraph
from q2_batchcorrect.assess.differential.sections import MOST_CONTRASTS, batches_section, findings_section
from q2_batchcorrect.assess.differential.shuffled import Shuffled
from q2_batchcorrect.assess.differential.whole import Whole, scheme
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.writeup import paper_section
from q2_batchcorrect.inference.differential.answer import Answer
from q2_batchcorrect.report.parts import CANNOT_TELL, Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.actions import ACTIONS


def differential_report(answer: Answer, notes: Sequence[str], taxonomy: object, was_corrected: bool) -> Report:
    """It passes if the test can be trusted on this study, whether or not it found anything."""
    rows = Sampling.of(answer.study, answer.options).rows
    whole = Whole.of(answer, rows)
    shuffled = Shuffled.of(answer, rows)
    sections = [findings_section(answer, taxonomy)]
    if answer.has_batches:
        sections.append(batches_section(answer, taxonomy))
    further = [whole.method]
    if shuffled.passed is not None:
        further.append(f"As a check, the tests were repeated after shuffles of the variable{scheme(answer)}.")
        further.append(shuffled.outcome)
    sections += [
        _chance_section(answer, shuffled),
        Section("The samples as a whole", [Numbers("community", whole.frame, "The answers at the top, as numbers.")]),
        paper_section(analysis_paragraph(answer, further)),
    ]
    return Report(
        passed=bool(shuffled.passed) and not was_corrected,
        verdict=_verdict(answer, shuffled, was_corrected),
        title=ACTIONS["differential"].title,
        metrics=tidy([*_metrics(answer, shuffled), *whole.metrics]),
        findings=[*whole.findings, shuffled.finding(answer)],
        notes=notes,
        sections=sections,
        undecided=shuffled.passed is None and not was_corrected,
    )


def _verdict(answer: Answer, shuffled: Shuffled, was_corrected: bool) -> str:
    if not answer.n_tested:
        return f"{CANNOT_TELL}: no {answer.kind.noun} could be tested. The effects' `detail` says why."
    sentences = [wording.findings_sentence(answer), wording.support_sentence(answer)]
    if not answer.n_found:
        sentences.append("The intervals show how large an effect could have been missed.")
    sentences.append(wording.inflation_sentence(answer))
    if was_corrected:
        sentences.insert(0, "Do not rely on these results: the table was already corrected. Test the raw one.")
    elif shuffled.passed is False:
        sentences.insert(0, "Do not trust these results: the same test finds differences between shuffled labels.")
    elif shuffled.passed is None:
        sentences.append("The study is too small to check this on shuffled labels.")
    return " ".join(filter(None, sentences))


def _chance_section(answer: Answer, shuffled: Shuffled) -> Section:
    parts: list[Part] = [
        f"The test was run again after shuffles of '{answer.question.variable.name}'{scheme(answer)}, so whatever it "
        "finds there is false. That checks the test on this table. It cannot reveal a confounder, or repeated "
        "subjects, that were not named."
    ]
    if answer.n_tested:
        real = dict(zip(answer.question.contrasts[:MOST_CONTRASTS], answer.estimates.p_value.T, strict=False))
        caption = (
            "P-values against those that chance would give. The shuffled labels should lie along the dashed line or "
            "below it. The real ones rise above it as far as there are differences, whether from the variable or from "
            "something that goes with it."
        )
        parts.append(Plot("qq", partial(plots.quantiles, real=real, shuffled=shuffled.p_values), caption))
    caption = "Each shuffle's findings, and its inflation factor: the median test statistic over that of chance."
    parts.append(Numbers("shuffles", shuffled.counts, caption, most_rows=5))
    return Section("Against chance", parts)


def _metrics(answer: Answer, shuffled: Shuffled) -> list[tuple[str, str, str, str, float]]:
    name = answer.question.variable.name
    found = answer.effects["contrast"].iloc[answer.findings]
    rows: list[tuple[str, str, str, str, float]] = [
        ("raw", name, "samples", "", len(answer.question.batch)),
        ("raw", name, "samples left out", "", answer.study.n_excluded),
        ("raw", name, "features tested", "", answer.n_tested),
        ("raw", name, "features found", "", answer.n_found),
        ("raw", name, "findings that rest on one batch", "", wording.n_resting(answer)),
    ]
    for contrast, inflation in wording.inflation_by_contrast(answer).items():
        rows.append(("raw", contrast, "findings", "", (found == contrast).sum()))
        rows.append(("raw", contrast, "inflation factor", "", inflation))
    return [
        *rows,
        ("shuffled", name, "shuffles", "", len(shuffled.counts)),
        ("shuffled", name, "shuffles with findings", "", shuffled.n_with_findings),
        ("shuffled", name, "mean findings", "", shuffled.counts["findings"].mean()),
    ]

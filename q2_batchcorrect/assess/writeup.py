"""A report's section to paste into a paper: the correction, how it was assessed, and the results."""

from collections.abc import Sequence

from q2_batchcorrect.assess.nouns import nouns_for
from q2_batchcorrect.assess.paragraph import correction_paragraph
from q2_batchcorrect.assess.paragraph.options import excluded
from q2_batchcorrect.assess.paragraph.wording import SOFTWARE, Paragraph, batches, covariates, joined, were
from q2_batchcorrect.assess.variation import Variation
from q2_batchcorrect.data.protocols import Samples, Study
from q2_batchcorrect.data.results import Correction
from q2_batchcorrect.errors import counted
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.report.parts import Part, Quote, Section
from q2_batchcorrect.spec.assessments import EvaluateOptions
from q2_batchcorrect.spec.citations import ANDERSON_2001
from q2_batchcorrect.spec.options import ReportOptions
from q2_batchcorrect.spec.ports import ABUNDANCES, COUNTS

_MADE_ELSEWHERE = (
    "This report cannot know how the table was made, so fill in the brackets. If q2-batchcorrect made it, that run "
    "has its own paragraph: methods.txt from the plain command, or the result's methods in Python."
)


def paper_section(paragraph: Paragraph, *remarks: str) -> Section:
    parts: list[Part] = [Quote(paragraph.text), Quote(paragraph.bibliography), *remarks]
    return Section("For your paper", parts)


def methods_section(
    study: Study, variation: Variation, results: Sequence[str], options: EvaluateOptions, correction: Correction | None
) -> Section:
    """`results` are whole sentences, fit for a paper. `correction` is None if the table was made elsewhere."""
    sentences = [*_assessment(study, variation, options), _measured_on(study, options), *results]
    if correction is not None:
        return paper_section(_after(correction_paragraph(study, correction), sentences))
    opening = (
        f"Batch effects were adjusted with {options.method or '[name the method]'} [give the software, its version "
        f"and its reference, and the settings: {nouns_for(study.holds).settings}]."
    )
    left_out = excluded(study.n_excluded, options.exclude_column, options.exclude_values, "not assessed")
    sentences.insert(1, left_out)
    return paper_section(_after(Paragraph(opening, ()), sentences, f" with {SOFTWARE}"), _MADE_ELSEWHERE)


def distances_section(study: Samples, variation: Variation, correction: Correction, options: ReportOptions) -> Section:
    return paper_section(_after(correction_paragraph(study, correction), _assessment(study, variation, options)))


def _after(correction: Paragraph, sentences: Sequence[str], software: str = "") -> Paragraph:
    opening = f"The adjustment was assessed{software} by PERMANOVA ({ANDERSON_2001.in_text}), before and after."
    return Paragraph.of([correction.text, opening, *sentences], [*correction.references, ANDERSON_2001])


def _assessment(study: Samples, variation: Variation, options: ReportOptions) -> list[str]:
    design = study.design
    named = [batches([column]) for column in design.batch_columns]
    named += [covariates([covariate]) for covariate in design.covariates]
    terms = f"The only term was {named[0]}"
    if len(named) > 1:
        terms = f"The terms were {joined(named)}, each adjusted for the others where the design allowed"
    if lacking := [f"'{each.name}' ({each.known.sum():,})" for each in design.covariates if each.n_gaps]:
        terms += f"; {joined(lacking)} {were(len(lacking))} tested on the samples with a value"
    scheme = f"seed {options.random_seed}"
    if options.subject_column:
        scheme += f"; restricted to respect repeated measures of each '{options.subject_column}'"
    total = len(design.batch.values)
    used = len(variation.sampling.rows)
    samples = f"all {counted(total, 'sample')}"
    if used < total:
        samples = f"a random {used:,} of the {total:,} samples, drawn from each batch in proportion"
    permutations = f"{'up to ' if variation.notes else ''}{variation.permutations:,} permutations ({scheme})"
    return [
        f"{terms}.",
        f"Tests used {_distances(variation)} between {samples}, and {permutations}.",
        *variation.notes,
    ]


def _distances(variation: Variation) -> str:
    names = [
        f"[name {name.lower()}]" if name.lower().startswith("your distance") else name
        for name in variation.distances
        if name != SHARED
    ]
    if names == ["M-values"]:
        return "Euclidean distances of M-values"
    shared = " (Bray-Curtis also on the features that the batches share)" if SHARED in variation.distances else ""
    return f"{joined(names)} distances{shared}"


def _measured_on(study: Study, options: EvaluateOptions) -> str:
    if study.holds in (COUNTS, ABUNDANCES):
        values = "the counts as they were" if options.distances_on == "counts" else "proportions"
        return f"Distances were computed on {values}."
    used = len(study.profile().feature_ids)
    return f"Distances used a random {used:,} of the {study.n_features:,} probes." if used < study.n_features else ""

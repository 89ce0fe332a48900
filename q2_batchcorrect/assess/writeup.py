"""A methods paragraph to paste into a paper."""

from collections.abc import Sequence

from q2_batchcorrect.assess.variation import Variation
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.data.results import Correction
from q2_batchcorrect.errors import counted
from q2_batchcorrect.report.parts import Quote, Section
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.assessments import EvaluateOptions
from q2_batchcorrect.spec.citations import ANDERSON_2001
from q2_batchcorrect.spec.version import __version__


def methods_section(
    study: Study, variation: Variation, results: Sequence[str], options: EvaluateOptions, correction: Correction | None
) -> Section:
    """`results` are whole sentences, fit for a paper. `correction` is None if the table was made elsewhere."""
    design = study.design
    action = ACTIONS[correction.action] if correction else None
    references = [(each.in_text, each.in_full) for each in (*(action.citations if action else ()), ANDERSON_2001)]
    method = options.method or "[name the method]"
    if action:
        sources = "; ".join(short for short, _ in references[:-1])
        method = f"the {action.name} action of q2-batchcorrect {__version__}, which builds on {sources}"
    covariates = ", ".join(each.reading for each in design.covariates)
    scope = f"{options.permutations} permutations"
    if options.subject_column:
        scope += f", keeping each {options.subject_column} together"
    if len(variation.sampling.rows) < len(design.batch.values):
        scope += f", on {len(variation.sampling.rows):,} random samples"
    sentences = [
        f"Batch effects of {design.batch.name} ({counted(len(design.batch_labels), 'batch')}, "
        f"{counted(len(design.batch.values), 'sample')}) were corrected with {method}.",
        f"The result was assessed with q2-batchcorrect {__version__} by PERMANOVA ({references[-1][0]}; {scope})"
        + (f", adjusting for {covariates}." if covariates else "."),
        *results,
    ]
    return Section("For your paper", [Quote(" ".join(sentences)), Quote("\n".join(full for _, full in references))])

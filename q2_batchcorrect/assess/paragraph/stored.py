"""The paragraph for samples that a stored model corrected."""

from q2_batchcorrect.assess.paragraph.options import excluded, treatment_of_zeros
from q2_batchcorrect.assess.paragraph.wording import SOFTWARE, Paragraph, quoted
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.errors import counted
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.spec.citations import MCLAREN_2019
from q2_batchcorrect.spec.corrections import ApplyOptions


def applied_paragraph(table: Table, model: BatchModel, options: ApplyOptions) -> Paragraph:
    """A model does not record all the options of its fit, so the author is asked for those."""
    references = model.steps[0].reference_batches
    target = f"reference batch {quoted(references)}" if references else "pooled average"
    case_mix = (
        "For any batch new to the model, the covariates were read to estimate its case mix."
        if options.use_covariates
        else "Their covariates were not read; any batch new to the model was assumed to have the training case mix."
    )
    sentences = [
        f"Batch effects of {quoted(step.column for step in model.steps)} were removed from "
        f"{counted(len(table.sample_ids), 'sample')} with {SOFTWARE}, using a previously fitted model of each "
        f"batch's multiplicative bias ({MCLAREN_2019.in_text}) [describe the training samples, and the covariates "
        "and protect setting of the fit].",
        f"The samples were moved to the training data's {target}.",
        case_mix,
        treatment_of_zeros(model.zeros, table.holds_counts),
        excluded(table.n_excluded, model.exclude_column, model.exclude_values, "not adjusted"),
        "" if model.zeros == "keep" else f"The random seed was {model.random_seed}.",
    ]
    return Paragraph.of(sentences, [MCLAREN_2019])

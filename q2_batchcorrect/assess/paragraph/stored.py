"""The paragraph for samples that a stored model corrected."""

from q2_batchcorrect.assess.paragraph.options import excluded, treatment_of_zeros
from q2_batchcorrect.assess.paragraph.wording import SOFTWARE, Paragraph, joined, quoted, were
from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.methylation.study import ProbeTable
from q2_batchcorrect.data.training import Training
from q2_batchcorrect.errors import counted
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.spec.citations import MCLAREN_2019, WANG_2025
from q2_batchcorrect.spec.corrections import ApplyOptions


def applied_paragraph(
    table: Table, model: BatchModel, added: list[AddedBatch], options: ApplyOptions, extends: bool
) -> Paragraph:
    """`model` is as it was before these samples."""
    sentences = [
        *_opening(model, len(table.sample_ids), f"each batch's multiplicative bias ({MCLAREN_2019.in_text})"),
        *new_batch_sentences(model.training, added, options, extends),
        treatment_of_zeros(model.zeros, table.holds_counts),
        excluded(table.n_excluded, model.exclude_column, model.exclude_values, "not adjusted"),
        "" if model.zeros == "keep" else f"The random seed was {model.random_seed}.",
    ]
    return Paragraph.of(sentences, [MCLAREN_2019])


def applied_methylation_paragraph(
    table: ProbeTable, model: BatchModel, added: list[AddedBatch], options: ApplyOptions, extends: bool
) -> Paragraph:
    """`model` is as it was before these samples."""
    n_excluded = len(table.source.sample_ids) - len(table.sample_ids)
    what = f"each batch's {'beta' if table.coverage is None else 'beta-binomial'} distribution at each probe"
    sentences = [
        *_opening(model, len(table.sample_ids), f"{what} (after {WANG_2025.in_text})"),
        *new_batch_sentences(model.training, added, options, extends),
        excluded(n_excluded, model.exclude_column, model.exclude_values, "not adjusted"),
        f"The random seed was {model.random_seed}.",
    ]
    return Paragraph.of(sentences, [WANG_2025])


def _opening(model: BatchModel, n_samples: int, what: str) -> list[str]:
    references = model.columns[0].reference_batches
    target = f"reference batch {quoted(references)}" if references else "pooled average"
    return [
        f"Batch effects of {quoted(step.column for step in model.columns)} were removed from "
        f"{counted(n_samples, 'sample')} with {SOFTWARE}, using a previously fitted model of {what}.",
        *training_sentences(model),
        f"The samples were moved to the training data's {target}.",
    ]


def training_sentences(model: BatchModel) -> list[str]:
    training = model.training
    columns = [
        f"{counted(len(step.batches) - len(training.added.get(step.column, ())), 'batch')} of '{step.column}'"
        for step in model.columns
    ]
    samples = f"{counted(training.n_samples, 'sample')} in " if training.n_samples else ""
    n_added = sum(map(len, training.added.values()))
    since = f", and later extended by {counted(n_added, 'batch')}" if n_added else ""
    sentences = [f"That model had been fitted to {samples}{joined(columns)}{since}.", _protection(training)]
    if training.replicate_column:
        sentences.append(f"Replicates, named in '{training.replicate_column}', informed the fit.")
    if training.subject_column:
        sentences.append(f"Repeated measures were identified by '{training.subject_column}'.")
    return sentences


def _protection(training: Training) -> str:
    names = [
        f"'{mix.name}' ({'continuous' if mix.counts is None else f'categorical, {len(mix.counts)} levels'})"
        for mix in training.covariates
    ]
    if not names:
        return "No biological covariate was protected."
    several = len(names) > 1
    extent = (
        "in full" if training.protect == "always" else f"as far as the data supported {'them' if several else 'it'}"
    )
    return f"The effect{'s' * several} of {joined(names)} {were(len(names))} protected {extent}."


def new_batch_sentences(training: Training, added: list[AddedBatch], options: ApplyOptions, extends: bool) -> list[str]:
    if not added:
        return ["Every batch was known to the model, and no covariate of these samples was used."]
    bridges = [bridge for batch in added if batch.evidence for bridge in batch.evidence.bridges]
    n_used = len({bridge.sample for bridge in bridges if bridge.used})
    n_swapped = len({bridge.sample for bridge in bridges if not bridge.used})
    helped = f", and from {counted(n_used, 'replicate')} of earlier specimens" if n_used else ""
    sentences = [
        f"{quoted(batch.label for batch in added)} {were(len(added))} new to the model; the effect of each new batch "
        f"was estimated from its own samples against the stored target{helped}."
    ]
    if n_swapped:
        sentences.append(
            f"{counted(n_swapped, 'replicate')} that did not match the specimen {were(n_swapped)} not used."
        )
    if training.covariates and options.use_covariates:
        sentences.append("The covariates were read to allow for its case mix.")
    elif training.covariates:
        sentences.append("The covariates had no part in this: the training samples' case mix was assumed.")
    if extends:
        sentences.append("The model was extended with these estimates, leaving earlier samples as they were.")
    return sentences

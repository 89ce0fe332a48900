"""What the status says of each probe."""

import numpy as np

from q2_batchcorrect.data.methylation.model import Outcome, ProbeColumn, ProbeRows
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.methods.methylation.probe_model import CLUSTERS

_NOTICEABLE = 0.1  # A logit's shift: beta 0.50 to 0.525.
_LEFT_ALONE = {
    Outcome.ABSENT: "not in the model",
    Outcome.FITTED: "no batch effect was found",
    Outcome.GENOTYPE: f"left alone: {CLUSTERS}",
    Outcome.CONSTANT: "it does not vary",
    Outcome.ONE_BATCH: "it has values in one batch only",
    Outcome.TOO_FEW: "it has too few values",
}


def details(rows: ProbeRows, columns: list[ProbeColumn], levels: np.ndarray | slice = slice(None)) -> np.ndarray:
    """By the effects of these levels."""
    references = columns[0].reference_batches
    target = f"reference batch {listed(references)}" if references else "the pooled batches"
    wordings = np.array([_LEFT_ALONE[outcome] for outcome in Outcome], object)[rows.outcomes.astype(int)]
    largest = np.maximum(abs(rows.shifts[:, levels]), abs(rows.spreads[:, levels])).max(axis=1)
    wordings[largest > 0] = f"batch effect possible; moved towards {target}"
    wordings[largest > _NOTICEABLE] = f"batch effect likely; moved towards {target}"
    return wordings


def later_notes(n_absent: int, n_renamed: int, new_batches: str, reads_covariates: bool) -> list[str]:
    notes = []
    if n_absent:
        notes.append(f"Not in the model, and so passed through unchanged: {counted(n_absent, 'probe')}.")
    if n_renamed:
        notes.append(
            f"Matched to the model without EPIC v2's suffix, such as _TC21: {counted(n_renamed, 'probe')}. Probes of "
            "one CpG each keep their row in the table."
        )
    if new_batches:
        assumed = "" if reads_covariates else " This assumes a case mix like that of the training samples."
        notes.append(f"New to the model, and fitted to its target: {new_batches}.{assumed}")
    return notes

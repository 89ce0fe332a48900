"""What the notes say of batches that were new to the model."""

from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.design.cautions import warn_of
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.counts.correct.new_batches import FEWEST_FOR_MAPS


def assumption_notes(added: list[AddedBatch], use_covariates: bool) -> list[str]:
    if not added:
        return []
    assumed = "" if use_covariates else " This assumes a case mix like that of the training samples."
    return [f"New to the model, and fitted to its target: {listed(batch.label for batch in added)}.{assumed}"]


def evidence_notes(added: list[AddedBatch], model: BatchModel) -> list[str]:
    notes = []
    small = [batch.label for batch in added if len(batch.rows) < FEWEST_FOR_MAPS]
    if small:
        detection = "" if model.zeros == "keep" else " Their detection was not evened out."
        notes.append(
            f"With under {FEWEST_FOR_MAPS} samples, and so corrected only as far as those and any replicates show: "
            f"{listed(small)}.{detection}"
        )
    bridges = [bridge for batch in added if batch.evidence for bridge in batch.evidence.bridges]
    used = sorted({bridge.sample for bridge in bridges if bridge.used})
    swapped = sorted({bridge.sample for bridge in bridges if not bridge.used})
    if used:
        notes.append(
            f"{counted(len(used), 'replicate')} of earlier specimens helped to measure the bias: {listed(used)}."
        )
    if swapped:
        notes.append(
            f"Plainly not the specimen named, and so not used as a replicate: {listed(swapped)}. Look for a swap."
        )
        warn_of(notes[-1:])
    return notes

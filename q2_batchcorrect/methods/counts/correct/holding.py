"""A model leaves its training batches' contaminants alone in every sample, and a later batch's in that one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.controls import Controls
from q2_batchcorrect.data.counts.controls.reading import read_controls
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.design.columns import find_label, read_batch
from q2_batchcorrect.design.joining import UserMetadata
from q2_batchcorrect.design.stored_batches import known_codes
from q2_batchcorrect.errors import listed
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.counts.contaminants import Hold
from q2_batchcorrect.stats.variables import Variable


def holds_of(model: BatchModel, metadata: pd.DataFrame) -> list[Hold]:
    holds = [Hold(model.contaminants)]
    if model.later_contaminants:
        batch = read_batch(metadata, model.steps[0].column)
        stored = list(model.later_contaminants)
        for code, label in enumerate(batch.levels or ()):
            place = find_label(label, stored, batch.from_numbers)
            if place is not None:
                holds.append(Hold(model.later_contaminants[stored[place]], batch.values == code))
    return holds


def with_new_blanks(
    model: BatchModel, table: Table, batch: Variable, metadata: UserMetadata
) -> tuple[BatchModel, Controls]:
    """The model, also holding what the blanks of batches new to it explain. No other batch's output changes.

    `batch` is the column of the model's first step, and `metadata` is the user's own, with the excluded samples.
    """
    step = model.steps[0]
    controls = read_controls(table, metadata, batch, model)
    later = dict(model.later_contaminants)
    for label in np.unique(batch.labels[known_codes(step.batches, batch) < 0]):
        own = [each for each in controls.evidence if each.batch in (label, None)]
        found = Controls(evidence=tuple(each for each in own if each.feature not in model.contaminants)).contaminants
        if found:
            later[label] = found
    held = {*model.contaminants, *(feature for found in later.values() for feature in found)}
    missed = [feature for feature in controls.contaminants if feature not in held]
    if missed:
        note = f"The model was fitted without these blanks, so it corrects {listed(missed, 4)} as usual. Fit it again."
        controls = replace(controls, notes=(*controls.notes, note))
    return replace(model, later_contaminants=later), controls

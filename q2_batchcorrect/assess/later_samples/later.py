"""Later samples, once a stored model has corrected them, whatever the kind of data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.data.counts.controls import Controls
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.design.columns import has_column
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.shared.case_mix import MixShift
from q2_batchcorrect.spec.corrections import ApplyOptions
from q2_batchcorrect.stats.variables import Variable


@dataclass(frozen=True)
class LaterSamples:
    result: Result
    model: BatchModel  # With the new batches.
    added: list[AddedBatch]
    shifts: list[MixShift]
    sample_ids: pd.Index
    moves: np.ndarray  # How far each sample was moved.
    move_unit: str
    controls: tuple[Table, Variable, Controls] | None = None  # For abundances, with the table and its batches.


def replicate_column(model: BatchModel, metadata: pd.DataFrame, options: ApplyOptions) -> str | None:
    """Later metadata need not have the column of the fit."""
    fitted = model.training.replicate_column
    return options.replicate_column or (fitted if fitted and has_column(metadata, fitted) else None)

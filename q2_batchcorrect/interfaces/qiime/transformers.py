"""Conversions between stored formats and the objects that users view."""

import pandas as pd
import qiime2

from q2_batchcorrect.interfaces.qiime.types import (
    BatchModelDirectoryFormat,
    CorrectionStatusDirectoryFormat,
    SimulationFormat,
)
from q2_batchcorrect.io.model import BatchModel


def status_to_frame(stored: CorrectionStatusDirectoryFormat) -> pd.DataFrame:
    from q2_batchcorrect.io.output import read_frame

    return read_frame(stored.path / "status.tsv")


def status_to_metadata(stored: CorrectionStatusDirectoryFormat) -> qiime2.Metadata:
    return qiime2.Metadata(status_to_frame(stored))


def frame_to_simulation(frame: pd.DataFrame) -> SimulationFormat:
    stored = SimulationFormat()
    qiime2.Metadata(frame).save(str(stored))
    return stored


def simulation_to_metadata(stored: SimulationFormat) -> qiime2.Metadata:
    return qiime2.Metadata.load(str(stored))


def simulation_to_frame(stored: SimulationFormat) -> pd.DataFrame:
    return simulation_to_metadata(stored).to_dataframe()


def model_to_stored(model: BatchModel) -> BatchModelDirectoryFormat:
    from q2_batchcorrect.io.model import write_model

    stored = BatchModelDirectoryFormat()
    write_model(model, stored.path)
    return stored


def stored_to_model(stored: BatchModelDirectoryFormat) -> BatchModel:
    return BatchModel.load(stored.path)


TRANSFORMERS = [
    model_to_stored,
    stored_to_model,
    status_to_frame,
    status_to_metadata,
    frame_to_simulation,
    simulation_to_metadata,
    simulation_to_frame,
]

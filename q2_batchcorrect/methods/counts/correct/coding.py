"""Code the covariates of later samples as those of the training samples were."""

import numpy as np
import pandas as pd

from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.data.counts.model import Coding
from q2_batchcorrect.design.columns import read_covariate
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.stats.variables import Variable


def learn_codings(design: Design) -> list[Coding]:
    """Codings that give the design's matrix, centred."""
    codings = []
    for index, covariate in enumerate(design.covariates):
        columns = design.matrix[:, design.owners == index]
        if covariate.levels is None:
            centre, scale = covariate.centre_and_scale
            if covariate.n_gaps:  # What fills them moves the mean.
                centre += scale * float(covariate.matrix().mean())
            codings.append(Coding(covariate.name, None, None, [centre] * columns.shape[1], scale))
        else:
            column_levels = list(covariate.labels[covariate.known][columns[covariate.known].argmax(axis=0)])
            centres = columns.mean(axis=0).tolist()
            codings.append(Coding(covariate.name, list(covariate.levels), column_levels, centres, scale=1.0))
    return codings


def new_gap_notes(model: BatchModel, added: list[AddedBatch], metadata: pd.DataFrame) -> list[str]:
    """For the covariates that were read for new batches, and that some of their samples lack."""
    notes = []
    for batch in added:
        codings = (model.probes or next(step for step in model.steps if step.column == batch.column)).codings
        for coding in codings:
            known = _read(coding, metadata).known[batch.rows]
            if not known.all():
                like = "the rest of their batch" if known.any() else "the training samples"
                notes.append(
                    f"In '{batch.label}', '{coding.name}' has no value for {(~known).sum():,} of "
                    f"{counted(len(known), 'sample')}. They were taken to be like {like}."
                )
    return notes


def _read(coding: Coding, metadata: pd.DataFrame) -> Variable:
    return read_covariate(metadata, coding.name, categorical=coding.known_levels is not None)


def code(codings: list[Coding], metadata: pd.DataFrame, batch: np.ndarray | None = None) -> np.ndarray:
    """A gap is the mean of its batch or, if none of that has a value, of the training samples. None is one batch."""
    columns = [np.empty((len(metadata), 0))]
    for coding in codings:
        variable = _read(coding, metadata)
        unknown = sorted(set(variable.levels or ()) - set(coding.known_levels or ()))
        if unknown:
            raise InputError(
                f"Covariate '{coding.name}' holds {listed(unknown)}, which the model never saw. "
                "Correct those values, or leave out use_covariates."
            )
        values = variable.labels[:, None]
        if coding.column_levels is not None:
            values = values == np.array(coding.column_levels, dtype=object)
        columns.append(np.where(variable.known[:, None], (values - np.array(coding.centres)) / coding.scale, np.nan))
    coded = pd.DataFrame(np.hstack(columns))
    if coded.isna().any(axis=None):
        coded = coded.fillna(coded.groupby(np.zeros(len(coded)) if batch is None else batch).transform("mean"))
    return np.nan_to_num(np.ascontiguousarray(coded))

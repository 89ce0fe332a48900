"""Code the covariates of later samples as those of the training samples were."""

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.model import Coding
from q2_batchcorrect.design.columns import read_covariate
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import InputError, listed


def learn_codings(design: Design) -> list[Coding]:
    """Codings that give the design's matrix, centred."""
    codings = []
    for index, covariate in enumerate(design.covariates):
        columns = design.matrix[:, design.owners == index]
        if covariate.levels is None:
            centres = [float(covariate.values.mean())] * columns.shape[1]
            codings.append(Coding(covariate.name, None, None, centres, scale=float(covariate.values.std() or 1)))
        else:
            column_levels = list(covariate.labels[columns.argmax(axis=0)])
            centres = columns.mean(axis=0).tolist()
            codings.append(Coding(covariate.name, list(covariate.levels), column_levels, centres, scale=1.0))
    return codings


def code(codings: list[Coding], metadata: pd.DataFrame) -> np.ndarray:
    columns = [np.empty((len(metadata), 0))]
    for coding in codings:
        variable = read_covariate(metadata, coding.name, categorical=coding.known_levels is not None)
        unknown = sorted(set(variable.levels or ()) - set(coding.known_levels or ()))
        if unknown:
            raise InputError(
                f"Covariate '{coding.name}' holds {listed(unknown)}, which the model never saw. "
                "Correct those values, or leave out use_covariates."
            )
        values = variable.labels[:, None]
        if coding.column_levels is not None:
            values = values == np.array(coding.column_levels, dtype=object)
        columns.append((values - np.array(coding.centres)) / coding.scale)
    return np.hstack(columns)

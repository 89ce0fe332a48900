"""Correct a held-out batch of abundances with a model that has never seen it."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.profile import CountProfile
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.errors import InputError, counted
from q2_batchcorrect.methods.counts.correct import apply_model, fit_model
from q2_batchcorrect.metrics.prediction import Predictors
from q2_batchcorrect.spec.corrections import CorrectOptions

_FEWEST_SAMPLES = 8


def held_out_tables(
    study: CountStudy, options: CorrectOptions, training: np.ndarray, held: np.ndarray, wanted: np.ndarray
) -> dict[str, Predictors]:
    """See `HoldOut`. The held-out samples show the model their batch columns and nothing else."""
    if len(held) < _FEWEST_SAMPLES:
        raise InputError(f"It has {counted(len(held), 'sample')}, and a score needs {_FEWEST_SAMPLES}.")
    fitted, tested = study.take(training), study.take(held)
    model = fit_model(fitted, options)
    batch_columns = tested.metadata[[step.column for step in model.steps]]
    tables = {
        "raw": [fitted.table.values, tested.table.values],
        "corrected": [
            apply_model(model, fitted.table, fitted.metadata, options).values,
            apply_model(model, tested.table, batch_columns, options).values,
        ],
    }
    profile = CountProfile.of(fitted.table)
    return {
        name: profile.like(sparse.vstack(pair, format="csc")[wanted]).predictors(chosen_by=profile)
        for name, pair in tables.items()
    }

"""Several batch columns: which are nested, which are crossed, and whether they can be corrected together."""

import numpy as np
import pandas as pd

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, listed
from q2_batchcorrect.stats.variables import Variable


def crossed_columns(design: Design, sample_ids: pd.Index) -> tuple[list[Variable], list[str]]:
    """The columns to correct, and notes. A column with another nested in it needs no correction of its own."""
    columns = [design.batch]
    notes = []
    for new in design.other_batches:
        finer = [column for column in columns if _is_nested(column, new)]
        if finer:
            notes.append(_nesting_note(finer[0], new))
            continue
        notes += [_nesting_note(new, column) for column in columns if _is_nested(new, column)]
        columns = [column for column in columns if not _is_nested(new, column)] + [new]
    if design.other_batches:
        _refuse_faults(design, columns, sample_ids)
    return columns, notes


def _is_nested(fine: Variable, coarse: Variable) -> bool:
    pairs = np.unique(fine.values * len(coarse.sizes) + coarse.values)
    return len(pairs) == len(fine.sizes)


def _nesting_note(fine: Variable, coarse: Variable) -> str:
    return f"'{fine.name}' is nested in '{coarse.name}', so correcting it corrects '{coarse.name}' too."


def _refuse_faults(design: Design, columns: list[Variable], sample_ids: pd.Index) -> None:
    for column in columns:
        Design(column, design.covariates, roles=design.roles).require_correctable(sample_ids)
    covariates = design.estimable.matrix
    batches = np.hstack([np.ones((len(sample_ids), 1)), *(column.matrix() for column in columns)])
    rank = np.linalg.matrix_rank
    if len(columns) > 1 and rank(np.c_[batches, covariates]) < rank(batches) + covariates.shape[1]:
        raise DesignError(
            f"Together, {listed(column.name for column in columns)} determine the covariates, so removing their "
            "effects would remove the biology. Correct for fewer batch columns."
        )

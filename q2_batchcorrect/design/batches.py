"""Several batch columns: which are nested, which are crossed, and whether they can be corrected together."""

import re

import numpy as np
import pandas as pd

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, listed
from q2_batchcorrect.stats.variables import Variable

# What sample sheets and array packages call a place on a chip, and Illumina's labels for one.
_POSITION_NAME = re.compile(r"position|(^|[\W_]|sentrix)(pos|row|slot|well)($|[\W_])", re.IGNORECASE)
_POSITION_LABEL = re.compile(r"R\d\d(C\d\d)?", re.IGNORECASE)


def crossed_columns(design: Design, sample_ids: pd.Index | None) -> tuple[list[Variable], list[str]]:
    """The columns to correct, and notes. It refuses those that cannot go together and, given IDs, lone samples."""
    columns, notes = finest_columns(design)
    if design.other_batches:
        _refuse_faults(design, columns, sample_ids)
    return columns, notes


def finest_columns(design: Design) -> tuple[list[Variable], list[str]]:
    """With notes. A column with another nested in it needs no correction of its own."""
    columns = [design.batch]
    notes = []
    for new in design.other_batches:
        finer = [column for column in columns if _is_nested(column, new)]
        if finer:
            notes.append(_nesting_note(finer[0], new))
            continue
        notes += [_nesting_note(new, column) for column in columns if _is_nested(new, column)]
        columns = [column for column in columns if not _is_nested(new, column)] + [new]
    return columns, notes


def given_the_others(design: Design, name: str) -> Design:
    """For testing one batch column. The others join the covariates, but for those that would leave nothing of it."""
    column = next(each for each in design.batch_columns if each.name == name)
    others = [each for each in design.batch_columns if not _is_nested(each, column)]
    return Design(column, (*design.covariates, *others), roles=design.roles)


def refuse_fixed_positions(design: Design) -> None:
    """Every chip has many positions. One that a chip or a plate determines looks nested, but is a faulty sheet."""
    for position in filter(_is_position, design.batch_columns):
        holders = [each for each in design.batch_columns if not _is_position(each) and _is_nested(each, position)]
        if holders:
            holder = min(holders, key=lambda column: len(column.sizes))
            raise DesignError(
                f"'{holder.name}' determines '{position.name}': all samples of one '{holder.name}' have the same "
                f"position, so the two effects cannot be told apart.\n\n{Design(holder).show_crossing(position)}\n\n"
                f"Check '{position.name}' against the sample sheet. If it is right, leave it out: correcting "
                f"'{holder.name}' removes its effect too."
            )


def _is_position(column: Variable) -> bool:
    return bool(_POSITION_NAME.search(column.name)) or all(map(_POSITION_LABEL.fullmatch, column.levels or ()))


def _is_nested(fine: Variable, coarse: Variable) -> bool:
    pairs = np.unique(fine.values * len(coarse.sizes) + coarse.values)
    return len(pairs) == len(fine.sizes)


def _nesting_note(fine: Variable, coarse: Variable) -> str:
    return f"'{fine.name}' is nested in '{coarse.name}', so correcting it corrects '{coarse.name}' too."


def _refuse_faults(design: Design, columns: list[Variable], sample_ids: pd.Index | None) -> None:
    for column in columns:
        Design(column, design.covariates, roles=design.roles).require_correctable(sample_ids)
    covariates = design.estimable.matrix
    batches = np.hstack([np.ones((len(design.batch.values), 1)), *(column.matrix() for column in columns)])
    rank = np.linalg.matrix_rank
    if len(columns) > 1 and rank(np.c_[batches, covariates]) < rank(batches) + covariates.shape[1]:
        raise DesignError(
            f"Together, {listed(column.name for column in columns)} determine the covariates, so removing their "
            "effects would remove the biology. Correct for fewer batch columns."
        )

"""Checks of a table's IDs and columns, whatever it holds."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
import pandas as pd

from q2_batchcorrect.design.joining import text_ids
from q2_batchcorrect.errors import InputError, counted, listed


class Labelled(Protocol):
    @property
    def sample_ids(self) -> pd.Index: ...

    @property
    def feature_ids(self) -> pd.Index: ...


def sorted_ids(ids: Iterable[object], noun: str) -> tuple[pd.Index, np.ndarray]:
    """The IDs as sorted text, and the order that sorts them."""
    text = text_ids(ids)
    if text.empty:
        raise InputError(f"The table has no {noun}s. Check that it was not filtered to nothing.")
    if text.has_duplicates:
        repeated = listed(text[text.duplicated()].unique())
        raise InputError(f"The table repeats the {noun} IDs {repeated}. Rename or merge them.")
    order = np.array(sorted(range(len(text)), key=text.tolist().__getitem__))  # Twice as fast as NumPy on text.
    return text[order], order


def require_same_ids(table: Labelled, corrected: Labelled) -> None:
    unmatched = [
        ("sample", "table", table.sample_ids.difference(corrected.sample_ids)),
        ("sample", "corrected table", corrected.sample_ids.difference(table.sample_ids)),
        ("feature", "table", table.feature_ids.difference(corrected.feature_ids)),
        ("feature", "corrected table", corrected.feature_ids.difference(table.feature_ids)),
    ]
    differences = [
        f"{counted(len(ids), noun)} only in the {where}: {listed(ids)}" for noun, where, ids in unmatched if len(ids)
    ]
    if differences:
        raise InputError(
            f"The two tables' IDs differ. There are {'; and '.join(differences)}. "
            "Filter both to the same samples and features."
        )


def require_numeric(frame: pd.DataFrame) -> None:
    if not all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes))):
        text = [name for name, dtype in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]
        raise InputError(
            f"The table's columns {listed(text)} are not numeric. "
            "Put sample IDs in the index, and keep labels and taxonomy out of the table."
        )

"""Checks of a table's IDs and columns, whatever it holds."""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.errors import InputError, counted, listed


def sorted_ids(ids: Any, noun: str) -> tuple[pd.Index, np.ndarray]:
    """The IDs as sorted text, and the order that sorts them."""
    text = pd.Index([str(name) for name in ids], dtype=object)
    if text.empty:
        raise InputError(f"The table has no {noun}s. Check that it was not filtered to nothing.")
    if text.has_duplicates:
        repeated = listed(text[text.duplicated()].unique())
        raise InputError(f"The table repeats the {noun} IDs {repeated}. Rename or merge them.")
    order = text.argsort()
    return text[order], order


def require_same_ids(table: Any, corrected: Any) -> None:
    differences = [
        f"{counted(len(only), noun)} only in the {which}: {listed(only)}"
        for noun, first, second in (
            ("sample", table.sample_ids, corrected.sample_ids),
            ("feature", table.feature_ids, corrected.feature_ids),
        )
        for which, only in (("table", first.difference(second)), ("corrected table", second.difference(first)))
        if len(only)
    ]
    if differences:
        raise InputError(
            f"The two tables' IDs differ. There are {'; and '.join(differences)}. "
            "Filter both to the same samples and features."
        )


def require_numeric(frame: pd.DataFrame) -> None:
    if not all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes))):
        text = [name for name, kind in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
        raise InputError(
            f"The table's columns {listed(text)} are not numeric. "
            "Put sample IDs in the index, and keep labels and taxonomy out of the table."
        )

"""Know a table that this package has corrected. The marks are ones that other tools pass over."""

from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import pandas as pd

GENERATOR = "q2-batchcorrect"
_CORRECTED = f"{GENERATOR}: corrected"  # A key of a DataFrame's attrs, or the generated-by of a BIOM table.
_KNOWN_CORRECTED: ContextVar[bool] = ContextVar("known to be corrected", default=False)


def mark_corrected(table: Any) -> None:
    """A file that is read in blocks has nowhere to hold a mark."""
    if isinstance(table, pd.DataFrame):
        table.attrs[_CORRECTED] = True
    elif hasattr(table, "generated_by"):
        table.generated_by = _CORRECTED


def carry_mark(source: Mapping[Any, Any], destination: MutableMapping[Any, Any]) -> None:
    """Between a DataFrame's attrs and an AnnData's uns."""
    if _CORRECTED in source:
        destination[_CORRECTED] = True


def generator_of(table: Any) -> str:
    """What to write as a BIOM file's generated-by."""
    return _CORRECTED if _is_marked(table) else GENERATOR


@contextmanager
def known_corrected(is_corrected: bool) -> Iterator[None]:
    """For a way in that knows more than the table shows, from its folder or its provenance."""
    token = _KNOWN_CORRECTED.set(is_corrected)
    try:
        yield
    finally:
        _KNOWN_CORRECTED.reset(token)


def correction_cautions(table: Any) -> list[str]:
    if not (_is_marked(table) or _KNOWN_CORRECTED.get()):
        return []
    return [
        "This table has already been corrected by q2-batchcorrect. Corrected values are not independent, so p-values "
        "can come out too small and effects can be off. Give the table from before the correction: `differential` "
        "allows for the batches itself."
    ]


def _is_marked(table: Any) -> bool:
    if isinstance(table, pd.DataFrame):
        return _CORRECTED in table.attrs
    return getattr(table, "generated_by", None) == _CORRECTED

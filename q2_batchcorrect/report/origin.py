"""What a report was made from, and when."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import pandas as pd

from q2_batchcorrect.errors import counted

_NAMES: ContextVar[dict[str, str]] = ContextVar("input names")
_FEATURES_COUNTED = re.compile(r"(?<=\d )feature(?=s?\)?$)")  # At the end of what `_size` says.


@contextmanager
def inputs_named(names: dict[str, str]) -> Iterator[None]:
    """The names, by input, for reports made within. The outermost caller is nearest the user, so its names win."""
    token = _NAMES.set(names | _NAMES.get({}))
    try:
        yield
    finally:
        _NAMES.reset(token)


@dataclass(frozen=True)
class Origin:
    inputs: dict[str, str] = field(default_factory=dict)  # What is known of each: its name and its size.
    made: datetime = field(default_factory=lambda: datetime.now().astimezone())

    @classmethod
    def of(cls, inputs: dict[str, Any]) -> "Origin":
        described = {}
        for port, given in inputs.items():
            name = _NAMES.get({}).get(port)
            size = _size(port, given)
            if given is not None and (name or size):
                described[port.replace("_", " ").capitalize()] = f"{name} ({size})" if name and size else name or size
        return cls(described)

    def counting(self, noun: str) -> "Origin":
        """With a page's own word for features, which is known only once the table has been opened."""
        return replace(self, inputs={role: _FEATURES_COUNTED.sub(noun, text) for role, text in self.inputs.items()})


def _size(port: str, given: Any) -> str:
    """As it was given, before any sample was left out."""
    if port == "distances" and hasattr(given, "shape"):
        return counted(given.shape[1] if hasattr(given, "matrix_data") else given.shape[0], "sample")
    if not port.endswith("table"):
        return ""
    if isinstance(given, pd.DataFrame):
        samples, features = given.shape
    elif hasattr(given, "matrix_data"):  # BIOM has features in rows.
        features, samples = given.shape
    else:  # A file that is read in blocks has not been counted.
        return counted(len(given.sample_ids), "sample") if hasattr(given, "sample_ids") else ""
    return f"{counted(samples, 'sample')}, {counted(features, 'feature')}"

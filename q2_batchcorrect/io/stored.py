"""What the storage of any kind of model needs."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple, TypeVar

import numpy as np

MISMATCH = "the arrays belong to another model"

Arrays = dict[str, np.ndarray]
Part = TypeVar("Part")


class StepFormat(NamedTuple):
    """How one method stores its correction for one batch column. A step has a `column` and its `batches`."""

    settings: Callable[[Any], dict[str, Any]]  # For model.json.
    arrays: Callable[[Any], Arrays]
    assemble: Callable[[dict[str, Any], Arrays], Any]
    check: Callable[[Any, int], None]  # With the number of features.


def from_arrays(part: type[Part], arrays: Arrays) -> Part:
    """A dataclass of arrays, which were stored under their fields' names."""
    return part(**{field.name: arrays[field.name] for field in fields(part)})  # type: ignore[arg-type]


def require(condition: bool | np.bool_, fault: str) -> None:
    if not condition:
        raise ValueError(fault)

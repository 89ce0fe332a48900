"""What a correction returns."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.spec.declaring import Options

_OF_COUNTS = ("table", "status", "samples", "notes")


@dataclass(frozen=True)
class Correction:
    """A correction that ran here: its action's name and its checked options."""

    action: str
    options: Options
    reference: str | None = None  # The batch that it chose, or was given, for the others to resemble.


@dataclass(frozen=True)
class Result:
    """A corrected table, in the form and order that it came in, with an account of what changed."""

    table: UserTable = field(repr=False)
    status: pd.DataFrame = field(repr=False)  # outcome, detail, zeros_filled and values_zeroed, by feature
    samples: pd.DataFrame = field(repr=False)  # total and richness, before and after
    notes: tuple[str, ...]
    reference_batch: str | None = field(default=None, kw_only=True, repr=False)  # If one was chosen or given.
    methods: str = field(default="", kw_only=True, repr=False)  # A paragraph for a paper, and its references.

    def with_methods(self, methods: str) -> "Result":
        """Unlike `replace`, this asks for no deferred field."""
        result = copy(self)
        vars(result)["methods"] = methods
        return result


@dataclass(frozen=True)
class RatioResult(Result):
    make_log_ratios: Callable[[], pd.DataFrame] = field(repr=False)

    @classmethod
    def deferred(cls, make_counts: Callable[[], Result], make_log_ratios: Callable[[], pd.DataFrame]) -> "RatioResult":
        """The counts and their account are made when first asked for, since many users want only the log-ratios."""
        result = cls.__new__(cls)
        vars(result).update(_make_counts=make_counts, make_log_ratios=make_log_ratios)
        return result

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_COUNTS:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        counts = self._make_counts()
        vars(self).update({part: getattr(counts, part) for part in _OF_COUNTS})
        return getattr(counts, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *_OF_COUNTS})

    @cached_property
    def log_ratios(self) -> pd.DataFrame:
        """The corrected centred log-ratios, with samples in rows and without any excluded ones."""
        return self.make_log_ratios()

"""What a correction returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.spec.declaring import Options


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


@dataclass(frozen=True)
class RatioResult(Result):
    make_log_ratios: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def log_ratios(self) -> pd.DataFrame:
        """The corrected centred log-ratios, with samples in rows and without any excluded ones."""
        return self.make_log_ratios()

"""A variable's values for some samples: numbers, or codes for groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from q2_batchcorrect.errors import counted

NO_VALUE = "(no value)"
GAP = -1  # The code of a sample with no label. A missing number is NaN.


@dataclass(frozen=True)
class Variable:
    """A metadata column, for the table's samples. Only a covariate or a replicate column may have gaps."""

    name: str
    values: np.ndarray  # Numbers, or codes into `levels`.
    levels: tuple[str, ...] | None = None
    from_numbers: bool = False  # The labels came as numbers, so how they were spelled is lost.
    gap_words: tuple[str, ...] = ()  # Words that stood among the numbers, and were read as gaps.
    filled: np.ndarray | None = None  # The model columns, once a design has said what to expect in the gaps.

    @property
    def is_numeric(self) -> bool:
        return self.levels is None

    @cached_property
    def known(self) -> np.ndarray:
        """Which samples have a value."""
        return ~np.isnan(self.values) if self.is_numeric else self.values != GAP

    @property
    def n_gaps(self) -> int:
        return int((~self.known).sum())

    @property
    def is_constant(self) -> bool:
        values = self.values[self.known]
        return bool((values == values[:1]).all())

    @property
    def labels(self) -> np.ndarray:
        return self.values if self.levels is None else np.array([*self.levels, NO_VALUE], dtype=object)[self.values]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.values[self.known])

    @property
    def reading(self) -> str:
        return f"{self.name} ({'numeric' if self.levels is None else counted(len(self.levels), 'group')})"

    @cached_property
    def centre_and_scale(self) -> tuple[float, float]:
        """What standardises a number."""
        values = self.values[self.known]
        return (float(values.mean()), float(values.std() or 1)) if len(values) else (0.0, 1.0)

    def matrix(self) -> np.ndarray:
        """Model columns without an intercept: one for a number, else one per level after the first.

        A gap holds what its design expects there (see `stats/gaps.py`) or, outside a design, the mean.
        """
        if self.filled is not None:
            return self.filled
        if self.levels is None:
            centre, scale = self.centre_and_scale
            return np.where(self.known, (self.values - centre) / scale, 0.0)[:, None]
        columns = (self.values[:, None] == np.arange(1, len(self.levels))).astype(float)
        known = self.known
        columns[~known] = columns.sum(axis=0) / max(known.sum(), 1)
        return columns

    def memberships(self) -> np.ndarray:
        """A column for every level."""
        columns = self.matrix()
        return np.c_[1 - columns.sum(axis=1), columns]

    def take(self, rows: np.ndarray) -> "Variable":
        """For some of the samples, without the levels that they lack."""
        if self.is_numeric:
            return Variable(self.name, self.values[rows], gap_words=self.gap_words)
        return from_labels(self.name, np.where(self.known, self.labels, np.array(None))[rows], self.from_numbers)

    def spread_over(self, known: np.ndarray) -> "Variable":
        """With gaps for further samples. `known` marks the present ones among them all."""
        values = np.full(len(known), np.nan if self.is_numeric else GAP)
        values[known] = self.values
        return replace(self, values=values)

    def with_gaps_as_group(self) -> "Variable":
        """For showing. A number keeps its gaps."""
        if self.levels is None or not self.n_gaps:
            return self
        return Variable(self.name, np.where(self.known, self.values, len(self.levels)), (*self.levels, NO_VALUE))


def from_labels(name: str, labels: np.ndarray, from_numbers: bool = False) -> Variable:
    """None is a gap."""
    codes, levels = pd.factorize(labels, sort=True)
    return Variable(name, codes.astype(np.int64), tuple(levels), from_numbers)

"""A variable's values for some samples: numbers, or codes for groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from q2_batchcorrect.errors import counted


@dataclass(frozen=True)
class Variable:
    """A metadata column, for the table's samples."""

    name: str
    values: np.ndarray  # Numbers, or codes into `levels`.
    levels: tuple[str, ...] | None = None
    from_numbers: bool = False  # The labels came as numbers, so how they were spelled is lost.

    @property
    def is_numeric(self) -> bool:
        return self.levels is None

    @property
    def is_constant(self) -> bool:
        return bool((self.values == self.values[0]).all())

    @property
    def labels(self) -> np.ndarray:
        return self.values if self.levels is None else np.array(self.levels, dtype=object)[self.values]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.values)

    @property
    def reading(self) -> str:
        return f"{self.name} ({'numeric' if self.levels is None else counted(len(self.levels), 'group')})"

    def matrix(self) -> np.ndarray:
        """Model columns without an intercept: one for a number, else one per level after the first."""
        if self.levels is None:
            return ((self.values - self.values.mean()) / (self.values.std() or 1))[:, None]
        return (self.values[:, None] == np.arange(1, len(self.levels))).astype(float)

    def take(self, rows: np.ndarray) -> "Variable":
        """For some of the samples, without the levels that they lack."""
        if self.is_numeric:
            return Variable(self.name, self.values[rows])
        return from_labels(self.name, self.labels[rows], self.from_numbers)


def from_labels(name: str, labels: np.ndarray, from_numbers: bool = False) -> Variable:
    codes, levels = pd.factorize(labels, sort=True)
    return Variable(name, codes.astype(np.int64), tuple(levels), from_numbers)

"""A table before and after a correction, cell by cell, on a log scale."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.stats.linear_model import fill_with_batch_means

MOST_CELLS = 6_000_000


@dataclass(frozen=True)
class Logs:
    """One table's side of a pair: samples by features."""

    values: np.ndarray
    noise: np.ndarray  # Each value's variance from the counting of reads, or 0.


@dataclass(frozen=True)
class Paired:
    features: np.ndarray  # Their places in the whole table.
    before: Logs
    after: Logs
    in_before: np.ndarray  # The cells that hold a measurement, so no zero count and no missing value: in the raw table,
    measured: np.ndarray  # and in both.
    has_levels: bool = True  # Log-ratios may come without their features' means.
    note: str = ""

    @classmethod
    def of_dense(cls, before: Logs, after: Logs, batch: np.ndarray, has_levels: bool = True) -> "Paired":
        """A value that either table lacks is given its batch's mean in both, where it weighs on nothing."""
        measured = ~np.isnan(before.values + after.values)

        def filled(logs: Logs) -> Logs:
            values = fill_with_batch_means(np.where(measured, logs.values, np.nan).T, batch).T
            return Logs(np.ascontiguousarray(values, np.float32), np.nan_to_num(logs.noise).astype(np.float32))

        features = np.arange(measured.shape[1])
        return cls(features, filled(before), filled(after), ~np.isnan(before.values), measured, has_levels)


@dataclass(frozen=True)
class Coverage:
    """How many cells hold something, before and after."""

    noun: str
    before: int
    lost: int
    invented: int
    fewest: float  # The range that a sound correction can leave.
    most: float
    erased: np.ndarray  # The places of the features that have nothing left,
    spread: np.ndarray  # and of those now in a batch that had none of them.

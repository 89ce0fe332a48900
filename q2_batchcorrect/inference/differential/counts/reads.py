"""How a table's values stand for reads, which says what a shallower sample would have missed."""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.data.counts.table import Table

_FLOOR_QUANTILE = 0.1  # Of the samples' smallest counts. Denoisers leave a few below their floor.
_HIGHEST_FLOOR = 20  # Whole numbers that start above this were scaled up.
_EQUAL_TOTALS = 0.01  # Their coefficient of variation.
_FEWEST_ZEROS = 0.02  # With a smaller share of zeros, nothing is near the limit of detection.
_FAR_FROM_LIMIT = 1000.0  # In reads.


@dataclass(frozen=True)
class Depths:
    """Arrays are by sample."""

    one_read: np.ndarray  # The value that stands for one read.
    floor: int  # The least count that the table reports.
    are_inferred: bool
    log_size: np.ndarray  # Of what a sample's counts are measured against, in reads.
    kept: np.ndarray  # The share of reads that leaves the groups equally deep.

    @classmethod
    def of(cls, table: Table, rows: np.ndarray) -> "Depths":
        totals = table.totals[rows]
        smallest = table.smallest_shares[rows] * totals
        floor = round(np.quantile(smallest, _FLOOR_QUANTILE, method="lower"))
        is_scaled = floor > _HIGHEST_FLOOR or (floor > 1 and totals.std() < _EQUAL_TOTALS * totals.mean())
        ones = np.ones(len(rows))
        if table.holds_counts and not is_scaled:
            return cls(ones, floor, False, np.log(totals), ones)
        features_seen = np.count_nonzero(np.diff(table.values.indptr))
        if table.values.nnz > (1 - _FEWEST_ZEROS) * features_seen * len(table.sample_ids):
            return cls(smallest / _FAR_FROM_LIMIT, 1, False, np.log(totals / smallest * _FAR_FROM_LIMIT), ones)
        return cls(smallest, 1, True, np.log(totals / smallest), ones)

    @property
    def log_thinned_size(self) -> np.ndarray:
        return self.log_size + np.log(self.kept)

    def shifted(self, change: np.ndarray) -> "Depths":
        return replace(self, log_size=self.log_size + change)

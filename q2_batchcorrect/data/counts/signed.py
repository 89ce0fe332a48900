"""Read a corrected table that holds log-ratios, which no table of abundances could."""

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.ids import require_numeric, require_same_ids, sorted_ids
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.errors import InputError

# A sample's log-ratios add up to about zero. Abundances that a tool pushed below zero are still mostly above it.
_MOST_IMBALANCE = 0.5


class SignedTable:
    """Samples by features, both sorted by ID."""

    def __init__(self, source: UserTable) -> None:
        if isinstance(source, pd.DataFrame):
            require_numeric(source)
            samples, features = source.index, source.columns
            values = source.to_numpy(float)
        else:
            samples, features = source.ids("sample"), source.ids("observation")
            values = source.matrix_data.T.toarray()
        self.sample_ids, rows = sorted_ids(samples, "sample")
        self.feature_ids, columns = sorted_ids(features, "feature")
        self.values = values[np.ix_(rows, columns)]

    def like(self, table: Table) -> np.ndarray:
        """The values for a table's samples. Excluded samples may be there or not."""
        require_same_ids(table if self.sample_ids.equals(table.sample_ids) else table.whole or table, self)
        values = self.values[self.sample_ids.get_indexer(table.sample_ids)]
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise InputError(
                f"The corrected table has no finite value for feature '{table.feature_ids[column]}' in sample "
                f"'{table.sample_ids[row]}'. Add a pseudocount before taking log-ratios."
            )
        if abs(values.sum(axis=1)).sum() > _MOST_IMBALANCE * abs(values).sum():
            raise InputError(
                "The corrected table has negative values, but its samples do not add up to about zero as centred "
                "log-ratios do. If it holds logs, subtract each sample's mean. If it holds abundances, set the "
                "negative ones to 0."
            )
        return values


def has_negatives(source: UserTable) -> bool:
    if isinstance(source, pd.DataFrame):
        require_numeric(source)
        return bool((source.min() < 0).any())
    return hasattr(type(source), "matrix_data") and bool((source.matrix_data.data < 0).any())

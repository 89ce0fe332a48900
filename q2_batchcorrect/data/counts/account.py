"""What a correction of abundances did to each feature and each sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.errors import counted
from q2_batchcorrect.parallel.threads import column_ranges, in_threads
from q2_batchcorrect.stats.shares import sample_totals

_Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Corrected:
    """A method's output, in the engine's order."""

    values: sparse.csc_matrix
    details: np.ndarray  # For each feature: the model used, or why none was.
    notes: tuple[str, ...] = ()
    kept: np.ndarray | None = None  # The features that `values` has, if it is on a new scale and lacks some.
    reference: str | None = None  # The reference batch's label.


def build_rescaled_result(table: Table, corrected: Corrected, notes: Sequence[str]) -> Result:
    """For values on a new scale, where zeros and totals have no meaning."""
    assert corrected.kept is not None
    none = np.zeros(len(corrected.kept), np.int64)
    status = {"outcome": np.where(corrected.kept, "corrected", "dropped"), "detail": corrected.details}
    status |= {"zeros_filled": none, "values_zeroed": none}
    samples = {"total_before": table.totals}
    summary = f"Kept {corrected.kept.sum():,} of {counted(len(corrected.kept), 'feature')}. The status lists the rest."
    restored = table.restore(corrected.values, corrected.kept)
    return Result(restored, *_in_source_order(table, status, samples), (*notes, *corrected.notes, summary))


def build_result(table: Table, corrected: Corrected, notes: Sequence[str]) -> Result:
    after = table.with_left_out(corrected.values)
    after.eliminate_zeros()
    table = table.whole or table
    before = table.values
    parts = in_threads(partial(_compare, before, after), column_ranges(before.indptr), table.threads)
    changed, kept = np.hstack(parts)
    status = {
        "outcome": np.where(changed > 0, "corrected", "unchanged"),
        "detail": corrected.details,
        "zeros_filled": (after.getnnz(axis=0) - kept).astype(np.int64),
        "values_zeroed": (before.getnnz(axis=0) - kept).astype(np.int64),
    }
    total_type = np.int64 if table.holds_counts else float
    samples = {
        "total_before": table.totals.astype(total_type),
        "total_after": sample_totals(after).astype(total_type),
        "richness_before": before.getnnz(axis=1),
        "richness_after": after.getnnz(axis=1),
    }
    return Result(
        table.restore(after, as_counts=table.holds_counts),
        *_in_source_order(table, status, samples),
        (*notes, *corrected.notes, _summary(before, status, samples)),
        reference_batch=corrected.reference,
    )


def _in_source_order(table: Table, status: _Columns, samples: _Columns) -> tuple[pd.DataFrame, pd.DataFrame]:
    """With the source's own IDs, so that they line up with its table even if they are numbers."""
    rows, labels = table.source_order()
    return (
        _frame(status, table.feature_places, table.feature_labels.to_flat_index().rename("feature-id")),
        _frame(samples, rows, labels.to_flat_index().rename("sample-id")),
    )


def _frame(columns: _Columns, rows: np.ndarray, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({name: column[rows] for name, column in columns.items()}, index)


def _compare(before: sparse.csc_matrix, after: sparse.csc_matrix, features: slice) -> np.ndarray:
    """For each feature, how many values changed, and how many non-zeros stayed so."""
    before, after = before[:, features], after[:, features]
    return np.array([(before != after).getnnz(axis=0), before.multiply(after > 0).getnnz(axis=0)])


def _summary(before: sparse.csc_matrix, status: _Columns, samples: _Columns) -> str:
    zeros = max(1, before.shape[0] * before.shape[1] - before.nnz)
    filled = status["zeros_filled"].sum()
    zeroed = status["values_zeroed"].sum()
    median = {name: np.median(column) for name, column in samples.items()}
    return (
        f"Corrected {(status['outcome'] == 'corrected').sum():,} of {counted(before.shape[1], 'feature')}. "
        f"Filled {filled:,} zeros ({filled / zeros:.1%}) and zeroed {zeroed:,} values ({zeroed / before.nnz:.1%}). "
        f"Median sample, before and after: total {median['total_before']:,.0f} and {median['total_after']:,.0f}; "
        f"richness {median['richness_before']:,.0f} and {median['richness_after']:,.0f}."
    )

"""How far each metadata column accounts for each factor."""

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.design.every_column import Column
from q2_batchcorrect.inference.hidden.factors import Factors
from q2_batchcorrect.inference.hidden.signals import row_squares, unit_residuals, with_intercept
from q2_batchcorrect.stats.fdr import q_values

SHARE = "share explained"


def relations(factors: Factors, columns: list[Column], subjects: np.ndarray | None) -> pd.DataFrame:
    """A row for each factor and column, the closest first: the adjusted R2 and its F-test."""
    rows = []
    for column in columns:
        basis = with_intercept(column.variable.matrix())
        size, width = basis.shape
        if size <= width:
            continue
        values = unit_residuals(factors.values[column.known].T, basis[:, :1])[0]
        explained = row_squares(values @ basis).clip(0, 1)
        shares = 1 - (1 - explained) * (size - 1) / (size - width)
        spare = _independent_samples(column, subjects) - width
        p_values = special.betainc(spare / 2, (width - 1) / 2, 1 - explained) if spare > 0 else np.ones(len(shares))
        for name, share, p_value in zip(factors.names, shares, p_values, strict=True):
            rows.append((name, column.name, max(share, 0), p_value, size))
    frame = pd.DataFrame(rows, columns=["factor", "column", SHARE, "p", "samples"])
    frame.insert(4, "q", q_values(frame["p"].to_numpy(float)))
    return frame.sort_values(SHARE, ascending=False, kind="stable", ignore_index=True)


def _independent_samples(column: Column, subjects: np.ndarray | None) -> int:
    """A subject counts once for each of the column's values that it has."""
    if subjects is None:
        return int(column.known.sum())
    return len(set(zip(subjects[column.known], column.variable.values, strict=True)))

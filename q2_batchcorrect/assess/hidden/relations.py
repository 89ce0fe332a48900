"""How far each metadata column accounts for each factor."""

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.design.every_column import Column
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.inference.hidden.factors import Factors
from q2_batchcorrect.inference.hidden.signals import row_squares, unit_residuals, with_intercept
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.stats.bases import added_basis
from q2_batchcorrect.stats.fdr import q_values

SHARE = "share explained"
CLOSE = 0.25  # The share of a factor that a column must explain to be named.
MOST_OVERLAP = 0.8  # Of a covariate with the factors. Its tests then have a fifth of the information.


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


def overlaps_with(design: Design, factors: Factors) -> dict[str, float]:
    """The share of each covariate that the factors determine, for its worst-placed contrast."""
    if not factors.names:
        return {}
    basis = with_intercept(factors.values)
    overlaps = {}
    for covariate in design.covariates:
        own = added_basis(covariate.matrix(), basis[:, :1])
        overlaps[covariate.name] = float(np.linalg.norm(basis.T @ own, ord=2) ** 2)
    return overlaps


def separable(overlaps: dict[str, float]) -> Finding:
    name, overlap = max(overlaps.items(), key=lambda item: item[1])
    passed = overlap <= MOST_OVERLAP
    answer = f"The factors account for {overlap:.0%} of '{name}'."
    if not passed:
        answer += " Its effects can hardly be told from theirs, so the table and any test may lose real ones."
    elif overlap >= CLOSE:
        answer += " If a factor is part of its biology, such as a dose or a stage, that part is removed too."
    rule = f"The factors account for at most {MOST_OVERLAP:.0%} of each covariate."
    return Finding("Can the factors be told from the covariates?", passed, answer, rule)

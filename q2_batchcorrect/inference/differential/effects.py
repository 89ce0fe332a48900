"""Estimates as the tables that users get."""

import numpy as np
import pandas as pd

from q2_batchcorrect.inference.differential.estimates import Estimates
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.stats.fdr import q_values
from q2_batchcorrect.stats.pooling import pool

# A finding rests on one batch if, without that batch, the z-score of the pooled effect falls below both of these.
SUPPORTING_Z = 1.645  # p = 0.05 in the finding's own direction.
SUPPORTING_SHARE = 1 / 3  # Of the z-score with every batch.
_ROWS_AT_ONCE = 20_000


def tested_q_values(p_values: np.ndarray) -> np.ndarray:
    """Features by contrasts. Each contrast is a family of its own, in which an untested feature does not count."""
    adjusted = np.full(p_values.shape, np.nan)
    for contrast, column in enumerate(p_values.T):
        tested = ~np.isnan(column)
        adjusted[tested, contrast] = q_values(column[tested])
    return adjusted


def effects_table(estimates: Estimates, question: Question, false_discovery_rate: float) -> pd.DataFrame:
    """A row for each feature and contrast, with a feature's rows together."""
    n_features, n_contrasts = estimates.effect.shape
    batch_effect, batch_error = _by_row(estimates)
    pooled = pool(batch_effect, batch_error)
    q_value = tested_q_values(estimates.p_value).ravel()

    rests_on = np.full(len(q_value), np.nan, object)
    labels = np.array([*question.design.batch_labels, np.nan], object)
    findings = np.flatnonzero(q_value <= false_discovery_rate)
    if not question.design.batch.is_constant:
        for rows in np.array_split(findings, 1 + len(findings) // _ROWS_AT_ONCE):
            rests_on[rows] = labels[sole_support(batch_effect[rows], batch_error[rows])]

    columns = {
        "contrast": np.tile(np.array(question.contrasts, object), n_features),
        "effect": estimates.effect.ravel(),
        "standard_error": estimates.standard_error.ravel(),
        "interval_low": estimates.low.ravel(),
        "interval_high": estimates.high.ravel(),
        "p_value": estimates.p_value.ravel(),
        "q_value": q_value,
        "batches": pooled.batches,
        "i2": pooled.i2,
        "heterogeneity_p": pooled.heterogeneity_p,
        "pooled_effect": pooled.estimate,
        "pooled_error": pooled.standard_error,
        "rests_on": rests_on,
        **{name: values.ravel() for name, values in estimates.extras.items()},
        "detail": np.repeat(np.asarray(estimates.detail, object), n_contrasts),
    }
    return pd.DataFrame(columns, _ids(estimates).repeat(n_contrasts))


def sole_support(effects: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """For each row of rows by batches, the batch without which the others show next to nothing, or -1.

    >>> sole_support(np.array([[0.1, 5, -0.2], [2, 2, 2], [np.nan, np.nan, 3]]), np.full((3, 3), 0.5)).tolist()
    [1, -1, 2]
    """
    known = np.isfinite(effects) & np.isfinite(errors) & (errors > 0)
    weights = np.where(known, errors, np.inf).astype(float) ** -2
    weighted = weights * np.where(known, effects, 0)
    total = weighted.sum(axis=1, keepdims=True)
    weight = weights.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        with_all = abs(total) / np.sqrt(weight)
        without = np.sign(total) * (total - weighted) / np.sqrt(weight - weights)
    without = np.where(known.sum(axis=1, keepdims=True) > 1, without, 0)
    without = np.where(known, without, np.inf)
    is_alone = without.min(axis=1) < np.minimum(SUPPORTING_Z, SUPPORTING_SHARE * with_all[:, 0])
    return np.where(is_alone, without.argmin(axis=1), -1)


def by_batch_table(estimates: Estimates, question: Question, rows: np.ndarray | None = None) -> pd.DataFrame:
    """A row for each feature, contrast and batch that has an estimate. `rows` picks among those of the effects."""
    effect, error = _by_row(estimates)
    if rows is not None:
        effect, error = effect[rows], error[rows]
    known = np.isfinite(effect)
    places, batch = np.nonzero(known)
    feature, contrast = np.divmod(places if rows is None else rows[places], len(question.contrasts))
    columns = {
        "contrast": np.array(question.contrasts, object)[contrast],
        "batch": np.array(question.design.batch_labels, object)[batch],
        "effect": effect[known],
        "standard_error": error[known],
    }
    return pd.DataFrame(columns, _ids(estimates)[feature])


def _by_row(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The batches' effects and errors, with the rows of the effects table."""
    n_batches = estimates.batch_effect.shape[-1]
    return estimates.batch_effect.reshape(-1, n_batches), estimates.batch_error.reshape(-1, n_batches)


def _ids(estimates: Estimates) -> pd.Index:
    return estimates.feature_ids.to_flat_index().rename("feature-id")

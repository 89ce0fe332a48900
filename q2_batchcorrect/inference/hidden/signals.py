"""The features in which factors are sought, on a scale on which effects add."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.methylation.study import MethylationStudy, ProbeTable
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.inference.hidden.abundances import log_ratios, two_parts
from q2_batchcorrect.stats.bases import orthonormal_basis

_MOST_MISSING = 0.5  # Of a probe's values.
_FEATURES_PER_ARTEFACT = 5
_FILLING_ROUNDS = 10
_ROUNDING = 1e-20  # Of a feature's sum of squares.


@dataclass(frozen=True)
class Signals:
    ids: pd.Index  # A feature of an abundance table may have two rows.
    values: np.ndarray  # Features by samples, in natural logs. NaN is missing.
    artefacts: np.ndarray  # Features by patterns: the ways in which depth alone moves a sample.

    @classmethod
    def of(cls, study: Study, as_published: bool = False) -> "Signals":
        if isinstance(study, MethylationStudy):
            return _of_probes(study.table)
        assert isinstance(study, CountStudy)
        return _of_abundances(study.table, as_published)

    def take(self, features: np.ndarray | slice) -> "Signals":
        return replace(self, ids=self.ids[features], values=self.values[features], artefacts=self.artefacts[features])

    def standardised(self, basis: np.ndarray) -> np.ndarray:
        """What an orthonormal `basis` and the artefacts leave of each feature that varies, scaled to length 1."""
        values, lengths = unit_residuals(filled(self.values, basis), basis)
        varying = lengths > 0
        if not varying.all():
            values = values[varying]
        most = len(values) // _FEATURES_PER_ARTEFACT
        patterns = orthonormal_basis(self.artefacts[varying] / lengths[varying, None])[:, :most]
        if patterns.size:
            values -= patterns @ (patterns.T @ values)
        return values


def with_intercept(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis for an intercept and the columns."""
    return orthonormal_basis(np.column_stack([np.ones(len(columns)), columns - columns.mean(axis=0)]))


def row_squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", values, values)


def unit_residuals(values: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row less its fit to the basis, at length 1, and the length that it had: 0 if the fit was exact."""
    residuals = (values @ basis) @ basis.T
    np.subtract(values, residuals, out=residuals)
    squares = row_squares(residuals)
    lengths = np.sqrt(squares * (squares > _ROUNDING * row_squares(values)))
    residuals /= np.where(lengths > 0, lengths, np.inf)[:, None]
    return residuals, lengths


def filled(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """With each NaN replaced by its row's fit to an orthonormal basis, so that a gap adds no residual."""
    gaps = np.flatnonzero(np.isnan(values.sum(axis=1)))
    if not len(gaps):
        return values
    rows = values[gaps]
    missing = np.isnan(rows)
    fitted = np.nansum(rows, axis=1, keepdims=True) / (~missing).sum(axis=1, keepdims=True).clip(1)
    for _ in range(_FILLING_ROUNDS):
        fitted = (np.where(missing, fitted, rows) @ basis) @ basis.T
    whole = values.copy()
    whole[gaps] = np.where(missing, fitted, rows)
    return whole


def _of_probes(table: ProbeTable) -> Signals:
    logits = table.logits
    signals = Signals(table.feature_ids, logits, np.empty((len(logits), 0)))
    measured = np.isnan(logits).mean(axis=1) <= _MOST_MISSING
    if not measured.all():
        signals = signals.take(measured)
    if table.coverage is None:
        return signals
    # With few reads, every site's logit is drawn towards 0.
    return replace(signals, artefacts=np.nanmean(signals.values, axis=1, keepdims=True))


def _of_abundances(table: Table, as_published: bool) -> Signals:
    if as_published:
        features, values = log_ratios(table)
        return Signals(table.feature_ids[features], values, np.empty((len(values), 0)))
    features, values, artefacts = two_parts(table)
    return Signals(table.feature_ids[features], values, artefacts)

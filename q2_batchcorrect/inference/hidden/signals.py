"""The features in which factors are sought, on a scale on which effects add."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.methylation.study import MethylationStudy, ProbeTable
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.metrics.distances import PSEUDOCOUNT
from q2_batchcorrect.stats.bases import orthonormal_basis

_MOST_MISSING = 0.5  # Of a probe's values.
_LEAST_PREVALENCE = 0.1
_FEWEST_NON_ZEROS = 4
_MOST_FEATURES = 5_000  # Of an abundance table. The commonest are taken.
_MOST_CELLS = 10_000_000
_THINNINGS = (1, 1 / 4, 1 / 16)
_FEATURES_PER_ARTEFACT = 5
_FILLING_ROUNDS = 10
_ROUNDING = 1e-20  # Of a feature's sum of squares.


@dataclass(frozen=True)
class Signals:
    ids: pd.Index
    values: np.ndarray  # Features by samples, in natural logs. NaN is missing.
    artefacts: np.ndarray  # Features by patterns: the ways in which depth alone moves a sample.
    centres: np.ndarray | float = 0.0  # What the published methods subtract from each sample, to get log-ratios.

    @classmethod
    def of(cls, study: Study) -> "Signals":
        if isinstance(study, MethylationStudy):
            return _of_probes(study.table)
        assert isinstance(study, CountStudy)
        return _of_abundances(study.table)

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


def _of_abundances(table: Table) -> Signals:
    """Log-ratios subtract one number from a sample's logs. But more reads lift a rare feature's log by less than a
    common one's, and a zero's by nothing. So how often a feature is seen, and would be with fewer reads, are
    patterns too. Depth as a column of the model would instead hide every batch that was sequenced less deeply.
    """
    n_samples = len(table.sample_ids)
    seen = table.values.getnnz(axis=0)
    commonest = np.argsort(-seen, kind="stable")[: min(_MOST_FEATURES, _MOST_CELLS // n_samples)]
    chosen = np.sort(commonest[seen[commonest] >= max(_FEWEST_NON_ZEROS, _LEAST_PREVALENCE * n_samples)])
    counts = table.values[:, chosen].T.toarray(order="C")
    if not table.holds_counts:
        counts /= table.totals * table.smallest_shares  # A sample's rarest feature counts as one read.
    chances = [1 - ((1 - kept) ** counts).mean(axis=1) for kept in _THINNINGS]
    artefacts = np.column_stack([np.ones(len(chosen)), *chances])
    logs = np.log1p(counts / PSEUDOCOUNT)
    return Signals(table.feature_ids[chosen], logs, artefacts, logs.sum(axis=0) / max(len(chosen), 1))

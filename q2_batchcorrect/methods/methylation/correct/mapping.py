"""Move each value from its batch's beta distribution to the same quantile of the target's.

A cell's result depends on its own value, its batches and the probe's stored row, and on nothing else.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from q2_batchcorrect.data.methylation.model import ProbeRows
from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.methods.methylation.correct.responses import departures
from q2_batchcorrect.solvers.beta_matching import Betas, Matching, match_betas, match_reads
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.stats.keys import id_keys

_LEAST_VARIANCE = 1e-4
_MOST_LOGIT = 12.0
_MOST_SHAPE = 1e6


@dataclass(frozen=True)
class Mapper:
    scale: str
    strata: np.ndarray  # Each combination of batches that occurs, by batch columns: its levels.
    stratum: np.ndarray  # Of each sample.
    movable: np.ndarray  # The samples outside the reference.
    sample_keys: np.ndarray
    seed: int

    @classmethod
    def of(cls, scale: str, levels: np.ndarray, movable: np.ndarray, sample_ids: list[str], seed: int) -> "Mapper":
        """`levels` are samples by batch columns."""
        strata, stratum = np.unique(levels, axis=0, return_inverse=True)
        return cls(scale, strata, stratum.ravel(), movable, id_keys(sample_ids, seed, "sample"), seed)

    def __call__(self, probes: Probes, rows: ProbeRows) -> np.ndarray:
        shifts = summed(rows.shifts, self.strata)
        spreads = summed(rows.spreads, self.strata)
        centres = rows.centres.astype(float)[:, None]
        logits = probes.logits(self.scale)
        moved = ((shifts != 0) | (spreads != 0)).take(self.stratum, axis=1) & self.movable & ~np.isnan(logits)
        if probes.coverage is None:
            variances = rows.variances.astype(float).clip(_LEAST_VARIANCE)[:, None]
            old = _with_logit_moments(centres + shifts, variances * np.exp(2 * spreads))
            new = _repeated(_with_logit_moments(centres, variances), len(self.strata))
            match_betas(logits, Matching(moved, self.stratum, old, new))
            return np.where(moved & np.isfinite(logits), from_logits(logits, self.scale), probes.values)
        precisions = 1 / rows.overdispersions.astype(float).clip(1 / _MOST_SHAPE)[:, None] - 1
        old = _with_mean(centres + shifts, precisions)
        new = _repeated(_with_mean(centres, precisions), len(self.strata))
        keys = CellKeys(self.sample_keys, id_keys(probes.ids, self.seed, "feature"))
        values = probes.values.copy()
        match_reads(values, probes.coverage, Matching(moved, self.stratum, old, new), False, keys)
        return values


def residuals_of(probes: Probes, scale: str, rows: ProbeRows, levels: np.ndarray) -> np.ndarray:
    """The samples' departures from the target, without the effects of these levels (samples by batch columns)."""
    expected = rows.centres.astype(float)[:, None] + summed(rows.shifts, levels)
    return departures(probes, scale, expected) * np.exp(-summed(rows.spreads, levels))


def summed(effects: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Probes by the rows of `levels`: the sum of their batches' effects."""
    total = np.zeros((len(effects), len(levels)))
    for column in levels.T:
        total += effects.take(column, axis=1)
    return total


def _with_logit_moments(means: np.ndarray, variances: np.ndarray) -> Betas:
    """A beta's logit has a mean of about log((a - 1/2) / (b - 1/2)), and a variance of 1/(a - 1/2) + 1/(b - 1/2)."""
    odds = np.exp(means.clip(-_MOST_LOGIT, _MOST_LOGIT))
    return Betas(0.5 + (1 + odds) / variances, 0.5 + (1 + 1 / odds) / variances)


def _with_mean(logits: np.ndarray, precisions: np.ndarray) -> Betas:
    logits = logits.clip(-_MOST_LOGIT, _MOST_LOGIT)
    return Betas(expit(logits) * precisions, expit(-logits) * precisions)


def _repeated(shapes: Betas, count: int) -> Betas:
    return Betas(shapes.a.repeat(count, axis=1), shapes.b.repeat(count, axis=1))

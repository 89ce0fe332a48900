"""Abundances as rows in which to seek factors."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.metrics.distances import PSEUDOCOUNT
from q2_batchcorrect.stats.shares import sample_totals

_LEAST_SHARE = 0.1  # Of the samples must have a feature and, for its presence to count, lack it.
_FEWEST_SAMPLES = 4
_MOST_FEATURES = 5_000  # The commonest are taken.
_MOST_CELLS = 5_000_000
_THINNINGS = (1 / 2, 1 / 8, 1 / 32)
_PREVALENCE_POWER = 4
_CENTRING_ROUNDS = 3


def log_ratios(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The common features, and their centred log-ratios with a pseudocount, as features by samples."""
    features = _common(table)
    logs = np.log1p(table.values[:, features].T.toarray(order="C") / PSEUDOCOUNT)
    return features, logs - logs.sum(axis=0) / max(len(features), 1)


def two_parts(table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of log-ratios in which zeros are missing, and rows of presence: their features, values and artefacts.

    In one row, the jumps between zeros and the rest would drown a batch's bias. The artefacts are the ways in which
    depth alone moves a sample: it acts on a feature by how near that is to going unseen. Depth as a column of the
    model would instead hide every batch that was sequenced less deeply.
    """
    features = _common(table)
    counts = table.values[:, features].T.toarray(order="C")
    present = counts > 0
    logs = np.log(np.where(present, counts, np.nan)) - sample_levels(table.values)
    if not table.holds_counts:
        counts /= table.totals * table.smallest_shares  # A sample's rarest feature counts as one read.
    # How often each feature would be lost, with fewer reads.
    losses = np.column_stack([(present * (1 - kept) ** counts).mean(axis=1) for kept in _THINNINGS])
    patchy = (~present).sum(axis=1) >= _fewest(table)
    of_logs = np.column_stack([present.mean(axis=1), losses])
    artefacts = np.block([[of_logs, np.zeros_like(losses)], [np.zeros_like(of_logs[patchy]), losses[patchy]]])
    return np.r_[features, features[patchy]], np.vstack([logs, present[patchy]]), artefacts


def sample_levels(counts: sparse.csc_matrix) -> np.ndarray:
    """Each sample's level: its logs' mean distance from their features' means. Common features count most."""
    seen = counts.getnnz(axis=0)
    samples = counts.indices
    features = np.repeat(np.arange(len(seen)), seen)
    weights = (seen[features] / counts.shape[0]) ** _PREVALENCE_POWER
    logs = np.log(counts.data)
    centres = np.log(sample_totals(counts))
    for _ in range(_CENTRING_ROUNDS):
        means = np.bincount(features, logs - centres[samples], len(seen)) / seen.clip(1)
        centres = np.bincount(samples, weights * (logs - means[features])) / np.bincount(samples, weights)
    return centres


def _common(table: Table) -> np.ndarray:
    seen = table.values.getnnz(axis=0)
    commonest = np.argsort(-seen, kind="stable")[: min(_MOST_FEATURES, _MOST_CELLS // len(table.sample_ids))]
    return np.sort(commonest[seen[commonest] >= _fewest(table)])


def _fewest(table: Table) -> float:
    return max(_FEWEST_SAMPLES, _LEAST_SHARE * len(table.sample_ids))

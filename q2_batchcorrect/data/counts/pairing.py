"""Two tables of abundances as logs that can be compared, whatever their depths."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.seen import n_seen_in_both, seen_by_batch
from q2_batchcorrect.data.paired import MOST_CELLS, Coverage, Logs, Paired
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.metrics.distances import PSEUDOCOUNT
from q2_batchcorrect.stats.shares import sample_totals

_FEWEST_DETECTIONS = 3
_EVEN_TOTALS = 0.01  # Totals within this share of each other were made equal.
_SHALLOWER = 0.95
# Detections after a correction, against those that the worst and the best batch would give.
_KEPT_OF_WORST = 0.85
_KEPT_BY_RAREFYING = 0.5
_BEYOND_BEST = 1.08


def pair_counts(before: sparse.csc_matrix, after: sparse.csc_matrix, depth: float) -> Paired:
    """Of the commonest features. `depth` is the raw table's typical one."""
    n_seen = np.maximum(before.getnnz(axis=0), after.getnnz(axis=0))
    common = int((n_seen >= _FEWEST_DETECTIONS).sum())
    count = max(1, min(common, MOST_CELLS // before.shape[0]))
    features = np.sort(np.argsort(-n_seen, kind="stable")[:count])
    note = f"Features are compared with themselves for the {count:,} commonest of {common:,}." if count < common else ""

    depths_before = sample_totals(before) if _holds_counts(before) else np.full(before.shape[0], depth)
    depths_after = np.minimum(sample_totals(after), depths_before) if _holds_counts(after) else depths_before
    common_depth = min(depth, float(np.median(depths_after)) or depth)
    shares_before = _dense_shares(before, features)
    shares_after = _dense_shares(after, features)
    measured = (shares_before > 0) & (shares_after > 0)

    def logs(shares: np.ndarray, depths: np.ndarray) -> Logs:
        reads = shares * depths[:, None].astype(np.float32)
        scaled = shares * (common_depth / PSEUDOCOUNT / _size_factors(shares, measured))[:, None].astype(np.float32)
        return Logs(np.log1p(scaled), 1 / (reads + 1))

    logs_before = logs(shares_before, depths_before)
    logs_after = logs(shares_after, depths_after)
    return Paired(features, logs_before, logs_after, shares_before > 0, measured, note=note)


def is_rarefied(before: sparse.csc_matrix, after: sparse.csc_matrix) -> bool:
    """Whether every sample was brought down to one number of reads."""
    if not _holds_counts(after):
        return False
    totals = sample_totals(after)
    is_even = np.ptp(totals) <= _EVEN_TOTALS * totals.max()
    return bool(is_even and totals.max() < _SHALLOWER * np.median(sample_totals(before)))


def _holds_counts(values: sparse.csc_matrix) -> bool:
    return bool((values.data == np.floor(values.data)).all())


def _dense_shares(values: sparse.csc_matrix, features: np.ndarray) -> np.ndarray:
    totals = sample_totals(values)
    dense = values[:, features].astype(np.float32).toarray(order="C")
    return dense / np.where(totals > 0, totals, 1)[:, None].astype(np.float32)


def _size_factors(shares: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """How high each sample's shares typically stand. A change in one abundant feature moves all the others'."""
    logs = np.log(shares, where=measured, out=np.zeros_like(shares))
    means = logs.sum(axis=0) / measured.sum(axis=0).clip(1).astype(np.float32)
    return np.exp(((logs - means) * measured).sum(axis=1) / measured.sum(axis=1).clip(1))


def detections(before: sparse.csc_matrix, after: sparse.csc_matrix, design: Design) -> Coverage:
    """A correction may bring each feature's detections down to the worst batch's, or up to the best batch's."""
    by_batch = seen_by_batch(before, design).tocsr()
    by_batch_after = seen_by_batch(after, design).tocsr()
    n_before = int(by_batch.sum())
    kept = n_seen_in_both(before, after)
    rates = sparse.diags(1 / design.batch.sizes) @ by_batch
    n_samples = before.shape[0]
    tolerance = _KEPT_BY_RAREFYING if is_rarefied(before, after) else _KEPT_OF_WORST
    newly_seen = ((by_batch_after > 0) > (by_batch > 0)).getnnz(axis=0)
    return Coverage(
        noun="detection",
        before=n_before,
        lost=n_before - kept,
        invented=int(by_batch_after.sum()) - kept,
        fewest=n_samples * rates.min(axis=0).sum() * tolerance,
        most=n_samples * rates.max(axis=0).sum() * _BEYOND_BEST,
        erased=np.flatnonzero((by_batch.getnnz(axis=0) > 0) & (by_batch_after.getnnz(axis=0) == 0)),
        spread=np.flatnonzero(newly_seen),
    )

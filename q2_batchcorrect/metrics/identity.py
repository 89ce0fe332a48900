"""Whether samples are still themselves."""

import numpy as np
from scipy import stats

_FEWEST_SAMPLES = 5


def distances_kept(before: np.ndarray, after: np.ndarray, batch: np.ndarray) -> float:
    """Spearman's correlation of distances within a batch, averaged over batches. Tiny batches are pooled."""
    pairs = np.triu(batch[:, None] == batch, 1)
    pair_batch = batch[np.nonzero(pairs)[0]]
    before, after = before[pairs], after[pairs]
    large = np.flatnonzero(np.bincount(batch) >= _FEWEST_SAMPLES)
    if not len(large):
        return _spearman(before, after)
    return float(np.mean([_spearman(before[pair_batch == level], after[pair_batch == level]) for level in large]))


def replicate_ratio(distances: np.ndarray, replicates: np.ndarray, batch: np.ndarray) -> float:
    """Across batches, the mean distance between replicates over that between other samples. -1 is no specimen."""
    same_specimen = (replicates[:, None] == replicates) & (replicates >= 0)
    across_batches = batch[:, None] != batch
    repeats = distances[across_batches & same_specimen]
    others = distances[across_batches & ~same_specimen]
    return float(repeats.mean() / others.mean()) if len(repeats) and others.any() else np.nan


def _spearman(first: np.ndarray, second: np.ndarray) -> float:
    if len(first) < 2 or not np.ptp(first):
        return 1.0  # There was no order to lose.
    return float(stats.spearmanr(first, second)[0]) if np.ptp(second) else 0.0

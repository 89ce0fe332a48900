"""Find a study in which the same specimens were run in each batch, though nobody said so."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from q2_batchcorrect.design.model_matrix import Design

_NEARER = 0.45  # A twin is nearer than this share of the way to any sample of either one's own batch.
_FEWEST_IN_BATCH = 4
_MOST_SAMPLES = 500
_FEWEST_FEATURES = 30
_MOST_FEATURES = 200


def find_twins(shares: sparse.csc_matrix, design: Design, floor: float) -> np.ndarray:
    """Each sample's specimen, or -1. There are none unless most samples have a twin with the same covariates."""
    batch = design.batch.values
    nobody = np.full(len(batch), -1)
    if design.batch.sizes.min() < _FEWEST_IN_BATCH or len(batch) > _MOST_SAMPLES or shares.shape[1] < _FEWEST_FEATURES:
        return nobody
    distances = _distances(shares, design, floor)
    nearest_at_home = np.where(batch[:, None] == batch, distances, np.inf).min(axis=1)
    is_near = distances < _NEARER * np.minimum.outer(nearest_at_home, nearest_at_home)
    # The column of zeros serves a design with no covariates.
    stratum = np.unique(np.c_[np.zeros(len(batch)), design.matrix], axis=0, return_inverse=True)[1].ravel()
    twins = is_near & (stratum[:, None] == stratum)
    has_twin = twins.any(axis=1)
    if has_twin.mean() <= 0.5:
        return nobody
    _, specimens = connected_components(sparse.csr_matrix(twins), directed=False)
    return np.where(has_twin, specimens, -1)


def _distances(shares: sparse.csc_matrix, design: Design, floor: float) -> np.ndarray:
    """1 - the correlation of two samples' log(1 + share / floor), less their batches' means. Infinite to itself."""
    commonest = np.argsort(-np.diff(shares.indptr), kind="stable")[:_MOST_FEATURES]
    logs = design.within_batches(np.log1p(shares[:, commonest].toarray() / floor))
    logs -= logs.mean(axis=1, keepdims=True)
    logs /= np.linalg.norm(logs, axis=1, keepdims=True) + 1e-12
    distances = 1 - logs @ logs.T
    np.fill_diagonal(distances, np.inf)
    return distances

"""Find a study in which the same specimens were run in each batch, though nobody said so."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from q2_batchcorrect.design.model_matrix import Design

_NEARER = 0.45  # A twin is nearer than this share of the way to any sample of either one's own batch.
_SAMPLES, _FEATURES = (4, 500), (30, 200)  # The fewest in a batch and the most in all; the fewest and the most.


def find_twins(shares: sparse.csc_matrix, design: Design, floor: float) -> np.ndarray:
    """Each sample's specimen, or -1. There are none unless most samples have a twin with the same covariates."""
    batch, nobody = design.batch.values, np.full(shares.shape[0], -1)
    if design.batch.sizes.min() < _SAMPLES[0] or len(batch) > _SAMPLES[1] or shares.shape[1] < _FEATURES[0]:
        return nobody
    commonest = np.argsort(-np.diff(shares.indptr), kind="stable")[: _FEATURES[1]]
    logs = design.within_batches(np.log1p(shares[:, commonest].toarray() / floor))
    logs -= logs.mean(axis=1, keepdims=True)
    logs /= np.linalg.norm(logs, axis=1, keepdims=True) + 1e-12
    distances = 1 - logs @ logs.T
    np.fill_diagonal(distances, np.inf)
    nearest_at_home = np.where(batch[:, None] == batch, distances, np.inf).min(axis=1)
    kind = np.unique(np.c_[np.zeros(len(batch)), design.matrix], axis=0, return_inverse=True)[1].ravel()
    twins = (distances < _NEARER * np.minimum.outer(nearest_at_home, nearest_at_home)) & (kind[:, None] == kind)
    if twins.any(axis=1).mean() <= 0.5:
        return nobody
    return np.where(twins.any(axis=1), connected_components(sparse.csr_matrix(twins), directed=False)[1], -1)

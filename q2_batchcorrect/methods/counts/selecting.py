"""Parts of a sparse table, in the shape of the whole."""

import numpy as np
from scipy import sparse


def select(
    values: sparse.spmatrix, samples: np.ndarray | None = None, features: np.ndarray | None = None
) -> sparse.csc_matrix:
    """`values` with zeros outside the chosen samples and features. Each is a mask, or None for all."""
    samples = np.ones(values.shape[0], bool) if samples is None else samples
    features = np.ones(values.shape[1], bool) if features is None else features
    chosen = sparse.csc_matrix(values, copy=True)
    if samples.all() and features.all():
        return chosen
    chosen.data *= samples[chosen.indices] & np.repeat(features, np.diff(chosen.indptr))
    chosen.eliminate_zeros()
    return chosen


def widen(values: sparse.spmatrix, features: np.ndarray) -> sparse.csc_matrix:
    """Columns for the chosen features (a mask) as a whole table, with zeros for the rest."""
    values = values.tocsc()
    stored = np.zeros(len(features), int)
    stored[features] = np.diff(values.indptr)
    starts = np.r_[0, np.cumsum(stored)]
    return sparse.csc_matrix((values.data, values.indices, starts), (values.shape[0], len(features)))

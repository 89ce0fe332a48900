"""Each sample's total, and its shares."""

import numpy as np
from scipy import sparse


def sample_totals(values: sparse.spmatrix) -> np.ndarray:
    return np.asarray(values.sum(axis=1)).ravel()


def proportions(values: sparse.csc_matrix) -> sparse.csc_matrix:
    shares = values.data / sample_totals(values)[values.indices]
    return sparse.csc_matrix((shares, values.indices, values.indptr), values.shape)

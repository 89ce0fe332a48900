"""Divide a bias out of samples."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.parallel.threads import column_ranges, in_threads, thread_count
from q2_batchcorrect.solvers.bias import rescale
from q2_batchcorrect.spec.options import ThreadOptions


def remove_bias(
    shares: sparse.csc_matrix, batch: np.ndarray, log_bias: np.ndarray, options: ThreadOptions
) -> sparse.csc_matrix:
    """Each sample keeps its total."""
    if not log_bias.any():
        return shares
    values = np.empty(shares.nnz)
    factors = np.exp(-log_bias.T, order="C")
    parts = column_ranges(shares.indptr)

    def scale(part: slice) -> np.ndarray:
        starts = shares.indptr[part.start : part.stop + 1]
        return rescale(starts, shares.indices, shares.data, batch, factors[part], values)

    def restore(part: slice) -> None:
        cells = slice(shares.indptr[part.start], shares.indptr[part.stop])
        values[cells] *= ratios.take(shares.indices[cells])

    before, after = np.sum(in_threads(scale, parts, thread_count(options)), axis=0).T
    ratios = before / np.where(after > 0, after, 1)
    in_threads(restore, parts, thread_count(options))
    return sparse.csc_matrix((values, shares.indices, shares.indptr), shares.shape)

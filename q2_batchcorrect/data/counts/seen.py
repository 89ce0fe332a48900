"""Counts of detections, without copying the table."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.parallel.threads import column_ranges


def seen_by_batch(values: sparse.csc_matrix, design: Design) -> sparse.csc_matrix:
    """Batches by features: how many samples have the feature."""
    indicators = design.indicators.tocsc()  # In the table's own layout, so that the table is not converted.
    return sparse.hstack([indicators @ (values[:, part] > 0) for part in column_ranges(values.indptr)], format="csc")


def n_seen_in_both(before: sparse.csc_matrix, after: sparse.csc_matrix) -> int:
    if np.array_equal(before.indptr, after.indptr) and np.array_equal(before.indices, after.indices):
        return int(np.count_nonzero((before.data > 0) & (after.data > 0)))
    return (before > 0).multiply(after > 0).count_nonzero()

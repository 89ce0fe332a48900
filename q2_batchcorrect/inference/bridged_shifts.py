"""Let replicates, and subjects who span batches, correct the shifts of `distances.py`.

The shifts P from the batches' centres also hold any difference between their populations. With M taking each
specimen's mean away, the new shifts S minimise

    |M (X - Z S)|^2 / error + |S - P|^2 / doubt

where the doubt is the variance of the shifts that the replicates still show after P. S is again a sum of samples.
"""

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.distances import DistanceStudy
from q2_batchcorrect.metrics.replicates import Crossing

_LEAST_ERROR = 1e-6  # Of the doubt.


def bridged(study: DistanceStudy, indicators: sparse.csr_matrix, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """New `weights` (levels by samples). `groups` is -1 for a sample that links nothing."""
    rows = np.flatnonzero(groups >= 0)
    if not len(rows):
        return weights
    crossing = Crossing.of(groups[rows], indicators[rows].toarray())
    members = indicators[rows]
    weights = weights - weights.mean(axis=1, keepdims=True)
    with_shifts = study.products(weights.T)[study.rows]
    mixed = members @ with_shifts[rows].T
    products = study.matrix[np.ix_(study.rows[rows], study.rows[rows])] ** 2 / -2
    products += members @ (members @ (weights @ with_shifts)).T - mixed - mixed.T
    doubt, error = crossing.variances(products)
    if doubt <= 0:
        return weights
    ridge = max(error / doubt, _LEAST_ERROR) * np.eye(len(weights))
    pulls = np.linalg.solve(crossing.information + ridge, crossing.batches.T)
    moved = weights - pulls @ members @ weights
    moved[:, rows] += pulls
    return moved

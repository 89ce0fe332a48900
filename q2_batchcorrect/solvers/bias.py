"""Passes over a compressed sparse column matrix of shares, for the bias step of `correct`."""

import numpy as np

from q2_batchcorrect.solvers.compiled import kernel


@kernel
def rescale(
    starts: np.ndarray, rows: np.ndarray, shares: np.ndarray, batch: np.ndarray, factors: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Fill `values` with shares times `factors` (features by batches). Returns each sample's sum before and after."""
    totals = np.zeros((len(batch), 2))
    for feature in range(len(factors)):
        for cell in range(starts[feature], starts[feature + 1]):
            values[cell] = shares[cell] * factors[feature, batch[rows[cell]]]
            totals[rows[cell], 0] += shares[cell]
            totals[rows[cell], 1] += values[cell]
    return totals


@kernel
def response_sums(
    starts: np.ndarray, rows: np.ndarray, shares: np.ndarray, batch: np.ndarray, n_batches: int, columns: np.ndarray
) -> np.ndarray:
    """With y = log(1 + share / typical share), a row for each feature.

    It holds the sums of y in each batch, those of y's slope in the log share, y's products with the
    `columns` (samples by columns), its sum of squares, and the typical share.
    """
    width = columns.shape[1]
    sums = np.zeros((len(starts) - 1, 2 * n_batches + width + 2))
    for feature in range(len(sums)):
        own, weight, weighted = sums[feature], 1e-300, 0.0
        for cell in range(starts[feature], starts[feature + 1]):
            weight += np.sqrt(shares[cell])
            weighted += np.sqrt(shares[cell]) * np.log(shares[cell])
        typical = own[-1] = np.exp(weighted / weight)
        for cell in range(starts[feature], starts[feature + 1]):
            response, row = np.log1p(shares[cell] / typical), rows[cell]
            own[batch[row]] += response
            own[n_batches + batch[row]] += shares[cell] / (shares[cell] + typical)
            for j in range(width):
                own[2 * n_batches + j] += response * columns[row, j]
            own[-2] += response * response
    return sums

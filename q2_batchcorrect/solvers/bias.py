"""Pass over a compressed sparse column matrix of shares, for the bias step of `correct`."""

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_kernel


def rescale(
    starts: np.ndarray, rows: np.ndarray, shares: np.ndarray, batch: np.ndarray, factors: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Fill `values` with shares times `factors` (features by batches). Returns each sample's sum before and after."""
    totals = np.zeros((len(batch), 2))
    _rescale(starts, rows, shares, batch, factors, values, totals)
    return totals


@borrowing_kernel
def _rescale(
    starts: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    batch: np.ndarray,
    factors: np.ndarray,
    values: np.ndarray,
    totals: np.ndarray,
) -> None:
    for feature in range(len(factors)):
        for cell in range(starts[feature], starts[feature + 1]):
            row = rows[cell]
            share = shares[cell]
            value = share * factors[feature, batch[row]]
            values[cell] = value
            totals[row, 0] += share
            totals[row, 1] += value

"""Bring each sample's shares back to its total, after its features have been mapped one by one."""

import numpy as np

from q2_batchcorrect.solvers.compiled import kernel
from q2_batchcorrect.solvers.vectors import clip

_LEAST_ROOM = 0.2  # If corrected features hold less of a sample than this, the others help to close it.
_TOLERANCE = 1e-13
_LONGEST_STEP = 2.0
_MOST_STEPS = 100


@kernel
def close_shares(
    starts: np.ndarray,
    features: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    batch: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Scale each row's `shares` by exp(tilt * give), with the tilt that makes them sum to its total.

    The first three arrays are a compressed sparse row matrix. Plain renormalising would hand a batch effect to the
    features that had none, so a feature gives way by its weight (batches by features) in the sample's batch.
    """
    for sample in range(len(totals)):
        first, last = starts[sample], starts[sample + 1]
        batch_weights = weights[batch[sample]]
        room = 0.0
        for cell in range(first, last):
            room += batch_weights[features[cell]] * shares[cell]
        least_give = _LEAST_ROOM - room / totals[sample] if totals[sample] > 0 else _LEAST_ROOM
        tilt = 0.0
        for _ in range(_MOST_STEPS):
            total = slope = 0.0
            for cell in range(first, last):
                give = max(batch_weights[features[cell]], least_give)
                share = shares[cell] * np.exp(tilt * give)
                total += share
                slope += share * give
            if slope <= 0 or abs(total - totals[sample]) < _TOLERANCE:
                break
            tilt += clip(np.log(totals[sample] / total) * total / slope, -_LONGEST_STEP, _LONGEST_STEP)
        for cell in range(first, last):
            shares[cell] *= np.exp(tilt * max(batch_weights[features[cell]], least_give))

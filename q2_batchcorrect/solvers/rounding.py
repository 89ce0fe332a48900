"""Turn weights into whole reads."""

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_kernel, inlined


@inlined
def _reads_per_weight(weights: np.ndarray, reads: float) -> float:
    """The scale at which the cells, each raised to one read, use up the reads."""
    scale = np.inf
    raised_before = -1
    while True:
        raised = 0
        rest = 0.0
        for cell in range(len(weights)):
            is_small = weights[cell] * scale < 1
            raised += is_small
            rest += 0.0 if is_small else weights[cell]
        if raised <= raised_before or rest == 0:
            return scale
        scale = (reads - raised) / rest
        raised_before = raised


def apportion(starts: np.ndarray, weights: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """Share each sample's reads among its positive weights, which must not outnumber them, at least one each.

    `starts` and `weights` are those of a compressed sparse row matrix.
    """
    counts = np.zeros(len(weights))
    _apportion(starts, weights, reads, counts)
    return counts


@borrowing_kernel
def _apportion(starts: np.ndarray, weights: np.ndarray, reads: np.ndarray, counts: np.ndarray) -> None:
    for sample in range(len(reads)):
        first, last = starts[sample], starts[sample + 1]
        scale = _reads_per_weight(weights[first:last], reads[sample])
        spare = reads[sample] - (last - first)
        # Rounding the running total keeps every cell within one read of its share.
        running = given = 0.0
        for cell in range(first, last):
            running += max(weights[cell] * scale - 1, 0.0)
            due = spare if cell == last - 1 else min(np.floor(running + 0.5), spare)
            counts[cell] = 1 + due - given
            given = due

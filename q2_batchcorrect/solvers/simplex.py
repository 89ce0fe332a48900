"""The pivots of the Barrodale-Roberts simplex. `quantile.py` states the problem, and G."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import finite_helper
from q2_batchcorrect.solvers.vectors import count_below

NO_ROW = -1  # A basis slot that still pins a coefficient to its starting value.
OUT_OF_REACH = -1  # In place of a number of pivots.
_TOLERANCE = 1e-9


class Basis(NamedTuple):
    """The rows that the fit passes through, one in each slot."""

    rows: np.ndarray
    matrix: np.ndarray  # Slots by coefficients: those rows of the design.
    inverse: np.ndarray  # Of the transposed matrix.
    gradient: np.ndarray  # G.
    products: np.ndarray  # Scratch.


class Candidates(NamedTuple):
    """The rows to pivot among, which lead each array."""

    rows: np.ndarray  # Their numbers, rising.
    columns: np.ndarray
    residual: np.ndarray
    side: np.ndarray  # The residual's sign, or 0 for a basis row.
    speed: np.ndarray  # Scratch: how fast the fit moves at each row,
    nearness: np.ndarray  # and one over how far it must move to cross the row.


@finite_helper
def update_inverse(inverse: np.ndarray, matrix: np.ndarray, slot: int, products: np.ndarray) -> None:
    """By rank one, after `matrix[slot]` has changed."""
    width = len(inverse)
    for j in range(width):
        total = 0.0
        for k in range(width):
            total += inverse[j, k] * matrix[slot, k]
        products[j] = total
    scale = 1.0 / products[slot]
    for k in range(width):
        inverse[slot, k] *= scale
    for j in range(width):
        if j != slot:
            product = products[j]
            for k in range(width):
                inverse[j, k] -= product * inverse[slot, k]


@finite_helper
def _steepest_slot(basis_rows: np.ndarray, inverse: np.ndarray, gradient: np.ndarray) -> tuple[int, float, float]:
    """The slot whose weight lies furthest outside [0, 1], or -1; the objective's slope; and which way to go."""
    slot = -1
    slope = -_TOLERANCE
    heading = 0.0
    for j in range(len(inverse)):
        weight = 0.0
        for k in range(len(inverse)):
            weight += inverse[j, k] * gradient[k]
        upper = 0.0 if basis_rows[j] == NO_ROW else 1.0
        if weight < slope:
            slot = j
            slope = weight
            heading = -1.0
        elif upper - weight < slope:
            slot = j
            slope = upper - weight
            heading = 1.0
    return slot, slope, heading


@finite_helper
def pivot_to_optimum(basis: Basis, candidates: Candidates, count: int) -> int:
    """Pivot among the first `count` candidates. Returns how often, or `OUT_OF_REACH` if the optimum lies beyond."""
    basis_rows, matrix, inverse, gradient, products = basis
    rows, columns, residual, side, speed, nearness = candidates
    width = len(basis_rows)
    most_pivots = 100 * width + 10 * count
    for pivots in range(most_pivots):
        slot, slope, heading = _steepest_slot(basis_rows, inverse, gradient)
        if slot < 0:
            return pivots

        for i in range(count):
            speed[i] = 0.0
        for k in range(width):
            change = heading * inverse[slot, k]
            if change != 0.0:
                for i in range(count):
                    speed[i] += change * columns[k, i]
        for i in range(count):
            closing = side[i] * speed[i]
            nearness[i] = closing / (abs(residual[i]) + 1e-200) if closing > _TOLERANCE else 0.0

        # Walk past rows, nearest first, until the objective stops falling.
        entering = -1
        while slope < -_TOLERANCE / 2:
            nearest = 0.0
            for i in range(count):
                nearest = max(nearest, nearness[i])
            if nearest == 0.0:
                break
            entering = 0
            while nearness[entering] != nearest:
                entering += 1
            nearness[entering] = 0.0
            slope += abs(speed[entering])
            for k in range(width):
                gradient[k] -= side[entering] * columns[k, entering]
            side[entering] = -side[entering]
        if entering < 0:
            return OUT_OF_REACH

        # The last row passed takes the slot.
        step = abs(residual[entering] / speed[entering])
        for i in range(count):
            residual[i] -= step * speed[i]
        if basis_rows[slot] != NO_ROW:
            side[count_below(rows, count, basis_rows[slot])] = -heading
            if heading > 0:
                for k in range(width):
                    gradient[k] -= matrix[slot, k]
        for k in range(width):
            matrix[slot, k] = columns[k, entering]
            if side[entering] < 0:
                gradient[k] += columns[k, entering]
        basis_rows[slot] = rows[entering]
        side[entering] = residual[entering] = 0.0
        update_inverse(inverse, matrix, slot, products)
        if slope < -_TOLERANCE / 2:
            return OUT_OF_REACH
    return OUT_OF_REACH

"""Exact quantile regression at many levels, by a warm-started Barrodale-Roberts simplex.

The objective is the sum over rows of r * (level - [r < 0]), r being the residual. A solution
passes through as many rows as it has coefficients: the basis. Let G be the sum of level * x over
all rows, less the sum of x over rows with r < 0. The basis is optimal when G, written as a
combination of the basis rows, has every weight in [0, 1].

Each level starts from the last one's basis. On long inputs only the rows near the fit are
pivoted among, and the rest are checked afterwards (Portnoy and Koenker 1997).
"""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import finite_helper, helper, kernel
from q2_batchcorrect.solvers.simplex import NO_ROW, OUT_OF_REACH, Basis, Candidates, pivot_to_optimum, update_inverse
from q2_batchcorrect.solvers.vectors import fill

ON_PATH = -1.0  # In `row_levels`: the row takes each level of the path in turn.

_TIE_BREAK = 1e-11  # Relative noise on the response while pivoting. Ties could make the simplex cycle.
_IRRATIONALS = 0.7548776662466927, 0.5698402909980532  # They spread that noise evenly over the rows.
_SHORT = 400  # Up to this many rows, leaving some out saves nothing.
# A row is a candidate if its residual is within a window times its recent movement. Each failed attempt widens that.
_FIRST_WINDOW = 2.0
_WIDENING = 1.6
_LAST_NARROW_ATTEMPT = 10
_MOST_ATTEMPTS = 16
_MOVEMENT_MEMORY = 0.9
_FIRST_MOVEMENT = 0.01  # Of a row's residual.


class QuantileRows(NamedTuple):
    columns: np.ndarray  # The design, coefficients by rows. It may be collinear.
    response: np.ndarray
    row_levels: np.ndarray  # `ON_PATH`, or fixed: that is how penalties and composite fits are written.


class _RowStates(NamedTuple):
    untied: np.ndarray  # The response plus noise.
    noise: np.ndarray  # Its size, within which a residual has no side.
    residual: np.ndarray
    side: np.ndarray  # The residual's sign, or 0 for a basis row.
    movement: np.ndarray  # How far the residual has moved of late.


@helper
def _starting_states(response: np.ndarray) -> _RowStates:
    length = len(response)
    block = np.zeros((5, length))
    states = _RowStates(block[0], block[1], block[2], block[3], block[4])
    typical = 1e-100
    for i in range(length):
        typical += abs(response[i]) / length
    for i in range(length):
        noise = _TIE_BREAK * (abs(response[i]) + typical)
        turns = i * i * _IRRATIONALS[0] + i * _IRRATIONALS[1]
        states.untied[i] = response[i] + noise * (turns - np.floor(turns))
        states.noise[i] = noise
        states.side[i] = 1.0
    return states


@finite_helper
def _column_sums(column: np.ndarray, row_levels: np.ndarray) -> tuple[float, float, float]:
    """The largest magnitude, the sum over the rows on the path, and the other rows' sum weighted by their levels."""
    magnitude = 1e-100
    on_path = fixed = 0.0
    for i in range(len(column)):
        magnitude = max(magnitude, abs(column[i]))
        on_path += column[i] if row_levels[i] == ON_PATH else 0.0
        fixed += max(row_levels[i], 0.0) * column[i]
    return magnitude, on_path, fixed


@finite_helper
def _solve_basis(basis: Basis, response: np.ndarray, pinned: np.ndarray, coefficients: np.ndarray) -> None:
    rows, _, inverse, _, _ = basis
    for k in range(len(rows)):
        coefficients[k] = 0.0
    for j in range(len(rows)):
        value = pinned[j] if rows[j] == NO_ROW else response[rows[j]]
        for k in range(len(rows)):
            coefficients[k] += value * inverse[j, k]


@finite_helper
def _check_all_rows(
    columns: np.ndarray, coefficients: np.ndarray, states: _RowStates, gradient: np.ndarray, fresh: np.ndarray
) -> int:
    """Recompute every residual, note how far each moved, and return how many had changed side unseen."""
    untied, noise, residual, side, movement = states
    for i in range(len(untied)):
        fresh[i] = untied[i]
    for k in range(len(columns)):
        coefficient = coefficients[k]
        for i in range(len(untied)):
            fresh[i] -= coefficient * columns[k, i]
    crossed = 0
    for i in range(len(untied)):
        movement[i] = max(_MOVEMENT_MEMORY * movement[i], abs(fresh[i] - residual[i]))
        residual[i] = fresh[i]
        crossed += side[i] * fresh[i] < -noise[i]
    if crossed:
        for i in range(len(untied)):
            if side[i] * fresh[i] < -noise[i]:
                for k in range(len(columns)):
                    gradient[k] -= side[i] * columns[k, i]
                side[i] = -side[i]
    return crossed


@helper
def _choose_candidates(
    columns: np.ndarray, states: _RowStates, everything: bool, window: float, near: Candidates
) -> int:
    """Fill `near` with the rows near the fit, or with `everything`. Returns how many."""
    _, _, residual, side, movement = states
    rows, near_columns, near_residual, near_side, _, _ = near
    count = 0
    for i in range(len(side)):
        rows[count] = i
        count += everything or side[i] == 0 or abs(residual[i]) <= window * movement[i]
    for i in range(count):
        near_residual[i] = residual[rows[i]]
        near_side[i] = side[rows[i]]
    for k in range(len(columns)):
        for i in range(count):
            near_columns[k, i] = columns[k, rows[i]]
    return count


@kernel
def quantile_path(data: QuantileRows, levels: np.ndarray, start: np.ndarray, reach: float, path: np.ndarray) -> bool:
    """Fill `path` with the coefficients at each level, and return whether all are optimal.

    Parameters
    ----------
    levels : ndarray of shape (n_levels,)
        Increasing levels, strictly between 0 and 1.
    start : ndarray of shape (n_coefficients,)
        A guess at the first solution.
    reach : float
        How far that guess's residuals may be off, or 0 if unknown. It affects only the speed.
    path : ndarray of shape (n_levels, n_coefficients)
    """
    columns, response, row_levels = data
    width, length = columns.shape
    states = _starting_states(response)
    block = np.zeros((4, length))
    near = Candidates(np.empty(length, np.int64), np.zeros((width, length)), block[0], block[1], block[2], block[3])
    square = width, width
    basis = Basis(np.empty(width, np.int64), np.zeros(square), np.zeros(square), np.zeros(width), np.zeros(width))
    per_level = np.zeros(width)  # How G grows with the level.
    pinned = np.zeros(width)
    coefficients = np.zeros(width)
    for k in range(width):
        magnitude, per_level[k], basis.gradient[k] = _column_sums(columns[k], row_levels)
        basis.rows[k] = NO_ROW
        basis.matrix[k, k] = magnitude
        basis.inverse[k, k] = 1 / magnitude
        pinned[k] = start[k] * magnitude
    _check_all_rows(columns, start, states, basis.gradient, near.speed)
    fill(states.movement, reach)

    count = 0  # Of the candidates. With none, they are chosen afresh.
    updates = 0  # Of the inverse, since its rounding error was last cleared.
    most_updates = 8 * width + 16
    previous_level = 0.0
    for index in range(len(levels)):
        for k in range(width):
            basis.gradient[k] += (levels[index] - previous_level) * per_level[k]
        previous_level = levels[index]
        from_blind_guess = index == 0 and reach == 0
        for attempt in range(_MOST_ATTEMPTS):
            if count == 0:
                everything = length <= _SHORT or attempt > _LAST_NARROW_ATTEMPT or from_blind_guess
                count = _choose_candidates(columns, states, everything, _FIRST_WINDOW * _WIDENING**attempt, near)
            pivots = pivot_to_optimum(basis, near, count)
            reached = pivots != OUT_OF_REACH
            updates += pivots if reached else width
            if updates > most_updates:
                for slot in range(width):  # Replacing each row by itself clears the error.
                    update_inverse(basis.inverse, basis.matrix, slot, basis.products)
                updates = 0
            elif length <= _SHORT and reached:
                break
            for i in range(count):
                states.side[near.rows[i]] = near.side[i]
            count = 0
            _solve_basis(basis, states.untied, pinned, coefficients)
            crossed = _check_all_rows(columns, coefficients, states, basis.gradient, near.speed)
            if from_blind_guess:  # The move from the guess says nothing about later moves.
                for i in range(length):
                    states.movement[i] = _FIRST_MOVEMENT * abs(states.residual[i])
            if reached and crossed == 0:
                break
        else:
            return False
        _solve_basis(basis, response, pinned, path[index])
    return True

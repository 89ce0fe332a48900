"""What each feature would look like with no batch effect: the target of `correct`."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.inputs import Cells, Regressors
from q2_batchcorrect.solvers.linear import cholesky, design_at, normal_equations, solve_factored
from q2_batchcorrect.solvers.special import expit
from q2_batchcorrect.solvers.vectors import clip, copy_into, fill, filled
from q2_batchcorrect.spec.limits import N_LEVELS

_SLOPE_RIDGE = 0.25
_FEWEST_SPARE = 2  # Non-zeros beyond the number of coefficients, for slopes to be fitted.
_N_BINS = 400
_NEGLIGIBLE_SHIFT = 0.02  # Copies closer than this, in log share, are taken for one.
_PRESENCE_TOLERANCE = 1e-3  # In non-zeros.
_LONGEST_STEP = 3.0
_MOST_STEPS = 60
_TINY = 1e-12


@helper
def quantile_at(ordered: np.ndarray, level: float) -> float:
    """Of sorted values, each of which stands at the midpoint of its step."""
    place = clip(level * len(ordered) - 0.5, 0.0, len(ordered) - 1.0)
    below = int(place)
    return ordered[below] + (place - below) * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below])


@kernel
def abundance_slopes(logs: Cells, regressors: Regressors, n_batches: int) -> np.ndarray:
    """Ridge regression of each feature's log shares on the covariates, within batches, if it wants any."""
    n_features, width = regressors.wanted.shape
    size = n_batches + width
    slopes = np.zeros((n_features, width))
    information = np.zeros((size, size))
    solution = np.zeros(size)
    for feature in range(n_features):
        if not regressors.wanted[feature].any():
            continue
        first, last = logs.starts[feature], logs.starts[feature + 1]
        group, columns = design_at(logs.rows[first:last], regressors, feature)
        normal_equations(group, columns, filled(len(group), 1.0), logs.values[first:last], information, solution)
        for j in range(n_batches, size):
            information[j, j] += _SLOPE_RIDGE
        if len(group) >= cholesky(information) + _FEWEST_SPARE:
            solve_factored(information, solution)
            copy_into(slopes[feature], solution[n_batches:])
    return slopes


@kernel
def pooled_quantiles(cell_starts: np.ndarray, ordered: np.ndarray, in_target: np.ndarray) -> np.ndarray:
    """The target batches' quantile functions, averaged by their non-zeros; all batches' if those have none.

    `ordered` is sorted within each feature and batch, and `cell_starts` delimits those.
    """
    n_batches = len(in_target)
    pooled = np.zeros(((len(cell_starts) - 1) // n_batches, N_LEVELS))
    for feature in range(len(pooled)):
        starts = cell_starts[feature * n_batches :]
        total = 0.0
        for batch in range(n_batches):
            total += in_target[batch] * (starts[batch + 1] - starts[batch])
        for batch in range(n_batches):
            values = ordered[starts[batch] : starts[batch + 1]]
            if len(values) and (in_target[batch] or total == 0):
                weight = len(values) / (total if total else starts[n_batches] - starts[0])
                for level in range(N_LEVELS):
                    pooled[feature, level] += weight * quantile_at(values, (level + 0.5) / N_LEVELS)
    return pooled


@kernel
def presence_intercepts(lifts: np.ndarray, sizes: np.ndarray, present: np.ndarray) -> np.ndarray:
    """For each feature, the a at which the sum over strata of size * expit(a + lift) is `present`."""
    intercepts = np.zeros(len(present))
    for feature in range(len(present)):
        for _ in range(_MOST_STEPS):
            expected = slope = 0.0
            for stratum in range(len(sizes)):
                chance = expit(intercepts[feature] + lifts[feature, stratum])
                expected += sizes[stratum] * chance
                slope += sizes[stratum] * chance * (1 - chance)
            gap = present[feature] - expected
            if abs(gap) < _PRESENCE_TOLERANCE:
                break
            intercepts[feature] += clip(gap / (slope + _TINY), -_LONGEST_STEP, _LONGEST_STEP)
    return intercepts


@kernel
def mixed_quantiles(quantiles: np.ndarray, shifts: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """For each feature, the quantile function of a mixture of copies of `quantiles`, one for each stratum's shift."""
    mixed = np.zeros((len(quantiles), N_LEVELS))
    below = np.zeros(_N_BINS + 2)  # The mass below each bin.
    for feature in range(len(quantiles)):
        unshifted = quantiles[feature]
        least, most = np.inf, -np.inf
        for shift in shifts[feature]:
            least = min(least, shift)
            most = max(most, shift)
        if most - least < _NEGLIGIBLE_SHIFT:
            for level in range(N_LEVELS):
                mixed[feature, level] = unshifted[level] + (least + most) / 2
            continue
        lowest = unshifted[0] + least
        width = (unshifted[-1] + most - unshifted[0] - least) / _N_BINS
        fill(below, 0.0)
        for stratum in range(shifts.shape[1]):
            for level in range(N_LEVELS):
                place = int((unshifted[level] + shifts[feature, stratum] - lowest) / width)
                below[place + 1] += masses[feature, stratum] + _TINY
        for place in range(_N_BINS + 1):
            below[place + 1] += below[place]
        place = 0
        for level in range(N_LEVELS):
            mass = (level + 0.5) / N_LEVELS * below[-1]
            while below[place + 1] < mass:
                place += 1
            mixed[feature, level] = lowest + width * (place + (mass - below[place]) / (below[place + 1] - below[place]))
    return mixed

"""What each feature would look like with no batch effect: the target of `correct`."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.linear import cholesky, normal_equations, solve_factored
from q2_batchcorrect.solvers.logistic import expit
from q2_batchcorrect.spec.limits import N_LEVELS

_N_BINS = 400
_SLOPE_RIDGE = 0.25


@helper
def quantile_at(ordered: np.ndarray, level: float) -> float:
    """Of sorted values, each of which stands at the midpoint of its step."""
    place = min(max(level * len(ordered) - 0.5, 0.0), len(ordered) - 1.0)
    below = int(place)
    return ordered[below] + (place - below) * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below])


@kernel
def abundance_slopes(
    starts: np.ndarray,
    rows: np.ndarray,
    logs: np.ndarray,
    batch: np.ndarray,
    covariates: np.ndarray,
    n_batches: int,
    wanted: np.ndarray,
) -> np.ndarray:
    """Ridge regression of the log shares on the covariates, within batches, for the wanted features."""
    width = len(covariates)
    slopes, size = np.zeros((len(wanted), width)), n_batches + width
    information, solution = np.zeros((size, size)), np.zeros(size)
    for feature in range(len(wanted)):
        first, length = starts[feature], starts[feature + 1] - starts[feature]
        if not wanted[feature]:
            continue
        group, own, ones = np.empty(length, np.int64), np.zeros((width, length)), np.zeros(length)
        for i in range(length):
            group[i], ones[i] = batch[rows[first + i]], 1.0
            for j in range(width):
                own[j, i] = covariates[j, rows[first + i]]
        normal_equations(group, own, ones, logs[first : first + length], information, solution)
        for j in range(n_batches, size):
            information[j, j] += _SLOPE_RIDGE
        if length >= cholesky(information) + 2:
            solve_factored(information, solution)
            for j in range(width):
                slopes[feature, j] = solution[n_batches + j]
    return slopes


@kernel
def pooled_quantiles(cell_starts: np.ndarray, ordered: np.ndarray, in_target: np.ndarray) -> np.ndarray:
    """The target batches' quantile functions, averaged by their non-zeros; all batches' if those have none.

    `ordered` is sorted within each feature and batch, and `cell_starts` delimits those.
    """
    n_batches = len(in_target)
    pooled = np.zeros(((len(cell_starts) - 1) // n_batches, N_LEVELS))
    for feature in range(len(pooled)):
        starts, total = cell_starts[feature * n_batches :], 0.0
        for batch in range(n_batches):
            total += in_target[batch] * (starts[batch + 1] - starts[batch])
        for batch in range(n_batches):
            own = ordered[starts[batch] : starts[batch + 1]]
            if len(own) and (in_target[batch] or total == 0):
                weight = len(own) / (total if total else starts[n_batches] - starts[0])
                for level in range(N_LEVELS):
                    pooled[feature, level] += weight * quantile_at(own, (level + 0.5) / N_LEVELS)
    return pooled


@kernel
def presence_intercepts(lifts: np.ndarray, sizes: np.ndarray, present: np.ndarray) -> np.ndarray:
    """For each feature, the logit that gives `present` non-zeros among kinds of these sizes, with these lifts."""
    intercepts = np.zeros(len(present))
    for feature in range(len(present)):
        for _ in range(60):
            expected = slope = 0.0
            for kind in range(len(sizes)):
                chance = expit(intercepts[feature] + lifts[feature, kind])
                expected, slope = expected + sizes[kind] * chance, slope + sizes[kind] * chance * (1 - chance)
            if abs(present[feature] - expected) < 1e-3:
                break
            intercepts[feature] += max(-3.0, min((present[feature] - expected) / (slope + 1e-12), 3.0))
    return intercepts


@kernel
def mixed_quantiles(quantiles: np.ndarray, shifts: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """For each feature, the quantile function of a mixture of copies of `quantiles`, one for each shift."""
    mixed, below = np.zeros((len(quantiles), N_LEVELS)), np.zeros(_N_BINS + 2)
    for feature in range(len(quantiles)):
        own, least, most = quantiles[feature], np.inf, -np.inf
        for shift in shifts[feature]:
            least, most = min(least, shift), max(most, shift)
        if most - least < 0.02:
            for level in range(N_LEVELS):
                mixed[feature, level] = own[level] + (least + most) / 2
            continue
        lowest, width = own[0] + least, (own[-1] + most - own[0] - least) / _N_BINS
        for place in range(_N_BINS + 2):
            below[place] = 0.0
        for kind in range(shifts.shape[1]):
            for level in range(N_LEVELS):
                below[1 + int((own[level] + shifts[feature, kind] - lowest) / width)] += masses[feature, kind] + 1e-12
        for place in range(_N_BINS + 1):
            below[place + 1] += below[place]
        place = 0
        for level in range(N_LEVELS):
            mass = (level + 0.5) / N_LEVELS * below[-1]
            while below[place + 1] < mass:
                place += 1
            mixed[feature, level] = lowest + width * (place + (mass - below[place]) / (below[place + 1] - below[place]))
    return mixed

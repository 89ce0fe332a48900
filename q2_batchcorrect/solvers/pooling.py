"""The variance between batches of a random-effects model, y_i ~ N(mu, v_i + tau2), by restricted likelihood.

With W = 1 / (v + tau2), it maximises sum log W - log sum W - sum W (y - mu)^2 over tau2 >= 0.
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_kernel, helper, inlined

_TOLERANCE = 1e-11  # Of tau2 plus the smallest variance, so that the unit does not matter.
_MOST_STEPS = 200  # A step at least halves the bracket or is Newton's, so this is never reached.


def between_variances(effects: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """For each row, from the columns whose variance is finite. It is 0 with fewer than two."""
    tau2 = np.zeros(len(effects))
    _fill_rows(effects, variances, tau2, np.zeros(effects.shape[1]), np.zeros(effects.shape[1]))
    return tau2


@borrowing_kernel
def _fill_rows(
    effects: np.ndarray, variances: np.ndarray, tau2: np.ndarray, known_effects: np.ndarray, known_variances: np.ndarray
) -> None:
    for row in range(len(effects)):
        count = 0
        for column in range(effects.shape[1]):
            if np.isfinite(variances[row, column]):
                known_effects[count] = effects[row, column]
                known_variances[count] = variances[row, column]
                count += 1
        if count > 1:
            tau2[row] = _maximise(known_effects[:count], known_variances[:count])


@inlined
def _maximise(effects: np.ndarray, variances: np.ndarray) -> float:
    """Climb from the moment estimate. There may be a second peak at 0, so compare the two."""
    count = len(effects)
    mean = 0.0
    smallest = np.inf
    for i in range(count):
        mean += effects[i] / count
        smallest = min(smallest, variances[i])
    tau2 = 0.0
    for i in range(count):
        tau2 += (effects[i] - mean) ** 2 / (count - 1) - variances[i] / count
    tau2 = max(tau2, 0.0)
    low = -np.inf
    high = np.inf
    for _ in range(_MOST_STEPS):
        step = _step(effects, variances, tau2)
        if step > 0:
            low = tau2
        else:
            high = tau2
        proposed = max(tau2 + step, 0.0)
        if abs(proposed - tau2) <= _TOLERANCE * (tau2 + smallest):
            break
        tau2 = proposed if low < proposed < high else (low + high) / 2
    if tau2 > 0 and _likelihood(effects, variances, 0.0) > _likelihood(effects, variances, tau2):
        return 0.0
    return tau2


@helper
def _weighted_mean(effects: np.ndarray, variances: np.ndarray, tau2: float) -> tuple[float, float]:
    total = 0.0
    weighted = 0.0
    for i in range(len(effects)):
        weight = 1 / (variances[i] + tau2)
        total += weight
        weighted += weight * effects[i]
    return weighted / total, total


@helper
def _likelihood(effects: np.ndarray, variances: np.ndarray, tau2: float) -> float:
    mean, total = _weighted_mean(effects, variances, tau2)
    likelihood = -np.log(total)
    for i in range(len(effects)):
        likelihood -= np.log(variances[i] + tau2) + (effects[i] - mean) ** 2 / (variances[i] + tau2)
    return likelihood


@inlined
def _step(effects: np.ndarray, variances: np.ndarray, tau2: float) -> float:
    """Newton's step where the likelihood curves well downwards, and otherwise a cautious one."""
    mean, total = _weighted_mean(effects, variances, tau2)
    squares = cubes = tilt = misfit = bend = 0.0
    for i in range(len(effects)):
        weight = 1 / (variances[i] + tau2)
        pull = weight * (effects[i] - mean)
        squares += weight * weight
        cubes += weight * weight * weight
        tilt += weight * pull
        misfit += pull * pull
        bend += weight * pull * pull
    slope = misfit - total + squares / total
    expected = squares - 2 * cubes / total + (squares / total) ** 2
    observed = 2 * (bend - tilt * tilt / total) - expected
    curvature = max(observed, expected / 2)
    return slope / curvature if curvature > 0 else 0.0

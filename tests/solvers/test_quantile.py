import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from q2_batchcorrect.solvers.quantile import ON_PATH, QuantileRows, quantile_path

LEVELS = np.arange(1, 200) / 200


def objective(design, response, coefficients, level):
    residual = response - design @ coefficients
    return np.sum(residual * (level - (residual < 0)))


def highs_objective(design, response, level):
    length, width = design.shape
    level = np.broadcast_to(level, length)
    constraints = sparse.hstack([design, sparse.eye(length), -sparse.eye(length)])
    bounds = [(None, None)] * width + [(0, None)] * (2 * length)
    solved = linprog(np.r_[np.zeros(width), level, 1 - level], A_eq=constraints, b_eq=response, bounds=bounds)
    assert solved.success
    return objective(design, response, solved.x[:width], level)


def solve(design, response, levels=LEVELS):
    path = np.empty((len(levels), design.shape[1]))
    data = QuantileRows(np.ascontiguousarray(design.T), response, np.full(len(response), ON_PATH))
    assert quantile_path(data, levels, np.zeros(design.shape[1]), 0.0, path)
    return path


def random_problem(problem, length, rng):
    batch = rng.integers(0, 4, length)
    design = np.c_[np.eye(4)[batch], rng.integers(0, 2, length), rng.normal(size=(length, 2))]
    response = np.ceil(rng.lognormal(2 + batch, 1.5)) + rng.random(length)
    if problem in ("ties", "both"):
        design = np.round(design)
        response = rng.integers(1, 5, length).astype(float)
    if problem in ("collinear", "both"):
        design = np.c_[design, np.ones(length), 1000 * (design[:, 4] - design[:, 5]), np.zeros(length)]
    if problem == "constant":
        response = np.ones(length)
    if problem == "huge":
        response = np.ceil(rng.lognormal(8 + 2 * batch, 2.5)) + rng.random(length)
    return design, response


@pytest.mark.parametrize("length", [5, 12, 90, 700])
@pytest.mark.parametrize("problem", ["plain", "ties", "collinear", "both", "constant", "huge"])
@pytest.mark.parametrize("seed", range(3))
def test_objective_equals_highs(problem, length, seed):
    design, response = random_problem(problem, length, np.random.default_rng([seed, length]))
    path = solve(design, response)
    for index in (0, 20 + seed, 99, 160 + seed, 198):
        expected = highs_objective(design, response, LEVELS[index])
        found = objective(design, response, path[index], LEVELS[index])
        # A perfect fit has objective 0, where only rounding error in the response is left.
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12 * response.sum())


def test_an_intercept_alone_gives_sample_quantiles():
    response = np.random.default_rng(0).lognormal(size=1013)
    path = solve(np.ones((1013, 1)), response)
    assert np.array_equal(path[:, 0], np.quantile(response, LEVELS, method="inverted_cdf"))

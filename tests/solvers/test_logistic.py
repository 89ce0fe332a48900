import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from q2_batchcorrect.solvers.logistic import TOKEN_RIDGE, Binomials, fit_logistic


def fit(group, columns, outcome, lasso=None):
    size = group.max() + 1 + columns.shape[1]
    coefficients = np.zeros(size)
    lasso = np.zeros(size) if lasso is None else lasso
    data = Binomials(group, np.ascontiguousarray(columns.T), outcome.astype(float), np.ones(len(group)))
    assert fit_logistic(data, np.full(size, TOKEN_RIDGE), lasso, coefficients)
    return coefficients


def random_problem(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 3, 200)
    columns = rng.normal(size=(200, 3))
    return group, columns, rng.random(200) < expit(group - 1 + columns @ [1, -0.5, 0])


@pytest.mark.parametrize("seed", range(5))
def test_coefficients_equal_statsmodels(seed):
    group, columns, outcome = random_problem(seed)
    expected = sm.Logit(outcome, np.c_[np.eye(3)[group], columns]).fit(disp=False).params
    assert fit(group, columns, outcome) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_lasso_equals_statsmodels(seed):
    group, columns, outcome = random_problem(seed)
    lasso = np.array([0, 0, 0, 6.0, 6, 6])
    model = sm.Logit(outcome, np.c_[np.eye(3)[group], columns])
    expected = model.fit_regularized(alpha=lasso, disp=False, acc=1e-12).params
    assert fit(group, columns, outcome, lasso) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_separation_gives_finite_coefficients_and_the_observed_outcomes(seed):
    group, columns, _ = random_problem(seed)
    outcome = (columns[:, 0] > seed / 10) & (group != 2)
    coefficients = fit(group, columns, outcome)
    assert np.isfinite(coefficients).all()
    assert expit(np.c_[np.eye(3)[group], columns] @ coefficients) == pytest.approx(outcome * 1.0, abs=0.02)

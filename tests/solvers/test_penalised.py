import numpy as np
import pytest

from q2_batchcorrect.solvers.inputs import Cells, Regressors
from q2_batchcorrect.solvers.lasso_presence import fit_lasso_presence
from q2_batchcorrect.solvers.penalised import fit_composite, fit_lasso
from q2_batchcorrect.solvers.two_part import AbundanceFits
from tests.solvers.test_quantile import highs_objective, objective

LEVELS = np.arange(1, 20) / 20


def fitted(fit, length, seed, *extra):
    """The design (three batches, then two covariates), the response, and coefficients by levels."""
    rng = np.random.default_rng(seed)
    batch = np.arange(length) % 3
    covariates = np.array([rng.normal(size=length), rng.integers(0, 2, length)])
    response = np.ceil(rng.lognormal(1 + batch + covariates[0] / 2)) + rng.random(length) * (seed % 2)
    cells = Cells(np.array([0, length]), np.arange(length), response)
    fits = AbundanceFits(np.ones(1, bool), LEVELS, np.zeros((1, 5, len(LEVELS))))
    fit(cells, Regressors(batch, covariates, np.ones((1, 2), bool)), fits, *extra)
    assert fits.usable[0]
    return np.c_[np.eye(3)[batch], covariates.T], response, fits.coefficients[0]


@pytest.mark.parametrize("by_log", [False, True])
@pytest.mark.parametrize(("length", "seed"), [(9, 1), (60, 2), (150, 3), (500, 5)])
def test_lasso_objective_equals_highs(length, seed, by_log):
    design, response, fits = fitted(fit_lasso, length, seed, 0, by_log)
    penalty = 8 / (np.log(length) if by_log else length) * design[:, 1:].std(axis=0, ddof=1)
    rows = np.block([[np.ones((length, 1)), design[:, 1:]], [np.zeros((4, 1)), np.diag(penalty)]])
    padded = np.r_[response, np.zeros(4)]
    for index in (0, 7, 18):
        level = np.r_[np.full(length, LEVELS[index]), np.full(4, 0.5)]
        contrasts = fits[:, index].copy()
        contrasts[1:3] -= contrasts[0]
        assert objective(rows, padded, contrasts, level) == pytest.approx(
            highs_objective(rows, padded, level), rel=1e-8
        )


@pytest.mark.parametrize(("length", "seed"), [(9, 1), (40, 2), (41, 3), (150, 4), (150, 5)])
def test_composite_objective_equals_highs(length, seed):
    design, response, fits = fitted(fit_composite, length, seed)
    found = sum(objective(design, response, fits[:, index], level) for index, level in enumerate(LEVELS))
    stacked = np.c_[np.tile(design[:, 1:], (19, 1)), np.repeat(np.eye(19), length, axis=0)]
    assert found == pytest.approx(highs_objective(stacked, np.tile(response, 19), np.repeat(LEVELS, length)), rel=1e-8)
    assert np.ptp(fits[3:], axis=1).max() == 0


def test_cross_validated_lasso_keeps_signal_and_shrinks_noise():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(6, 400))
    trials = (np.arange(400) % 5 == np.arange(5)[:, None]) * 1.0
    present = rng.random((20, 400)) < 1 / (1 + np.exp(-2 * columns[0]))
    fits = fit_lasso_presence(present[:, None] * trials, trials, columns, np.full((20, 7), 1e-7))
    assert 1.5 < fits[:, 1].mean() < 2.05 and (fits[:, 2:] == 0).mean() > 0.4

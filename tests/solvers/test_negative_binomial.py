import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

from q2_batchcorrect.solvers.count_matching import NegativeBinomials, match_counts
from q2_batchcorrect.solvers.inputs import Cells, Regressors
from q2_batchcorrect.solvers.negative_binomial import fit_non_zeros
from q2_batchcorrect.solvers.special import beta_tails, log_beta, polygammas


def fit(counts, depths, batch, covariates, sharing):
    cells = Cells(np.array([0, len(counts)]), np.arange(len(counts)), counts * 1.0)
    regressors = Regressors(batch, covariates, np.ones((1, len(covariates)), bool))
    usable = np.ones(1, bool)
    coefficients = np.zeros((1, 2 + len(covariates)))
    dispersions = np.ones((1, 2))
    fit_non_zeros(cells, np.log(depths), regressors, np.array([sharing]), usable, coefficients, dispersions)
    assert usable[0]
    return coefficients[0], dispersions[0]


@pytest.mark.parametrize("seed", range(4))
def test_fits_agree_with_statsmodels(seed):
    rng = np.random.default_rng(seed)
    batch = np.arange(300) % 2
    covariates = rng.normal(size=(2, 300))
    depths = rng.uniform(1e3, 1e4, 300)
    size = np.array([0.6, 3])[batch]
    mean = depths * np.exp(-5 + seed + batch + covariates[0] / 2)
    counts = rng.negative_binomial(size, size / (size + mean))
    tight = {"disp": False, "gtol": 1e-9, "maxiter": 1000}

    expected = sm.NegativeBinomial(counts, np.c_[np.eye(2)[batch], covariates.T], exposure=depths).fit(**tight).params
    coefficients, dispersions = fit(counts, depths, batch, covariates, [0, 0])
    assert np.r_[coefficients, dispersions[0]] == pytest.approx(expected, abs=2e-4)

    coefficients, dispersions = fit(counts, depths, batch, covariates[:0], [0, 1])
    for level in (0, 1):
        expected = sm.NegativeBinomial(counts[level::2], np.ones(150), exposure=depths[level::2]).fit(**tight).params
        assert [coefficients[level], dispersions[level]] == pytest.approx(expected, abs=2e-4)


def test_matching_equals_scipy():
    rng = np.random.default_rng(0)
    means = 10 ** rng.uniform(-1, 5, (2, 3000))
    dispersions = 10 ** rng.uniform(-3, 1, (2, 3000))
    old, new = map(NegativeBinomials, means, dispersions)
    before, after = (stats.nbinom(1 / spread, 1 / (1 + spread * mean)) for mean, spread in (old, new))
    counts = before.rvs(random_state=0) * 1.0
    matched = match_counts(counts, old, new, 0.5, 1e-9)
    expected = after.ppf(before.cdf(counts - 1) + before.pmf(counts) / 2)
    assert (matched == expected).mean() > 0.995 and abs(matched - expected).max() <= 1
    assert np.array_equal(match_counts(counts, old, old, 0.5, 1e-9), counts)


def test_special_functions_equal_scipy():
    rng = np.random.default_rng(0)
    for a, b, x in zip(*10 ** rng.uniform(-1.5, 3, (2, 300)), rng.random(300), strict=True):
        assert polygammas(a) == pytest.approx(
            (special.digamma(a), float(special.polygamma(1, a))), rel=1e-10, abs=1e-11
        )
        tails = beta_tails(a, b, x, 1 - x, a * np.log(x) + b * np.log1p(-x) - log_beta(a, b))
        assert np.exp(tails) == pytest.approx((stats.beta.cdf(x, a, b), stats.beta.sf(x, a, b)), rel=1e-7, abs=1e-250)

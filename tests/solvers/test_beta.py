import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit
from statsmodels.othermod.betareg import BetaModel

from q2_batchcorrect.solvers.beta_matching import Betas, Matching, match_betas, match_reads
from q2_batchcorrect.solvers.beta_regression import BetaData, NormalPrior, fit_beta
from q2_batchcorrect.solvers.inputs import CellKeys, Regressors
from tests.studies import real_study


def fit(statistics, batch, covariate, are_reads):
    data = BetaData(np.array([statistics], float), are_reads)
    regressors = Regressors(batch, np.array([covariate], float), np.ones((1, 1), bool))
    usable = np.ones(1, bool)
    fits = np.array([[0, 0, 0, 1.0, 1.0]])
    fit_beta(data, regressors, np.array([[0, 1]]), NormalPrior(np.zeros(5), np.zeros(5)), usable, fits)
    assert usable[0]
    return fits[0]


@pytest.mark.parametrize("seed", range(5))
def test_beta_fit_agrees_with_statsmodels(seed):
    rng = np.random.default_rng(seed)
    batch = np.arange(80) % 2
    age = rng.normal(size=80)
    mean = expit(seed - 2 + batch / 2 + age / 3)
    precision = np.array([15, 90])[batch]
    betas = rng.beta(mean * precision, (1 - mean) * precision)
    indicators = np.eye(2)[batch]
    expected = BetaModel(betas, np.c_[indicators, age], exog_precision=indicators).fit(disp=False, gtol=1e-9).params
    assert fit([np.ones(80), np.log(betas), np.log1p(-betas)], batch, age, False) == pytest.approx(expected, abs=1e-4)


def test_beta_binomial_likelihood_is_at_least_scipys():
    methylated, metadata = real_study("bisulfite-rrbs", "methylated")
    coverage = real_study("bisulfite-rrbs", "coverage")[0]
    metadata = metadata.loc[coverage.index]
    batch = (metadata["cell"] == "rN").to_numpy(int)
    case = (metadata["case"] == "HC").to_numpy(int)
    for site in coverage.columns[:25]:
        hits, reads = methylated[site].to_numpy(), coverage[site].to_numpy()

        def loss(fitted, hits=hits, reads=reads):
            mean = expit(fitted[batch] + fitted[2] * case)
            precision = np.exp(fitted[3 + batch])
            return -stats.betabinom.logpmf(hits, reads, mean * precision, (1 - mean) * precision)[reads > 0].sum()

        theirs = optimize.minimize(loss, [0, 0, 0, 1, 1], method="L-BFGS-B", bounds=[(-12, 12)] * 3 + [(-5, 12)] * 2)
        assert loss(fit([reads > 0, hits, reads - hits], batch, case, True)) <= theirs.fun + 1e-4, site


def test_beta_matching_equals_scipy():
    rng = np.random.default_rng(0)
    old, new = 10 ** rng.uniform(-0.5, 3, (2, 2, 300, 1))
    levels = np.r_[1e-9, rng.random(30), 1 - 1e-6]
    logits = logit(stats.beta.ppf(levels, *old))
    expected = logit(stats.beta.ppf(levels, *new))
    exact = (abs(logits) < 18) & (abs(expected) < 18)
    match_betas(logits, Matching(exact, np.zeros(32, np.int64), Betas(*old), Betas(*new)))
    assert exact.mean() > 0.95 and abs(logits - expected)[exact].max() < 1e-4


def test_read_matching_equals_scipy_and_by_default_is_unbiased():
    rng = np.random.default_rng(0)
    old, new = 10 ** rng.uniform(-0.3, 1.5, (2, 2, 40, 1))
    reads = rng.integers(1, 60, (40, 20)) * 1.0
    hits = stats.betabinom.rvs(reads.astype(int), *old, random_state=0) * 1.0
    keys = rng.integers(2**62, size=40).astype(np.uint64)

    def matched(target, published):
        values = hits.copy()
        matching = Matching(reads > 0, np.zeros(20, np.int64), Betas(*old), Betas(*target))
        match_reads(values, reads, matching, published, CellKeys(keys, keys[::-1].copy()))
        return values

    levels = stats.betabinom.cdf(hits, reads, *old)
    assert np.array_equal(
        matched(new, True), np.where(levels > 1 - 1e-4, hits, stats.betabinom.ppf(levels, reads, *new))
    )
    assert np.array_equal(matched(old, False), hits)
    assert (matched(new, False) / reads).mean() == pytest.approx((new[0] / new.sum(axis=0)).mean(), abs=0.015)

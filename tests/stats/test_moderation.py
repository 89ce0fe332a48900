import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from q2_batchcorrect.stats.inflation import inflation_factor
from q2_batchcorrect.stats.moderation import VariancePrior
from tests.studies import peer_file


def test_the_prior_and_the_moderated_variances_equal_limmas():
    limma = peer_file("betas/ebayes")
    variances, degrees = limma["variance"].to_numpy(), limma["degrees"].to_numpy()
    prior = VariancePrior.of(variances, degrees)
    assert_allclose(prior.variance, limma["prior_variance"], rtol=1e-6)
    assert_allclose(prior.degrees, limma["prior_degrees"], rtol=1e-6)
    moderated, total = prior.moderate(variances, degrees)
    assert_allclose(moderated, limma["moderated"], rtol=1e-6)
    assert_allclose(total, degrees + limma["prior_degrees"], rtol=1e-6)


def test_equal_variances_are_pooled_and_a_lone_one_is_left_alone():
    equal = np.array([2.0, 2.1, 1.9])
    assert_allclose(VariancePrior.of(equal, 5).moderate(equal, 5), [[2] * 3, [15] * 3])
    lone = np.array([3.0])
    assert_allclose(VariancePrior.of(lone, 5).moderate(lone, 5), [[3], [5]])


def test_the_inflation_factor_is_that_of_the_test_statistics():
    statistics = 1.3 * np.random.default_rng(0).chisquare(1, 50_000)
    assert inflation_factor(stats.chi2.sf(statistics, 1)) == pytest.approx(1.3, abs=0.04)


def test_features_that_vary_far_more_than_the_rest_keep_their_own_variance():
    rng = np.random.default_rng(0)
    variances = rng.chisquare(6, 5000) / 6 * 20 / rng.chisquare(20, 5000)
    variances[:50] = 200
    degrees = np.full(5000, 6.0)
    prior = VariancePrior.of(variances, degrees)
    moderated, total = prior.moderate(variances, degrees, prior.trust(variances, degrees))
    assert (prior.moderate(variances, degrees)[0][:50] < 120).all()
    assert (moderated[:50] > 195).all() and (total[:50] < 6.2).all()
    assert np.median(total[50:]) > 10

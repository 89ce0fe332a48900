from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from q2_batchcorrect.stats.majority import majority_fit
from q2_batchcorrect.stats.tails import critical_of_two, larger_of_two, normal_deviate, shuffled_cumulants


@pytest.mark.parametrize("size", [2, 3, 4, 7])
def test_cumulants_are_those_of_every_permutation(size):
    draws = np.random.default_rng(size).exponential(size=(2, size))
    weights, values = draws - draws.mean(axis=1, keepdims=True)
    sums = np.array(list(permutations(values))) @ weights
    powers = [[np.array([(each**power).sum()]) for power in (2, 3, 4)] for each in (weights, values)]
    expected = [np.mean(sums**2), np.mean(sums**3), np.mean(sums**4) - 3 * np.mean(sums**2) ** 2]
    np.testing.assert_allclose(shuffled_cumulants(*powers, np.array([size])), expected, atol=1e-10)


@pytest.mark.parametrize("shape", [stats.gamma(4), stats.beta(5, 5), stats.t(12), stats.norm()])
def test_four_moments_give_a_far_tail_to_within_a_factor_of_two(shape):
    mean, variance, skew, kurtosis = shape.stats("mvsk")
    size = (shape.isf(1e-3) - mean) / np.sqrt(variance)
    assert 0.5e-3 < stats.norm.sf(normal_deviate(size, np.array(skew), kurtosis, 5)) < 2e-3


def test_the_larger_of_two_deviates():
    for correlation in (0.0, 0.6, 0.95):
        size = critical_of_two(np.array([correlation]))
        first = np.linspace(-size[0], size[0], 20001)
        second = stats.norm(correlation * first, np.sqrt(1 - correlation**2))
        inside = (stats.norm.pdf(first) * (second.cdf(size) - second.cdf(-size))).mean() * 2 * size[0]
        assert 1 - inside == pytest.approx(0.05, abs=2e-4)
        assert larger_of_two(size, np.array([correlation])) == pytest.approx(0.05, abs=1e-5)


def test_a_quarter_of_outliers_does_not_move_the_majority():
    rng = np.random.default_rng(0)
    columns = np.c_[np.ones(400), rng.normal(size=400)]
    values = columns @ [1, 2] + rng.normal(size=400) + 8 * (np.arange(400) < 100)
    np.testing.assert_allclose(majority_fit(columns, values), [1, 2], atol=0.2)

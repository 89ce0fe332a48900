import numpy as np
import pytest
from scipy import stats

from q2_batchcorrect.solvers.thinning import thinned


@pytest.mark.parametrize("floor", [1, 2, 10])
@pytest.mark.parametrize("chance", [0.001, 0.05, 0.3, 0.9, 1.0])
def test_expectations_equal_sums_over_the_binomial(floor, chance):
    counts = np.array([1, 2, 7, 10, 24, 25, 60, 400, 5000])
    kept = np.arange(counts.max() + 1)
    chances = np.exp(stats.binom.logpmf(kept, counts[:, None], chance))
    level = np.cumsum((kept >= floor) / kept.clip(1))
    expected = [chances @ level, chances @ (kept >= floor), floor * chances[:, floor]]
    # Above 24 reads the level is an integral's approximation, good to about 1 / (24 k^2).
    np.testing.assert_allclose(thinned(counts.astype(float), np.full(len(counts), chance), floor), expected, atol=2e-4)

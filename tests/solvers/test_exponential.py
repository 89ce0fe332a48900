import numba
import numpy as np

from q2_batchcorrect.solvers.exponential import exp_up_to_one


def test_the_series_equals_numpy():
    compiled = numba.njit(lambda logs: [exp_up_to_one(x) for x in logs])
    logs = np.r_[np.linspace(-60, 2, 5001), -np.log(2) * np.arange(40)]
    # Matching takes values to be equal within 1e-12.
    np.testing.assert_allclose(compiled(logs), np.exp(logs).clip(max=1), rtol=2e-14)
    assert compiled(np.array([-np.inf, -1e4, 0, np.inf])) == [0, 0, 1, 1]

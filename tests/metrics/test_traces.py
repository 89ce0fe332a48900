import numpy as np
import pytest

from q2_batchcorrect.metrics.traces import trace_cost, traces


@pytest.mark.parametrize(("n_rows", "n_matrices", "projects"), [(2, 9, False), (12, 1, False), (12, 9, True)])
def test_either_route_gives_the_plain_sum(n_rows, n_matrices, projects):
    rng = np.random.default_rng(0)
    halves = rng.normal(size=(n_matrices, 150, 150))
    inners = halves + halves.transpose(0, 2, 1)
    rows = rng.normal(size=(130, n_rows, 150))
    expected = [np.sum(rows @ inner * rows, axis=(1, 2)) for inner in inners]
    assert (trace_cost(n_rows, n_matrices) < n_rows) == projects
    np.testing.assert_allclose(traces(list(inners), rows), expected, atol=0.02)

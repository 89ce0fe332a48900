import numpy as np
import pytest
from scipy import sparse

from q2_batchcorrect.methods.counts.closing import whole_reads


def shared_out(weights, reads):
    weights = sparse.csr_matrix(weights)
    return whole_reads(weights, reads, weights.copy()).toarray()


@pytest.mark.parametrize("seed", range(5))
def test_reads_are_shared_out_exactly(seed):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 4, (200, 30)) * (rng.random((200, 30)) < 0.6)
    reads = np.ceil(10 ** rng.uniform(0, 9, 200))
    counts = shared_out(weights, reads)
    assert np.array_equal(counts.sum(axis=1), reads) and (counts % 1 == 0).all()
    assert np.array_equal((counts > 0).sum(axis=1), np.minimum((weights > 0).sum(axis=1), reads))
    shares = weights / weights.sum(axis=1, keepdims=True) * reads[:, None]
    deep = ((shares >= 1) | (weights == 0)).all(axis=1)
    assert deep.any() and abs(counts - shares)[deep].max() <= 1


def test_counts_come_back_as_they_were():
    counts = np.random.default_rng(0).negative_binomial(0.3, 0.01, (50, 80)).astype(float)
    assert np.array_equal(shared_out(counts / 7, counts.sum(axis=1)), counts)

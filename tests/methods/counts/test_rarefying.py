import numpy as np
from scipy import sparse

from q2_batchcorrect.methods.counts.correct.bias.rarefying import Reads, shift_scores

DEPTH = 10_000


def scores_of(shares, batch):
    """Scores by samples by features, for samples of equal depth and no trial bias."""
    stored = sparse.csc_matrix(shares)
    sizes = np.bincount(batch).astype(float)
    floors = np.full(len(sizes), 1 / DEPTH)
    reads = Reads(batch, sizes, np.full(len(batch), 1 / DEPTH), floors)
    factors = np.ones((shares.shape[1], len(sizes)))
    found = shift_scores(stored.indptr, stored.indices, stored.data, factors, np.ones(len(batch)), reads, floors)
    return np.array(
        [sparse.csc_matrix((each, stored.indices, stored.indptr), stored.shape).toarray() for each in found]
    )


def test_mean_scores_rise_by_one_with_the_log_share():
    rng = np.random.default_rng(0)
    batch = np.arange(200_000) % 2
    means = np.array([0.5, 5, 200]) * rng.lognormal(0, 0.7, (len(batch) // 2, 1)).repeat(2, axis=0)
    scores = scores_of(rng.poisson(means * np.exp(0.3 * batch)[:, None]) / DEPTH, batch)
    gaps = scores[:, batch == 1].mean(axis=1) - scores[:, batch == 0].mean(axis=1)
    np.testing.assert_allclose(gaps, 0.3, atol=0.02)  # Three standard errors of the rarest feature.


def test_a_features_scores_do_not_depend_on_the_others():
    rng = np.random.default_rng(1)
    batch = np.arange(2_000) % 5
    shares = rng.poisson(rng.lognormal(0, 2, 60), (len(batch), 60)) / DEPTH
    shares[:, [0, 30, 59]] = 0
    together = scores_of(shares, batch)
    for feature in (1, 31, 58):
        np.testing.assert_allclose(together[:, :, [feature]], scores_of(shares[:, [feature]], batch), rtol=1e-9)


def test_a_feature_too_faint_to_detect_has_finite_scores():
    assert np.isfinite(scores_of(np.full((6, 1), 1e-30), np.arange(6) % 2)).all()

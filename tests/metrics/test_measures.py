import io

import numpy as np
import pandas as pd
import pytest
import skbio
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from skbio.stats.composition import clr
from sklearn.metrics import roc_auc_score, silhouette_score
from statsmodels.stats.multitest import multipletests

from q2_batchcorrect.data.counts.profile import CountProfile
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.metrics import mixing
from q2_batchcorrect.metrics.distances import table_distances, unifrac
from q2_batchcorrect.metrics.identity import distances_kept, replicate_ratio
from q2_batchcorrect.metrics.prediction import Predictors, assign_folds, forest_score, score
from q2_batchcorrect.stats.fdr import q_values
from q2_batchcorrect.stats.shuffles import shuffles
from q2_batchcorrect.stats.variables import from_labels
from tests.studies import DESIGNS, real_study

RNG = np.random.default_rng


def test_distances_equal_scipy(study):
    counts = study[0].to_numpy(float)
    found = table_distances(sparse.csr_matrix(counts))
    expected = {
        "Bray-Curtis": pdist(counts, "braycurtis"),
        "Aitchison": pdist(clr(counts + 0.5)),
        "Jaccard": pdist(counts > 0, "jaccard"),
        "Canberra": pdist(counts, "canberra") / pdist(counts, lambda x, y: np.count_nonzero(x + y)),
        "Manhattan": pdist(counts, "cityblock"),
    }
    for name, distances in expected.items():
        assert found[name] == pytest.approx(squareform(distances), rel=1e-9), name
        assert table_distances(sparse.csr_matrix(counts), names=[name])[name] == pytest.approx(found[name], rel=1e-12)


def test_unifrac_equals_scikit_bio():
    tree = skbio.TreeNode.read(io.StringIO("(((a:1,b:2):0.5,(c:0.3,x:9):1):2,(d:1.5,e:0.1):0.7);"))
    counts = RNG(0).poisson(0.9, (12, 5)) + np.eye(12, 5, dtype=int) + np.eye(12, 5, -7, dtype=int)
    found = unifrac(sparse.csr_matrix(counts / counts.sum(axis=1, keepdims=True)), pd.Index([*"abcde"]), tree)
    for name, peer in (("Unweighted", "unweighted_unifrac"), ("Weighted", "weighted_unifrac")):
        expected = pdist(counts, lambda x, y, peer=peer: getattr(skbio.diversity.beta, peer)(x, y, [*"abcde"], tree))
        assert found[f"{name} UniFrac"] == pytest.approx(squareform(expected))


@pytest.mark.parametrize(
    ("name", "expected"), [("anaerobic", [0.307, 0.182, 0.880]), ("sewage", [0.070, 0.061, 0.731])]
)
def test_mixing_scores_equal_the_abaco_authors(name, expected):
    table, metadata = real_study(name)
    table = Table.from_user(table)
    batch = pd.factorize(metadata.loc[table.sample_ids, DESIGNS[name]["batch_column"]])[0]
    distances = CountProfile.of(table).mixing_space()[0]
    counts = mixing.neighbour_counts(distances, batch)
    found = mixing.kbet(counts, batch), mixing.ilisi(counts), 1 - abs(mixing.silhouette(distances, batch))
    assert found == pytest.approx(expected, abs=0.005)


def test_silhouette_and_neighbours_equal_the_plain_ways_with_ties_and_a_lone_sample():
    distances = squareform(pdist(RNG(0).integers(3, size=(60, 3))))
    batch = np.r_[np.arange(59) % 4, 4]
    assert mixing.silhouette(distances, batch) == pytest.approx(
        silhouette_score(distances, batch, metric="precomputed")
    )
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :7]
    assert (mixing.neighbour_counts(distances, batch) == np.eye(5)[batch[nearest]].sum(axis=1)).all()


def test_ari_tells_separate_batches_from_mixed():
    batch, points = np.arange(200) % 2, RNG(0).normal(size=(200, 2))
    assert mixing.batch_ari(points + 20 * batch[:, None], batch) == 0
    assert mixing.batch_ari(points, batch) == pytest.approx(1, abs=0.03)


def test_identity_measures():
    points, batch = RNG(0).normal(size=(40, 3)), np.arange(40) % 2
    before = squareform(pdist(points))
    assert distances_kept(before, squareform(pdist(3 * points + batch[:, None])), batch) == pytest.approx(1)
    assert abs(distances_kept(before, squareform(pdist(RNG(1).permutation(points))), batch)) < 0.25
    line = squareform(pdist([[0], [1], [10], [13]]))
    assert replicate_ratio(line, np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])) == 2 / 11


def test_auc_and_q_values_equal_their_peers():
    chances, labels = RNG(0).dirichlet([1, 1, 1], 50), np.arange(50) % 3
    assert score(chances, labels, numeric=False) == pytest.approx(roc_auc_score(labels, chances, multi_class="ovr"))
    assert q_values(chances[:, 0]) == pytest.approx(multipletests(chances[:, 0], method="fdr_bh")[1])


def test_folds_by_subject_stop_a_forest_from_recognising_people():
    subjects = np.repeat(np.arange(40), 5)
    features = RNG(0).normal(size=(40, 20))[subjects] + RNG(1).normal(0, 0.1, (200, 20))
    label = from_labels("label", subjects % 2)
    assert pd.Series(assign_folds(label, subjects, RNG(0))).groupby(subjects).nunique().max() == 1
    mixed, apart = (forest_score(Predictors.of(features), label, each, 0, 1, 20) for each in (None, subjects))
    assert mixed > 0.95 > 0.75 > apart


def test_shuffles_respect_subjects_and_strata():
    subjects = np.repeat(np.arange(12), [1, 2, 3] * 4)
    group, visit = subjects % 2, pd.Series(subjects).groupby(subjects).cumcount().to_numpy()
    between = group[shuffles(group, 20, RNG(0), subjects)]
    assert (pd.DataFrame(between.T).groupby(subjects).nunique() == 1).all(axis=None) and (between != group).any()
    within = visit[shuffles(visit, 20, RNG(0), subjects)]
    assert all(sorted(zip(subjects, row, strict=True)) == [*zip(subjects, visit, strict=True)] for row in within)
    assert (within != visit).any()
    sources = shuffles(visit, 20, RNG(0), strata=group)
    assert (group[sources] == group).all() and (np.sort(sources) == np.arange(24)).all()

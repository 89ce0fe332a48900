import numpy as np
import pandas as pd
import pytest
import skbio
from scipy import sparse, stats
from scipy.spatial.distance import pdist, squareform

import q2_batchcorrect as q2
from q2_batchcorrect.design.columns import read_covariate
from q2_batchcorrect.metrics.distances import table_distances
from q2_batchcorrect.metrics.permanova import dispersion, first_alike, gower, permanova, principal_coordinates
from q2_batchcorrect.stats.shuffles import shuffles
from q2_batchcorrect.stats.variables import Variable, from_labels
from tests.studies import peer_file, peer_study, real_study, shared_file, small_study


def some_shuffles(term, count=199, seed=0):
    return shuffles(term.values, count, np.random.default_rng(seed))


@pytest.mark.parametrize("distance", ["Bray-Curtis", "Jaccard", "Aitchison", "Canberra", "Manhattan"])
def test_the_last_term_of_each_model_equals_adonis2(distance):
    table, metadata = peer_study("counts")
    inner = gower(table_distances(sparse.csr_matrix(table.to_numpy()))[distance])
    for row in peer_file("counts/adonis2").loc[distance].itertuples():
        *earlier, last = (read_covariate(metadata, name, name != "age") for name in row.model.split(" + "))
        (test,) = permanova([inner], last, some_shuffles(last, 1), earlier)
        assert (test.r2, test.pseudo_f) == pytest.approx((row.R2, row.pseudo_F), rel=1e-6)


@pytest.mark.parametrize("name", ["cardia", "anaerobic"])
def test_r2_and_pseudo_f_equal_vegan(name):
    table, metadata = real_study(name)
    found = table_distances(sparse.csr_matrix(table.to_numpy()))
    distances = {key.lower().replace("-", ""): each for key, each in found.items()}
    distances["canberra-scipy"] = squareform(pdist(table, "canberra"))
    expected = pd.read_csv(shared_file("reference/permanova.tsv"), sep="\t").query("dataset == @name")
    for row in expected.itertuples():
        terms = [read_covariate(metadata.loc[table.index], each, each != "sbp") for each in row.model.split(" + ")]
        inner, place = gower(distances[row.metric]), [each.name for each in terms].index(row.term)
        (test,) = permanova([inner], terms[place], some_shuffles(terms[place], 1), terms[:place])
        assert test.r2 == pytest.approx(row.R2, rel=1e-6)
        # vegan divides a first term by what the whole model leaves.
        left, spare = (
            1 - expected.query("metric == @row.metric and model == @row.model")["R2"].sum(),
            len(table) - 1 - row.df,
        )
        later = (1 - test.r2) / left * (spare - 1) / spare if place < len(terms) - 1 else 1
        assert test.pseudo_f * later == pytest.approx(row.pseudo_F, rel=1e-6)


def test_p_value_and_chance_equal_scikit_bio_on_the_same_shuffles():
    rng = np.random.default_rng(0)
    distances, term = squareform(pdist(rng.normal(size=(43, 5)))), from_labels("run", rng.choice([*"abc"], 43))
    sources = some_shuffles(term)
    labellings = [term.values, *term.values[sources]]
    matrix = skbio.DistanceMatrix(distances)
    pseudo_f = np.array(
        [skbio.stats.distance.permanova(matrix, each, permutations=0)["test statistic"] for each in labellings]
    )
    (test,) = permanova([gower(distances)], term, sources)
    assert test.p_value == np.mean(pseudo_f >= pseudo_f[0])
    assert test.chance == pytest.approx(np.mean(pseudo_f[1:] / (pseudo_f[1:] + 20)), rel=1e-5)


@pytest.mark.parametrize("n_matrices", [1, 18])
@pytest.mark.parametrize("by_subject", [False, True])
@pytest.mark.parametrize("names", [(), ("dose",), ("dose", "site"), ("site",)])
def test_many_batches_give_what_least_squares_gives_on_the_same_shuffles(names, by_subject, n_matrices):
    """The dose follows the batch, and the batch determines the site."""
    rng = np.random.default_rng(0)
    subjects = np.sort(rng.integers(70, size=150))
    batch = from_labels("plate", subjects % 30)
    known = {
        "dose": Variable("dose", batch.values / 10 + rng.normal(size=150)),
        "site": from_labels("site", batch.values % 2),
    }
    given = [known[name] for name in names]
    tables = rng.normal(size=(n_matrices, 150, 4)) + sum(2 * each.matrix() for each in given)
    sources = shuffles(batch.values, 99, rng, subjects if by_subject else None)
    tests = permanova([gower(squareform(pdist(table))) for table in tables], batch, sources, given, threads=2)

    def left(values, columns):
        return values - columns @ np.linalg.lstsq(columns, values, rcond=1e-9)[0]

    fixed = np.hstack([np.ones((150, 1)), *(each.matrix() for each in given)])
    added = left(batch.matrix(), fixed)
    for table, test in ((tables[0], tests[0]), (tables[-1], tests[-1])):
        full = [np.sum(left(table, np.c_[fixed, added[rows]]) ** 2) for rows in (np.arange(150), *sources)]
        r2 = (np.sum(left(table, fixed) ** 2) - np.array(full)) / np.sum((table - table.mean(axis=0)) ** 2)
        assert (test.r2, test.chance) == pytest.approx((r2[0], r2[1:].mean()), rel=1e-5)
        assert test.p_value == np.mean(r2 >= r2[0]) and test.permutations == 99


def test_only_multiples_of_a_matrix_share_its_test():
    first, second = (squareform(pdist(np.random.default_rng(seed).normal(size=(30, 3)))) for seed in range(2))
    nearly = first.copy()
    nearly[3, 4] = nearly[4, 3] = first[3, 4] * 1.0001
    inners = [gower(each) for each in (first, second, 7 * first, nearly, second, 0 * first)]
    assert first_alike(inners) == [0, 1, 0, 3, 1, 5]


def test_adjusted_p_values_are_uniform_under_confounding():
    rng, p_values = np.random.default_rng(0), []
    for seed in range(150):
        batch = from_labels("run", np.arange(40) % 8)
        term = Variable("dose", batch.values + rng.normal(size=40))
        inner = gower(squareform(pdist(rng.normal(size=(40, 4)) + batch.values[:, None])))
        p_values.append(permanova([inner], term, some_shuffles(term, 99, seed), [batch])[0].p_value)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_dispersion_and_coordinates_equal_direct_geometry():
    groups = np.arange(60) % 3
    points = np.random.default_rng(0).normal(size=(60, 2)) * (1 + groups[:, None])
    inner = gower(squareform(pdist(points)))
    spreads = [
        np.linalg.norm(points[groups == each] - points[groups == each].mean(axis=0), axis=1) for each in range(3)
    ]
    [(statistic, p_value)] = dispersion([inner], groups, shuffles(groups, 199, np.random.default_rng(0)))
    assert statistic == pytest.approx(stats.f_oneway(*spreads).statistic) and p_value < 0.02
    coordinates, shares = principal_coordinates(inner)
    assert pdist(coordinates) == pytest.approx(pdist(points)) and shares.sum() == pytest.approx(1)


def test_a_large_study_on_many_plates_says_which_tests_take_fewer_permutations():
    report = q2.check(*small_study(1001, 12, 100), "run", ["group"])
    least = report.metrics.groupby("metric")["value"].min()
    assert (least["p"], least["adjusted p"]) == (1 / 200, 1 / 1000)
    assert [note for note in report.notes if "permutations" in note] == [
        "In metrics.tsv, the tests of each variable alone use 199 permutations."
    ]

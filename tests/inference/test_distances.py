import numpy as np
import pandas as pd
import pytest
import skbio
from scipy.spatial.distance import pdist, squareform
from skbio.stats.composition import clr

from q2_batchcorrect import InputError, correct_distances
from q2_batchcorrect.spec.ports import COUNTS
from tests.leaks import confounded_labels, leaks_to_a_forest, leaks_to_feature_tests, shuffled_labels
from tests.methods.known_truth import known_study
from tests.studies import DESIGNS, real_study, scorecard, small_study


def square(points, ids, metric="euclidean"):
    return pd.DataFrame(squareform(pdist(points, metric)), ids, ids)


@pytest.fixture
def cloud():
    """Points with a run effect, a kit effect, and a group effect that follows the runs."""
    rng, ids = np.random.default_rng(0), [f"s{number}" for number in range(90)]
    run, kit = np.arange(90) % 3, np.arange(90) // 3 % 2
    case = rng.random(90) < np.array([0.2, 0.5, 0.8])[run]
    points = rng.normal(size=(90, 12)) + rng.normal(0, 2, (3, 12))[run] + np.outer(kit, rng.normal(size=12))
    points[case, :3] += 2
    return pd.DataFrame(points, ids), pd.DataFrame({"run": run, "kit": kit, "case": case}, ids)


def test_scorecard():
    scorecard("--checks", "distances", script="inference_scorecard.py")


def test_euclidean_distances_are_those_of_centred_points(cloud):
    points, metadata = cloud
    result = correct_distances(square(points, points.index), metadata, "run")
    centred = points - points.groupby(metadata["run"]).transform("mean")
    assert result.distances.to_numpy() == pytest.approx(squareform(pdist(centred)))
    axes = skbio.stats.ordination.pcoa(skbio.DistanceMatrix(pdist(centred)))
    assert abs(result.ordination.samples.to_numpy()) == pytest.approx(abs(axes.samples.to_numpy()[:, :10]), abs=1e-6)
    assert result.ordination.proportion_explained.to_numpy() == pytest.approx(axes.proportion_explained[:10])
    assert result.report.passed


def test_crossed_columns_and_a_protected_covariate_follow_least_squares(cloud):
    points, metadata = cloud
    batches = pd.get_dummies(metadata[["run", "kit"]].astype(str), drop_first=True).to_numpy(float)
    fits = np.linalg.lstsq(np.c_[batches, np.ones(90), metadata["case"]], points, rcond=None)[0]
    options = {"other_batch_columns": ["kit"], "protect": "always"}
    result = correct_distances(square(points, points.index), metadata, "run", ["case"], **options)
    assert result.distances.to_numpy() == pytest.approx(squareform(pdist(points - batches @ fits[:3])))


def test_a_real_covariate_is_protected_and_a_shuffled_one_is_not(cloud):
    points, metadata = cloud
    given = square(points, points.index)
    metadata["fake"] = metadata.groupby("run")["case"].transform(np.random.default_rng(0).permutation)
    assert "protected" in correct_distances(given, metadata, "run", ["case"]).notes[-1]
    fake, blind = (correct_distances(given, metadata, "run", names).distances for names in (["fake"], []))
    assert fake.to_numpy() == pytest.approx(blind.to_numpy())


def test_the_matrix_comes_back_in_its_own_form_and_order(cloud):
    points, metadata = cloud
    expected = correct_distances(square(points, points.index), metadata, "run", ["case"]).distances
    turned = points[::-1]
    result = correct_distances(skbio.DistanceMatrix(pdist(turned), turned.index), metadata, "run", ["case"]).distances
    assert result.ids == tuple(turned.index) and result.data == pytest.approx(expected.to_numpy()[::-1, ::-1])


def test_excluded_samples_and_the_reference_do_not_move(cloud):
    points, metadata = cloud
    given, still = square(points, points.index), (metadata["run"] == 1) | (metadata.index == "s0")
    metadata["type"] = np.where(metadata.index == "s0", "blank", "sample")
    options = {"exclude_column": "type", "exclude_values": ["blank"], "reference_batch": "1"}
    result = correct_distances(given, metadata, "run", other_batch_columns=None, **options).distances
    assert result.loc[still, still].to_numpy() == pytest.approx(given.loc[still, still].to_numpy())


@pytest.mark.parametrize("name", DESIGNS)
def test_no_two_distinct_samples_coincide(name):
    table, metadata = real_study(name)
    before = pdist(table.div(table.sum(axis=1), axis=0), "braycurtis")
    after = squareform(correct_distances(table, metadata, **DESIGNS[name], metric="braycurtis").distances.to_numpy())
    assert (after[before > 0] > 0).all()


def test_negative_squares_are_lifted():
    rng, ids = np.random.default_rng(0), list(range(60))
    points = rng.normal(size=(60, 2)) + 4 * (np.arange(60) % 2)[:, None]
    result = correct_distances(square(points, ids, "cityblock"), pd.DataFrame({"run": np.arange(60) % 2}), "run")
    assert squareform(result.distances.to_numpy()).min() > 0 and "not Euclidean" in result.notes[-1]


def test_a_table_and_a_metric_give_what_its_distances_give():
    table, metadata = small_study()
    expected = correct_distances(square(table > 0, table.index, "jaccard"), metadata, "run").distances
    result = correct_distances(table, metadata, "run", metric="jaccard").distances
    assert result.index.equals(table.index) and result.to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda frame: frame.iloc[:, :5], "name a metric"),
        (lambda frame: 1 + frame, "is not zero"),
        (lambda frame: frame.mask(np.eye(90, k=1, dtype=bool)), "'s0' and 's1' is missing"),
        (lambda frame: frame * np.arange(1, 91), "mirror image"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(cloud, damage, message):
    with pytest.raises(InputError, match=message):
        correct_distances(damage(square(cloud[0], cloud[0].index)), cloud[1], "run")


def test_a_confounded_design_is_refused(cloud):
    points, metadata = cloud
    with pytest.raises(InputError, match="'case' is confounded with 'run'"):
        correct_distances(square(points, points.index), metadata.assign(case=metadata["run"] == 0), "run", ["case"])


def corrected_for(study, label, protect):
    metadata = study.metadata.assign(fake=label)
    result = correct_distances(study.table, metadata, "run", ["fake", "group"], metric="aitchison", protect=protect)
    return result.distances.to_numpy()


def permanova_p_value(distances, label):
    """By a test that knows nothing of batches."""
    squares, rng = distances**2, np.random.default_rng(0)
    labels = np.array([label, *(rng.permutation(label) for _ in range(199))], float)
    within = sum(((side @ squares) * side).sum(axis=1) / side.sum(axis=1) for side in (labels, 1 - labels))
    return np.mean(within <= within[0])


@pytest.mark.parametrize("protect", ["evidence", "always"])
def test_a_shuffled_label_stays_hidden(protect):
    study, labels = known_study(COUNTS, 8, 15, 100), shuffled_labels(120)
    matrices = [corrected_for(study, label, protect) for label in labels]
    points = [
        skbio.stats.ordination.pcoa(skbio.DistanceMatrix(np.array(each))).samples.to_numpy()[:, :20]
        for each in matrices
    ]
    assert not leaks_to_a_forest(points, labels) and not leaks_to_feature_tests(points, labels)
    assert np.median([permanova_p_value(*pair) for pair in zip(matrices, labels, strict=True)]) > 0.05


@pytest.mark.parametrize(("protect", "leaks"), [("evidence", False), ("always", True)])
def test_a_label_that_follows_the_batches_becomes_a_finding_only_if_always_protected(protect, leaks):
    study = known_study(COUNTS, 8, 15, 100)
    labels = confounded_labels(study.metadata["run"])
    p_values = [permanova_p_value(corrected_for(study, label, protect), label) for label in labels]
    assert (np.median(p_values) <= 0.05) == leaks


def test_distances_come_closer_to_those_of_the_batch_free_study():
    study, unbiased = (known_study(COUNTS, 3, 100, 50, effect, least_prevalence=1) for effect in (1, 0))
    raw, truth = (pdist(clr(each.table + 0.5)) for each in (study, unbiased))
    corrected = correct_distances(pd.DataFrame(squareform(raw)), study.metadata, "run", ["group"]).distances.to_numpy()
    # The two studies are sequenced separately, so part of the gap is in their reads.
    assert abs(squareform(corrected) - truth).mean() < 0.4 * abs(raw - truth).mean()


def test_samples_are_judged_where_each_chip_holds_one_of_each_position():
    rng = np.random.default_rng(0)
    chip, position = np.divmod(np.arange(64), 8)
    points = rng.normal(size=(64, 6)) + rng.normal(size=(8, 6))[chip] + rng.normal(size=(8, 6))[position]
    metadata = pd.DataFrame({"chip": chip, "position": position}).rename(index="s{}".format)
    distances = pd.DataFrame(squareform(pdist(points)), metadata.index, metadata.index)
    report = correct_distances(distances, metadata, "chip", other_batch_columns=["position"]).report
    assert report.passed and "correlate 1.00" in report.findings[2].answer

"""Replicates, mocks and subjects inform `correct` and `correct_distances`, and judge them."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import q2_batchcorrect as q2
from q2_batchcorrect.errors import DesignError, DesignWarning
from tests.bridged_studies import bridged_study, costea_ratios, effect_kept, logs_of

pytestmark = pytest.mark.filterwarnings("ignore::q2_batchcorrect.errors.DesignWarning")

LINKED = {"batch_column": "run", "replicate_column": "extract"}
MOCKS = {"exclude_column": "kind", "exclude_values": ["mock"]}


def finding(report, question):
    return next(each for each in report.findings if each.question.startswith(question))


def held_out_ratio(report):
    return report.metrics.query("metric == 'held-out replicate ratio'")["value"].item()


def error(table, truth):
    """Of the difference between the runs."""
    gaps = logs_of(table) - logs_of(truth)
    second = table.index.str.startswith("b")
    return float((gaps[second].mean() - gaps[~second].mean()).std())


def euclidean(table):
    return pd.DataFrame(squareform(pdist(logs_of(table))), table.index, table.index)


def determined(metadata):
    """With a covariate that the runs determine."""
    return metadata.assign(site=metadata["run"].map({"first": "north", "second": "south"}))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("covariates", [None, ["group"]])
def test_bridges_keep_an_effect_that_lies_between_the_runs(seed, covariates):
    table, truth, metadata = bridged_study(seed)
    corrected = q2.correct(table, metadata, covariates=covariates, **LINKED).table
    assert 0.85 < effect_kept(corrected, truth, metadata) < 1.15
    assert error(corrected, truth) < error(table, truth) / 5
    assert effect_kept(q2.correct(table, metadata, "run").table, truth, metadata) < 0.4


@pytest.mark.parametrize("covariates", [None, ["group"]])
def test_the_verdict_accepts_populations_that_were_rightly_left_apart(covariates):
    table, _, metadata = bridged_study()
    result = q2.correct(table, metadata, covariates=covariates, **LINKED)
    assert result.report.verdict.startswith("The correction worked")
    fitted = result.report.metrics.query("metric == 'replicate ratio' and distance == 'Bray-Curtis'")["value"]
    assert fitted.iloc[1] < held_out_ratio(result.report) < fitted.iloc[0] / 2


def test_replicates_do_not_excuse_a_table_that_keeps_its_bias_or_loses_its_biology():
    table, _, metadata = bridged_study()
    assert "incomplete" in q2.evaluate(table, table, metadata, covariates=["group"], **LINKED).verdict
    levelled = q2.correct(table, metadata, "run").table
    report = q2.evaluate(table, levelled, metadata, covariates=["group"], **LINKED)
    assert finding(report, "Biology").passed is False


def test_runs_without_a_bias_come_back_nearly_as_they_were():
    table, _, metadata = bridged_study(bias=0)
    plain, linked = (q2.correct(table, metadata, **each).table for each in ({"batch_column": "run"}, LINKED))
    assert error(linked, table) < error(plain, table) / 5


def test_a_design_that_the_runs_determine_needs_replicates():
    table, truth, metadata = bridged_study()
    metadata = determined(metadata)
    with pytest.raises(DesignError, match="replicate_column"):
        q2.correct(table, metadata, "run", ["site"])
    with pytest.raises(DesignError, match="No specimen in 'extract' links"):
        q2.correct(table, metadata.assign(extract=metadata["run"]), covariates=["site"], **LINKED)
    with pytest.raises(DesignError, match="Leave zeros"):
        q2.correct(table, metadata, covariates=["site"], zeros="trim", **LINKED)
    result = q2.correct(table, metadata, covariates=["site"], **LINKED)
    assert effect_kept(result.table, truth, metadata) > 0.85
    assert result.report.passed
    assert q2.check(table, metadata, covariates=["site"], **LINKED).verdict.startswith("Go ahead")


def test_bridges_need_no_value_of_the_covariate():
    table, truth, metadata = bridged_study()
    unlabelled = metadata.assign(group=metadata["group"].mask(metadata["extract"].notna()))
    result = q2.correct(table, unlabelled, covariates=["group"], **LINKED)
    assert effect_kept(result.table, truth, metadata) > 0.85
    assert result.report.passed


def test_one_bridge_cannot_be_left_out_so_the_verdict_cannot_tell():
    table, _, metadata = bridged_study(bridges=1)
    report = q2.correct(table, metadata, **LINKED).report
    assert report.verdict.startswith("Cannot tell") and finding(report, "Replicates").passed is None


def test_check_says_how_the_runs_are_linked_and_forecasts_with_the_replicates():
    table, _, metadata = bridged_study()
    reports = [q2.check(table, metadata, covariates=["group"], **each) for each in ({"batch_column": "run"}, LINKED)]
    without, linked = (each.metrics.query("metric == 'weak planted effects kept'")["value"].item() for each in reports)
    assert abs(linked - 1) < abs(without - 1) / 2
    assert "6 specimens" in finding(reports[1], "Do replicates link").answer


def test_mocks_measure_the_features_that_they_hold_and_come_back_unchanged():
    table, truth, metadata = bridged_study(bridges=0, mocks=3)
    is_mock = metadata["kind"] == "mock"
    with pytest.warns(DesignWarning, match="only mock communities"):
        result = q2.correct(table, metadata, covariates=["group"], **LINKED, **MOCKS)
    assert result.table[is_mock].equals(table[is_mock])
    held = table.columns[:20]
    assert error(result.table.loc[~is_mock, held], truth.loc[~is_mock, held]) < 0.2
    assert not result.report.passed
    whole = q2.correct(table, metadata, covariates=["group"], protect="always", **LINKED, **MOCKS).table
    others = table.columns[20:]
    assert error(whole.loc[~is_mock, others], table.loc[~is_mock, others]) < 0.05


@pytest.mark.parametrize("action", ["correct", "correct_distances"])
def test_a_swap_is_named_and_does_not_bend_the_fit(action):
    table, _, metadata = bridged_study()
    swapped = table.rename(index={"b-again0": "b-again1", "b-again1": "b-again0"})
    unnamed = metadata.assign(extract=metadata["extract"].replace({"e0": np.nan, "e1": np.nan}))
    given = swapped if action == "correct" else euclidean(swapped)
    with pytest.warns(DesignWarning, match="'b-again0', 'b-again1' are unlike"):
        result = getattr(q2, action)(given, metadata, **LINKED)
    expected = getattr(q2, action)(given, unnamed, **LINKED)
    assert "Check them for a swap" in result.report.verdict
    output = "table" if action == "correct" else "distances"
    np.testing.assert_allclose(getattr(result, output), getattr(expected, output), atol=1e-6)


def test_a_column_that_links_nothing_or_pairs_strangers_changes_nothing():
    table, _, metadata = bridged_study(bridges=0)
    plain = q2.correct(table, metadata, "run").table
    for samples, message in ((["a0", "a1"], "did not help"), (["a0", "b0"], "are unlike")):
        named = metadata.assign(extract=pd.Series("x", samples))
        with pytest.warns(DesignWarning, match=message):
            assert q2.correct(table, named, **LINKED).table.equals(plain)


def test_order_does_not_matter_and_a_meaningless_label_hardly_does():
    table, _, metadata = bridged_study()
    plain = q2.correct(table, metadata, **LINKED).table
    turned = q2.correct(table.iloc[::-1, ::-1], metadata.iloc[::-1], **LINKED).table
    assert turned.loc[table.index, table.columns].equals(plain)
    coin = np.random.default_rng(0).choice(["heads", "tails"], len(table))
    assert error(q2.correct(table, metadata.assign(coin=coin), covariates=["coin"], **LINKED).table, plain) < 0.02


@pytest.mark.parametrize("covariates", [None, ["group"], ["site"]])
def test_distances_are_moved_by_the_bias_alone(covariates):
    table, truth, metadata = bridged_study()
    result = q2.correct_distances(euclidean(table), determined(metadata), covariates=covariates, **LINKED)
    plain = q2.correct_distances(euclidean(table), metadata, "run")
    ours, theirs = (abs(each.distances - euclidean(truth)).to_numpy().mean() for each in (result, plain))
    assert ours < theirs / 3
    assert result.report.verdict.startswith("The correction worked")
    assert held_out_ratio(result.report) < 0.4


def test_subjects_link_runs_more_weakly_than_replicates():
    errors = []
    for noise, options in ((0.15, LINKED), (0.5, {"batch_column": "run", "subject_column": "extract"})):
        table, truth, metadata = bridged_study(bridges=10, noise=noise)
        metadata["extract"] = metadata["extract"].fillna(metadata.index.to_series())
        errors.append(error(q2.apply(table, metadata, q2.fit(table, metadata, **options)).table, truth))
    assert errors[0] < errors[1] < error(q2.correct(table, metadata, "run").table, truth) / 2


def test_a_few_subjects_sampled_often_are_no_batch_effect():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(10), 8)
    logs = rng.normal(0, 1, 80) + rng.normal(0, 1, (10, 80))[subject] + rng.normal(0, 0.3, (80, 80))
    table = pd.DataFrame(rng.poisson(200 * np.exp(logs))).rename(index=str, columns=str)
    metadata = pd.DataFrame({"run": subject // 5, "subject": subject}, table.index)
    assert not q2.correct(table, metadata, "run").table.equals(table)
    assert q2.correct(table, metadata, "run", subject_column="subject").table.equals(table)


def test_three_donors_of_costea_bridge_its_protocols():
    assert costea_ratios(range(12))["replicates"].mean() <= 0.5

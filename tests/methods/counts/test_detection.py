"""What may happen to zeros, in every mode of every method."""

import numpy as np
import pandas as pd
import pytest

import q2_batchcorrect as q2
from tests.studies import scorecard, small_study

FILLING = {
    "match": ("correct", {"zeros": "match"}),
    "conqur": ("conqur", {}),
    "nb_cqr": ("nb_cqr", {}),
    "tune_conqur": ("tune_conqur", {"quantile_levels": 19}),
    "abaco": ("abaco", {"training_length": 0.2, "device": "cpu"}),
}
CHANGING = FILLING | {"trim": ("correct", {"zeros": "trim"})}


def run(method, table, metadata):
    return getattr(q2, method[0])(table, metadata, "run", **method[1])


@pytest.fixture
def uneven():
    """The second and third runs miss half of what the first detects, in half of the features."""
    table, metadata = small_study(150, 60)
    missed = (np.random.default_rng(0).random(table.shape) < 0.5) & (np.arange(60) % 2 == 1)
    return table.mask(missed & (metadata[["run"]] != "run0").to_numpy(), 0), metadata


@pytest.mark.parametrize("name", ["correct", "combat", "limma", "mean_center", "plsda", "mmuphin", "combat_seq"])
def test_presence_is_kept(name, uneven):
    assert (getattr(q2, name)(*uneven, "run").table > 0).equals(uneven[0] > 0)


def test_the_default_needs_no_seed(uneven):
    assert q2.correct(*uneven, "run", random_seed=1).table.equals(q2.correct(*uneven, "run", random_seed=2).table)


def test_uneven_detection_is_marked_and_the_verdict_says_what_to_use(uneven):
    result = q2.correct(*uneven, "run", ["group"])
    marked = result.status["detail"].str.contains("detection depends on the batch").to_numpy()
    assert marked[1:30:2].mean() > 0.8 and marked[::2].mean() < 0.2
    assert result.report.passed and "use correct_distances" in result.report.verdict
    assert [each.passed for each in result.report.findings if "detect" in each.question] == [False]


def test_trim_levels_detection_and_invents_nothing(uneven):
    table, metadata = uneven
    trimmed = q2.correct(table, metadata, "run", zeros="trim").table
    assert not ((table == 0) & (trimmed > 0)).any(axis=None)
    before, after = ((each > 0).sum(axis=1).groupby(metadata["run"]).mean() for each in (table, trimmed))
    assert after.max() / after.min() < 1.03 and before.max() / before.min() > 1.25


def test_trim_invents_nothing_in_a_new_batch(uneven):
    table, metadata = uneven
    known = metadata["run"] != "run2"
    applied = q2.apply(table, metadata, q2.fit(table[known], metadata, "run", zeros="trim")).table
    assert not ((table == 0) & (applied > 0)).any(axis=None) and not applied[~known].equals(table[~known])


@pytest.mark.parametrize("method", FILLING.values(), ids=FILLING)
def test_a_fill_is_a_trace_and_a_failed_library_gets_none(method, uneven):
    table, metadata = uneven
    table.loc[metadata["run"] == "run0"] *= 2
    table.loc["s1", table.columns[2:]] = 0
    corrected = run(method, table, metadata).table
    fills = corrected.where(table == 0, 0)
    assert fills.to_numpy().sum() > 0 and not fills.loc["s1"].any()
    assert (fills.max(axis=1) <= np.maximum(1, 0.001 * corrected.sum(axis=1))).all()


def test_a_fill_is_a_trace_of_relative_abundances_too(uneven):
    table = uneven[0].div(uneven[0].sum(axis=1), axis=0)
    corrected = q2.correct(table, uneven[1], "run", zeros="match").table
    assert 0 < corrected.where(table == 0, 0).to_numpy().max() <= 0.001 + 1e-12
    assert corrected.sum(axis=1).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("method", CHANGING.values(), ids=CHANGING)
def test_runs_that_differ_only_in_depth_stay_equally_rich_once_rarefied(method):
    rng, deep = np.random.default_rng(0), np.arange(120) % 2 == 1
    weights = rng.lognormal(0, 2, 150) * rng.lognormal(0, 1, (120, 150))
    counts = rng.multinomial(np.where(deep, 10_000, 1_000), weights / weights.sum(axis=1, keepdims=True))
    corrected = run(method, pd.DataFrame(counts), pd.DataFrame({"run": 1 * deep})).table.to_numpy()
    richness = np.array([np.count_nonzero(rng.multivariate_hypergeometric(row, 900)) for row in corrected])
    assert richness[deep].mean() == pytest.approx(richness[~deep].mean(), rel=0.05)


@pytest.mark.parametrize("method", CHANGING.values(), ids=CHANGING)
def test_batches_come_to_one_depth_by_one_factor_each(method, uneven):
    table, metadata = uneven
    table.loc[metadata["run"] == "run1"] *= 3
    result = run(method, table, metadata)
    totals = result.table.sum(axis=1)
    factors = (totals / table.sum(axis=1)).groupby(metadata["run"])
    assert (factors.max() / factors.min()).max() < 1.001 and any("one factor" in note for note in result.notes)
    medians = totals.groupby(metadata["run"]).median()
    assert medians.max() / medians.min() < 1.001


def test_scorecard_for_trim():
    scorecard("--option", "zeros='trim'", "--checks", "trim", "null", "confounded")


def test_scorecard_for_match():
    scorecard("--option", "zeros='match'", "--checks", "removal", "null", "confounded", "power", "depth")

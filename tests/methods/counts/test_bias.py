"""The estimate behind `correct`, against a known truth."""

import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect import correct
from tests.studies import bray_curtis_between, real_study, small_study


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


def sequenced(weights, depths, rng):
    counts = rng.multinomial(depths, weights / weights.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, [f"s{row:03}" for row in range(len(counts))]).add_prefix("f")


def sheet(table, **columns):
    return pd.DataFrame({name: [f"{name}{value}" for value in values] for name, values in columns.items()}, table.index)


@pytest.mark.parametrize("n_features", [7, 60, 3000])
def test_a_known_bias_is_undone_from_a_mock_community_to_thousands_of_features(n_features):
    rng, run = np.random.default_rng(0), np.arange(12) % 2
    truth = rng.lognormal(0, 0.7, n_features) * rng.lognormal(0, 0.1, (12, n_features))
    table = sequenced(truth * rng.lognormal(0, 1, n_features) ** run[:, None], 300 * n_features, rng)
    corrected = correct(table, sheet(table, run=run), "run", reference_batch="run0").table
    truth = shares(pd.DataFrame(truth))[run == 1]
    assert bray_curtis_between(truth, shares(corrected)[run == 1]) < 0.2 * bray_curtis_between(
        truth, shares(table)[run == 1]
    )


@pytest.mark.parametrize("as_proportions", [False, True])
def test_depth_does_not_move_the_estimate(as_proportions):
    rng, run = np.random.default_rng(0), np.arange(400) % 2
    weights = rng.lognormal(0, 2, 150) * rng.lognormal(0, 0.8, (400, 150))
    bias = np.where(np.arange(150) % 2, 2.0, 0.5)
    table = sequenced(weights * bias ** run[:, None], np.where(run, 1_000, 100_000), rng)
    given = shares(table) if as_proportions else table
    model = correct(given, sheet(table, run=run), "run", reference_batch="run0").model
    errors = pd.Series(model.steps[0].log_bias[1], model.feature_ids) - pd.Series(np.log(bias), table.columns)
    reads = table[run == 1].mean()
    assert abs(errors[reads.between(0.2, 1)].mean() - errors[reads > 5].mean()) < 0.06


def test_batches_that_differ_by_chance_come_back_as_they_were():
    unchanged = []
    for seed in range(20):
        table, metadata = small_study(seed=seed, batch_effect=0)
        unchanged.append(correct(table, metadata, "run", ["group"]).table.equals(table))
    assert sum(unchanged) >= 17


def test_a_lone_biased_feature_is_corrected():
    table, metadata = small_study(120, 300, batch_effect=0)
    table.loc[metadata["run"] == "run1", "f8"] *= 6
    means = shares(correct(table, metadata, "run").table)["f8"].groupby(metadata["run"]).mean()
    assert means.max() < 1.6 * means.min()


def test_one_odd_batch_among_many_is_brought_back():
    table, metadata = small_study(240, 100, n_batches=12, batch_effect=0)
    odd, biased = metadata["run"] == "run3", table.copy()
    biased[odd] = (table[odd] * np.random.default_rng(0).lognormal(0, 1, 100)).round().astype(int)
    corrected = shares(correct(biased, metadata, "run").table)
    raw_error = bray_curtis_between(shares(table)[odd], shares(biased)[odd])
    assert bray_curtis_between(shares(table)[odd], corrected[odd]) < 0.45 * raw_error
    assert bray_curtis_between(shares(table)[~odd], corrected[~odd]) < 0.15 * raw_error


@pytest.mark.parametrize(("protect", "least"), [("evidence", 0.8), ("always", 0.93)])
def test_an_effect_that_follows_the_batches_is_not_taken_for_batch(protect, least):
    rng, run, case, kept = np.random.default_rng(0), np.arange(80) // 40, np.repeat([1, 0, 1], [4, 40, 36]), []
    for _ in range(8):
        weights = rng.lognormal(0, 1, 80) * rng.lognormal(0, 1, (80, 80))
        weights[case == 1, :10] *= 6
        table = sequenced(weights * rng.lognormal(0, 1, (2, 80))[run], 50_000, rng)
        logs = np.log(correct(table, sheet(table, run=run, case=case), "run", ["case"], protect=protect).table + 0.5)
        gaps = logs[case == 1].mean() - logs[case == 0].mean()
        kept.append((gaps[:10].mean() - gaps[10:].mean()) / np.log(6))
    assert least < np.mean(kept) < 1.1


def test_specimens_run_in_every_batch_are_found_and_used():
    rng, run, specimen = np.random.default_rng(0), np.arange(18) // 6, np.arange(18) % 6
    weights = rng.lognormal(0, 2, (6, 150))[specimen] * rng.lognormal(0, 0.5, (3, 150))[run]
    table = sequenced(weights, 200_000, rng)
    result = correct(table, sheet(table, run=run), "run")
    before, after = (bray_curtis_between(each[:6], each[6:12]) for each in (table, result.table))
    assert after < 0.25 * before and any("18 samples closely match" in note for note in result.notes)


@pytest.mark.parametrize(("name", "batch_column"), [("crc", "studyID"), ("cardia", "batchid"), ("anaerobic", "date")])
def test_different_specimens_are_not_taken_for_repeats(name, batch_column):
    assert not any("closely match" in note for note in correct(*real_study(name), batch_column).notes)

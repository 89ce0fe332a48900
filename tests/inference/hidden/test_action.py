import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import q2_batchcorrect as q2
from q2_batchcorrect.data.methylation import study as methylation
from tests import leaks
from tests.inference.hidden.unrecorded import made
from tests.studies import bray_curtis_between

KINDS = ["counts", "betas"]
METHODS = ["sva", "ruv"]


def run(study, table=None, **options):
    table = study.table if table is None else table
    return q2.hidden_factors(table, study.metadata, **{"covariates": ["group"]} | options)


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


def comparable(kind, table):
    return (shares(table) if kind == "counts" else table).to_numpy()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_that_follows_the_label_goes_and_a_planted_effect_stays(kind, method):
    study = made(kind, 120, effect=2, follows=0.8, depths=(4.5, 5))
    result = run(study, method=method)
    assert abs(np.corrcoef(result.factors["factor_1"], study.metadata["run"] == "run0")[0, 1]) > 0.95
    case = study.metadata["group"] == "case"
    tables = (study.table, result.table, study.clean)
    if kind == "counts":
        before, after = (bray_curtis_between(shares(each), shares(study.clean)) for each in tables[:2])
        logs = [np.log(shares(each).where(each > 0)) for each in tables]
    else:
        logs = [logit(each) for each in tables]
        before, after = (abs(each - logs[2]).mean().mean() for each in logs[:2])
    assert after < 0.5 * before
    kept, true = ((each[case].mean() - each[~case].mean())[study.planted] for each in logs[1:])
    assert 0.9 < (kept * true).sum() / (true**2).sum() < 1.1


@pytest.mark.parametrize("method", METHODS)
def test_a_strong_and_wide_effect_does_not_become_a_factor(method):
    study = made("betas", batch=0.5)
    case = (study.metadata["group"] == "case").to_numpy()
    effects = np.random.default_rng(1).normal(0, 2, 300)
    result = run(study, logit(study.table) + np.outer(case, effects), scale="m-values", method=method)
    assert abs(np.corrcoef(result.factors["factor_1"], study.metadata["run"] == "run0")[0, 1]) > 0.9
    gaps = result.table[case].mean() - result.table[~case].mean()
    assert gaps @ effects / (effects @ effects) > 0.95


def leaked(kind, labels_of, **options):
    study = made(kind, 80, runs=4)
    labels = labels_of(study.metadata["run"])
    results = (
        q2.hidden_factors(study.table, study.metadata.assign(coin=each), None, ["coin"], **options) for each in labels
    )
    tables = [comparable(kind, result.table) for result in results]
    return leaks.leaks_to_a_forest(tables, labels) | leaks.leaks_to_feature_tests(tables, labels)


def shuffled(runs):
    return leaks.shuffled_labels(len(runs))


@pytest.mark.parametrize("n_factors", [None, 15])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_random_label_does_not_show_in_the_table(kind, method, n_factors):
    assert not leaked(kind, shuffled, method=method, n_factors=n_factors)


@pytest.mark.parametrize("method", METHODS)
def test_nor_does_one_that_follows_the_batch(method):
    assert not leaked("betas", leaks.confounded_labels, method=method)


@pytest.mark.parametrize("options", [{"method": "ruv"}, {"n_factors": 15}])
def test_the_published_tables_fail_that_test(options):
    assert "false positives" in leaked("betas", shuffled, as_published=True, **options)


def test_a_random_label_of_subjects_is_not_taken_for_evidence():
    rng = np.random.default_rng(0)
    study = made("betas", batch=2, runs=2)
    subject = np.arange(60) % 12
    table = logit(study.table) + rng.normal(size=(12, 300))[subject]
    coin = np.isin(subject, [0, 2, 4, 6, 8, 1, 3])
    metadata = study.metadata.assign(subject=subject, coin=coin)
    result = q2.hidden_factors(table, metadata, covariates=["coin"], subject_column="subject", scale="m-values")
    blind = table - np.outer(result.factors, np.polyfit(result.factors["factor_1"], table, 1)[0])
    assert abs(result.table - blind).mean().mean() < 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_factor_the_table_comes_back_as_it_was(kind):
    study = made(kind, batch=0)
    result = run(study)
    assert result.factors.shape == (60, 0) and result.table.equals(study.table)
    assert result.report.passed and result.report.verdict == "No hidden factor was found."
    assert "gave 0 factors" in result.methods


@pytest.mark.parametrize("kind", KINDS)
def test_order_and_threads_do_not_matter_and_excluded_samples_come_back(kind):
    study = made(kind, effect=2)
    study.metadata["kind"] = ["blank"] * 3 + ["sample"] * 57
    blanks = {"exclude_column": "kind", "exclude_values": ["blank"]}
    first = run(study, threads=1, **blanks)
    second = run(study, study.table.iloc[::-1, ::-1], threads=2, **blanks)
    assert list(second.factors.index) == list(study.table.index[:2:-1])
    pd.testing.assert_frame_equal(second.factors.iloc[::-1], first.factors)
    pd.testing.assert_frame_equal(second.table.iloc[::-1, ::-1], first.table)
    assert first.table.iloc[:3].equals(study.table.iloc[:3])


def test_counts_keep_their_totals_and_zeros_and_shares_stay_shares():
    study = made("counts")
    table = run(study).table
    assert table.sum(axis=1).equals(study.table.sum(axis=1)) and (table > 0).equals(study.table > 0)
    of_shares = run(study, shares(study.table)).table
    np.testing.assert_allclose(of_shares.sum(axis=1), 1)
    assert bray_curtis_between(of_shares, shares(table)) < 0.02


def test_gaps_stay_and_probes_beyond_the_draw_are_adjusted(monkeypatch):
    monkeypatch.setattr(methylation, "MOST_DRAWN", 100)
    study = made("betas", batch=2)
    table = study.table.mask(np.random.default_rng(1).random(study.table.shape) < 0.1)
    table.iloc[:, 0] = np.nan
    table.iloc[:, 1] = 0
    result = run(study, table)
    assert result.table.isna().equals(table.isna()) and (result.table.iloc[:, 1] == 0).all()
    errors = [abs(logit(each) - logit(study.clean)).mean().iloc[2:] for each in (table, result.table)]
    assert (errors[1] < errors[0]).mean() > 0.85 and errors[1].mean() < 0.3 * errors[0].mean()


def test_a_known_batch_is_no_factor_and_is_removed_too():
    study = made("betas")
    result = run(study, batch_column="run")
    assert result.factors.empty
    assert abs(logit(result.table).groupby(study.metadata["run"]).mean().diff().iloc[1]).max() < 0.01


def test_the_report_names_the_column_behind_a_factor(tmp_path):
    study = made("counts")
    study.metadata["age"] = np.where(np.arange(60) < 5, np.nan, np.random.default_rng(0).normal(size=60))
    result = run(study)
    assert result.report.passed and result.report.verdict.endswith("go closely with a factor: 'run'.")
    result.report.save(tmp_path)
    closest = pd.read_csv(tmp_path / "relations.tsv", sep="\t").iloc[0]
    explained = np.corrcoef(result.factors["factor_1"], study.metadata["run"] == "run0")[0, 1] ** 2
    assert closest["share explained"] == pytest.approx(1 - (1 - explained) * 59 / 58, abs=1e-4)


def test_the_report_fails_a_factor_that_nearly_is_the_label_and_a_published_table():
    assert "can hardly be told" in run(made("betas", 120, batch=2, follows=0.99)).report.verdict
    assert not run(made("betas"), as_published=True).report.passed
    assert run(made("betas", 4), scale="beta").report.verdict.startswith("Cannot tell")


def test_each_setting_shows_in_the_paragraph():
    study = made("betas", 30)
    published = {"as_published": True, "method": "ruv"}
    settings = [{}, {"method": "ruv"}, {"n_factors": 1}, {"batch_column": "run"}, {"covariates": None}]
    settings += [{"as_published": True}, published, published | {"n_controls": 50}, published | {"n_factors": 2}]
    settings += [published | {"n_factors": 2, "ruv2": True}, {"random_seed": 1}]
    assert len({run(study, **each).methods for each in settings}) == len(settings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_factors": 90}, "allow at most 56"),
        ({"covariates": None, "as_published": True}, "need a variable of interest"),
        ({"as_published": True, "method": "ruv", "ruv2": True}, "Give n_factors"),
        ({"as_published": True, "n_controls": 20}, "need method='ruv'"),
        ({"batch_column": "copy"}, "'group' is confounded with 'copy'"),
        ({"batch_column": "run", "other_batch_columns": ["copy"]}, "determine some of the covariates"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    study = made("betas")
    study.metadata["copy"] = study.metadata["group"]
    with pytest.raises(q2.InputError, match=message):
        run(study, **options)

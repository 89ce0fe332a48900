import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import q2_batchcorrect as q2
from q2_batchcorrect.interfaces.command import main
from tests.studies import DESIGNS, bray_curtis_between, bray_curtis_r2, read_shared, real_study, scorecard, small_study

CONTROLS = {"batch_column": "run", "control_column": "group", "control_level": "control"}


@pytest.mark.parametrize(
    ("name", "method", "options"),
    [
        ("combat", q2.combat, {}),
        ("limma", q2.limma, {}),
        ("bmc", q2.mean_center, {}),
        ("plsda-batch", q2.plsda, {}),
        ("plsda-batch-canonical", q2.plsda, {"canonical": True}),
        ("plsda-batch-weighted", q2.plsda, {"weighted": True}),
    ],
)
def test_log_ratios_equal_r(name, method, options):
    result = method(*real_study("anaerobic"), **DESIGNS["anaerobic"], **options, as_published=True)
    assert abs(result.log_ratios - read_shared(f"reference/anaerobic/clr-{name}")).to_numpy().max() < 1e-4


@pytest.mark.parametrize("name", ["cardia", "anaerobic", "crc"])
@pytest.mark.parametrize("method", ["combat_seq", "mmuphin"])
def test_counts_are_close_to_r(method, name):
    corrected = getattr(q2, method)(*real_study(name), **DESIGNS[name], as_published=True).table
    assert bray_curtis_between(corrected, read_shared(f"reference/{name}/{method.replace('_', '-')}")) < 0.01


@pytest.mark.parametrize("method", ["combat_seq", "mmuphin", "combat", "limma", "mean_center", "plsda"])
def test_defaults_pass_the_scorecard(method):
    scorecard("cardia", "--action", method, "--checks", "floor", "null")


def test_percentiles_equal_the_reference_where_a_feature_was_seen():
    (table, metadata), expected = real_study("crc", "relative"), read_shared("reference/crc/percentile").dropna(axis=1)
    result = q2.percentile(table, metadata, "studyID", "study_condition", "control", as_published=True)
    assert set(result.table) == set(expected) == set(result.status.index[result.status["outcome"] == "corrected"])
    assert (abs(result.table - expected)[table[result.table.columns] > 0].max() < 1e-5).all()
    assert len(result.status) == table.shape[1]


@pytest.mark.parametrize("name", ["anaerobic", "crc"])
def test_default_percentiles_hide_a_random_label_that_the_published_ones_leak(name):
    (table, metadata), batch, aucs = real_study(name), DESIGNS[name]["batch_column"], {False: [], True: []}
    for seed in range(1200 // len(table)):
        coin = pd.Series(np.random.default_rng(seed).permutation(len(table)) % 2, table.index)
        for published in (False, True)[: 2 - bool(seed)]:
            ranks = q2.percentile(table, metadata.assign(coin=coin), batch, "coin", "0", as_published=published).table
            aucs[published].append(
                cross_val_score(RandomForestClassifier(30, random_state=0), ranks, coin, scoring="roc_auc").mean()
            )
    assert abs(np.mean(aucs[False]) - 0.5) <= 0.06 < aucs[True][0] - 0.5


def test_default_percentiles_remove_the_batch_and_keep_the_biology(study):
    table, metadata = study
    ranks = q2.percentile(table, metadata, **CONTROLS).table
    assert bray_curtis_r2(ranks, metadata["run"]) < 0.03 and ranks.loc[metadata["group"] == "case", "f0"].mean() > 70


def test_a_batch_without_controls_is_named(study):
    table, metadata = study
    with pytest.raises(q2.InputError, match=r"'run2' have no sample with 'control'.*use `correct`"):
        q2.percentile(
            table, metadata.assign(group=metadata["group"].mask(metadata["run"] == "run2", "case")), **CONTROLS
        )
    with pytest.raises(q2.InputError, match=r"has no 'healthy'.*'control'"):
        q2.percentile(table, metadata, **CONTROLS | {"control_level": "healthy"})


def test_the_plain_command_writes_log_ratios_and_fewer_features(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study[0].T.assign(taxonomy=study[0].columns).to_csv("table.csv")
    study[1].to_csv("metadata.csv")
    given = "table.csv metadata.csv --batch-column run --overwrite --output-dir out"
    assert main(f"limma {given}".split()) == 0
    assert np.allclose(
        pd.read_csv("out/log-ratios.tsv", sep="\t", index_col=0).T, q2.limma(*study, "run").log_ratios, atol=1e-6
    )
    assert main(f"percentile {given} --control-column group --control-level control --min-prevalence 0.7".split()) == 0
    written = pd.read_csv("out/table.tsv", sep="\t", index_col=0)
    assert 0 < len(written) < 40 and list(written["taxonomy"]) == list(written.index)


def test_compare_recommends_a_method_and_lists_refusals(study, tmp_path):
    report = q2.compare(*study, "run", ["age"], methods=["correct", "abaco"], shuffles=6)
    assert report.passed and report.verdict.startswith("Use correct")
    assert "is numeric" in report.save(tmp_path).read_text()


def test_a_method_that_leaks_cannot_win():
    report = q2.compare(*real_study("cardia"), **DESIGNS["cardia"], methods=["conqur"], as_published=True)
    assert not report.passed and report.verdict.startswith("No method is recommended")


def test_compare_knows_when_none_is_needed_and_takes_methylation():
    assert "none is needed" in q2.compare(*small_study(batch_effect=0), "run", methods=["limma"], shuffles=1).verdict
    made = q2.simulate(scenario="methylation", n_samples=60, n_features=200)
    assert q2.compare(made.table, made.metadata, "batch", ["group"]).verdict.startswith("Use correct")

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import q2_batchcorrect as q2
from q2_batchcorrect import compare
from q2_batchcorrect.data.counts.known_batches import CountTruth
from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.methods.counts import limma, mmuphin
from q2_batchcorrect.methods.registry import method_options
from q2_batchcorrect.spec.assessments import CompareOptions
from tests.assess.confounded import DESIGN, confounded_study
from tests.studies import small_study


def compared(kind="counts", batch_effect=1.0, size=40, **options):
    table, metadata, coverage = confounded_study(kind, size // 2, size, batch_effect=batch_effect)
    return compare(table, metadata, **DESIGN, coverage=coverage, shuffles=4, **options)


def measure(report, name):
    return report.metrics.query("metric == @name").set_index("table")["value"]


def tamper(monkeypatch, change):
    """limma, with `change` applied to its dense output."""
    honest = limma.correct

    def tampered(study, options):
        corrected = honest(study, options).counts()
        return replace(corrected, values=sparse.csc_matrix(change(corrected.values.toarray(), study)))

    monkeypatch.setattr(limma, "correct", tampered)


@pytest.mark.parametrize(
    ("kind", "method"),
    [("counts", "correct"), ("proportions", "correct"), ("betas", "combat_met"), ("reads", "combat_biseq")],
)
def test_a_real_batch_effect_is_worth_correcting(kind, method):
    report = compared(kind, methods=[method])
    assert report.passed and report.verdict.startswith(f"Use {method}")
    assert measure(report, "error left")[method] < 0.6
    assert measure(report, "strong effects kept")[method] > 0.9


@pytest.mark.parametrize("kind", ["counts", "betas", "reads"])
def test_made_up_batch_effects_are_as_large_as_the_real_ones(kind):
    def gap(study):
        testbed = study.testbed()
        logs = testbed.logs(testbed.values, np.arange(120))
        return np.nanmean(logs[:40], axis=0) - np.nanmean(logs[40:], axis=0)

    table, metadata, coverage = confounded_study(kind, minority=20)
    study = open_study(table, metadata, CompareOptions(**DESIGN), coverage)
    truth, rng = study.known_truth(), np.random.default_rng(0)
    for each in truth.kinds:
        made_up = gap(truth.trial(each, rng.permutation(80), rng)[0])
        assert np.polyfit(gap(study), made_up, 1)[0] == pytest.approx(1, abs=0.1)


def test_noise_mixes_the_batches_and_loses(monkeypatch):
    rng = np.random.default_rng(0)
    tamper(monkeypatch, lambda values, study: rng.permuted(values, axis=0))
    report = compared(methods=["limma"])
    assert measure(report, "batch removed")["limma"] > 0.9 and measure(report, "error left")["limma"] > 1
    assert not report.passed and report.verdict.startswith("No method is recommended")


def test_invented_detections_are_shown_and_lose_a_tie(monkeypatch, study):
    honest = mmuphin.correct
    options = method_options("mmuphin", CompareOptions(**DESIGN))
    tamper(monkeypatch, lambda values, study: np.maximum(honest(study, options).values.toarray(), 0.01))
    report = compare(*study, **DESIGN, methods=["limma", "mmuphin"], shuffles=4)
    assert report.verdict.startswith("Use mmuphin") and "It ties with limma" in report.verdict
    zeros = (study[0] == 0).to_numpy()
    assert measure(report, "detections invented")["limma"] == pytest.approx(zeros.sum() / (~zeros).sum())


def test_the_order_of_the_methods_changes_nothing():
    methods = ["limma", "mean_center", "combat"]
    assert compared(methods=methods).verdict == compared(methods=methods[::-1]).verdict


def test_a_tiny_study_cannot_tell():
    report = compared(size=4, methods=["limma"])
    assert not report.passed and report.verdict.startswith("Cannot tell")


def test_a_method_for_one_batch_column_says_so(tmp_path):
    table, metadata, _ = confounded_study("counts", minority=20, batch_effect=0)
    metadata["kit"] = np.arange(80) % 2
    table.iloc[::2, :40] *= 5
    report = compare(table, metadata, **DESIGN, other_batch_columns=["kit"], methods=["correct", "limma"], shuffles=4)
    assert report.verdict.startswith("Use correct") and measure(report, "error left")["correct"] < 0.4
    assert "limma corrects one batch column only" in report.save(tmp_path).read_text()


def test_a_method_that_leaks_a_confounded_label_cannot_win():
    table, metadata, _ = confounded_study("betas")
    report = compare(table, metadata, **DESIGN, methods=["combat_m"], as_published=True, shuffles=4)
    assert measure(report, "error left")["combat_m"] < 0.9
    assert not report.passed and "each one leaks" in report.verdict


def test_the_made_up_studies_foretell_the_error_on_a_simulated_one():
    def distance(table):
        return CountTruth.error(sparse.csc_matrix(table), truth.div(truth.sum(axis=1), axis=0).to_numpy())

    table, metadata = small_study(90, 60)
    truth, _ = small_study(90, 60, batch_effect=0)
    foretold = measure(
        compare(table, metadata, **DESIGN, methods=["mmuphin", "conqur"], shuffles=1), "error left, bias"
    )
    for name in foretold.index:
        left = distance(getattr(q2, name)(table, metadata, **DESIGN).table) / distance(table)
        assert foretold[name] == pytest.approx(left, abs=0.12)  # Both are single draws of a study of 90.

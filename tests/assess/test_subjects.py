"""Repeated measures: with `subject_column`, no report counts a subject's samples as separate evidence."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import q2_batchcorrect as q2
from q2_batchcorrect.methods.counts import limma

DESIGN = {"batch_column": "run", "covariates": ["group"]}
MOUSE, VISIT = np.divmod(np.arange(240), 4)

REPORTS = {
    "check": lambda table, metadata, **options: q2.check(table, metadata, **options),
    "evaluate": lambda table, metadata, **options: q2.evaluate(table, table, metadata, **options),
    "correct": lambda table, metadata, **options: q2.correct(table, metadata, **options).report,
    "correct_distances": lambda *study, **options: q2.correct_distances(*study, metric="braycurtis", **options).report,
}


def mice(run=MOUSE % 3, batch_effect=0):
    """Sixty mice that differ from each other, each sampled four times. The group has no effect."""
    rng = np.random.default_rng(1)
    logs = rng.normal(size=40) + rng.normal(size=(60, 40))[MOUSE] + rng.normal(0, 0.2, (240, 40))
    logs += batch_effect * rng.normal(size=(3, 40))[run]
    table = pd.DataFrame(rng.multinomial(5000, softmax(logs, axis=1)))
    return table, pd.DataFrame({"run": run, "group": np.where(MOUSE // 3 % 2, "case", "control"), "mouse": MOUSE})


def raw_values(report, variable, metric):
    values = report.metrics.query("table == 'raw' and variable == @variable and metric == @metric")["value"]
    assert len(values)
    return values


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
def test_differences_between_subjects_pass_for_neither_batch_nor_biology(make):
    naive, told = make(*mice(), **DESIGN), make(*mice(), **DESIGN, subject_column="mouse")
    for variable in ("run", "group"):
        assert raw_values(naive, variable, "p").min() <= 0.01 < raw_values(told, variable, "p").min()
    assert any("'mouse'" in note for note in told.notes)


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
@pytest.mark.parametrize("run", [MOUSE % 3, VISIT % 3], ids=["between subjects", "within subjects"])
def test_a_real_batch_effect_is_still_found(make, run):
    report = make(*mice(run, batch_effect=1), **DESIGN, subject_column="mouse")
    assert raw_values(report, "run", "p").min() <= 0.01


def test_feature_tests_and_forests_do_not_recognise_subjects():
    naive, told = (REPORTS["evaluate"](*mice(), **DESIGN, subject_column=column) for column in (None, "mouse"))
    for variable in ("run", "group"):
        assert raw_values(naive, variable, "features associated").item() > 5
        assert raw_values(told, variable, "features associated").item() == 0
        assert raw_values(naive, variable, "forest AUC").item() > 0.95
        assert raw_values(told, variable, "forest AUC").item() < 0.7


def test_correct_distances_does_not_protect_what_only_subjects_explain():
    def distances(covariates, **options):
        return q2.correct_distances(table, metadata, "run", covariates, metric="braycurtis", **options).distances

    table, metadata = mice(batch_effect=1)
    metadata["group"] = (MOUSE // 3 % 4 == 0) ^ (MOUSE % 3 == 0)
    assert np.allclose(distances(["group"], subject_column="mouse"), distances([]))
    assert not np.allclose(distances(["group"]), distances([]))


@pytest.mark.parametrize("subject_column", [None, "mouse"])
@pytest.mark.parametrize(("action", "options"), [(q2.audit, {"method": "limma"}), (q2.compare, {"methods": ["limma"]})])
def test_a_subject_gets_one_fake_label(action, options, subject_column, monkeypatch):
    labels, correct = set(), limma.correct

    def noting_the_label(study, options):
        for label in study.design.covariates:
            labels.add(tuple(label.values[np.argsort(study.sample_ids.astype(int))]))
        return correct(study, options)

    monkeypatch.setattr(limma, "correct", noting_the_label)
    report = action(*mice(), **DESIGN, **options, subject_column=subject_column, shuffles=3)
    by_mouse = np.reshape(list(labels), (-1, 60, 4))
    assert len(labels) >= 3 and (by_mouse == by_mouse[:, :, :1]).all() == bool(subject_column)
    # A forest whose folds split a subject would read such a label perfectly.
    assert report.metrics[report.metrics["metric"].str.contains("AUC")]["value"].max() < 0.7


def test_compare_finds_no_batch_effect_to_remove_in_differences_between_subjects():
    def removed(**options):
        report = q2.compare(*mice(), **DESIGN, methods=["correct"], shuffles=1, **options)
        return report.metrics.query("metric == 'batch removed'")["value"].item()

    assert removed() > 0.5 and np.isnan(removed(subject_column="mouse"))


def test_validate_does_not_train_on_the_subjects_that_it_tests():
    study = mice(run=(MOUSE + VISIT // 2) % 3)
    naive, told = (q2.validate(*study, **DESIGN, subject_column=column) for column in (None, "mouse"))
    assert raw_values(naive, "group", "mean held-out AUC").item() > 0.9
    assert raw_values(told, "group", "mean held-out AUC").item() < 0.7

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from q2_batchcorrect import InputError, audit
from q2_batchcorrect.assess.trials.leaks import COLUMNS, FREE, Leak
from q2_batchcorrect.methods.counts import limma
from tests.assess.confounded import DESIGN, confounded_study
from tests.studies import DESIGNS, real_study


@pytest.mark.parametrize("name", ["cardia", "anaerobic"])
def test_audit_flags_published_conqur_and_clears_the_default(name):
    published = audit(*real_study(name), **DESIGNS[name], method="conqur", as_published=True, shuffles=4)
    assert not published.passed and published.verdict.startswith("Leak")
    assert audit(*real_study(name), **DESIGNS[name], method="conqur").passed


def test_audit_passes_options_on(study):
    with pytest.raises(InputError, match="reference_batch 'run9' is not in column"):
        audit(*study, "run", method="conqur", method_options=["reference_batch=run9"])
    with pytest.raises(InputError, match=r"cannot set 'colour'.*'reference_batch'"):
        audit(*study, "run", method="conqur", method_options=["colour=red"])


def audited(kind, *, minority=4, size=40, **options):
    table, metadata, coverage = confounded_study(kind, minority, size)
    return audit(table, metadata, **DESIGN, coverage=coverage, **options)


def leak(discoveries, raw_discoveries=0, auc=0.5, raw_auc=0.5, scheme=FREE):
    columns = dict(zip(COLUMNS, (auc, discoveries, raw_auc, raw_discoveries, np.nan), strict=True))
    return Leak("group", scheme, pd.DataFrame(columns), n_independent=100)


@pytest.mark.parametrize("kind", ["counts", "proportions", "betas", "reads"])
def test_defaults_neither_invent_nor_erase_in_a_balanced_design(kind):
    report = audited(kind, minority=20, shuffles=8)
    assert report.passed and report.verdict.startswith("No leak found") and "too small" not in report.verdict
    assert report.metrics.query("metric == 'strong effects kept'")["value"].item() == pytest.approx(1, abs=0.05)


def test_a_method_that_ignores_the_covariate_erases_it():
    report = audited("counts", method="mean_center", shuffles=4)
    assert not report.passed and report.verdict.startswith("Erases biology")
    # With 36:4 and 4:36, the share of the group's variance that lies within batches is 4 x 0.9 x 0.1.
    assert report.metrics.query("metric == 'strong effects kept'")["value"].item() == pytest.approx(0.36, abs=0.05)


def test_the_verdict_gives_the_loss_of_weak_effects():
    report = audited("betas", shuffles=8)
    assert report.passed and "too small" in report.verdict
    assert [each.question for each in report.findings if not each.passed] == ["Weak effects of 'group' kept?"]


@pytest.mark.parametrize(("kind", "method"), [("betas", "combat_m"), ("counts", "combat"), ("counts", "conqur")])
def test_published_methods_that_leak_are_caught(kind, method):
    assert audited(kind, method=method, as_published=True, shuffles=8).verdict.startswith("Leak")


def test_chance_discoveries_are_no_leak():
    assert not leak([0, 0, 0, 0, 400], [0, 0, 0, 0, 420]).exceeds
    lucky = leak([0, 0, 0, 400])
    assert not lucky.found and not lucky.is_settled
    assert leak([0] * 19 + [400]).findings[1].passed
    assert leak([9] * 4).found


def test_a_classifier_is_blamed_only_for_what_the_raw_table_does_not_show():
    aucs = np.array([0.80, 0.82, 0.78, 0.81])
    assert not leak(0, auc=aucs, raw_auc=aucs + 0.01).found
    assert leak(0, auc=aucs).found
    assert leak(0, auc=[0.45, 0.75]).findings[0].passed is None


def test_a_tiny_study_cannot_tell():
    report = audited("counts", minority=2, size=4, shuffles=10)
    assert not report.passed and report.verdict.startswith("Cannot tell") and "8 independent" in report.verdict


def test_a_leak_of_the_second_covariate_is_found(study, monkeypatch):
    honest = limma.correct

    def leaking_age(study, options):
        corrected = honest(study, options).counts()
        values = corrected.values.toarray()
        values[:, 0] += 1000 * (study.design.covariates[-1].values > 45)
        return replace(corrected, values=sparse.csc_matrix(values))

    monkeypatch.setattr(limma, "correct", leaking_age)
    report = audit(*study, "run", ["group", "age"], method="limma", shuffles=4)
    assert report.verdict.startswith("Leak: after limma, a shuffled 'age'")
    assert "Strong effects of 'age' kept?" in [each.question for each in report.findings]


def test_without_a_covariate_erasing_is_not_claimed(study):
    assert "whether it erases biology was not checked" in audit(*study, "run", shuffles=4).verdict


def test_other_batch_columns_reach_the_method_or_are_refused(study):
    table, metadata = study
    given = {"metadata": metadata.assign(kit=np.arange(90) // 45), **DESIGN, "shuffles": 2}
    named = audit(table, **given, other_batch_columns=["kit"]).metrics
    assert named.equals(audit(table, **given, method_options=["other_batch_columns=kit"]).metrics)
    assert not named.equals(audit(table, **given).metrics)
    with pytest.raises(InputError, match="limma corrects one batch column only"):
        audit(table, **given, method="limma", other_batch_columns=["kit"])
    with pytest.raises(InputError, match="Give it once"):
        audit(table, **given, other_batch_columns=["kit"], method_options=["other_batch_columns=kit"])

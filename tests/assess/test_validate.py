"""`validate` against studies whose answer is known."""

import numpy as np
import pytest
from scipy.special import expit

import q2_batchcorrect as q2
from q2_batchcorrect.assess.validating.held_out_counts import held_out_tables
from q2_batchcorrect.assess.validating.validate import validate
from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.metrics.prediction import Predictors
from q2_batchcorrect.spec.corrections import CorrectOptions
from tests.studies import small_study

DESIGN = {"batch_column": "run", "covariates": ["group"]}
OPTIONS = CorrectOptions(**DESIGN)


def value(report, table, name):
    return report.metrics.query("table == @table and metric == @name")["value"].item()


def with_correction(change):
    """The report, if `change` made the corrected table of the raw one and the held-out rows."""
    table, metadata = small_study(240)
    study = open_study(table, metadata, OPTIONS)

    def hold_out(training, held, wanted):
        raw = study.profile().predictors().dense()[np.r_[training, held][wanted]]
        tables = change(raw, np.arange(len(raw)) >= len(training))
        return dict(zip(("raw", "corrected"), map(Predictors.of, tables), strict=True))

    return validate(study, OPTIONS, hold_out)


def scrambled(table, rows):
    table = table.copy()
    table[rows] = np.random.default_rng(0).permuted(table[rows], axis=0)
    return table


def test_a_shared_effect_carries_and_that_is_said_first(study):
    report = q2.validate(*study, **DESIGN)
    assert report.passed and report.verdict.startswith("For 'group', both a random forest and a linear model carry")
    assert [each.passed for each in report.findings[:2]] == [True, True]
    assert value(report, "corrected", "linear mean held-out AUC") > 0.9


def test_an_effect_that_each_batch_has_in_other_features_does_not_carry():
    table, metadata = small_study(360)
    table = table.iloc[:, 5:].copy()
    rng = np.random.default_rng(0)
    metadata["group"] = rng.permutation(metadata["group"])
    for run in ("run0", "run1", "run2"):  # Rare markers, so that they hardly move the other features' shares.
        raised = (metadata["run"] == run) & (metadata["group"] == "case")
        table[f"marker of {run}"] = rng.poisson(np.where(raised, 40, 4))
    report = q2.validate(table, metadata, **DESIGN)
    assert not report.passed and "neither a random forest nor a linear" in report.verdict
    assert value(report, "raw", "mean within-batch AUC") > 0.85


def _other(group):
    return "case" if group == "control" else "control"


@pytest.mark.parametrize(
    ("change", "passed", "said"),
    [
        (lambda raw, held: (raw, raw), True, "makes little difference"),
        (lambda raw, held: (raw, scrambled(raw, held)), False, "hurts"),
        (lambda raw, held: (scrambled(raw, held), raw), True, "helps"),
    ],
)
def test_the_correction_is_judged_against_raw(change, passed, said):
    report = with_correction(change)
    assert report.passed == passed and f"The correction {said}" in report.verdict


def test_a_tiny_study_cannot_tell_however_well_it_scores():
    report = q2.validate(*small_study(16, n_batches=2), **DESIGN)
    assert not report.passed and report.verdict.startswith("Cannot tell")
    assert all(each.passed is None for each in report.findings)


def test_repeats_of_a_subject_do_not_narrow_the_interval():
    table, metadata = small_study(60)
    once = q2.validate(table, metadata, **DESIGN)
    rows = np.repeat(range(60), 4)
    repeated = table.iloc[rows].reset_index(drop=True), metadata.iloc[rows].reset_index(names="mouse")
    told = q2.validate(*repeated, **DESIGN, subject_column="mouse")
    widths = [
        value(each, "raw", "linear gain on chance high") - value(each, "raw", "linear gain on chance")
        for each in (once, told)
    ]
    assert widths[1] > 0.7 * widths[0]  # Four independent samples would halve it.


def test_a_number_is_judged_against_guessing_its_mean():
    table, metadata = small_study(150)
    metadata["dose"] = 3.0 * (metadata["group"] == "case") + metadata["age"] / 50
    assert "linear model carry to" in q2.validate(table, metadata, "run", ["dose"]).verdict
    assert not q2.validate(table, metadata, "run", ["age"]).passed


def test_the_headline_holds_with_the_seed(study):
    reports = [q2.validate(*study, **DESIGN, random_seed=seed) for seed in range(4)]
    assert len({value(report, "raw", "mean held-out AUC") for report in reports}) > 1
    assert len({report.verdict.partition(".")[0] for report in reports}) == 1


def test_the_held_out_labels_do_not_reach_the_correction(study):
    table, metadata = study
    held = metadata["run"] == "run0"
    tables = []
    for labels in (metadata["group"], metadata["group"].mask(held, metadata["group"].map(_other))):
        opened = open_study(table, metadata.assign(group=labels), OPTIONS)
        rows = opened.design.members
        tables.append(
            held_out_tables(opened, OPTIONS, np.sort(np.r_[rows[1], rows[2]]), rows[0], np.ones(len(table), bool))
        )
    assert np.array_equal(tables[0]["corrected"].dense(), tables[1]["corrected"].dense())


def test_methylation_needs_only_its_own_way_to_hold_out(study):
    opened = open_study(expit(np.log1p(study[0]) / 2 - 2), study[1], CorrectOptions(**DESIGN, scale="beta"))

    def hold_out(training, held, wanted):
        return dict.fromkeys(
            ("raw", "corrected"), Predictors.of(opened.profile().centred[np.r_[training, held][wanted]])
        )

    assert validate(opened, OPTIONS, hold_out).passed

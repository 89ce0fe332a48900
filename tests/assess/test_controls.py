"""Blanks, mocks and failed samples, as they are read and reported."""

import numpy as np
import pytest

import q2_batchcorrect as q2
from q2_batchcorrect.assess.controls import review_controls
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.spec.corrections import FitOptions
from tests.controlled import EXCLUDED, with_blanks, with_mocks

BOTH = EXCLUDED | {"exclude_values": ["blank", "mock"]}


def controls_of(table, metadata, **options):
    return CountStudy.read(table, metadata, FitOptions(**EXCLUDED | options)).controls


def findings_of(table, metadata, **options):
    study = CountStudy.read(table, metadata, FitOptions(**EXCLUDED | options))
    return review_controls(study.table, study.design.batch, study.controls).findings


@pytest.mark.parametrize("as_shares", [False, True])
@pytest.mark.parametrize("leaked", [0, 10, 500])
@pytest.mark.parametrize("n_blanks", [1, 2, 5])
def test_leaks_and_stray_reads_are_not_contamination(n_blanks, leaked, as_shares):
    for seed in range(4):
        table, metadata = with_blanks(seed, dirty=(), n_blanks=n_blanks, leaked=leaked, stray=0.2)
        table = table.div(table.sum(axis=1).clip(1), axis=0) if as_shares else table
        assert not controls_of(table, metadata).evidence


@pytest.mark.parametrize("as_shares", [False, True])
@pytest.mark.parametrize("dirty", [(0,), (0, 2), (0, 1, 2)])
def test_the_batches_with_a_contaminant_are_named(dirty, as_shares):
    table, metadata = with_blanks(dirty=dirty, leaked=100, stray=0.5)
    table.loc["s020"] = 0  # An empty blank.
    shares = table.div(table.sum(axis=1).clip(1), axis=0)
    evidence = controls_of(shares if as_shares else table, metadata).evidence
    assert sorted((each.feature, each.batch) for each in evidence) == [("kit", f"b{run}") for run in dirty]
    first = next(each for each in evidence if each.batch == "b0")
    assert (first.blanks_with_it, first.blanks) == (3, 4)
    assert first.share_of_samples == pytest.approx(shares["kit"][:20].mean())
    assert first.share_of_blanks == pytest.approx(shares["kit"][21:24].mean())


def test_a_kit_that_only_some_of_a_batch_had_is_named():
    table, metadata = with_blanks(leaked=100)
    assert "4 of 12 blanks" in controls_of(table, metadata.assign(batch="one")).contaminants["kit"]


def test_a_specimen_marked_blank_is_named_and_not_believed():
    table, metadata = with_blanks(n_blanks=0)
    metadata.loc[["s003", "s025", "s026"], "type"] = "blank"
    controls = controls_of(table, metadata)
    assert not controls.evidence
    assert "not used: 's003', 's025', 's026'" in controls.notes[1]


def test_blanks_need_no_batch():
    table, metadata = with_blanks(dirty=(0, 1, 2))
    metadata.loc[metadata["type"] == "blank", "batch"] = np.nan
    assert "12 of 12 blanks with no batch" in controls_of(table, metadata).contaminants["kit"]


@pytest.mark.parametrize(
    ("blank", "mock", "basis"),
    [("NTC", "ZymoD6300", "word"), ("H2O", "positive", "word"), ("kit_neg", "PosCtrl", "word"), ("A", "B", "data")],
)
def test_controls_are_told_apart_by_word_or_by_data(blank, mock, basis):
    table, metadata = with_mocks(*with_blanks(), value=mock)
    controls = controls_of(table, metadata.replace({"blank": blank}), exclude_values=[blank, mock])
    assert f"'{blank}' as 12 blanks, by the {basis}; '{mock}' as 3 mocks, by the {basis}" in controls.notes[0]
    assert list(controls.contaminants) == ["kit"]


def test_one_value_may_hold_blanks_and_mocks():
    table, metadata = with_mocks(*with_blanks(), value="control")
    controls = controls_of(table, metadata.replace({"blank": "control"}), exclude_values=["control"])
    assert "12 blanks and 3 mocks" in controls.notes[0]


@pytest.mark.parametrize("value", ["negative", "positive", "pilot"])
def test_excluded_specimens_are_no_controls(value):
    table, metadata = with_blanks(n_blanks=0)
    metadata.loc[metadata.index[::10], "type"] = value
    controls = controls_of(table, metadata, exclude_values=[value])
    assert controls.blanks is None and not controls.mocks


def test_the_kind_can_be_stated():
    table, metadata = with_blanks()
    assert not controls_of(table, metadata, exclude_kinds=["Blank=other"]).evidence
    for wrong, cure in ("blank", "VALUE=KIND"), ("water=blank", "exclude_values has no 'water'"):
        with pytest.raises(q2.InputError, match=cure):
            controls_of(table, metadata, exclude_kinds=[wrong])


@pytest.mark.parametrize(("n_runs", "drifted"), [(3, []), (3, ["b1"]), (8, []), (5, ["b1", "b3"])])
def test_a_run_whose_mock_has_drifted_is_named(n_runs, drifted):
    finding = findings_of(*with_mocks(*with_blanks(dirty=(), n_runs=n_runs), drifted), **BOTH)[1]
    assert finding.passed == (not drifted)
    assert [f"b{run}" for run in range(n_runs) if f"'b{run}'" in finding.answer] == drifted


def test_two_mocks_cannot_show_which_has_drifted_and_an_empty_one_has_failed():
    table, metadata = with_mocks(*with_blanks(dirty=()), ["b1"])
    assert findings_of(table[:-1], metadata, **BOTH)[1].passed is None
    table.loc["mb2"] = 0
    assert "failed, with almost no reads: 'mb2'" in findings_of(table, metadata, **BOTH)[1].answer


def test_failed_samples_are_named():
    table, metadata = with_blanks()
    assert len(findings_of(table, metadata)) == 1
    table.loc["s001"] = table.loc["s020"] * 10 + table.loc["s001"] // 10
    table.loc["s030"] //= 100
    table.loc["s050"] = 0
    table.loc["s050", "f0"] = 8000
    answer = findings_of(table, metadata)[1].answer
    assert answer.startswith("3 samples may have failed: 's001', 's030', 's050' (the first looks like the blanks")


def test_the_reports_name_them_and_hold_the_evidence(tmp_path):
    table, metadata = with_mocks(*with_blanks(), ["b1"])
    checked = q2.check(table, metadata, permutations=199, **BOTH)
    for report in checked, q2.correct(table, metadata, **BOTH).report:
        assert "'kit' as a likely contaminant" in report.verdict
        assert "drifted in 'b1'" in report.verdict
    checked.save(tmp_path / "page")
    saved = {path.name for path in (tmp_path / "page").rglob("*")}
    assert {"contaminants.tsv", "contaminants.png", "blanks.tsv", "mocks-1.tsv", "mocks-1.png"} <= saved

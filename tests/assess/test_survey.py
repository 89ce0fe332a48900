import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect import InputError, check
from tests.studies import bray_curtis_r2, real_study, small_study


def numbers(report, name):
    return next(part.frame for section in report.sections for part in section.parts if _is_table(part, name))


def _is_table(part, name):
    return hasattr(part, "frame") and part.name == name


def metric(report, variable, name, distance="Bray-Curtis"):
    return report.metrics.set_index(["variable", "metric", "distance"])["value"][variable, name, distance]


def test_columns_are_ranked_by_what_they_explain(study):
    table, metadata = study
    report = check(table, metadata)
    assert list(numbers(report, "columns").index) == ["run", "group", "age"]
    assert metric(report, "run", "R2") == pytest.approx(bray_curtis_r2(table, metadata["run"]))
    assert "'run'" in report.verdict and "'age'" not in report.verdict


def test_a_column_that_only_follows_another_has_nothing_of_its_own(study):
    table, metadata = study
    metadata["site"] = np.where((metadata["run"] == "run0") ^ (np.arange(90) < 5), "north", "south")
    metadata["lab"] = metadata["run"].map({"run0": "a", "run1": "b", "run2": "b"})
    report = check(table, metadata)
    site = numbers(report, "columns").loc["site"]
    assert site["p alone"] <= 0.01 and site["given the others"] < site["alone"] / 5
    assert np.isnan(numbers(report, "columns").loc["lab", "given the others"])
    assert numbers(report, "overlaps").loc["lab", "run"] == pytest.approx(1)
    assert "'run' goes with" in report.findings[1].answer and "'lab'" in report.findings[1].answer


def test_a_batch_that_nobody_recorded_is_hidden_structure():
    table, metadata = small_study(90, 150, rarity=0.5)
    assert check(table, metadata).passed
    report = check(table, metadata.drop(columns="run"))
    assert not report.passed and "Hidden structure is left" in report.verdict


def test_untidy_columns_are_read_or_listed(study, tmp_path):
    table, metadata = study
    metadata["plate"] = metadata.pop("run").map({"run0": 1, "run1": 3, "run2": 2})
    metadata["barcode"] = [f"AC{number}" for number in range(90)]
    metadata["species"] = "human"
    metadata["empty"] = np.nan
    metadata.loc[metadata.index[:30], ["age", "group"]] = np.nan
    report = check(table, metadata)
    ranking = numbers(report, "columns")
    assert ranking.loc["plate", "read as"] == "3 groups" and ranking.index[0] == "plate"
    assert ranking.loc["group", "samples"] == 60 and ranking.loc["group", "p alone"] <= 0.01
    assert set(numbers(report, "not-ranked").index) == {"barcode", "species", "empty"}
    assert "no value" in str(report.save(tmp_path).read_text())


def test_no_column_to_rank(study, tmp_path):
    report = check(study[0], study[1][[]])
    assert "no column to rank" in report.verdict
    assert report.save(tmp_path).exists()


def test_betas(study):
    metadata = study[1]
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(90, 300)) + rng.normal(0, 0.5, (3, 300))[np.arange(90) % 3]
    report = check(pd.DataFrame(1 / (1 + np.exp(-logits)), metadata.index).add_prefix("cg"), metadata)
    assert report.passed and numbers(report, "columns").index[0] == "run"


def test_crc_is_shaped_by_its_studies():
    assert "studyID" in numbers(check(*real_study("crc")), "columns").index[:2]


def test_further_batch_columns_need_a_first(study):
    with pytest.raises(InputError, match="Name one of them"):
        check(*study, other_batch_columns=["run"])

"""The program behind the Galaxy tools, without a server. `make test-galaxy` runs it under one."""

import biom
import pandas as pd
import pytest
import qiime2
import skbio
from scipy.spatial.distance import pdist

import q2_batchcorrect
from scripts.galaxy_cases import AWKWARD_BATCH
from scripts.generate import ROOT

DATA = ROOT / "galaxy/test-data"
FROZEN = ROOT / "tests/frozen/model-version-1"
TABLE = pd.read_csv(DATA / "table.tsv", sep="\t", index_col=0).T
METADATA = pd.read_csv(DATA / "metadata.tsv", sep="\t", index_col=0)


@pytest.mark.parametrize(
    ("file", "datatype", "read"),
    [
        ("table.tsv", "tabular", lambda path: pd.read_csv(path, sep="\t", index_col=0).T),
        ("table.biom", "biom1", lambda path: biom.load_table(path).to_dataframe(dense=True).T),
        ("table.qza", "qza", lambda path: qiime2.Artifact.load(path).view(pd.DataFrame)),
    ],
)
def test_the_table_comes_back_in_its_own_datatype(run, file, datatype, read):
    form = {"batch_column": [5], "variable_of_interest": [3], "covariates": None, "reference_batch": AWKWARD_BATCH}
    assert (
        run("conqur", form | {"advanced": {"quantile_levels": 19, "interpolate": False}}, table=(file, datatype)) == 0
    )
    expected = q2_batchcorrect.conqur(
        TABLE, METADATA, METADATA.columns[3], ["group"], reference_batch=AWKWARD_BATCH, quantile_levels=19
    )
    assert (read("out/table.data") == expected.table).all(axis=None)


def test_an_artifact_of_the_wrong_type_is_named(run, capsys):
    assert run("combat_met", {"batch_column": "2"}, table=("table.qza", "qza")) == 1
    assert "The table is a FeatureTable[Frequency], but this tool takes" in capsys.readouterr().err


STORED = {"table": ("table.tsv", "tabular"), "model": ("model.qza", "qza")}


def test_a_run_of_cases_stops(run, capsys):
    assert run("extend", {}, metadata=("run-of-cases.tsv", "tabular"), **STORED) == 1
    assert "case mix is unlike the training" in capsys.readouterr().err


def test_a_model_is_extended(run):
    assert run("extend", {}, metadata=("next-run.tsv", "tabular"), **STORED) == 0
    assert "run3" in qiime2.Artifact.load("out/model.qza").view(q2_batchcorrect.BatchModel).steps[0].batches


def test_a_stored_artifact_of_format_1_still_applies():
    model = qiime2.Artifact.load(FROZEN / "model.qza").view(q2_batchcorrect.BatchModel)
    expected = pd.read_csv(FROZEN / "artifact.tsv", sep="\t", index_col=0)
    table = pd.read_csv(FROZEN / "artifact-input.tsv", sep="\t", index_col=0)
    assert q2_batchcorrect.apply(table.drop(columns="batch"), table[["batch"]], model).table.equals(expected)


@pytest.mark.parametrize("as_artifact", [False, True])
def test_distances_are_corrected(run, tmp_path, as_artifact):
    matrix = skbio.DistanceMatrix(pdist(TABLE, "braycurtis"), TABLE.index)
    matrix.write(str(tmp_path / "matrix.tsv"))
    qiime2.Artifact.import_data("DistanceMatrix", matrix).save(str(tmp_path / "matrix.qza"))
    dataset = (tmp_path / "matrix.qza", "qza") if as_artifact else (tmp_path / "matrix.tsv", "tabular")
    assert run("correct_distances", {"batch_column": [2]}, distances=dataset) == 0
    expected = q2_batchcorrect.correct_distances(matrix, METADATA, "batch").distances.data
    assert skbio.DistanceMatrix.read("out/distances.tsv").data == pytest.approx(expected)
    assert qiime2.Artifact.load("out/corrected_distances.qza").view(skbio.DistanceMatrix).data == pytest.approx(
        expected
    )
    assert skbio.OrdinationResults.read("out/ordination.txt").samples.shape == (40, 10)


def test_a_form_left_at_its_defaults_is_explained(run, capsys):
    assert run("correct", {"batch_column": [2]}, table=("metadata.tsv", "tabular")) == 1
    assert run("correct", {"batch_column": [1]}, table=("table.tsv", "tabular")) == 1
    errors = capsys.readouterr().err
    assert "the same dataset" in errors and "Pick another for the batch column" in errors


@pytest.mark.parametrize("table", [("table.tsv", "tabular"), ("table.qza", "qza")])
def test_the_column_that_was_picked_is_corrected_whatever_the_margin_and_the_first_heading(run, tmp_path, table):
    lines = METADATA.rename_axis("Sample").to_csv(sep="\t").splitlines()
    (tmp_path / "margin.tsv").write_text("".join(f"\t{line}\n" for line in lines))
    assert run("mmuphin", {"batch_column": [3]}, table=table, metadata=(tmp_path / "margin.tsv", "tabular")) == 0
    assert "Batch: batch (2 groups)" in (tmp_path / "out/notes.txt").read_text()


@pytest.mark.parametrize("table", [("table.tsv", "tabular"), ("table.qza", "qza")])
def test_effects_come_as_a_table_and_an_artifact_without_a_batch_column(run, table):
    assert run("differential", {"batch_column": None, "variable_of_interest": [3]}, table=table) == 0
    expected = q2_batchcorrect.differential(TABLE, METADATA, covariates=["group"]).effects
    for effects in (
        pd.read_csv("out/effects.tsv", sep="\t", index_col=0),
        qiime2.Artifact.load("out/effects.qza").view(pd.DataFrame),
    ):
        pd.testing.assert_frame_equal(effects, expected, check_dtype=False)
    assert qiime2.Visualization.load("out/report.qzv").get_index_paths()


@pytest.mark.parametrize("table", [("table.tsv", "tabular"), ("table.qza", "qza")])
def test_hidden_factors_find_the_batch_that_is_not_named(run, table, tmp_path):
    assert run("hidden_factors", {"variable_of_interest": [3], "n_factors": 1}, table=table) == 0
    assert qiime2.Artifact.load("out/factors.qza").view(qiime2.Metadata).column_count == 1
    assert (tmp_path / "out/table.data").exists()
    assert "Columns that go closely" in (tmp_path / "out/report.html").read_text()


def test_betas_have_no_hidden_factor_once_the_batch_is_named(run, tmp_path):
    form = {"batch_column": [2], "variable_of_interest": [3], "method": "ruv"}
    assert run("hidden_factors", form, table=("betas.csv", "csv")) == 0
    assert "feature01,NA,0" in (tmp_path / "out/table.data").read_text()
    assert "No hidden factor" in (tmp_path / "out/report.html").read_text()

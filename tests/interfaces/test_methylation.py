"""Methylation gives the same result through every way in."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
import qiime2

import q2_batchcorrect as q2
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.interfaces.galaxy import runner as galaxy
from q2_batchcorrect.io.probes import ProbeFile
from tests.bismark_files import write_bismark
from tests.interfaces.galaxy.test_runner import DATA
from tests.interfaces.qiime.test_plugin import actions

STUDY = q2.simulate(scenario="methylation", n_samples=36, n_features=60, mean_shift=15)
BETAS = STUDY.table.clip(0.01, 0.99)
LATER = STUDY.metadata.replace({"batch": {"run2": "run3"}})
# Each form's table, and what else an action needs to read it.
FORMS = {
    "Beta": (BETAS, {}),
    "percent": (100 * BETAS, {"scale": "percent"}),
    "MValue": (np.log2(BETAS / (1 - BETAS)), {"scale": "m-values"}),
    "Methylated": (STUDY.methylated, {"coverage": STUDY.coverage}),
}


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0).T


def in_python(form):
    """The corrected table, and that table with its second batch taken for a new one."""
    table, extras = FORMS[form]
    result = q2.correct(table, STUDY.metadata, "batch", ["group"], **extras)
    assert (result.table != table).any(axis=None)
    return result.table, q2.apply(table, LATER, result.model, **extras).table


def same(found, expected):
    return found.index.equals(expected.index) and np.allclose(found[expected.columns], expected, rtol=0, atol=1e-6)


@pytest.fixture
def streamed(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("The table was read whole.")

    monkeypatch.setattr(ProbeFile, "to_frame", refuse)
    monkeypatch.setattr("q2_batchcorrect.interfaces.inputs.read_table", refuse)
    return monkeypatch


@pytest.mark.parametrize("form", FORMS)
def test_the_command_streams_every_form(tmp_path, streamed, form):
    streamed.chdir(tmp_path)
    table, extras = FORMS[form]
    files = {"table": table.T, "coverage": STUDY.coverage.T, "metadata": STUDY.metadata, "later": LATER}
    for name, frame in files.items():
        frame.to_csv(name, sep="\t")
    flags = "--coverage coverage" if "coverage" in extras else f"--scale {extras['scale']}" if extras else ""
    lines = [
        "fit table metadata --batch-column batch --covariates group --output-dir fit",
        "apply table metadata fit/model --output-dir apply",
        "extend table later fit/model --output-dir extend",
    ]
    for line in lines:
        assert main(f"{line} {flags}".split()) == 0
    corrected, later = in_python(form)
    assert same(read("apply/table.tsv"), corrected) and same(read("extend/table.tsv"), later)


def test_a_bismark_folder_is_corrected_and_then_evaluated(tmp_path, streamed):
    streamed.chdir(tmp_path)
    methylated, coverage, metadata = write_bismark(tmp_path / "reads")
    metadata.to_csv("metadata", sep="\t")
    assert main(["correct", "reads", "metadata", "--batch-column", "batch", "--output-dir", "out"]) == 0
    assert main(["apply", "reads", "metadata", "out/model", "--output-dir", "again"]) == 0
    expected = q2.correct(methylated, metadata, "batch", coverage=coverage).table
    assert same(read("out/table.tsv"), expected) and same(read("again/table.tsv"), expected)
    assert main(["evaluate", "reads", "out/table.tsv", "metadata", "--batch-column", "batch", "--output-dir", "e"]) == 0


@pytest.mark.parametrize("content", ["Beta", "MValue", "Methylated"])
def test_qiime_streams_and_keeps_the_type(streamed, content):
    table = qiime2.Artifact.import_data(f"MethylationTable[{content}]", FORMS[content][0])
    reads = {}
    if content == "Methylated":
        reads["coverage"] = qiime2.Artifact.import_data("MethylationTable[Coverage]", STUDY.coverage)
    first = actions()["correct"](table, qiime2.Metadata(STUDY.metadata), "batch", ["group"], **reads)
    later = {"table": table, "metadata": qiime2.Metadata(LATER), "model": first.model} | reads
    outputs = [each.corrected_table for each in (first, actions()["apply"](**later), actions()["extend"](**later))]
    streamed.undo()
    corrected, extended = in_python(content)
    for output, expected in zip(outputs, [corrected, extended, extended], strict=True):
        assert output.type == table.type and same(output.view(pd.DataFrame), expected)


def test_galaxy_applies_a_stored_model_to_a_csv_of_betas(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "form").write_text(json.dumps({}))
    arguments = ["batchcorrect-galaxy", "apply", "form"]
    for name, file in {"table": "betas.csv", "metadata": "metadata.tsv", "model": "beta-model.qza"}.items():
        arguments += ["--input", name, str(DATA / file), file[-3:]]
    monkeypatch.setattr(sys, "argv", arguments)
    assert galaxy.main() == 0
    model = qiime2.Artifact.load(DATA / "beta-model.qza").view(q2.BatchModel)
    expected = q2.apply(pd.read_csv(DATA / "betas.csv", index_col=0).T, read(DATA / "metadata.tsv").T, model).table
    assert same(pd.read_csv("out/table.data", index_col=0).T.fillna(-1), expected.fillna(-1))


@pytest.mark.parametrize("content", ["Methylated", "Coverage"])
def test_qiime_imports_a_bismark_folder(tmp_path, content):
    methylated, coverage, _ = write_bismark(tmp_path / "reads")
    artifact = qiime2.Artifact.import_data(
        f"MethylationTable[{content}]", tmp_path / "reads", f"Bismark{content}Format"
    )
    assert (artifact.view(pd.DataFrame) == (coverage if content == "Coverage" else methylated)).all(axis=None)


def test_galaxy_merges_a_bismark_collection(tmp_path, monkeypatch, capsys):
    def run(folder, second_name):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        listing = tmp_path / "listing"
        listing.write_text(
            f"{DATA / 'liver.cov'}\tliver_bismark_bt2.bismark.cov.gz\n{DATA / 'lung.cov'}\t{second_name}\n"
        )
        monkeypatch.setattr(sys, "argv", ["batchcorrect-galaxy", "merge_bismark", str(listing)])
        return galaxy.main()

    assert run("good", "left lung") == 0
    assert read("out/coverage.tsv").T.to_dict("list") == {"left lung": [0, 5], "liver": [4, 2]}
    assert run("bad", "left/lung") == 1
    assert "Rename the dataset" in capsys.readouterr().err

"""Jobs on a server that has no QIIME 2 read artifacts, and write ones that QIIME 2 takes."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import qiime2
from qiime2.sdk import PluginManager

import q2_batchcorrect
from q2_batchcorrect.interfaces.galaxy import runner
from tests.interfaces.galaxy.test_runner import DATA, METADATA, TABLE

_JOB = """
import sys
sys.modules["qiime2"] = sys.modules["rachis"] = None
from q2_batchcorrect.interfaces.galaxy.runner import main
sys.exit(main())
"""


def test_artifacts_go_in_and_come_out(tmp_path):
    (tmp_path / "form").write_text(json.dumps({"batch_column": [2], "variable_of_interest": [3]}))
    inputs = ["--input", "table", DATA / "table.qza", "qza", "--input", "metadata", DATA / "metadata.tsv", "tabular"]
    command = [sys.executable, "-c", _JOB, "correct", "form", *inputs]
    job = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "carry no provenance" in job.stdout, job.stderr

    table, model = (qiime2.Artifact.load(tmp_path / "out" / name) for name in ("table.data", "model.qza"))
    table.validate()
    assert str(table.type) == "FeatureTable[Frequency]"
    expected = q2_batchcorrect.correct(TABLE, METADATA, "batch", ["group"]).table
    assert (table.view(pd.DataFrame) == expected).all(axis=None)
    assert qiime2.Visualization.load(tmp_path / "out/report.qzv").get_index_paths()

    apply = PluginManager().plugins["batchcorrect"].actions["apply"]
    metadata = qiime2.Metadata.load(str(DATA / "metadata.tsv"))
    applied = apply(table=qiime2.Artifact.load(DATA / "table.qza"), metadata=metadata, model=model).corrected_table
    assert (applied.view(pd.DataFrame) == expected).all(axis=None)


@pytest.mark.parametrize(
    ("action", "form", "given", "expected"),
    [
        ("combat_m", {}, "MethylationTable[Beta]", "MethylationTable[Beta]"),
        ("percentile", {"control_column": [3], "control_level": "control"}, "", "FeatureTable[PercentileNormalized]"),
    ],
)
def test_a_table_has_the_type_that_the_plugin_gives_it(run, monkeypatch, action, form, given, expected):
    monkeypatch.setattr(runner, "find_spec", lambda name: None)
    path = DATA / "table.qza"
    if given:
        betas = pd.read_csv(DATA / "betas.csv", index_col=0).T
        path = Path(qiime2.Artifact.import_data(given, betas).save("betas.qza")).resolve()
    assert run(action, form | {"batch_column": [2]}, table=(path, "qza")) == 0
    table = qiime2.Artifact.load("out/table.data")
    table.validate()
    assert (str(table.type), table.view(pd.DataFrame).shape) == (expected, TABLE.shape)


def test_with_qiime_provenance_is_kept(run):
    assert run("mmuphin", {"batch_column": [2]}, table=("table.qza", "qza")) == 0
    with zipfile.ZipFile("out/table.data") as archive:
        name = next(name for name in archive.namelist() if name.endswith("/provenance/action/action.yaml"))
        assert b"action: mmuphin" in archive.read(name)

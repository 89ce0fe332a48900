import importlib
import subprocess
import sys
from pathlib import Path

import biom
import numpy as np
import pandas as pd
import pytest
import qiime2
import skbio
from qiime2.plugin.testing import TestPluginBase
from qiime2.sdk import PluginManager
from scipy.spatial.distance import pdist

import q2_batchcorrect
from q2_batchcorrect.spec.actions import ACTIONS
from tests.studies import real_study, shared_file


def qiime(*arguments, check=True):
    command = [Path(sys.executable).with_name("qiime"), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert not check or finished.returncode == 0, finished.stderr
    return finished


def actions():
    return PluginManager().plugins["batchcorrect"].actions


def artifacts(table, metadata):
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", table), qiime2.Metadata(metadata)


class TestUsageExamples(TestPluginBase):
    package = "tests.interfaces.qiime"

    def setUp(self):
        self.plugin = PluginManager().plugins["batchcorrect"]

    def tearDown(self):
        pass

    def test_examples_run(self):
        self.execute_examples()


@pytest.mark.parametrize("name", ACTIONS)
def test_every_action_is_described_cited_and_shown(name):
    action = actions()[name]
    signature = action.signature
    assert action.examples and action.citations
    assert all(spec.has_description() for spec in [*signature.inputs.values(), *signature.parameters.values()])
    assert not set(signature.outputs) & set(signature.inputs)


def test_artifact_api_equals_python(study):
    table, metadata = study
    metadata["run"] = metadata["run"].str[-1].astype(float)
    options = {"batch_column": "run", "covariates": ["group"], "reference_batch": "0"}
    corrected, status = actions()["conqur"](*artifacts(table, metadata), **options)
    expected = q2_batchcorrect.conqur(table, metadata, **options)
    assert corrected.view(pd.DataFrame).equals(expected.table.astype(float))
    assert status.view(pd.DataFrame).equals(expected.status)
    assert status.view(qiime2.Metadata).get_column("outcome").get_value("f0") == "corrected"
    status.validate()


def test_percentiles_cannot_pass_for_counts(study):
    options = {"batch_column": "run", "control_column": "group", "control_level": "control"}
    assert str(actions()["percentile"](*artifacts(*study), **options)[0].type) == "FeatureTable[PercentileNormalized]"


def test_registering_loads_no_heavy_library():
    code = (
        "import sys, qiime2.sdk, q2_types.feature_data, q2_types.feature_table; before = set(sys.modules);"
        "import q2_batchcorrect.plugin_setup; print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "q2_batchcorrect.spec.actions" in loaded and not {"numba", "torch", "matplotlib"} & set(loaded)


def test_a_refusal_on_the_command_line_leaves_no_output(tmp_path):
    artifacts(*real_study("huntington"))[0].save(str(tmp_path / "table.qza"))
    inputs = "--i-table", tmp_path / "table.qza", "--m-metadata-file", shared_file("data/huntington/metadata.tsv")
    design = "--p-batch-column", "cage", "--p-covariates", "genotype"
    finished = qiime("batchcorrect", "conqur", *inputs, *design, "--output-dir", tmp_path / "out", check=False)
    assert finished.returncode == 1 and "confounded" in finished.stderr and not (tmp_path / "out").exists()


@pytest.mark.downstream
def test_other_plugins_take_the_corrected_table(tmp_path, monkeypatch):
    table = real_study("crc")[0]
    monkeypatch.chdir(tmp_path)
    with biom.util.biom_open("crc.biom", "w") as file:
        biom.Table(table.T.to_numpy(), table.columns, table.index).to_hdf5(file, "test")
    qiime(*"tools import --type FeatureTable[Frequency] --input-path crc.biom --output-path crc.qza".split())
    qiime(
        *"batchcorrect conqur --i-table crc.qza --p-batch-column studyID --p-covariates study_condition".split(),
        *("--m-metadata-file", shared_file("data/crc/metadata.tsv"), "--output-dir", "out"),
    )
    qiime("tools", "validate", "out/corrected_table.qza")
    # Without replacement, biom 2.1.12 lists every read, and this study has 3e10.
    rarefy = "feature-table rarefy --i-table out/corrected_table.qza --p-sampling-depth 9000 --p-with-replacement"
    qiime(*rarefy.split(), "--output-dir", "even")
    qiime(*"diversity-lib bray-curtis --i-table even/rarefied_table.qza --o-distance-matrix distances".split())
    assert qiime2.Artifact.load("distances.qza").view(skbio.DistanceMatrix).shape == (551, 551)


def test_a_visualization_takes_every_optional_artifact(study, tmp_path):
    table, metadata = study
    lineages = pd.Series("k__Bacteria; g__Blautia", table.columns.rename("Feature ID"), name="Taxon")
    tree = skbio.TreeNode.read([f"({','.join(f'{name}:1' for name in table)});"])
    distances = skbio.DistanceMatrix(pdist(table), table.index)
    (visualization,) = actions()["check"](
        *artifacts(table, metadata),
        batch_column="run",
        phylogeny=qiime2.Artifact.import_data("Phylogeny[Rooted]", tree),
        taxonomy=qiime2.Artifact.import_data("FeatureData[Taxonomy]", lineages),
        distances=[qiime2.Artifact.import_data("DistanceMatrix", distances)],
    )
    visualization.export_data(tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert all(text in page for text in ("Go ahead", "Weighted UniFrac", "Your distance 1", "g__Blautia"))


def test_simulated_metadata_is_viewable():
    simulated = actions()["simulate"](n_samples=10, n_features=10)
    assert list(simulated.metadata.view(qiime2.Metadata).columns) == ["batch", "group"]
    assert simulated.truth.view(qiime2.Metadata).id_count == 10


def test_relative_frequencies_stay_so_and_the_model_applies(study):
    table, metadata = study
    shares = qiime2.Artifact.import_data("FeatureTable[RelativeFrequency]", table.div(table.sum(axis=1), axis=0))
    outputs = actions()["correct"](shares, qiime2.Metadata(metadata), "run", ["group"])
    applied = actions()["apply"](shares, qiime2.Metadata(metadata[["run"]]), outputs.model).corrected_table
    assert str(outputs.corrected_table.type) == str(applied.type) == "FeatureTable[RelativeFrequency]"
    assert applied.view(pd.DataFrame).equals(outputs.corrected_table.view(pd.DataFrame))
    outputs.model.validate()
    assert outputs.visualization.get_index_paths()["html"]


@pytest.mark.parametrize("content", ["Beta", "MValue"])
def test_methylation_is_imported_corrected_checked_and_exported(tmp_path, content):
    simulated = actions()["simulate"](scenario="methylation", n_features=30)
    assert str(simulated.table.type) == "MethylationTable[Beta]"
    betas, metadata = simulated.table.view(pd.DataFrame).clip(0.01, 0.99), simulated.metadata.view(qiime2.Metadata)
    values = (betas if content == "Beta" else np.log2(betas / (1 - betas))).mask(np.eye(20, 30, dtype=bool))
    values.T.to_csv(tmp_path / "minfi.csv", na_rep="NA")
    table = qiime2.Artifact.import_data(f"MethylationTable[{content}]", tmp_path / "minfi.csv")
    corrected, status = actions()["combat_met"](table, metadata, "batch")
    expected = q2_batchcorrect.combat_met(values, metadata, "batch", scale="beta" if content == "Beta" else "m-values")
    assert corrected.type == table.type and "largest_shift" in status.view(qiime2.Metadata).columns
    corrected.export_data(tmp_path / "out")
    exported = pd.read_csv(next((tmp_path / "out").iterdir()), sep="\t", index_col=0).T
    assert np.allclose(exported, expected.table, equal_nan=True) and exported.isna().to_numpy().sum() == 20
    assert actions()["evaluate"](table, corrected, metadata, "batch").visualization.get_index_paths()


def test_percentages_are_not_imported_as_betas():
    with pytest.raises(qiime2.plugin.ValidationError, match="percentages"):
        qiime2.Artifact.import_data("MethylationTable[Beta]", pd.DataFrame([[5.0, 95], [6, 90]], [*"ab"], [*"xy"]))


@pytest.mark.downstream
def test_emperor_opens_the_latent_space(study):
    table, metadata = artifacts(*study)
    latent = actions()["abaco"](table, metadata, "run", training_length=0.1).latent
    assert PluginManager().plugins["emperor"].actions["plot"](latent, metadata).visualization.get_index_paths()


@pytest.mark.downstream
def test_corrected_distances_validate_and_open_in_emperor(study):
    table, metadata = study
    distances = qiime2.Artifact.import_data("DistanceMatrix", skbio.DistanceMatrix(pdist(table), table.index))
    outputs = actions()["correct_distances"](distances, qiime2.Metadata(metadata), "run", ["group"])
    outputs.corrected_distances.validate()
    plot = PluginManager().plugins["emperor"].actions["plot"]
    assert plot(outputs.ordination, qiime2.Metadata(metadata)).visualization.get_index_paths()


def test_a_caution_is_a_warning_that_the_framework_shows_and_is_kept_in_the_output(study, tmp_path):
    table, metadata = study
    metadata["group"] = np.where((metadata["run"] == "run0") ^ (np.arange(90) < 3), "case", "control")
    visible = getattr(importlib.import_module("qiime2.core.exceptions"), "RachisWarning", q2_batchcorrect.DesignWarning)
    with pytest.warns(visible, match="nearly confounded"):
        outputs = actions()["limma"](*artifacts(table, metadata), "run", ["group"])
    outputs.status.export_data(tmp_path)
    assert "nearly confounded" in (tmp_path / "notes.txt").read_text()


def test_one_rank_of_an_artifact_is_used(study):
    table = study[0].add_prefix("k__B|s__").assign(k__B=study[0].sum(axis=1))
    assert actions()["mmuphin"](*artifacts(table, study[1]), "run")[0].view(pd.DataFrame).shape == (90, 40)


def test_citations_are_written_as_bibtex(tmp_path):
    qiime2.plugin.Citations(zip("ab", actions()["nb_cqr"].citations, strict=True)).save(str(tmp_path / "a.bib"))
    assert "doi = {10.1038/s41467-022-33071-9}" in (tmp_path / "a.bib").read_text()

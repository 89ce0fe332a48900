"""`differential` gives the same by every way in, and each knows a corrected table."""

import shutil
import warnings

import biom
import numpy as np
import pandas as pd
import pytest
import qiime2

import q2_batchcorrect as q2
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.io.biom_files import write_hdf5
from q2_batchcorrect.io.history import is_corrected_file
from q2_batchcorrect.io.output import read_keyed_table
from tests.interfaces.qiime.test_plugin import actions, artifacts

WARNING = "already been corrected"


def test_the_command_equals_python_and_knows_its_own_corrected_files(tmp_path, monkeypatch, capsys):
    def said_by(action, table, folder):
        design = ["--batch-column", "batch", "--covariates", "group"]
        assert main([action, table, "study/metadata.tsv", *design, "--output-dir", folder]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    main(["simulate", "--n-samples", "60", "--n-features", "30", "--output-dir", "study"])
    assert WARNING not in said_by("differential", "study/table.tsv", "raw")
    study = q2.simulate(n_samples=60, n_features=30)
    expected = q2.differential(study.table, study.metadata, "batch", ["group"])
    written = read_keyed_table(tmp_path / "raw/effects.tsv")
    pd.testing.assert_frame_equal(written, expected.effects, check_dtype=False)
    assert (tmp_path / "raw/methods.txt").read_text().strip() == expected.methods

    write_hdf5(biom.Table(study.table.T.to_numpy(), study.table.columns, study.table.index), tmp_path / "raw.biom")
    said_by("mmuphin", "raw.biom", "corrected")
    assert WARNING in said_by("differential", "corrected/table.tsv", "again")
    shutil.move("corrected/table.biom", "moved.biom")
    assert WARNING in said_by("differential", "moved.biom", "moved")
    shutil.copy("study/table.tsv", "corrected/table.tsv")
    assert not is_corrected_file(tmp_path / "corrected/table.tsv")


def test_effects_are_metadata_with_one_contrast_or_several(study):
    table, metadata = study
    table = table.rename(columns={"f1": "=f1", "f2": "007"}).assign(unseen=0)
    effects = actions()["differential"](*artifacts(table, metadata), covariates=["group"]).effects
    assert str(effects.type) == "FeatureData[DifferentialEffects]"
    assert {"f0", "=f1", "007"} <= effects.view(qiime2.Metadata).get_ids("q_value <= 0.05")

    metadata.loc[metadata.index[:25], "group"] = "adenoma"
    effects = actions()["differential"](*artifacts(table, metadata), batch_column="run", covariates=["group"]).effects
    effects.validate()
    expected = q2.differential(table, metadata, "run", ["group"]).effects
    pd.testing.assert_frame_equal(effects.view(pd.DataFrame), expected, check_dtype=False)
    wide = effects.view(qiime2.Metadata).to_dataframe()
    assert list(wide.index) == list(table.columns)
    assert np.allclose(wide["effect (case vs control)"], expected["effect"][1::2], equal_nan=True)


@pytest.mark.downstream
def test_provenance_tells_a_corrected_table_from_a_raw_one_filtered_by_its_status(study, tmp_path):
    table, metadata = artifacts(*study)
    corrected, status = actions()["mmuphin"](table, metadata, "run")
    keep = qiime2.sdk.PluginManager().plugins["feature-table"].actions["filter_features"]
    for source, is_corrected in ((corrected, True), (table, False)):
        (filtered,) = keep(source, metadata=status.view(qiime2.Metadata))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            actions()["differential"](filtered, metadata, ["group"], "run")
        assert any(WARNING in str(each.message) for each in caught) == is_corrected
        filtered.save(str(tmp_path / "filtered.qza"))
        assert is_corrected_file(tmp_path / "filtered.qza") == is_corrected

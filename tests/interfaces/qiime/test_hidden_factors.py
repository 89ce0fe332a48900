import numpy as np
import pandas as pd
import pytest
import qiime2
from qiime2.sdk import PluginManager

import q2_batchcorrect as q2
from q2_batchcorrect.interfaces.job import run_job
from q2_batchcorrect.spec.actions import ACTIONS
from tests.inference.hidden.unrecorded import made


@pytest.mark.parametrize(
    ("kind", "semantic_type", "batch"),
    [("counts", "FeatureTable[Frequency]", 0), ("betas", "MethylationTable[Beta]", 1)],
)
def test_the_table_keeps_its_type_and_the_factors_are_metadata_even_if_there_is_none(kind, semantic_type, batch):
    study = made(kind, 30, 100, batch=batch)
    expected = q2.hidden_factors(study.table, study.metadata, covariates=["group"])
    action = PluginManager().plugins["batchcorrect"].actions["hidden_factors"]
    table = qiime2.Artifact.import_data(semantic_type, study.table)
    factors, corrected, _ = action(table, qiime2.Metadata(study.metadata), covariates=["group"])
    merged = qiime2.Metadata(study.metadata).merge(factors.view(qiime2.Metadata)).to_dataframe()
    assert list(merged.columns[2:]) == ["factor_1"][:batch]
    np.testing.assert_allclose(merged.iloc[:, 2:].to_numpy(float), expected.factors)
    assert str(corrected.type) == semantic_type
    np.testing.assert_allclose(corrected.view(pd.DataFrame), expected.table)


def test_the_plain_command_writes_a_methylation_table(tmp_path):
    study = made("betas", 30, 100)
    paths = {"table": tmp_path / "betas.tsv", "metadata": tmp_path / "metadata.tsv"}
    study.table.T.to_csv(paths["table"], sep="\t")
    study.metadata.to_csv(paths["metadata"], sep="\t")
    run_job(ACTIONS["hidden_factors"], paths, {"covariates": ["group"]}, tmp_path / "out", False)
    expected = q2.hidden_factors(study.table, study.metadata, covariates=["group"])
    for name, frame in (("table", expected.table.T), ("factors", expected.factors)):
        np.testing.assert_allclose(pd.read_csv(tmp_path / f"out/{name}.tsv", sep="\t", index_col=0), frame, atol=1e-6)

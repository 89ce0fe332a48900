import numpy as np
import pandas as pd
import pytest
import qiime2

import q2_batchcorrect as q2
from tests.interfaces.qiime.test_plugin import actions, artifacts


@pytest.mark.parametrize(
    ("method", "options"), [("limma", {}), ("combat", {}), ("mean_center", {}), ("plsda", {"batch_components": 1})]
)
def test_log_ratios_equal_those_of_python(study, method, options):
    ratios, _ = actions()["log_ratios"](*artifacts(*study), "run", ["group"], method=method, **options)
    expected = getattr(q2, method)(*study, "run", ["group"], **options).log_ratios
    assert str(ratios.type) == "FeatureTable[CorrectedLogRatios]" and (expected < 0).any(axis=None)
    assert ratios.view(pd.DataFrame).equals(expected)
    assert list(actions()[method].signature.outputs) == ["corrected_table", "status"]


def test_they_validate_serve_as_metadata_and_are_judged(study, tmp_path):
    table, metadata = artifacts(*study)
    ratios = actions()["log_ratios"](table, metadata, "run", ["group"]).log_ratios
    ratios.validate()
    assert np.allclose(ratios.view(qiime2.Metadata).to_dataframe(), ratios.view(pd.DataFrame))
    actions()["evaluate"](table, ratios, metadata, "run", ["group"]).visualization.export_data(tmp_path)
    assert "centred log-ratios" in (tmp_path / "index.html").read_text()
    with pytest.raises(TypeError, match="CorrectedLogRatios"):
        actions()["correct"](ratios, metadata, "run")


def test_an_option_of_another_method_is_refused(study):
    with pytest.raises(q2.InputError, match="weighted needs method='plsda'"):
        actions()["log_ratios"](*artifacts(*study), "run", weighted=True)

"""What the framework and its Library ask of a plugin."""

import pandas as pd
import pytest
import qiime2.plugin
from qiime2.sdk import PluginManager

from tests.interfaces.qiime.test_plugin import actions, artifacts, qiime


def test_the_plugin_is_cited_and_each_type_is_described():
    plugin = PluginManager().plugins["batchcorrect"]
    assert plugin.citations and all(record.fields["doi"] for record in plugin.citations)
    assert {"BatchModel", "MethylationTable[Beta]", "SampleData[HiddenFactors]"} <= set(plugin.artifact_classes)
    assert all(record.description for record in plugin.artifact_classes.values())


def test_every_registered_action_has_an_example():
    assert "log_ratios" in actions() and all(action.examples for action in actions().values())


@pytest.mark.parametrize("name", ["limma", "correct"], ids=["method", "pipeline"])
def test_threads_take_a_number_and_auto_where_the_framework_has_it(study, name):
    def corrected(threads):
        return actions()[name](*artifacts(*study), "run", threads=threads).corrected_table.view(pd.DataFrame)

    expected = corrected(1)
    if hasattr(qiime2.plugin, "Threads"):
        assert corrected("auto").equals(expected)
    else:
        with pytest.raises(TypeError, match="threads"):
            corrected("auto")


def test_the_command_line_takes_threads(study, tmp_path):
    table, metadata = artifacts(*study)
    inputs = (
        "--i-table",
        table.save(str(tmp_path / "t.qza")),
        "--m-metadata-file",
        metadata.save(str(tmp_path / "m.tsv")),
    )
    threads = "auto" if hasattr(qiime2.plugin, "Threads") else "2"
    options = "--p-batch-column", "run", "--p-threads", threads, "--output-dir", tmp_path / "out"
    qiime("batchcorrect", "log-ratios", *inputs, *options)
    assert (tmp_path / "out/log_ratios.qza").exists()


def test_a_released_call_with_options_by_position_stops_and_is_not_misread(study):
    """Version 0.1.0 had as_published, or else subject_column and random_seed, after exclude_values."""
    shared = *artifacts(*study), "run", ["group"], None, None, None
    for name, later in [("limma", [True]), ("correct", ["age"]), ("check", [None, 1])]:
        with pytest.raises(TypeError, match=r"exclude_kinds|subject_column"):
            actions()[name](*shared, *later)

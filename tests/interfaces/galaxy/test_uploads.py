"""Files as Galaxy types them, and what the history then shows."""

import re
import shutil
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas as pd
import pytest

import q2_batchcorrect
from q2_batchcorrect.interfaces.galaxy import runner
from q2_batchcorrect.parallel import blocks
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import describe
from scripts.galaxy_datasets import SEMANTIC_TYPES
from tests.interfaces.galaxy.test_runner import DATA, METADATA, TABLE

PLAIN = ("table.tsv", "tabular")
ARTIFACT = ("table.qza", "qza")


def written(text: str, datatype: str) -> tuple[Path, str]:
    Path("dataset.dat").write_text(text)
    return Path("dataset.dat").resolve(), datatype


def assert_is_corrected_by_batch():
    expected = q2_batchcorrect.mmuphin(TABLE, METADATA, "batch").table
    assert (expected == pd.read_csv("out/table.data", sep="\t", index_col=0).T).all(axis=None)


@pytest.mark.parametrize("separator", [",", ";"])
def test_text_of_no_known_type_comes_back_with_tabs(run, separator):
    assert run("mmuphin", {"batch_column": [2]}, table=written(TABLE.T.to_csv(sep=separator), "txt")) == 0
    assert_is_corrected_by_batch()


def test_the_ids_may_come_last_and_are_no_batch_there_either(run, capsys):
    metadata = written(METADATA.assign(name=METADATA.index).to_csv(sep="\t", index=False), "tabular")
    assert run("mmuphin", {"batch_column": [5]}, table=PLAIN, metadata=metadata) == 1
    assert "column 5, 'name', names each sample" in capsys.readouterr().err
    assert run("mmuphin", {"batch_column": [1]}, table=PLAIN, metadata=metadata) == 0
    assert_is_corrected_by_batch()


def test_numbers_that_all_differ_are_a_covariate_but_no_batch(run, capsys):
    metadata = written(METADATA.assign(serial=range(40)).to_csv(sep="\t"), "tabular")
    assert run("mmuphin", {"batch_column": [6]}, table=PLAIN, metadata=metadata) == 1
    assert "'serial', names each sample" in capsys.readouterr().err
    assert run("mmuphin", {"batch_column": [2], "variable_of_interest": [6]}, table=PLAIN, metadata=metadata) == 0


def test_semicolons_that_galaxy_took_for_csv_are_not_picked_from(run, capsys):
    assert run("mmuphin", {"batch_column": [2]}, table=PLAIN, metadata=("semicolons.csv", "csv")) == 1
    assert "tidy-metadata" in capsys.readouterr().err


@pytest.mark.parametrize("form", ["semicolons", "sheet", "from R", "Excel"])
def test_tidied_metadata_has_the_batch_where_galaxy_lists_it(run, monkeypatch, form):
    frame = METADATA[["batch", "group"]]
    texts = {
        "semicolons": frame.to_csv(sep=";"),
        "sheet": "[Header],,\nDate,today,\n,,\n[Data],,\n" + frame.to_csv(),
        "from R": frame.to_csv(sep="\t", index_label=False),
    }
    path, datatype = written(texts.get(form, ""), "txt" if form in texts else "xlsx")
    if form == "Excel":
        frame.to_excel("book.xlsx", startrow=2, startcol=1)
        shutil.move("book.xlsx", path)
    monkeypatch.setattr(sys, "argv", ["", "tidy_metadata", "--input", "metadata", str(path), datatype])
    assert runner.main() == 0
    Path("out").rename("tidy")
    tidy = Path("tidy/metadata.tsv").resolve()
    assert tidy.read_text().splitlines()[0].split("\t")[1:] == ["batch", "group"]
    assert run("mmuphin", {"batch_column": [2]}, table=PLAIN, metadata=(tidy, "tabular")) == 0
    assert_is_corrected_by_batch()


def test_a_typed_batch_may_end_in_a_space(run):
    assert run("conqur", {"batch_column": [2], "reference_batch": "run2 "}, table=PLAIN) == 0
    assert "reference batch 'run2'" in Path("out/status.tsv").read_text()


@pytest.mark.parametrize("table", [PLAIN, ARTIFACT])
def test_the_verdict_comes_first_and_no_progress_bar_shows(run, capsys, monkeypatch, table):
    monkeypatch.setattr(blocks, "tqdm", partial(lambda real, **given: real(**given | {"delay": 0}), blocks.tqdm))
    assert run("correct", {"batch_column": [2], "variable_of_interest": [3]}, table=table) == 0
    shown = capsys.readouterr()
    assert shown.out.startswith("The correction worked") and "\r" not in shown.err
    assert Path("out/notes.txt").read_text().startswith(shown.out)


def test_a_table_that_must_not_be_used_says_so_in_its_first_words(run, capsys, monkeypatch):
    from q2_batchcorrect.assess.evaluating import judging

    real = judging.verdict
    harm = SimpleNamespace(harm="a long harm " * 30, cost="", doubt="")
    for module in [module for module in sys.modules.values() if vars(module).get("verdict") is real]:
        monkeypatch.setattr(module, "verdict", lambda *given, **named: real(*given, harm, **named))
    assert run("correct", {"batch_column": [2]}, table=PLAIN) == 0
    assert capsys.readouterr().out.startswith("Do not use the corrected table. The corrected table is worse")


@pytest.mark.parametrize("table", [PLAIN, ARTIFACT])
def test_log_ratios_can_be_had(run, table):
    assert run("limma", {"batch_column": [2]}, table=table) == 0
    expected = q2_batchcorrect.limma(TABLE, METADATA, "batch").log_ratios.to_numpy()
    found = pd.read_csv("out/log-ratios.tsv", sep="\t", index_col=0).T.to_numpy()
    assert found == pytest.approx(expected, abs=1e-6)  # They are written to six places.


def test_an_error_names_fields_as_the_form_does(run, capsys):
    assert run("mmuphin", {"batch_column": [2], "advanced": {"exclude_column": [3]}}, table=PLAIN) == 1
    assert 'Give "Exclude column" and "Exclude values" together' in capsys.readouterr().err


def test_no_help_names_an_option_as_python_does():
    names = {option.name for action in ACTIONS.values() for option in describe(action.options) if "_" in option.name}
    for path in DATA.parent.glob("*.xml"):
        root = ElementTree.parse(path).getroot()
        helps = [root.findtext("help", ""), *(param.get("help", "") for param in root.iter("param"))]
        assert not names & set(re.findall(r"\w+\b(?!=)", " ".join(helps))), path.name


def test_validate_asks_for_what_it_predicts():
    field = ElementTree.parse(DATA.parent / "validate.xml").find("inputs/param[@name='variable_of_interest']")
    assert field.get("optional") is None


def test_a_field_takes_the_types_that_the_plugin_takes():
    from qiime2.sdk import PluginManager, parse_type

    plugin = PluginManager().plugins["batchcorrect"]
    every_type = {name for names in SEMANTIC_TYPES.values() for name in names}
    for action in ACTIONS.values():
        for port in action.inputs:
            if port.kind in ("metadata", "distances", "distance_matrix") or not port.in_qiime:
                continue
            taken = plugin.actions[action.name].signature.inputs[port.name].qiime_type
            assert {name for name in every_type if parse_type(name) <= taken} == set(SEMANTIC_TYPES[port.kind])

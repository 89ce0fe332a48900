import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect import BatchModel, InputError, apply, correct, fit
from tests.studies import small_study

VERSION_1 = Path(__file__).parents[1] / "frozen/model-version-1"
DESIGN = {"batch_column": "run", "covariates": ["group", "age"]}


def frozen(name):
    return pd.read_csv(VERSION_1 / f"{name}.tsv", sep="\t", index_col=0)


@pytest.mark.parametrize("zeros", ["match", "keep"])
@pytest.mark.parametrize("use_covariates", [False, True])
def test_a_version_1_model_gives_the_table_that_it_gave(zeros, use_covariates, tmp_path):
    model = BatchModel.load(VERSION_1 / zeros)
    model.save(tmp_path)
    for each in (model, BatchModel.load(tmp_path)):
        table = apply(frozen("table"), frozen("metadata"), each, use_covariates=use_covariates).table
        assert each.zeros == zeros and table.equals(frozen(zeros + "-with-covariates" * use_covariates))


@pytest.mark.parametrize("zeros", ["keep", "trim", "match"])
def test_a_saved_model_keeps_its_mode(study, zeros, tmp_path):
    fit(*study, **DESIGN, zeros=zeros).save(tmp_path)
    assert apply(*study, BatchModel.load(tmp_path)).table.equals(correct(*study, **DESIGN, zeros=zeros).table)


@pytest.fixture
def saved(study, tmp_path):
    fit(*study, **DESIGN, zeros="match").save(tmp_path)
    return tmp_path


def test_a_later_format_is_named(saved):
    description = json.loads((saved / "model.json").read_text())
    (saved / "model.json").write_text(json.dumps(description | {"version": 99}))
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        BatchModel.load(saved)


def test_arrays_of_another_model_of_the_same_shape_are_refused(tmp_path):
    for seed in (0, 1):
        fit(*small_study(seed=seed), **DESIGN).save(tmp_path / str(seed))
    (tmp_path / "0/arrays.npz").write_bytes((tmp_path / "1/arrays.npz").read_bytes())
    with pytest.raises(InputError, match="belong to another model"):
        BatchModel.load(tmp_path / "0")


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:900] + b"77" + data[902:]],
    ids=["cut short", "emptied", "altered"],
)
def test_a_damaged_model_is_refused(saved, name, damage):
    (saved / name).write_bytes(damage((saved / name).read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        BatchModel.load(saved)


def test_an_index_out_of_range_is_refused(saved):
    arrays = dict(np.load(saved / "arrays.npz"))
    np.savez(saved / "arrays.npz", **arrays | {"0.index": arrays["0.index"] + 10**6})
    with pytest.raises(InputError, match="out of range"):
        BatchModel.load(saved)

"""What `differential` returns, and what it does with awkward input."""

import pickle
import warnings

import biom
import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import q2_batchcorrect as q2
from tests.studies import small_study

DESIGN = {"batch_column": "run", "covariates": ["group"]}


def test_each_contrast_has_a_row_and_its_own_q_values_among_the_tested(study):
    table, metadata = study
    table = table.iloc[:, ::-1].assign(unseen=0)
    metadata.loc[metadata.index[:25], "group"] = "adenoma"
    result = q2.differential(table, metadata, "run", ["group"])
    effects = result.effects
    assert list(effects.index) == list(table.columns.repeat(2))
    assert list(effects["contrast"][:2]) == ["adenoma vs control", "case vs control"]
    assert effects.loc["unseen", "q_value"].isna().all() and effects.loc["unseen", "detail"].str.len().all()
    for _, rows in effects.dropna(subset="p_value").groupby("contrast"):
        assert np.allclose(rows["q_value"], multipletests(rows["p_value"], method="fdr_bh")[1])
    batches = result.by_batch.groupby(["feature-id", "contrast"]).size()
    counted = effects.set_index("contrast", append=True)["batches"]
    assert (batches == counted[batches.index]).all() and batches.sum() == counted.sum()
    assert pickle.loads(pickle.dumps(result)).by_batch.equals(result.by_batch)


def test_the_baseline_sets_the_sign(study):
    usual = q2.differential(*study, **DESIGN).effects
    turned = q2.differential(*study, **DESIGN, baseline="case").effects
    assert (usual["effect"][:5] > 0).all() and np.allclose(turned["effect"], -usual["effect"], equal_nan=True)
    with pytest.raises(q2.InputError, match="Choose from 'case', 'control'"):
        q2.differential(*study, **DESIGN, baseline="healthy")


def test_a_finding_from_one_batch_names_it():
    table, metadata = small_study(400, n_batches=2)
    table.loc[(metadata["run"] == "run1") & (metadata["group"] == "case"), "f6"] *= 6
    effects = q2.differential(table, metadata, **DESIGN).effects
    assert effects.loc["f6", "rests_on"] == "run1" and effects.loc["f6", "heterogeneity_p"] < 1e-3
    assert (effects["q_value"][:5] < 0.05).all() and effects["rests_on"][:5].isna().all()


@pytest.mark.parametrize("blank", [np.nan, " ", "NA"])
def test_samples_with_no_value_are_left_out_and_counted(study, blank):
    table, metadata = study
    design = DESIGN | {"covariates": ["group", "age"]}
    expected = q2.differential(table[5:], metadata, **design).effects
    metadata.loc[metadata.index[:3], "group"] = blank
    metadata.loc[metadata.index[2:5], "age"] = np.nan
    result = q2.differential(table, metadata, **design)
    pd.testing.assert_frame_equal(result.effects, expected)
    notes = " ".join(result.notes)
    assert "no value for 'group': 3 samples" in notes and "no value for 'age': 2 samples" in notes
    assert "left out beforehand (5 in all)" in result.methods


def test_a_batch_of_one_group_or_one_sample_is_listed(study):
    table, metadata = study
    metadata.loc[metadata.index[metadata["group"] == "case"][:6], "run"] = "cases only"
    metadata.loc[metadata.index[metadata["group"] == "control"][0], "run"] = "lone"
    result = q2.differential(table, metadata, **DESIGN)
    assert any("2 batches (7 samples)" in note and "'cases only', 'lone'" in note for note in result.notes)
    assert set(result.by_batch["batch"]) == {"run0", "run1", "run2"}


def test_no_batch_column_is_a_single_batch(study):
    table, metadata = study
    without = q2.differential(table, metadata, covariates="group").effects
    pd.testing.assert_frame_equal(without, q2.differential(table, metadata.assign(run="only"), **DESIGN).effects)
    assert without["i2"].isna().all() and without["rests_on"].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["site"]}, r"(?s)'site' is confounded with 'run'.*run0 +30 +0"),
        ({"covariates": ["group", "age", "drug"]}, r"(?s)'group' is determined by 'drug', so.*yes +45 +0"),
        ({"covariates": ["age", "group", "months"]}, r"(?s)determined by 'months', so.*correlation is 1.00"),
        ({"other_batch_columns": ["drug"]}, "'group' is confounded with 'drug'"),
        ({"covariates": ["planet", "group"]}, "same value of 'planet'"),
        ({"covariates": ["name"]}, "its own value of 'name'"),
        ({"subject_column": "drug"}, "comes from a single 'drug'"),
        ({"covariates": ["empty"]}, "No sample is left"),
        ({"covariates": None}, "Give covariates"),
        ({"covariates": []}, "Give covariates"),
    ],
)
def test_a_question_with_no_answer_is_refused(study, options, message):
    table, metadata = study
    metadata = metadata.assign(
        site=np.where(metadata["run"] == "run0", "north", "south"),
        drug=np.where(metadata["group"] == "case", "yes", "no"),
        months=12 * metadata["age"],
        planet="earth",
        name=metadata.index,
        empty=np.nan,
    )
    with pytest.raises(q2.InputError, match=message):
        q2.differential(table, metadata, **DESIGN | options)


def test_a_covariate_that_the_batch_determines_does_no_harm(study):
    table, metadata = study
    metadata["site"] = metadata["run"] == "run0"
    with warnings.catch_warnings():
        warnings.simplefilter("error", q2.DesignWarning)
        adjusted = q2.differential(table, metadata, "run", ["group", "site"]).effects
    assert np.allclose(adjusted["effect"], q2.differential(table, metadata, **DESIGN).effects["effect"], equal_nan=True)


def test_transformed_tables_are_refused(study):
    table, metadata = study
    shares = table.div(table.sum(axis=1), axis=0)
    unsuited = {
        "negative": np.log(shares + 1e-4),
        r"log\(1": np.log1p(table).round(4),
        r"log2\(1": np.log2(1 + 1e6 * shares),
        r"log10\(1": np.log10(1 + 100 * shares),
        "by square root": np.sqrt(table),
        "arcsine": np.arcsin(np.sqrt(shares)),
        "only 0 and 1": table.clip(upper=1),
    }
    for message, transformed in unsuited.items():
        with pytest.raises(q2.InputError, match=message):
            q2.differential(transformed, metadata, **DESIGN, scale="abundances")
    for suited in (shares, (100 * shares).round(2), shares.iloc[:, 3:], table * 0.37):
        assert q2.differential(suited, metadata, **DESIGN).effects.loc["f4", "effect"] > 1


@pytest.mark.parametrize("as_biom", [False, True])
def test_a_corrected_table_is_warned_of_and_the_raw_one_is_not(study, as_biom):
    table, metadata = study
    if as_biom:
        table = biom.Table(table.T.to_numpy(), table.columns, table.index)
    corrected = q2.mmuphin(table, metadata, **DESIGN).table
    with pytest.warns(q2.DesignWarning, match="already been corrected"):
        report = q2.differential(corrected, metadata, **DESIGN).report
    assert not report.passed and report.verdict.startswith("Do not rely")
    assert "corrected" not in " ".join(q2.differential(table, metadata, **DESIGN).notes)

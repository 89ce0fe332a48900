"""Input that breaks other tools: it is corrected, or refused with the cause and the fix."""

import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect import DesignWarning, InputError, conqur
from q2_batchcorrect.spec import limits
from tests.studies import real_study


def refusal(table, metadata, batch_column="run", covariates=("group",), **options):
    with pytest.raises(InputError) as caught:
        conqur(table, metadata, batch_column, covariates, **options)
    return str(caught.value)


def mentions(message, *parts):
    return all(part in message for part in parts)


def test_cages_nested_in_genotype_are_refused_with_the_cross_table():
    message = refusal(*real_study("huntington"), "cage", ["genotype"])
    assert mentions(message, "'genotype' is confounded with 'cage'", "D          0   4", "Process a batch")


@pytest.mark.parametrize("visits", [["a", "b", "c"], [0.5, 1.5, 7.0], ["a", "a", "b"]])
def test_a_covariate_that_the_batch_determines_is_refused(study, visits):
    table, metadata = study
    metadata["visit"] = visits * 30
    assert mentions(refusal(table, metadata, covariates=["group", "visit"]), "'visit' is confounded", "run2")


def test_covariates_confounded_only_together_are_refused(study):
    table, metadata = study
    metadata["born"] = metadata["run"].str[-1].astype(int) - metadata["age"]
    assert mentions(refusal(table, metadata, covariates=["age", "born"]), "Together", "'age', 'born'")


def test_redundant_covariates_change_nothing(study):
    table, metadata = study
    metadata["ill"] = metadata["group"] == "case"
    twice = conqur(table, metadata, "run", ["group", "ill"]).table
    assert twice.equals(conqur(table, metadata, "run", ["group"]).table)


def test_a_nearly_confounded_design_runs_with_a_warning(study):
    table, metadata = study
    metadata = pd.DataFrame(
        {"run": ["A"] * 12 + ["B"] * 16, "group": ["case"] * 14 + ["control"] * 14}, table.index[:28]
    )
    with pytest.warns(DesignWarning, match="the 2 samples in the smaller group"):
        result = conqur(table[:28], metadata, "run", ["group"])
    assert any("nearly confounded" in note for note in result.notes)


def test_a_lone_sample_is_named(study):
    table, metadata = study
    metadata = pd.DataFrame({"run": [3, 1, 2, 1, 2]}, table.index[:5])
    assert mentions(refusal(table[:5], metadata, covariates=[]), "'3'", "'s0'", "drop it, or merge")


def test_one_batch_is_refused(study):
    table, metadata = study
    assert "only one batch" in refusal(table, metadata.assign(run="A"))


def test_a_continuous_batch_is_refused(study):
    table, metadata = study
    assert mentions(refusal(table, metadata.assign(run=[0.12, -0.4, 0.33] * 30)), "continuous", "#q2:types")


@pytest.mark.parametrize("reference", [0, "0", "0.0", 0.0])
def test_digits_name_batches(study, reference):
    table, metadata = study
    expected = conqur(table, metadata, "run", reference_batch="run0").table
    assert conqur(table, metadata.assign(run=[0.0, 1.0, 2.0] * 30), "run", reference_batch=reference).table.equals(
        expected
    )


def test_an_unknown_reference_lists_the_batches(study):
    assert mentions(refusal(*study, reference_batch="run7"), "'run7'", "'run0', 'run1', 'run2'")


def test_a_constant_covariate_is_dropped_with_a_note(study):
    table, metadata = study
    result = conqur(table, metadata.assign(site="gut"), "run", ["site"])
    assert "Covariate 'site' is constant, so it was left out." in result.notes
    assert result.table.equals(conqur(table, metadata, "run").table)


def test_the_batch_is_no_covariate(study):
    assert "both the batch column and a covariate" in refusal(*study, covariates=["run"])


def test_notes_say_how_covariates_were_read(study):
    table, metadata = study
    metadata["site"] = np.arange(90) // 23
    metadata["group"] = pd.Categorical(metadata["group"], ["unused", "case", "control"])
    result = conqur(table, metadata, "run", ["group", "age", "site"], categorical_covariates=["site"])
    assert "Covariates: group (2 groups), age (numeric), site (4 groups)." in result.notes[0]


def test_a_stray_word_does_not_turn_ages_into_groups(study):
    table, metadata = study
    metadata["age"] = ["adult", *metadata["age"][1:].round().astype(str)]
    assert mentions(refusal(table, metadata, covariates=["age"]), "'adult'", "categorical_covariates")


def test_extra_metadata_rows_are_ignored(study):
    table, metadata = study
    extra = pd.concat([pd.DataFrame({"run": [None]}, ["other"]), metadata[::-1]])
    assert conqur(table, extra, "run", "group").table.equals(conqur(table, metadata, "run", "group").table)


def test_missing_and_repeated_ids_are_named(study):
    table, metadata = study
    assert mentions(refusal(table, metadata.drop(["s3", "s8"])), "2 samples", "'s3', 's8'", "Add them")
    assert mentions(refusal(table, pd.concat([metadata, metadata[3:4]])), "metadata repeats", "'s3'")
    assert mentions(refusal(table.rename(columns={"f2": "f1"}), metadata), "repeats the feature IDs 'f1'")
    assert "Transpose it" in refusal(table.T, metadata)


def test_sample_ids_match_in_any_letter_case_unless_that_is_ambiguous(study):
    table, metadata = study
    result = conqur(table, metadata.rename(index=str.upper), "run")
    assert result.table.equals(conqur(table, metadata, "run").table)
    assert any("90 samples" in note and "'s0' with 'S0'" in note for note in result.notes)
    assert mentions(refusal(table.rename(index={"s1": "S2"}), metadata), "'S2' may be the metadata's 's2'")
    assert "lacks 1 sample" in refusal(
        table.rename(index={"s1": "ab"}),
        metadata.rename(index={"s1": "Ab", "s2": "AB"}).reindex(["Ab", "AB", *metadata.index.drop("s1")]),
    )


def test_lost_leading_zeros_are_named(study):
    table, metadata = study
    table.index, metadata.index = [f"{number:02}" for number in range(1, 91)], range(1, 91)
    assert mentions(refusal(table, metadata), "'01' may be the metadata's '1'", "leading zeros")


@pytest.mark.parametrize(("column", "blank"), [("run", None), ("run", " ")])
def test_blank_cells_are_named(study, column, blank):
    table, metadata = study
    metadata.loc["s5", column] = blank
    assert mentions(refusal(table, metadata, covariates=["group", "age"]), f"'{column}'", "'s5'", "Fill in")


def test_na_is_a_label_but_never_in_silence(study):
    table, metadata = study
    with pytest.warns(DesignWarning, match="'NA' in column 'run' was taken as a group of 30 samples"):
        conqur(table, metadata.assign(run=["EU", "NA", "SA"] * 30), "run")


def test_a_mistyped_column_gets_a_suggestion(study):
    assert "Did you mean 'group'?" in refusal(*study, covariates=["Groups"])


@pytest.mark.parametrize(
    "labels",
    [
        ["Run1", "run1", "run2"],
        ["run 1", "run1", "run2"],
        ["2024-03-05", "05/03/2024", "2024-06-01"],
        ["2024-03-05", "5 March 2024", "2024-06-01"],
        ["3/5/2024", "03/05/2024", "06/01/2024"],
    ],
)
def test_two_spellings_are_not_two_batches(study, labels):
    table, metadata = study
    assert mentions(refusal(table, metadata.assign(run=labels * 30)), labels[0], labels[1], "Spell it one way")


def test_swapped_day_and_month_are_different_batches(study):
    table, metadata = study
    result = conqur(table, metadata.assign(run=["03/04/2024", "04/03/2024", "05/05/2024"] * 30), "run")
    assert "run (3 groups)" in result.notes[0]


def test_rounded_chip_ids_are_refused(study):
    table, metadata = study
    assert "as text" in refusal(table, metadata.assign(run=["2.03E+11", "2.04E+11", "2.05E+11"] * 30))


def test_an_empty_sample_is_named(study):
    table, metadata = study
    table.loc["s7"] = 0
    assert mentions(refusal(table, metadata), "'s7'", "Filter")


@pytest.mark.parametrize(("total", "scale"), [(1, "proportions"), (100, "percentages"), (1e6, "counts per million")])
def test_count_models_name_the_scale_that_they_refuse(study, total, scale):
    table, metadata = study
    assert scale in refusal(table.div(table.sum(axis=1), axis=0) * total, metadata)


@pytest.mark.parametrize(("value", "fault"), [(-2, "negative"), (np.nan, "missing"), (np.inf, "infinite")])
def test_impossible_values_are_named(study, value, fault):
    table, metadata = study
    table = table.astype(float)
    table.loc["s9", "f3"] = value
    assert mentions(refusal(table, metadata), fault, "'f3' in sample 's9'")


def test_a_text_column_is_named(study):
    table, metadata = study
    assert "'taxonomy' are not numeric" in refusal(table.assign(taxonomy="Bacteria"), metadata)


def test_runs_that_share_no_features_are_refused(study):
    table, metadata = study
    trimmed = table[metadata["run"] == "run2"].add_suffix("T")
    merged = pd.concat([table[metadata["run"] != "run2"], trimmed]).fillna(0)
    assert mentions(refusal(merged, metadata), "'run2'", "same trimming", "genus")


def test_partial_overlap_is_reported(study):
    table, metadata = study
    table["own"] = 3 * table.sum(axis=1) * (metadata["run"] == "run2")
    with pytest.warns(DesignWarning, match="'run2'.*25%"):
        conqur(table, metadata, "run")


def test_options_are_checked(study):
    assert "threads must be at least 0" in refusal(*study, threads=-1)
    assert "as_published must be True or False" in refusal(*study, as_published="no")
    with pytest.raises(TypeError, match=r"conqur.*'covariate'"):
        conqur(*study, "run", covariate="group")


def test_input_past_a_limit_is_refused(study):
    table = pd.DataFrame(np.ones((limits.LIMITS["samples"][0] + 1, 1)))
    assert "the limit is 200,000" in refusal(table, study[1])

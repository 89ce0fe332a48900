import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline

from q2_batchcorrect import BatchCorrector, InputError, apply, correct, fit, validate
from tests.studies import DESIGNS, bray_curtis_between, bray_curtis_r2, real_study, scorecard, small_study

DESIGN = {"batch_column": "run", "covariates": ["group", "age"]}


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


def test_scorecard():
    scorecard()


@pytest.mark.parametrize("name", ["ibd", "sewage"])
def test_apply_equals_correct_alone_or_in_company_without_labels(name):
    table, metadata = real_study(name)
    result, batches = correct(table, metadata, **DESIGNS[name]), metadata[[DESIGNS[name]["batch_column"]]]
    applied = apply(table, batches, fit(table, metadata, **DESIGNS[name]))
    assert applied.table.equals(result.table) and applied.status.equals(result.status)
    for sample in [*table.index[::25], table.sum(axis=1).idxmin()]:
        assert apply(table.loc[[sample]], batches, result.model).table.equals(result.table.loc[[sample]])
    assert result.report.passed


def test_reference_batch_comes_back_unchanged(study):
    table, metadata = study
    corrected, reference = correct(table, metadata, **DESIGN, reference_batch="run1").table, metadata["run"] == "run1"
    assert corrected[reference].equals(table[reference])


def test_a_multiplicative_bias_is_undone():
    table, metadata = small_study(200, n_batches=2, batch_effect=0)
    biased = table.copy()
    biased.loc[metadata["run"] == "run1"] *= np.tile([1, 8], 20)
    corrected = correct(biased, metadata, **DESIGN, reference_batch="run0").table
    errors = [bray_curtis_between(shares(table), shares(each)) for each in (biased, corrected)]
    assert errors[1] < 0.2 * errors[0]


@pytest.mark.parametrize("total", [1, 100])
def test_relative_abundances_keep_their_scale_with_any_model(study, total):
    table, metadata = study
    result = correct(shares(table) * total, metadata, **DESIGN)
    assert result.table.sum(axis=1).to_numpy() == pytest.approx(total)
    from_counts = correct(table, metadata, **DESIGN)
    assert bray_curtis_between(result.table / total, shares(from_counts.table)) < 0.005
    applied = apply(shares(table) * total, metadata, from_counts.model).table
    assert bray_curtis_between(applied, result.table) < 0.001


def with_second_effect(table, labels):
    rng = np.random.default_rng(1)
    return table * rng.integers(1, 9, (labels.max() + 1, table.shape[1]))[labels]


def test_crossed_columns_are_both_removed():
    table, metadata = small_study(180)
    metadata["kit"] = np.arange(180) // 3 % 2
    table = with_second_effect(table, metadata["kit"])
    result = correct(table, metadata, **DESIGN, other_batch_columns=["kit"])
    assert "'run', 'kit' are crossed, and were corrected in that order." in result.notes
    for column in ("run", "kit"):
        assert bray_curtis_r2(result.table, metadata[column]) < 0.02 < bray_curtis_r2(table, metadata[column])
    assert apply(table[:1], metadata, result.model).table.equals(result.table[:1])
    with pytest.raises(InputError, match="reference_batch cannot be used with crossed"):
        correct(table, metadata, **DESIGN, other_batch_columns=["kit"], reference_batch="run0")


def test_nested_columns_are_detected_in_either_order():
    table, metadata = small_study(120, n_batches=4)
    metadata["study"] = metadata["run"].isin(["run0", "run1"])
    expected = correct(table, metadata, "run").table
    for main, other in (("run", "study"), ("study", "run")):
        result = correct(table, metadata, main, other_batch_columns=[other])
        assert result.table.equals(expected) and any("'run' is nested in 'study'" in note for note in result.notes)
    metadata.loc["s0", "run"] = "run9"
    with pytest.raises(InputError, match="hold one sample each: 'run9'"):
        correct(table, metadata, "study", other_batch_columns=["run"])


def test_a_new_batch_is_corrected_without_its_labels():
    table, metadata = small_study(240)
    new = metadata["run"] == "run2"
    model = fit(table[~new], metadata, **DESIGN)
    result = apply(table, metadata[["run"]], model)
    assert bray_curtis_r2(result.table, metadata["run"]) < 0.2 * bray_curtis_r2(table, metadata["run"])
    assert "case mix" in result.status.loc["f0", "detail"]
    assert result.table[~new].equals(apply(table[~new], metadata, model).table)
    assert result.table[new].equals(apply(table[new], metadata, model).table)


def test_covariates_keep_the_biology_of_a_new_batch_of_cases():
    table, metadata = small_study(360)
    new = (metadata["run"] == "run2") & (metadata["group"] == "case")
    training = correct(table[metadata["run"] != "run2"], metadata, **DESIGN)
    cases = shares(training.table)[metadata["group"][training.table.index] == "case"].iloc[:, :5].sum(axis=1).mean()
    blind, told = (
        shares(apply(table[new], metadata, training.model, **{choice: True}).table).iloc[:, :5].sum(axis=1).mean()
        for choice in ("assume_training_mix", "use_covariates")
    )
    assert abs(told - cases) < 0.5 * abs(blind - cases)


def test_unknown_features_pass_through(study):
    table, metadata = study
    result = apply(table.drop(columns="f30").assign(new=7), metadata, fit(table, metadata, **DESIGN))
    assert (result.table["new"] == 7).all() and result.status.loc["new", "detail"].startswith("not in the model")


def test_apply_refuses_what_it_cannot_estimate(study):
    table, metadata = study
    model = fit(table, metadata, **DESIGN)
    with pytest.raises(InputError, match="spelled in different ways"):
        apply(table, metadata.assign(run=metadata["run"].str.upper()), model)
    for other in (table.add_prefix("x"), table[["f30", "f31"]] + 1):
        with pytest.raises(InputError, match="shares few features with the model"):
            apply(other, metadata, model)


def test_transformer_works_under_cross_validation(study):
    table, metadata = study
    pipeline = make_pipeline(BatchCorrector(metadata, "run", ["group"]), RandomForestClassifier(30, random_state=0))
    for folds in ({"cv": 3}, {"cv": LeaveOneGroupOut(), "groups": metadata["run"]}):
        scores = cross_val_score(pipeline, table, metadata["group"], scoring="roc_auc", error_score="raise", **folds)
        assert scores.mean() > 0.9


def test_validate_scores_each_batch_and_lists_the_rest():
    table, metadata = small_study(120, batch_effect=2)
    metadata.loc[metadata.index[:12:3], "run"] = "tiny"
    report = validate(table, metadata, "run", ["group"])
    scores = report.metrics.query("metric == 'held-out AUC'").pivot(index="variable", columns="table", values="value")
    assert list(scores.index) == ["run0", "run1", "run2"] and any("'tiny' was not scored" in n for n in report.notes)
    assert report.passed and scores["corrected"].mean() > max(0.9, scores["raw"].mean())


def test_validate_finds_nothing_in_a_random_label():
    table, metadata = small_study(240)
    metadata["coin"] = pd.Series(np.random.default_rng(0).random(240) < 0.5, metadata.index)
    means = validate(table, metadata, "run", ["coin"]).metrics.query("metric == 'mean held-out AUC'")["value"]
    assert (abs(means - 0.5) < 0.12).all()

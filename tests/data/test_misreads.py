"""Input that could be taken for something else, in Python."""

import pickle

import biom
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import q2_batchcorrect as q2
from tests.studies import small_study

BETAS = q2.simulate(scenario="methylation", n_samples=90, n_features=60).table.set_axis(small_study()[0].index)


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


@pytest.mark.parametrize("action", ["check", "correct"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda table: 100 * BETAS, "percent methylation.*option scale"),
        (lambda table: (100 * BETAS).round().astype(int), "whole percentages.*option scale"),
        (lambda table: shares(table) ** 0.5, "Hellinger"),
        (lambda table: np.log2(1 + 100 * table), "transformed.*option scale"),
        (lambda table: np.arcsin(shares(table) ** 0.5) / 2, "option scale"),
    ],
    ids=["percent", "whole percent", "Hellinger", "logs", "arcsine"],
)
def test_a_table_of_doubtful_kind_is_refused(study, action, make, message):
    with pytest.raises(q2.InputError, match=message):
        getattr(q2, action)(make(study[0]), study[1], "run")


def test_the_user_can_state_the_kind(study):
    for scale, distance in (("percent", "M-values"), ("abundances", "Bray-Curtis")):
        assert distance in set(q2.check(100 * BETAS, study[1], "run", scale=scale).metrics["distance"])


@pytest.mark.parametrize("name", ["draw", "matrix_data"])
def test_a_feature_s_name_does_not_change_the_kind(study, name):
    table, metadata = study
    assert q2.correct(table.rename(columns={"f0": name}), metadata.assign(to_dataframe=1), "run").table.shape == (
        90,
        40,
    )


@pytest.mark.parametrize("as_biom", [False, True])
def test_one_rank_is_used_and_the_notes_say_so(study, as_biom):
    table = study[0].add_prefix("k__B|s__").assign(k__B=study[0].sum(axis=1))
    result = q2.mmuphin(
        biom.Table(table.T.to_numpy(), table.columns, table.index) if as_biom else table, study[1], "run"
    )
    assert list(result.status.index) == list(table.columns[:40]) and any(
        "several ranks" in each for each in result.notes
    )


def test_lineages_that_end_at_different_ranks_are_all_kept(study):
    table = study[0].add_prefix("k__B;g__").rename(columns={"k__B;g__f0": "k__B"})
    assert q2.mmuphin(table, study[1], "run").table.shape == table.shape


def test_totals_are_found_by_their_values(study):
    table, metadata = study
    for totals in (table.assign(n=table.sum(axis=1)), table.assign(Total_reads=table.sum(axis=1) + 500)):
        with pytest.raises(q2.InputError, match="adds up the rest"):
            q2.correct(totals, metadata, "run")


@pytest.mark.parametrize(("known", "new"), [("1.1", "1.10"), ("1", "01")])
def test_a_new_batch_is_not_taken_for_a_known_one(study, known, new):
    table, metadata = study
    metadata["run"] = metadata["run"].map({"run0": known, "run1": "2", "run2": new})
    model = q2.fit(table[metadata["run"] != new], metadata, "run")
    assert f"fitted to its target: '{new}'" in q2.apply(table, metadata, model).notes[0]


def test_a_batch_that_arrives_as_a_number_finds_its_label(study):
    table, metadata = study
    digits = metadata.assign(run="0" + metadata["run"].str[-1])
    result = q2.correct(table, digits, "run")
    assert q2.apply(table, digits.astype({"run": float}), result.model).table.equals(result.table)


def test_blanks_are_left_alone_by_apply_in_any_letter_case(study):
    table, metadata = study
    metadata["Type"] = ["blank"] + ["sample"] * 89
    result = q2.correct(table, metadata, "run", exclude_column="type", exclude_values=["blank"])
    assert q2.apply(table, metadata, result.model).table.equals(result.table)


@pytest.mark.parametrize("kind", [float, int, str])
def test_rounded_chip_numbers_are_refused(study, kind):
    table, metadata = study
    with pytest.raises(q2.InputError, match="spreadsheet has rounded"):
        q2.correct(table, metadata.assign(run=[kind(each) for each in [204793000000, 204794000000] * 45]), "run")
    q2.correct(table, metadata.assign(run=[kind(each) for each in [204793000010, 204794000000] * 45]), "run")


def test_whole_numbers_as_ids_line_up(study):
    table, metadata = study[0].set_axis(range(90)).set_axis(range(40), axis=1), study[1].set_axis(range(90))
    result = q2.limma(table, metadata, "run")
    assert result.status.index.equals(table.columns) and result.samples.index.equals(table.index)
    assert (result.log_ratios - result.table).notna().all(axis=None)
    betas = BETAS.set_axis(range(90)).set_axis(range(60), axis=1)
    assert q2.combat_m(betas, metadata, "run").status.index.equals(betas.columns)


def test_the_transformer_keeps_each_name_on_its_feature(study):
    table, metadata = study
    pipeline = make_pipeline(q2.BatchCorrector(metadata, "run")).set_output(transform="pandas").fit(table)
    assert pipeline.transform(table.iloc[:, ::-1]).equals(pipeline.transform(table))


def test_results_and_reports_can_be_pickled(study, tmp_path):
    results = q2.correct(*study, "run"), q2.limma(*study, "run"), q2.correct_distances(*study, "run", metric="jaccard")
    corrected, ratios, distances, report = pickle.loads(pickle.dumps([*results, q2.check(*study, "run")]))
    assert corrected.table.equals(results[0].table) and ratios.log_ratios.equals(results[1].log_ratios)
    assert pickle.loads(pickle.dumps(corrected.report)).verdict == results[0].report.verdict
    assert distances.report.passed and report.save(tmp_path).exists()


def test_mmuphin_takes_proportions(study):
    table, metadata = study
    result = q2.mmuphin(shares(table), metadata, "run").table
    assert result.sum(axis=1).to_numpy() == pytest.approx(1)
    assert abs(result - shares(q2.mmuphin(table, metadata, "run").table)).sum(axis=1).mean() < 0.02


def test_a_method_may_be_named_with_a_hyphen(study):
    assert "mean_center" in q2.audit(*study, "run", method="mean-center", shuffles=1).verdict


def test_blanks_are_no_controls_for_percentiles(study):
    table, metadata = study
    options = {"control_column": "group", "control_level": "blank"}
    for count, message in ((3, "fewer than 3 samples"), (9, "nearly empty")):
        table[:count], metadata["group"] = np.eye(count, 40, dtype=int), ["blank"] * count + ["case"] * (90 - count)
        with pytest.raises(q2.InputError, match=message):
            q2.percentile(table, metadata, "run", **options)


def test_percentile_leaves_excluded_samples_out(study):
    table, metadata = study
    metadata.loc["s4", "group"] = "blank"
    options = {"control_column": "group", "control_level": "control"}
    result = q2.percentile(table, metadata, "run", exclude_column="group", exclude_values=["blank"], **options)
    assert result.table.equals(q2.percentile(table.drop("s4"), metadata, "run", **options).table)


def test_tuning_scores_stay_on_one_scale_where_a_distance_shows_no_batch_effect():
    table, metadata = small_study(60, 20)
    tuned = q2.tune_conqur(table + 1, metadata, "run", quantile_levels=19)
    parts = [part for section in tuned.report.sections for part in section.parts]
    scores = pd.concat(
        [part.frame["score"] for part in parts if getattr(part, "name", "") == "strategies" and hasattr(part, "frame")]
    )
    assert scores.min() >= 0 and scores.max() < 20

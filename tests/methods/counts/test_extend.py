import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from q2_batchcorrect import (
    BatchCorrector,
    BatchModel,
    DesignError,
    DesignWarning,
    InputError,
    apply,
    correct,
    extend,
    fit,
)
from q2_batchcorrect.methods.shared.case_mix import mix_shifts
from tests.facility import facility, made_up_profiles, shares
from tests.studies import bray_curtis_r2, small_study

DESIGN = {"batch_column": "run", "covariates": ["group"], "reference_batch": "run00"}
BRIDGED = DESIGN | {"replicate_column": "specimen"}
VERSION_1 = Path(__file__).parents[2] / "frozen/model-version-1"
PROFILES = made_up_profiles()


def reloaded(model, folder):
    model.save(folder, overwrite=True)
    return BatchModel.load(folder)


@pytest.mark.parametrize("seed, size", [(0, 16), (1, 40)])
def test_twelve_runs_one_by_one_change_no_row_and_come_near_correcting_at_once(seed, size):
    made = facility(PROFILES, [size] * 12, seed)
    results = [correct(made.run(0, 1), made.metadata, **DESIGN)]
    for number in range(2, 12):
        results.append(extend(made.run(number), made.metadata, results[-1].model, use_covariates=True))
    grown = pd.concat([result.table for result in results])
    assert apply(made.table, made.metadata[["run"]], results[-1].model).table.equals(grown)
    assert made.error(grown) < 1.2 * made.error(correct(made.table, made.metadata, **DESIGN).table)
    assert all(result.report.passed for result in results[1:])


@pytest.mark.parametrize("zeros", ["keep", "trim", "match"])
@pytest.mark.parametrize("others", [None, ["kit"]])
def test_a_late_sample_alone_equals_its_row(zeros, others, tmp_path):
    table, metadata = small_study(200, n_batches=4)
    new = metadata["run"] == "run3"
    metadata["kit"] = np.arange(200) // 4 % 2 + 2 * (new & (np.arange(200) > 140))
    first = correct(table[~new], metadata, "run", ["group"], other_batch_columns=others, zeros=zeros)
    later = table[new].drop(columns="f39")
    result = extend(later, metadata, first.model)
    model = reloaded(result.model, tmp_path)
    assert result.table.equals(apply(later, metadata, first.model).table)
    assert apply(table[~new], metadata, model).table.equals(first.table)
    for sample in later.index[::16]:
        assert apply(later.loc[[sample]], metadata, model).table.equals(result.table.loc[[sample]])
    merged = pd.concat([first.table, result.table]).fillna(0).loc[table.index]
    assert bray_curtis_r2(merged, metadata["run"]) < 0.25 * bray_curtis_r2(table, metadata["run"])


def test_a_new_run_on_one_kit_does_not_lose_the_kit_twice():
    table, metadata = small_study(300, batch_effect=0)
    metadata["kit"] = np.where(metadata["run"] == "run2", 1, np.arange(300) // 3 % 2)
    biased = table * np.array([[1] * 40, [1, 8] * 20])[metadata["kit"]]
    new = metadata["run"] == "run2"
    first = correct(biased[~new], metadata, "run", other_batch_columns=["kit"])
    merged = pd.concat([first.table, apply(biased[new], metadata, first.model).table]).loc[table.index]
    logs = np.log(shares(merged).groupby(new).mean())
    assert abs((logs.iloc[1] - logs.iloc[0]).to_numpy() @ np.tile([-1, 1], 20) / 20) < 0.15 * np.log(8)


@pytest.mark.parametrize("zeros", ["keep", "match"])
def test_a_version_1_model_grows(zeros, tmp_path):
    table, metadata, expected = (
        pd.read_csv(VERSION_1 / f"{name}.tsv", sep="\t", index_col=0) for name in ("table", "metadata", zeros)
    )
    old = BatchModel.load(VERSION_1 / zeros)
    new = metadata["run"] == "run2"
    result = extend(table[new], metadata, old)
    assert apply(table, metadata, reloaded(result.model, tmp_path)).table.equals(expected)
    assert result.report.look == "cannot-tell" and "[" not in result.methods
    few = table[new][:5]
    assert not apply(few, metadata, old).table.equals(few)


def test_a_batch_of_any_size_moves_as_far_as_its_evidence_goes():
    sizes = [1, 3, 20]
    made = facility(PROFILES, [40] * 4 + sizes * 8, first_is_exact=True)  # So the usual bias is no help.
    corrected = apply(made.table, made.metadata[["run"]], fit(made.run(0, 1, 2, 3), made.metadata, **DESIGN)).table
    runs = [made.run(*range(4 + place, 28, 3)) for place in range(3)]
    left = [made.error(corrected.loc[raw.index]) / made.error(raw) for raw in runs]
    assert 1 > left[0] > left[1] > left[2] and left[2] < 0.65


@pytest.mark.parametrize("size", [1, 4, 30])
def test_a_batch_with_no_bias_hardly_moves(size):
    made = facility(PROFILES, [40] * 4 + [size] * 6, bias=0)
    new = made.run(*range(4, 10))
    corrected = apply(new, made.metadata[["run"]], fit(made.run(0, 1, 2, 3), made.metadata, **DESIGN)).table
    assert abs(shares(corrected) - shares(new)).sum(axis=1).mean() / 2 < 0.02


@pytest.fixture(scope="module")
def bridged():
    made = facility(PROFILES, [30, 30, 2], n_bridges=4)
    return made, fit(made.run(0, 1), made.metadata, **BRIDGED)


def test_bridges_correct_a_small_run(bridged, tmp_path):
    made, model = bridged
    own = made.run(2).index[:2]
    alone = apply(made.table.loc[own], made.metadata, model).table
    result = extend(made.run(2), made.metadata, reloaded(model, tmp_path))
    assert made.error(result.table.loc[own]) < 0.5 * made.error(alone)
    assert result.report.passed and "4 replicates" in result.methods


def test_any_earlier_sample_is_a_bridge_if_its_row_comes_along(bridged):
    made, _ = bridged
    model = fit(made.run(0, 1), made.metadata, **DESIGN)
    own = made.run(2).index[:2]
    alone = apply(made.run(2), made.metadata, model, replicate_column="specimen")
    assert any("holds no earlier run of 'bridge0'" in note for note in alone.notes)
    both = apply(pd.concat([made.run(0)[:4], made.run(2)]), made.metadata, model, replicate_column="specimen")
    assert made.error(both.table.loc[own]) < 0.6 * made.error(alone.table.loc[own])


def test_a_model_does_not_hold_every_profile(bridged):
    made, _ = bridged
    metadata = made.metadata.assign(specimen=made.metadata["specimen"].fillna(made.metadata.index.to_series()))
    assert fit(made.run(0, 1), metadata, **BRIDGED).specimens.labels == [f"bridge{number}" for number in range(4)]


def test_a_swapped_bridge_is_named_and_not_used(bridged):
    made, model = bridged
    table = made.run(2).copy()
    swapped = table.index[-1]
    table.loc[[table.index[0], swapped]] = table.loc[[swapped, table.index[0]]].to_numpy()
    with pytest.warns(DesignWarning, match=f"not used as a replicate: '{swapped}'\\."):
        result = extend(table, made.metadata, model)
    unnamed = made.metadata.assign(specimen=made.metadata["specimen"].drop(swapped))
    assert result.table.equals(apply(table, unnamed, model).table)
    assert not result.report.passed and swapped in result.report.verdict


def test_excluded_mocks_measure_a_new_run_and_come_back_unchanged(bridged):
    made, _ = bridged
    is_mock = made.metadata["specimen"].notna()
    metadata = made.metadata.assign(type=np.where(is_mock, "mock", "stool"))
    model = fit(made.run(0, 1), metadata, **BRIDGED, exclude_column="type", exclude_values=["mock"])
    table = made.run(2)
    corrected = apply(table, metadata, model).table
    assert corrected[2:].equals(table[2:])
    assert made.error(corrected[:2]) < 0.5 * made.error(apply(table[:2], metadata, model).table)


def test_bridges_carry_a_group_that_the_model_never_saw():
    made = facility(PROFILES, [30, 30, 30], n_bridges=4, all_cases=[2])
    is_own = (made.metadata["run"] == "run02") & made.metadata["specimen"].isna()
    metadata = made.metadata.assign(group=made.metadata["group"].mask(is_own, "relapse"))
    model = fit(made.run(0, 1), metadata, **BRIDGED)
    assert made.error(apply(made.run(2), metadata, model, use_covariates=True).table) < 0.5 * made.error(made.run(2))
    with pytest.raises(InputError, match="'relapse', which the model never saw"):
        apply(made.table[is_own], metadata, model, use_covariates=True)


@pytest.fixture(scope="module")
def run_of_cases():
    made = facility(PROFILES, [60, 60, 60, 40], all_cases=[3])
    return made, correct(made.run(0, 1, 2), made.metadata, **DESIGN)


@pytest.mark.parametrize("action", [apply, extend])
def test_a_run_of_cases_stops_and_names_both_choices(run_of_cases, action):
    made, training = run_of_cases
    with pytest.raises(DesignError, match=r"100% 'case'.*use_covariates.*assume_training_mix"):
        action(made.run(3), made.metadata, training.model)
    blind = action(made.run(3), made.metadata[["run"]], training.model)
    knowingly = action(made.run(3), made.metadata, training.model, assume_training_mix=True)
    assert blind.table.equals(knowingly.table) and any("may have been removed" in note for note in knowingly.notes)


def test_a_run_of_cases_keeps_its_effect_with_the_covariates_read(run_of_cases):
    made, training = run_of_cases
    controls = training.table.index[made.metadata["group"][training.table.index] == "control"]
    told = extend(made.run(3), made.metadata, training.model, use_covariates=True)
    blind = extend(made.run(3), made.metadata, training.model, assume_training_mix=True)
    kept = [
        made.effect_kept(pd.concat([training.table, each.table]), each.table.index, controls) for each in (told, blind)
    ]
    assert kept[0] > 0.85 and kept[1] < 0.7
    assert told.report.passed and not blind.report.passed


def test_a_random_batch_is_seldom_stopped_and_an_old_one_is():
    table, metadata = small_study(120)
    model = fit(table, metadata, "run", ["group", "age"])
    rng = np.random.default_rng(0)
    run = np.repeat(np.arange(400), rng.integers(1, 60, 400))
    later = pd.DataFrame(
        {"run": run, "group": rng.choice(["case", "control"], len(run)), "age": rng.uniform(20, 70, len(run))}
    )
    assert sum(shift.is_unlike for shift in mix_shifts(model, later)) <= 4
    old = later[:30].assign(run="new", age=rng.uniform(55, 70, 30))
    assert [shift.covariate for shift in mix_shifts(model, old) if shift.is_unlike] == ["age"]


def test_the_report_says_no_to_another_kind_of_specimen(run_of_cases, tmp_path):
    made, training = run_of_cases
    strangers = made.run(3).set_axis(np.random.default_rng(0).permutation(made.table.columns), axis=1)
    report = extend(strangers, made.metadata[["run"]], training.model).report
    assert report.look == "fail" and "run03" in report.verdict
    assert "run03" in report.save(tmp_path).read_text()
    assert "lies far out" in extend(strangers[:1], made.metadata[["run"]], training.model).report.findings[0].answer
    assert "Nothing was added" in extend(made.run(0), made.metadata, training.model).report.verdict


def pipeline_of(metadata):
    return make_pipeline(BatchCorrector(metadata, "run", ["group"]), RandomForestClassifier(30, random_state=0))


def test_a_pickled_pipeline_takes_samples_that_its_metadata_never_held(run_of_cases):
    made, _ = run_of_cases
    first = made.metadata[made.metadata["run"] != "run03"]
    pipeline = pickle.loads(pickle.dumps(pipeline_of(first).fit(made.run(0, 1, 2), first["group"])))
    with pytest.raises(InputError, match="give X a column 'run'"):
        pipeline.predict(made.run(3))
    carried = pipeline.predict_proba(made.run(3).assign(run="run03"))
    pipeline.set_params(batchcorrector__metadata=made.metadata)  # Its labels neither stop it nor reach it.
    assert (pipeline.predict_proba(made.run(3)) == carried).all()


def test_a_pipeline_needs_no_metadata_and_passes_on_no_label(study):
    table, metadata = study
    carrying = table.join(metadata[["run", "group"]])
    scores = [
        cross_val_score(pipeline_of(given), X, metadata["group"], cv=2, error_score="raise").tolist()
        for given, X in ((metadata, table), (None, carrying))
    ]
    assert scores[0] == scores[1]
    assert list(BatchCorrector(None, "run", ["group"]).fit_transform(carrying).columns) == list(table.columns)

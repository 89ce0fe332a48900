"""What every count correction promises."""

import biom
import numpy as np
import pandas as pd
import pytest

import q2_batchcorrect
from q2_batchcorrect.spec.methods import usual_methods
from q2_batchcorrect.spec.ports import COUNTS
from tests.studies import bray_curtis_between, bray_curtis_r2, small_study

METHODS = [
    ("correct", {"reference_batch": "run1"}),
    ("correct", {"zeros": "match", "reference_batch": "run1"}),
    ("conqur", {"quantile_fit": "lasso", "logistic_lasso": True, "interpolate": True}),
    ("conqur", {"quantile_fit": "composite", "library_size": True, "quantile_levels": 49}),
    ("conqur", {"simple_match": True}),
    ("abaco", {"training_length": 0.2, "device": "cpu"}),
    *((name, {}) for name in usual_methods(COUNTS)),
    ("plsda", {"weighted": True, "sparse_features": 5}),
    ("tune_conqur", {"quantile_levels": 19}),
]
PUBLISHED = [(name, {**options, "as_published": True}) for name, options in METHODS if name not in ("correct", "abaco")]
PUBLISHED += [("abaco", {"training_length": 0.01, "device": "cpu", "as_published": True})]


def named(methods):
    return [pytest.param(each, id="-".join([each[0], *map(str, each[1].items())])) for each in methods]


def run(method, table, metadata, **options):
    name, own = method
    return getattr(q2_batchcorrect, name)(table, metadata, "run", **{"covariates": ["group"], **own, **options})


def changes_detection(method):
    """Those also bring the batches to one depth, which test_detection.py covers."""
    return method[0] in ("conqur", "tune_conqur", "nb_cqr", "abaco") or "zeros" in method[1]


default = pytest.mark.parametrize("method", named(METHODS))
any_mode = pytest.mark.parametrize("method", named(METHODS + PUBLISHED))


@default
def test_batch_effect_falls_and_biology_stays(method, study):
    table, metadata = study
    corrected = run(method, table, metadata).table
    assert bray_curtis_r2(corrected, metadata["run"]) < 0.3 * bray_curtis_r2(table, metadata["run"])
    assert bray_curtis_r2(corrected, metadata["group"]) > 0.9 * bray_curtis_r2(table, metadata["group"])


@any_mode
def test_threads_and_order_do_not_matter(method, study):
    table, metadata = study
    expected = run(method, table, metadata, threads=1)
    shuffled = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    result = run(method, shuffled, metadata[::-1], threads=3)
    assert result.table.equals(expected.table.loc[shuffled.index, shuffled.columns])
    assert result.status.equals(expected.status.loc[shuffled.columns])


@pytest.mark.parametrize("name", ["correct", "conqur"])
def test_sharing_samples_among_threads_changes_nothing(name, study, monkeypatch):
    table, metadata = study
    table.loc[["s1", "s88"]] //= 300
    in_one_piece = run((name, {}), table, metadata).table
    monkeypatch.setattr("q2_batchcorrect.parallel.threads._CELLS_AT_ONCE", 200)
    one, many = (run((name, {}), table, metadata, threads=threads) for threads in (1, 11))
    assert one.table.equals(many.table) and one.status.equals(many.status)
    assert list(one.status["values_zeroed"]) == list(((table > 0) & (one.table == 0)).sum())
    assert bray_curtis_between(one.table, in_one_piece) < 0.001


@any_mode
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.filterwarnings("ignore::q2_batchcorrect.DesignWarning")
def test_awkward_tables_give_counts(method, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(12, 60), rng.integers(3, 30)
    table, metadata = small_study(*shape, n_batches=rng.integers(2, 4), seed=seed, rarity=3)
    table = table // rng.choice([1, 30, 1000], (len(table), 1)) * rng.choice([1, 10**5])
    table["f0"] += 1
    table["unseen"] = 0
    metadata["age"] = metadata["age"] > 45 if method[0] == "abaco" else metadata["age"]
    result = run(method, table, metadata, covariates=[[], ["group"], ["group", "age"]][seed % 3])
    corrected, status = result.table, result.status
    assert corrected.index.equals(table.index) and corrected.columns.equals(table.columns)
    assert (corrected.dtypes == np.int64).all() and (corrected >= 0).all(axis=None)
    assert corrected.to_numpy().max() <= table.sum(axis=1).max()
    assert list(status["outcome"] == "unchanged") == list((corrected == table).all())
    assert list(status["zeros_filled"]) == list(((table == 0) & (corrected > 0)).sum())
    assert list(status["values_zeroed"]) == list(((table > 0) & (corrected == 0)).sum())
    assert (corrected.sum(axis=1) > 0).all() and not corrected["unseen"].any()
    if method in METHODS:
        assert changes_detection(method) or corrected.sum(axis=1).equals(table.sum(axis=1))
        assert (corrected.sum() > 0).equals(table.sum() > 0)


@default
def test_table_comes_back_in_its_own_form(method, study):
    table, metadata = study
    expected = run(method, table, metadata).table
    thin = run(method, table.astype(pd.SparseDtype(int, 0)), metadata).table
    assert thin.sparse.to_dense().equals(expected)
    taxonomy = [{"taxonomy": [name]} for name in table.columns]
    as_biom = run(method, biom.Table(table.T.to_numpy(), table.columns, table.index, taxonomy), metadata).table
    assert list(as_biom.ids()) == list(table.index) and as_biom.metadata("f3", "observation") == taxonomy[3]
    assert np.array_equal(as_biom.matrix_data.toarray().T, expected)


@default
def test_input_is_not_modified(method, study):
    table, metadata = study
    run(method, table, metadata)
    assert table.equals(small_study()[0]) and metadata.equals(small_study()[1])


@default
def test_a_single_count_is_left_alone(method, study):
    table, metadata = study
    table["once"] = 4 * (table.index == "s4")
    result = run(method, table, metadata)
    assert result.table["once"].equals(table["once"])
    assert result.status.loc["once", "outcome"] == "unchanged"


@default
def test_features_absent_from_a_batch_or_a_group_survive(method, study):
    table, metadata = study
    for level in ("run0", "run1", "run2"):
        table[f"not {level}"] = table["f6"] * (metadata["run"] != level)
        table[f"only {level}"] = table["f7"] * (metadata["run"] == level)
    table["cases"] = table["f8"] * (metadata["group"] == "case")
    corrected = run(method, table, metadata).table
    assert (corrected.sum() > 0).all()
    assert bray_curtis_r2(corrected, metadata["run"]) < 0.5 * bray_curtis_r2(table, metadata["run"])


@default
def test_a_feature_in_three_cases_is_not_spread_among_cases(method):
    table, metadata = small_study(300)
    cases = metadata.index[(metadata["group"] == "case") & (metadata["run"] == "run0")][:3]
    table["rare"] = 50 * table.index.isin(cases)
    present = run(method, table, metadata).table["rare"] > 0
    assert present[metadata["group"] == "case"].sum() - present[metadata["group"] == "control"].sum() <= 5


@default
def test_a_table_of_mostly_rare_features_keeps_them_all(method):
    table, metadata = small_study(n_features=120)
    table.iloc[:, 10:] *= np.random.default_rng(0).random((90, 110)) < 0.12
    result = run(method, table, metadata)
    assert ((table > 0).mean() < 0.2).mean() > 0.8
    assert result.table.columns.equals(table.columns) and result.table.any().equals(table.any())
    assert result.status["detail"].str.len().min() > 0


@pytest.mark.parametrize("name", ["correct", "conqur", "nb_cqr"])
def test_any_of_three_uneven_batches_can_be_the_reference(name):
    table, metadata = small_study()
    sizes = {"run0": 30, "run1": 10, "run2": 5}
    table = table[metadata.groupby("run").cumcount() < metadata["run"].map(sizes)]
    assert any(note.startswith(("Target: all", "Reference batch")) for note in run((name, {}), table, metadata).notes)
    for reference in sizes:
        changed = (run((name, {}), table, metadata, reference_batch=reference).table != table).any(axis=1)
        assert list(changed) == list(metadata.loc[table.index, "run"] != reference)


@pytest.mark.parametrize("name", ["correct", "conqur", "tune_conqur"])
def test_ninety_thousand_features_in_32_samples(name):
    table, metadata = small_study(32, 90_000, n_batches=2)
    table = biom.Table(table.T.to_numpy(), table.columns, table.index)
    one, two = (run((name, {}), table, metadata, threads=threads).table for threads in (1, 2))
    assert one == two != table
    assert changes_detection((name, {})) or np.array_equal(one.sum("sample"), table.sum("sample"))


@default
def test_a_failed_library_stays_shallow(method, study):
    table, metadata = study
    table.loc[metadata["run"] == "run0"] *= 10
    table.loc["s1"] //= 300
    result = run(method, table, metadata)
    assert result.table.loc["s1"].sum() < 0.005 * result.table.sum(axis=1).median()
    assert result.samples.loc["s1", "richness_after"] == (result.table.loc["s1"] > 0).sum()


@default
def test_blanks_stay_out_and_come_back_unchanged(method, study):
    table, metadata = study
    blanks = pd.DataFrame([0 * table.iloc[0], table.iloc[0][::-1].set_axis(table.columns)], ["blank", "mock"])
    labelled = pd.concat([metadata, pd.DataFrame({"kind": ["Blank", "mock"]}, blanks.index)])
    result = run(method, pd.concat([blanks, table]), labelled, exclude_column="kind", exclude_values=["blank", "mock"])
    assert result.table[:2].equals(blanks)
    assert np.array_equal(result.table[2:], run(method, table, metadata).table)

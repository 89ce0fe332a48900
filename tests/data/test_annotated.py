"""AnnData goes in and comes back, and gives what the same values give as a DataFrame."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import q2_batchcorrect as q2

anndata = pytest.importorskip("anndata")

FORMS = [np.array, sparse.csr_matrix, sparse.csc_matrix]


def annotated(table, metadata, form=np.array):
    data = anndata.AnnData(
        form(table.to_numpy()), metadata.copy(), pd.DataFrame({"name": table.columns}, table.columns)
    )
    data.layers["raw"] = data.X.copy()
    data.obsm["places"] = np.arange(len(table))[:, None]
    data.uns["study"] = {"site": "gut"}
    data.strings_to_categoricals()
    return data


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


@pytest.mark.parametrize("form", FORMS)
def test_counts_come_back_with_every_slot_and_the_input_is_left_alone(study, form):
    table, metadata = study
    data = annotated(table, metadata, form)
    corrected = q2.correct(data, batch_column="run", covariates=["group"]).table
    expected = q2.correct(table, metadata, "run", ["group"]).table
    assert np.array_equal(dense(corrected.X), expected) and not expected.equals(table)
    assert type(corrected.X) is type(data.X) and corrected.X.dtype.kind == "i"
    assert corrected.obs.equals(data.obs) and corrected.var.equals(data.var)
    assert np.array_equal(dense(corrected.layers["raw"]), table)
    assert np.array_equal(corrected.obsm["places"], data.obsm["places"])

    corrected.uns["study"]["site"] = "skin"
    assert np.array_equal(dense(data.X), table) and data.uns == {"study": {"site": "gut"}}


@pytest.mark.parametrize("form", FORMS[:2])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_betas_come_back_and_missing_stays_missing(form, has_gaps):
    study = q2.simulate(scenario="methylation", n_samples=40, n_features=30)
    betas = study.table.fillna(0.5).mask(np.eye(40, 30, dtype=bool) & has_gaps).astype(np.float32)
    corrected = q2.combat_m(annotated(betas, study.metadata, form), batch_column="batch").table
    np.testing.assert_array_equal(dense(corrected.X), q2.combat_m(betas, study.metadata, "batch").table)
    assert np.isnan(dense(corrected.X)).sum() == 30 * has_gaps
    assert sparse.issparse(corrected.X) == (form is not np.array)


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("as_shares", [False, True])
def test_a_mostly_empty_table_in_single_precision(study, as_shares):
    table, metadata = study
    table = table.where(table > table.quantile(0.6), 0).assign(f0=table["f0"] + 1)
    table = (table.div(table.sum(axis=1), axis=0) if as_shares else table).astype(np.float32)
    corrected = q2.correct(annotated(table, metadata, sparse.csr_matrix), batch_column="run").table
    assert np.array_equal(corrected.X.toarray(), q2.correct(table, metadata, "run").table)


def test_methylated_reads_and_their_coverage():
    study = q2.simulate(scenario="methylation", n_samples=40, n_features=30)
    reads, coverage = (
        annotated(each, study.metadata, sparse.csr_matrix) for each in (study.methylated, study.coverage)
    )
    corrected = q2.combat_biseq(reads, coverage=coverage, batch_column="batch").table
    expected = q2.combat_biseq(study.methylated, study.metadata, study.coverage, "batch").table
    np.testing.assert_array_equal(corrected.X.toarray(), expected)


def test_other_metadata_is_used_if_given(study):
    table, metadata = study
    data = annotated(table, metadata[["group"]])
    assert np.array_equal(q2.limma(data, metadata, "run").table.X, q2.limma(table, metadata, "run").table)
    with pytest.raises(q2.InputError, match="run"):
        q2.limma(data, batch_column="run")


def test_dropped_features_leave_every_slot_and_fractions_stay_fractions(study):
    table, metadata = study
    table.iloc[3:, 0] = 0
    options = {"batch_column": "run", "control_column": "group", "control_level": "control"}
    corrected = q2.percentile(annotated(table, metadata, sparse.csr_matrix), **options).table
    expected = q2.percentile(table, metadata, **options).table
    assert list(corrected.var["name"]) == list(expected.columns) and "f0" not in expected
    assert np.array_equal(corrected.X.toarray(), expected) and corrected.layers["raw"].shape == expected.shape


def test_a_view_and_a_file_on_disk_serve_as_tables(study, tmp_path):
    table, metadata = study
    data = annotated(table, metadata, sparse.csr_matrix)
    data.write_h5ad(tmp_path / "study.h5ad")
    on_disk = anndata.read_h5ad(tmp_path / "study.h5ad", backed="r")
    model = q2.fit(on_disk, batch_column="run")
    expected = q2.apply(table, metadata, model).table
    assert np.array_equal(q2.apply(on_disk, model=model).table.X.toarray(), expected)
    assert np.array_equal(q2.apply(data[::2], model=model).table.X.toarray(), expected[::2])
    assert np.array_equal(data.X.toarray(), table)


def test_reports_take_it_and_a_corrected_one_is_known_after_saving(study, tmp_path):
    data = annotated(*study)
    design = {"batch_column": "run", "covariates": ["group"]}
    corrected = q2.correct(data, **design).table
    expected = q2.evaluate(study[0], corrected.to_df(), study[1], **design, permutations=199)
    assert q2.evaluate(data, corrected, **design, permutations=199).metrics.equals(expected.metrics)
    corrected.write_h5ad(tmp_path / "corrected.h5ad")
    with pytest.warns(q2.DesignWarning, match="already been corrected"):
        q2.differential(anndata.read_h5ad(tmp_path / "corrected.h5ad"), **design)


def test_a_table_that_is_made_later_comes_back_too(study):
    result = pickle.loads(pickle.dumps(q2.hidden_factors(annotated(*study), covariates=["group"], n_factors=1)))
    assert np.array_equal(result.table.X, q2.hidden_factors(*study, covariates=["group"], n_factors=1).table)


def test_faults_are_named(study):
    data = annotated(*study, sparse.csr_matrix)
    data.var_names = ["same"] * 2 + list(data.var_names[2:])
    with pytest.raises(q2.InputError, match="same"):
        q2.correct(data, batch_column="run")
    data.X = None
    with pytest.raises(q2.InputError, match="no X"):
        q2.correct(data, batch_column="run")

"""`as_published=True` against the authors' own code."""

import numpy as np
import pytest
from scipy import linalg

import q2_batchcorrect as q2
from tests.inference.hidden.unrecorded import made
from tests.studies import peer_file, peer_study, read_shared, real_study


def reference(name):
    return read_shared(f"reference/meth-lusc/{name}").T


def lusc(samples=slice(None), **options):
    table, metadata = real_study("meth-lusc", "beta")
    table = table.dropna(axis=1).loc[samples]
    return q2.hidden_factors(table, metadata, covariates=["tissue"], as_published=True, **options)


def m_values(betas):
    return np.log2(betas / (1 - betas))


def canonical_correlations(first, second):
    return np.cos(linalg.subspace_angles(np.asarray(first), np.asarray(second)))


def test_sva_gives_the_stored_factors_and_table():
    table, metadata = peer_study("hidden")
    result = q2.hidden_factors(table, metadata, covariates=["group"], scale="m-values", as_published=True)
    theirs = peer_file("hidden/sva")
    assert result.factors.shape == theirs.shape
    assert canonical_correlations(result.factors, theirs).min() > 0.9999
    cleaned = peer_file("hidden/fsva").T
    assert abs(result.table[cleaned.columns] - cleaned).max().max() < 0.01  # Their density is a smoothed one.


def test_sva_spans_the_authors_factors_on_tumours():
    result = lusc()
    assert result.factors.shape[1] in (20, 21)  # What their seeds give.
    result = lusc(n_factors=20)
    assert canonical_correlations(result.factors, reference("sva-sv").loc[result.factors.index]).min() > 0.99
    theirs = reference("sva-probes")
    assert abs(result.coefficients["coefficient"] - theirs["coef"]).max() < 0.01


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ruvm-inverse", {"n_controls": 400}),
        ("ruvm-ruv4", {"n_factors": 5}),
        ("ruvm-ruv2", {"n_factors": 5, "ruv2": True}),
        ("20samples-ruvm", {"n_controls": 57}),
    ],
)
def test_ruvm_gives_the_authors_coefficients_and_errors(name, options):
    samples = slice(None)
    if name.startswith("20samples"):
        table, metadata = real_study("meth-lusc", "beta")
        plates = metadata.loc[table.index].query("plate in ('plate1440', 'plate1633')")
        samples = plates.groupby(["plate", "tissue"]).head(5).index
    theirs = reference(name)
    ours = lusc(samples, method="ruv", **options).coefficients.loc[theirs.index]
    assert abs(ours["coefficient"] - theirs["coef"]).max() < 1e-6
    # They integrate RUV-inverse's weights more coarsely.
    tolerance = 1e-6 if "n_factors" in options else 1e-2
    np.testing.assert_allclose(ours["standard_error"] ** 2, theirs["coef_variance"], rtol=tolerance)


def test_ruvm_gives_the_authors_adjusted_table():
    theirs = reference("ruvm-ruv4-adjusted").T
    ours = m_values(lusc(method="ruv", n_factors=5).table[theirs.columns])
    assert abs(ours - theirs).max().max() < 1e-4  # Betas are rounded to eight decimals.


def test_the_coefficients_are_those_of_a_model_with_the_factors():
    study = made("betas", 24, effect=2)
    result = q2.hidden_factors(study.table, study.metadata, covariates=["group"], method="ruv", as_published=True)
    columns = np.column_stack([study.metadata["group"] == "case", np.ones(24), result.factors])
    expected = np.linalg.lstsq(columns, m_values(study.table), rcond=None)[0][0]
    assert abs(result.coefficients["coefficient"] - expected).max() < 1e-5
    assert set(result.coefficients["contrast"]) == {"case vs control"}


def test_too_few_controls_are_refused_where_the_authors_code_crashes():
    with pytest.raises(q2.InputError, match="98 control features, and needs one for each of its 266"):
        lusc(method="ruv")

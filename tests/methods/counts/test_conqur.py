import numpy as np
import pytest

from q2_batchcorrect import InputError, conqur, evaluate, nb_cqr
from q2_batchcorrect.methods.counts.conqur import block
from tests.studies import (
    CARDIA,
    DESIGNS,
    bray_curtis_between,
    peer_file,
    peer_study,
    read_shared,
    real_study,
    scorecard,
    small_study,
)

SIMULATED = {"batch_column": "run", "covariates": ["group", "age"], "reference_batch": "run0"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("seed1", {}),
        ("lasso", {"quantile_fit": "lasso"}),
        ("interplt", {"interpolate": True}),
        ("simple-match", {"simple_match": True}),
    ],
)
def test_published_mode_reproduces_the_r_package(name, options):
    expected = read_shared(f"reference/cardia/conqur-{name}")
    corrected = conqur(*real_study("cardia"), **CARDIA, **options, as_published=True).table
    assert bray_curtis_between(corrected, expected) < 0.003  # Two R seeds differ by 0.0008.
    assert ((corrected == 0) == (expected == 0)).to_numpy().mean() > 0.99


def library_size_variant(monkeypatch, table, metadata, design):
    """The published result, and the cells in which rounding does not decide it.

    R tests exp(fitted) == observed exactly, so where the fit passes through a sample its result is chance.
    """
    match, runs = block.match_each_sample, []
    for nudge in (1, 1 - 1e-9, 1 + 1e-9):
        monkeypatch.setattr(
            block, "match_each_sample", lambda values, *fit, by=nudge: match(np.multiply(values, by, out=values), *fit)
        )
        runs.append(conqur(table, metadata, **design, library_size=True, as_published=True).table)
    return runs[0], (runs[0] == runs[1]) & (runs[0] == runs[2])


def test_library_size_variant_equals_r_except_where_rounding_decides(monkeypatch):
    (table, metadata), expected = real_study("cardia"), read_shared("reference/cardia/conqur-libsize")
    corrected, firm = library_size_variant(monkeypatch, table, metadata, CARDIA)
    firm &= expected.le(table.sum(axis=1), axis=0)
    assert firm.to_numpy().mean() > 0.8
    assert bray_curtis_between(corrected.where(firm, table), expected.where(firm, table)) < 0.0005
    assert corrected.le(table.sum(axis=1), axis=0).all(axis=None)
    assert corrected["Cronobacter"].max() < 10 * table["Cronobacter"].max()


@pytest.mark.parametrize(
    ("name", "options", "tied"),
    [
        ("conqur", {}, ["f5"]),
        ("conqur-interpolate", {"interpolate": True}, ["f5"]),
        ("conqur-lasso", {"quantile_fit": "lasso"}, []),
        ("conqur-simple-match", {"simple_match": True}, []),
    ],
)
def test_published_mode_reproduces_the_r_package_on_a_simulated_study(name, options, tied):
    """The top quantiles of a `tied` feature have several fits of equal loss, and the two solvers pick differently."""
    corrected = conqur(*peer_study("counts"), **SIMULATED, **options, as_published=True).table
    expected = peer_file(f"counts/{name}").T
    # R's own seeds differ by up to 0.0009, and its plain and interpolated results by 0.0045.
    assert bray_curtis_between(corrected.drop(columns=tied), expected.drop(columns=tied)) < 0.002
    assert ((corrected == 0) == (expected == 0)).to_numpy().mean() > 0.99


def test_library_size_variant_equals_r_on_a_simulated_study(monkeypatch):
    (table, metadata), expected = peer_study("counts"), peer_file("counts/conqur-library-size").T
    corrected, firm = library_size_variant(monkeypatch, table, metadata, SIMULATED)
    firm["f8"] = False  # R lets its fitted share pass 1, which gives a sample of 6,159 reads a count of 14,920.
    assert firm.to_numpy().mean() > 0.4
    assert corrected["f8"].le(table.sum(axis=1)).all()
    assert bray_curtis_between(corrected.where(firm, table), expected.where(firm, table)) < 0.0005


@pytest.mark.parametrize("options", [(), ("--option", "library_size=True")])
def test_default_passes_the_scorecard(options):
    scorecard("--action", "conqur", *options, "--checks", "floor", "null", "confounded")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simple_match": True, "quantile_fit": "lasso"}, "simple_match and quantile_fit exclude each other"),
        ({"reference_rule": "largest", "reference_batch": "run0"}, "reference_rule and reference_batch exclude"),
        ({"lasso_penalty": "2p/logn"}, "lasso_penalty needs quantile_fit='lasso'"),
    ],
)
def test_options_that_exclude_each_other_are_named(study, options, message):
    with pytest.raises(InputError, match=message):
        conqur(*study, "run", **options)


@pytest.mark.parametrize("name", DESIGNS)
def test_default_erases_nothing_and_keeps_the_reference(name):
    table, metadata = real_study(name)
    corrected = conqur(table, metadata, **DESIGNS[name]).table
    batch = metadata.loc[table.index, DESIGNS[name]["batch_column"]]
    largest = batch == batch.value_counts().idxmax()
    assert corrected[largest].equals(table[largest])
    assert (corrected.sum() > 0).all()


def test_reference_is_reported(study):
    table, metadata = study
    metadata.loc[["s0", "s1"], "run"] = "run2"
    result = conqur(table, metadata, "run", ["group"])
    assert "Reference batch: 'run2', chosen as the largest batch." in result.notes
    assert "reference batch 'run2'" in result.status.loc["f0", "detail"]


def test_one_map_serves_a_batch(study):
    """Samples with equal counts come out alike, whatever their covariates."""
    table, metadata = study
    table = table.clip(lower=1) * 1000
    table.loc["s4"] = table.loc["s1"]
    metadata.loc[["s1", "s4"], "group"] = ["case", "control"]
    twins = [
        conqur(table, metadata, "run", ["group"], reference_batch="run0", as_published=published).table.loc[
            ["s1", "s4"]
        ]
        for published in (False, True)
    ]
    blind, published = (bray_curtis_between(pair.iloc[:1], pair.iloc[1:]) for pair in twins)
    assert blind < 0.002 and published > 0.05


@pytest.mark.parametrize("method", [conqur, nb_cqr])
def test_batches_of_very_different_depths_are_corrected(method):
    table, metadata = real_study("ibd")
    assert evaluate(table, method(table, metadata, **DESIGNS["ibd"]).table, metadata, **DESIGNS["ibd"]).passed


def test_a_pure_scaling_is_undone():
    table, metadata = small_study(600, 20, n_batches=2, batch_effect=0)
    biased = table.copy()
    biased.loc[metadata["run"] == "run1"] *= np.tile([1, 8], 10)
    corrected = conqur(biased, metadata, "run", ["group"], reference_batch="run0").table
    shares = [each.div(each.sum(axis=1), axis=0)[metadata["run"] == "run1"] for each in (table, biased, corrected)]
    assert bray_curtis_between(shares[0], shares[2]) < 0.25 * bray_curtis_between(shares[0], shares[1])


def test_strata_with_the_same_quantiles_can_be_matched_as_one(monkeypatch):
    match, pooled = block.match_each_batch, []

    def match_twice(values, fits, *rest):
        coefficients = fits.abundance.coefficients.copy()
        coefficients[:, -1] = 0  # Without a slope on age, the strata of a group are alike.
        coefficients[::2, -2] = 0
        pooled.append(coefficients[:, -2].any())
        apart = values.copy()
        match(values, fits._replace(abundance=fits.abundance._replace(coefficients=coefficients)), *rest)
        coefficients[:, -2:] += 1e-300  # Too little to move a quantile, and enough to keep them apart.
        match(apart, fits._replace(abundance=fits.abundance._replace(coefficients=coefficients)), *rest)
        np.testing.assert_allclose(values, apart, rtol=1e-9)

    monkeypatch.setattr(block, "match_each_batch", match_twice)
    conqur(*small_study(), "run", ["group", "age"], protect="always")
    assert any(pooled)

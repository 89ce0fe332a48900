import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from q2_batchcorrect import DesignWarning, check, correct
from q2_batchcorrect.assess.checking.need import largest_effect
from q2_batchcorrect.metrics.permanova import gower, permanova
from q2_batchcorrect.stats.variables import from_labels
from tests.studies import real_study, small_study


@pytest.mark.parametrize("size", [4, 6])
@pytest.mark.parametrize("seed", range(3))
def test_a_tiny_study_with_a_batch_effect_never_needs_nothing(size, seed):
    report = check(*small_study(size, n_batches=2, seed=seed, batch_effect=2), "run")
    assert report.verdict.startswith("Cannot tell") and not report.passed


@pytest.mark.parametrize("seed", range(3))
def test_a_fair_study_without_one_needs_nothing(seed):
    report = check(*small_study(40, n_batches=2, seed=seed, batch_effect=0), "run", ["group"])
    assert report.verdict.startswith("No need") and report.passed


@pytest.mark.parametrize(("size", "dimensions"), [(8, 3), (20, 30), (40, 5)])
def test_the_largest_effect_covers_the_true_one(size, dimensions):
    rng = np.random.default_rng(0)
    batch = from_labels("run", np.arange(size) % 2)
    share = 0.15
    limits = []
    for _ in range(200):
        points = rng.normal(size=(size, dimensions)) + np.sqrt(share / (1 - share)) * (2 * batch.values[:, None] - 1)
        inner = gower(squareform(pdist(points)))
        sources = rng.permuted(np.tile(np.arange(size), (199, 1)), axis=1)
        limits.append(largest_effect(permanova([inner], batch, sources)[0], inner, 1))
    assert np.mean(np.array(limits) >= share) >= 0.9
    assert np.median(limits) < share + 1 / np.sqrt(size)


def test_no_covariate_ticks_nothing(study):
    report = check(*study, "run")
    assert report.verdict.startswith("Go ahead") and "No covariate was named" in report.verdict
    assert report.findings[-1].passed is None


def test_an_unnamed_column_that_the_batch_determines_is_named(study):
    table, metadata = study
    metadata["diet"] = np.where(metadata["run"] == "run0", "vegan", "omnivore")
    metadata.loc["s5", "diet"] = None
    report = check(table, metadata, "run")
    assert report.verdict.startswith("Cannot tell") and "'diet'" in report.verdict and "'age'" not in report.verdict
    named = check(table, metadata, "run", ["group"])
    assert named.verdict.startswith("Go ahead") and any("'diet'" in note for note in named.notes)


def test_huntington_without_covariates():
    report = check(*real_study("huntington"), "cage")
    assert not report.passed and "'genotype'" in report.verdict
    assert report.findings[-1].passed is None


def test_a_level_in_one_batch_gets_a_caution(study):
    table, metadata = study
    metadata.loc[metadata.index[metadata["run"] == "run1"][:10], "group"] = "adenoma"
    assert "'adenoma' is found in one batch only ('run1')" in check(table, metadata, "run", ["group"]).verdict


def test_a_private_feature_gets_a_caution_and_a_rare_one_does_not(study):
    table, metadata = study
    table["rare"] = table.index.isin(["s0", "s3"]) * 5
    assert "Take care" not in check(table, metadata, "run", ["group"]).verdict
    table["kit"] = (metadata["run"] == "run2") * 50
    assert "never seen in another: 'kit'." in check(table, metadata, "run", ["group"]).verdict
    with pytest.warns(DesignWarning, match="'kit'"):
        correct(table, metadata, "run")


def test_probes_of_one_batch_get_a_caution(study):
    metadata = study[1]
    betas = pd.DataFrame(np.random.default_rng(0).beta(2, 2, (90, 200)), metadata.index).add_prefix("cg")
    betas.loc[metadata["run"] == "run0"] **= 2
    betas.loc[metadata["run"] != "run0", betas.columns[:20]] = np.nan
    assert "10% of the probes have values in one batch only" in check(betas, metadata, "run", ["group"]).verdict


def test_a_second_batch_column_is_judged_too():
    table, metadata = small_study(batch_effect=0)
    metadata["tube"] = np.where(np.arange(90) % 2, "edta", "pax")
    table.loc[metadata["tube"] == "edta", table.columns[5:15]] *= 10
    assert check(table, metadata, "run", ["group"]).verdict.startswith("No need")
    report = check(table, metadata, "run", ["group"], other_batch_columns=["tube"])
    assert report.verdict.startswith("Go ahead") and "'tube' explains" in report.verdict
    assert [finding.passed for finding in report.findings[:2]] == [False, True]


def test_a_second_batch_column_can_be_the_obstacle(study):
    table, metadata = study
    report = check(table, metadata.assign(tube=metadata["group"]), "run", ["group"], other_batch_columns=["tube"])
    assert report.verdict.startswith("Cannot be corrected: 'group' is confounded with 'tube'")


@pytest.mark.parametrize("minority", [3, 20])
def test_the_forecast_tells_a_confounded_design_from_a_balanced_one(minority):
    table, metadata = small_study(80, 150, n_batches=2)
    is_early = np.arange(80) // 2 < minority
    metadata["arm"] = np.where(is_early == (metadata["run"] == "run0"), "treated", "untreated")
    report = check(table, metadata, "run", ["arm"])
    kept = report.metrics.set_index("metric")["value"]["weak planted effects kept"]
    is_balanced = minority == 20
    assert (kept > 0.9) == is_balanced == report.findings[-1].passed
    assert ("would keep" in report.verdict) != is_balanced

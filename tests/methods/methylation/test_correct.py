"""`correct` on methylation, against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import q2_batchcorrect as q2
from q2_batchcorrect.data.methylation import probes
from q2_batchcorrect.spec.methods import usual_methods
from q2_batchcorrect.spec.ports import BETAS, READS
from tests.arrays import BOTH, array_study, balanced_labels, m_values, on_chips, tumours
from tests.methods.methylation.test_methods import assert_nominal, coin_flips

pytestmark = pytest.mark.filterwarnings("ignore::q2_batchcorrect.DesignWarning")


def test_it_is_the_first_of_the_usual_methods():
    assert usual_methods(BETAS)[0] == usual_methods(READS)[0] == "correct"


def test_real_tumours_come_nearer_to_the_truth_than_by_two_runs_of_combat_met():
    study = tumours()
    by_chip = q2.combat_met(study.table, study.metadata, "chip").table
    chained = study.error(q2.combat_met(by_chip, study.metadata, "position").table)
    error = study.error(q2.correct(study.table, study.metadata, **BOTH).table)
    assert error < 0.6 * min(chained, study.error(study.table))


@pytest.mark.parametrize("factors", [0, 0.3])
def test_without_a_batch_effect_next_to_nothing_moves(factors):
    study = array_study(chip=0, position=0, factors=factors)
    # Removing the batches' means would move a value by half of a standard deviation.
    assert (
        study.error(q2.correct(study.table, study.metadata, **BOTH).table) < 0.04 * m_values(study.truth).std().mean()
    )


def test_unrecorded_biology_is_not_taken_for_the_chips():
    errors = []
    for factors in (0, 0.4):  # Which is 2.3 times the noise.
        study = array_study(12, factors=factors, position=0)
        errors.append(study.error(q2.correct(study.table, study.metadata, "chip").table))
    assert errors[1] < 1.25 * errors[0]


def test_one_bad_chip_is_corrected_and_the_others_stay():
    study = array_study(12, chip=0, position=0)
    bad = (study.metadata["chip"] == "c03").to_numpy()
    table = expit(logit(study.table) + np.outer(bad, np.random.default_rng(0).normal(0, 0.8, 400)))
    corrected = q2.correct(table, study.metadata, "chip").table
    offsets = study.offsets(corrected)
    assert study.error(corrected[bad], offsets) < 0.35 * study.error(table[bad], offsets)
    assert study.error(corrected[~bad]) < 0.05


def test_a_few_probes_with_large_effects_are_corrected_and_the_rest_stay():
    study = array_study(chip=0, position=0)
    table = study.table.copy()
    table.iloc[:, :8] = on_chips(study.truth, chip=1.5, position=0).table.iloc[:, :8]
    corrected = q2.correct(table, study.metadata, "chip").table
    assert study.error(corrected.iloc[:, :8]) < 0.15 * study.error(table.iloc[:, :8])
    assert study.error(corrected.iloc[:, 8:]) < 0.02


def test_a_shift_that_all_probes_share_is_found_though_none_shows_it():
    study = array_study(n_probes=1000, chip=0, position=0)
    table = expit(logit(study.table).add(np.repeat([-0.08, 0.08, 0, 0.05, -0.05, 0], 8), axis=0))
    means = m_values(q2.correct(table, study.metadata, "chip").table).sub(m_values(study.truth)).mean(axis=1)
    assert means.std() < 0.5 * m_values(table).sub(m_values(study.truth)).mean(axis=1).std()


def test_a_value_keeps_its_quantile_and_batches_get_one_spread():
    rng = np.random.default_rng(0)
    old, target = stats.beta(6, 14), stats.beta(40, 40)
    table = pd.DataFrame(np.r_[old.rvs((1000, 30), rng), target.rvs((1000, 30), rng)])
    result = q2.correct(table, pd.DataFrame({"run": ["a"] * 1000 + ["b"] * 1000}), "run", reference_batch="b")
    assert result.reference_batch == "b"
    assert result.table[1000:].equals(table[1000:])
    # Each mean is estimated to about 0.003. A shift alone would be off by 0.05.
    assert abs(result.table[:1000] - target.ppf(old.cdf(table[:1000]))).to_numpy().mean() < 0.006


@pytest.mark.parametrize("labels", [coin_flips(48), coin_flips(48, 8), balanced_labels(6)])
def test_a_coin_flip_on_six_chips_stays_nominal(labels):
    study = array_study(n_probes=300)

    def run(case):
        return q2.correct(study.table, study.metadata.assign(coin=case), covariates=["coin"], **BOTH).table

    assert_nominal(run, labels[:10])


@pytest.mark.parametrize(("protect", "least"), [("evidence", 0.85), ("always", 0.95)])
def test_a_group_that_follows_the_chips_keeps_its_effect(protect, least):
    case = np.tile(np.r_[np.arange(8) < 7, np.arange(8) < 1], 6)
    study = array_study(12, biology=np.outer(case, np.arange(400) < 60) * 0.6, position=0)
    metadata = study.metadata.assign(case=case)

    def kept(covariates):
        table = q2.correct(study.table, metadata, "chip", covariates, protect=protect).table
        return (logit(table[case]).mean() - logit(table[~case]).mean())[:60].mean() / 0.6

    assert kept(None) < 0.6
    assert least < kept(["case"]) < 1.1


def test_a_plate_is_measured_by_all_its_chips():
    study = array_study(12, chip=0, position=0)
    table = expit(logit(study.table) + np.random.default_rng(0).normal(0, 0.12, (3, 400)).repeat(32, axis=0))
    alone = q2.correct(table, study.metadata, "chip").table
    nested = q2.correct(table, study.metadata, "chip", other_batch_columns=["plate"]).table
    assert study.error(nested) < 0.85 * study.error(alone)
    by_plate = q2.correct(table, study.metadata, "plate", other_batch_columns=["chip"], reference_batch="p1").table
    assert by_plate[32:64].equals(table[32:64])


def people(study, person):
    """The same study, of people who differ much more than their samples do."""
    traits = np.random.default_rng(2).normal(0, 0.8, study.truth.shape)[person]
    return on_chips(expit(logit(study.truth) / 3 + traits), position=0)


@pytest.mark.parametrize("role", ["replicate_column", "subject_column"])
def test_repeats_across_chips_sharpen_the_fit(role):
    person = np.r_[np.arange(24), np.random.default_rng(0).permutation(24)]
    study = people(array_study(), person)
    metadata = study.metadata.assign(person=person)
    informed = q2.correct(study.table, metadata, "chip", **{role: "person"}).table
    assert study.error(informed) < 0.8 * study.error(q2.correct(study.table, metadata, "chip").table)


def test_a_swapped_replicate_is_named_and_the_report_is_made():
    person = np.r_[np.arange(24), np.arange(24)]
    study = people(array_study(), person)
    person[[24, 25]] = person[[25, 24]]
    result = q2.correct(study.table, study.metadata.assign(person=person), "chip", replicate_column="person")
    assert any("s024" in note and "swap" in note for note in result.notes)
    assert result.report.verdict


def test_missing_values_genotypes_and_excluded_samples_are_left_alone():
    study = array_study()
    rng = np.random.default_rng(0)
    table = study.table.mask(rng.random(study.table.shape) < 0.2)
    table["snp"] = rng.choice([0.03, 0.5, 0.97], 48) + rng.normal(0, 0.005, 48)
    table["flat"] = 0.4
    table["empty"] = np.nan
    table["private"] = study.table.iloc[:8, 0]
    metadata = study.metadata.assign(kind=["control"] + ["sample"] * 47)
    result = q2.correct(table, metadata, "chip", exclude_column="kind", exclude_values=["control"])
    assert result.table.isna().equals(table.isna())
    assert result.table.iloc[0].equals(table.iloc[0])
    assert result.table.iloc[:, 400:].equals(table.iloc[:, 400:])
    for detail, word in zip(
        result.status["detail"][400:], ["genotype", "not vary", "too few", "one batch"], strict=True
    ):
        assert word in detail
    assert study.error(result.table.iloc[1:, :400]) < 0.75 * study.error(table.iloc[1:, :400])


def test_missing_values_are_no_batch_effect():
    study = array_study(chip=0, position=0)
    table = study.table.mask(
        np.random.default_rng(0).random((48, 400)) < np.repeat([0.7, 0, 0.3, 0, 0, 0.5], 8)[:, None]
    )
    assert study.error(q2.correct(table, study.metadata, **BOTH).table) < 0.03


def test_a_difference_in_coverage_is_no_batch_effect():
    study = array_study(chip=0, position=0)
    rng = np.random.default_rng(0)
    coverage = pd.DataFrame(rng.poisson(np.repeat([3, 60, 10], 16)[:, None], (48, 400)), *study.table.axes)
    reads = pd.DataFrame(rng.binomial(coverage, study.table), *study.table.axes)
    corrected = q2.correct(reads, study.metadata, "chip", coverage=coverage).table
    assert abs(corrected - reads).sum().sum() < 0.002 * coverage.sum().sum()


def test_scales_orders_blocks_and_threads_give_one_answer(monkeypatch):
    study = array_study(n_probes=100)
    expected = q2.correct(study.table, study.metadata, **BOTH).table
    percent = q2.correct(100 * study.table, study.metadata, scale="percent", **BOTH).table
    logs = q2.correct(m_values(study.table), study.metadata, scale="m-values", **BOTH).table
    assert np.allclose(percent / 100, expected, atol=1e-6)
    assert np.allclose(expit(logs * np.log(2)), expected, atol=1e-6)
    monkeypatch.setattr(probes, "BLOCK_CELLS", 500)
    assert (
        q2.correct(study.table.iloc[::-1, ::-1], study.metadata, threads=2, **BOTH)
        .table.iloc[::-1, ::-1]
        .equals(expected)
    )


def test_a_lone_sample_and_a_lone_probe_are_corrected():
    study = array_study()
    assert study.error(q2.correct(study.table[7:], study.metadata, **BOTH).table) < 0.7 * study.error(study.table)
    one = on_chips(study.truth.iloc[:, :1], chip=2)
    assert one.error(q2.correct(one.table, one.metadata, "chip", scale="beta").table) < 0.3 * one.error(one.table)


def test_refusals():
    study = array_study(n_probes=50)
    table, metadata = study.table, study.metadata
    with pytest.raises(q2.InputError, match="zeros='trim' is for abundances"):
        q2.correct(table, metadata, "chip", zeros="trim")
    with pytest.raises(q2.InputError, match="account for every sample"):
        q2.correct(table.iloc[[0, 1, 8]], metadata.assign(age=np.arange(48)), "chip", ["age"])
    with pytest.raises(q2.InputError, match="crossed batch columns"):
        q2.fit(table, metadata, reference_batch="c00", **BOTH)
    with pytest.raises(q2.InputError, match=r"(?s)determines 'position'.*R01C01.*p0 +32"):
        q2.correct(
            table,
            metadata.assign(position=["R01C01"] * 32 + ["R02C01"] * 16),
            "plate",
            other_batch_columns=["position"],
        )
    with pytest.raises(q2.InputError, match=r"(?s)'group' is confounded with 'position'.*R01C01 +0 +6"):
        q2.correct(table, metadata.assign(group=np.arange(48) % 8 < 4), covariates=["group"], **BOTH)

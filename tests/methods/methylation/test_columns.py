"""Several batch columns in ComBat-met and its kin."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

from q2_batchcorrect import DesignError, InputError, audit, check, combat_biseq, combat_m, combat_met
from tests.methods.methylation.test_methods import t_test

both = pytest.mark.parametrize("method", [combat_met, combat_m])
DEALS = ("freely", "within chips", "within chips and positions")
POSITION = {"other_batch_columns": ["position"]}


def arrays(n_chips=6, n_probes=400, seed=0, position_effect=0.4, dropped=0):
    """Betas with a shift for each chip of 8 and each position, the metadata, and the betas without those shifts."""
    rng = np.random.default_rng(seed)
    chip, position = np.divmod(np.sort(rng.permutation(8 * n_chips)[dropped:]), 8)
    case = rng.permutation(len(chip)) % 2 == 1
    truth = rng.normal(0, 1.5, n_probes) + rng.normal(0, 0.3, (len(chip), n_probes))
    shifts = rng.normal(0, 0.5, (n_chips, n_probes))[chip] + rng.normal(0, position_effect, (8, n_probes))[position]
    ids = [f"s{number:03}" for number in range(len(chip))]
    probes = [f"cg{number:05}" for number in range(n_probes)]
    columns = {
        "plate": [f"plate{number // 3}" for number in chip],
        "chip": [f"chip{number}" for number in chip],
        "position": [f"R0{number + 1}C01" for number in position],
        "group": np.where(case, "case", "control"),
    }
    raw = pd.DataFrame(expit(truth + shifts - shifts.mean(axis=0)), ids, probes)
    return raw, pd.DataFrame(columns, ids), pd.DataFrame(expit(truth), ids, probes)


def error(betas, truth):
    return np.sqrt(np.nanmean((logit(betas) - logit(truth)) ** 2))


def as_reads(betas):
    """Two tables of one shape get the same luck."""
    coverage = pd.DataFrame(60, betas.index, betas.columns)
    luck = np.random.default_rng(0).random(betas.shape)
    return pd.DataFrame(binom.ppf(luck, 60, betas).astype(int), betas.index, betas.columns), coverage


def corrected_betas(method, raw, metadata, *arguments, **options):
    if method is not combat_biseq:
        return method(raw, metadata, *arguments, **options).table
    reads, coverage = as_reads(raw)
    return (combat_biseq(reads, metadata, *arguments, coverage=coverage, **options).table + 0.5) / 61


@both
@pytest.mark.parametrize(("n_chips", "dropped"), [(6, 0), (6, 9), (16, 0)])
def test_both_columns_at_once_beat_two_runs(method, n_chips, dropped):
    raw, metadata, truth = arrays(n_chips, dropped=dropped)
    by_chip = method(raw, metadata, "chip", ["group"]).table
    chained = method(by_chip.copy(), metadata, "position", ["group"]).table
    together = method(raw, metadata, "chip", ["group"], **POSITION).table
    assert error(together, truth) <= error(chained, truth)


@pytest.mark.parametrize("protect", ["evidence", "always"])
def test_reads_at_once_beat_two_runs(protect):
    raw, metadata, truth = arrays(n_probes=200)
    reads, coverage = as_reads(raw)
    options = {"coverage": coverage, "covariates": ["group"], "protect": protect}
    by_chip = combat_biseq(reads, metadata, batch_column="chip", **options).table
    chained = combat_biseq(by_chip.copy(), metadata, batch_column="position", **options).table
    together = combat_biseq(reads, metadata, batch_column="chip", **options, **POSITION).table
    errors = [error((each + 0.5) / 61, (as_reads(truth)[0] + 0.5) / 61) for each in (together, chained, by_chip)]
    assert errors == sorted(errors)


def false_positives(method, dealt):
    shares = []
    for seed in range(6):
        raw, metadata, _ = arrays(seed=seed, n_probes=500)
        rng = np.random.default_rng(seed)
        checkered = np.add.outer(rng.permutation(6), rng.permutation(8)) % 2 == 1
        case = {"freely": rng.permutation(checkered.ravel()), "within chips": rng.permuted(checkered, axis=1)}
        metadata["group"] = case.get(dealt, checkered).ravel()
        betas = corrected_betas(method, raw, metadata, batch_column="chip", covariates=["group"], **POSITION)
        shares.append((t_test(betas, metadata["group"].to_numpy()) < 0.05).mean())
    return np.mean(shares)


@pytest.mark.parametrize("method", [combat_met, combat_m, combat_biseq])
@pytest.mark.parametrize("dealt", DEALS)
def test_a_coin_flip_stays_one(method, dealt):
    assert false_positives(method, dealt) <= 0.065


@both
def test_a_group_that_leans_on_the_position_keeps_its_effect(method):
    raw, metadata, _ = arrays(12)
    case = (metadata["position"] < "R05").to_numpy() ^ (np.arange(96) % 5 == 0)
    raw.iloc[:, :100] = expit(logit(raw.iloc[:, :100]) + case[:, None])
    logits = logit(method(raw, metadata.assign(group=case), "chip", ["group"], **POSITION).table)
    assert (logits[case].mean() - logits[~case].mean()).iloc[:100].mean() == pytest.approx(1, abs=0.07)


@both
def test_chips_within_plates_are_corrected_as_chips(method):
    raw, metadata, _ = arrays()
    expected = method(raw, metadata, "chip").table
    for first, second in (("chip", "plate"), ("plate", "chip")):
        result = method(raw, metadata, first, other_batch_columns=[second])
        assert result.table.equals(expected) and any("'chip' is nested in 'plate'" in note for note in result.notes)


def test_a_reference_plate_comes_back_unchanged_and_the_other_chips_join_it():
    raw, metadata, _ = arrays(position_effect=0)
    table = combat_met(raw, metadata, "plate", other_batch_columns=["chip"], reference_batch="plate0").table
    in_reference = metadata["plate"] == "plate0"
    assert table[in_reference].equals(raw[in_reference])
    offsets = logit(table[~in_reference]).groupby(metadata["chip"]).mean() - logit(raw[in_reference]).mean()
    assert abs(offsets).to_numpy().mean() < 0.15


@both
def test_missing_values_and_plates_with_their_own_positions(method):
    raw, metadata, truth = arrays()
    metadata["position"] += metadata["plate"]
    raw = raw.mask(np.random.default_rng(0).random(raw.shape) < 0.03)
    result = method(raw, metadata, "plate", other_batch_columns=["chip", "position"])
    assert result.table.isna().equals(raw.isna()) and (result.status["outcome"] == "corrected").mean() > 0.95
    assert error(result.table, truth) < error(method(raw, metadata, "chip").table, truth)


@pytest.mark.parametrize("holder", ["plate", "group"])
def test_a_position_that_another_column_determines_is_refused_with_the_cross_table(holder):
    raw, metadata, _ = arrays()
    metadata["position"] = np.where(metadata[holder] == metadata[holder].min(), "R01C01", "R02C01")
    with pytest.raises(DesignError, match=rf"(?s)'{holder}'.*'position'.*\n\n.*R01C01.* 24 +0"):
        combat_met(raw, metadata, "plate", ["group"], **POSITION)
    assert check(raw, metadata, "plate", ["group"], **POSITION).verdict.startswith("Cannot be corrected")


@pytest.mark.parametrize("option", [{"as_published": True}, {"reference_batch": "chip0"}])
def test_options_that_need_one_column_are_refused(option):
    raw, metadata, _ = arrays(n_probes=20)
    with pytest.raises(InputError, match=next(iter(option))):
        combat_met(raw, metadata, "chip", **POSITION, **option)


def test_a_last_chip_with_one_sample_is_no_obstacle():
    raw, metadata, _ = (each[:41] for each in arrays())
    assert (combat_met(raw, metadata, "chip", **POSITION).status["outcome"] == "corrected").mean() > 0.95
    assert check(raw, metadata, "chip", ["group"], **POSITION).verdict.startswith("Go ahead")


def test_the_audit_passes():
    raw, metadata, _ = arrays(n_probes=100)
    assert audit(raw, metadata, "chip", ["group"], method="combat_met", **POSITION).passed

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from statsmodels.stats.multitest import multipletests

from q2_batchcorrect import DesignError, InputError, audit, beclear, compare
from q2_batchcorrect.data.methylation import probes
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.methods.methylation.beclear.contrasts import Contrasts
from q2_batchcorrect.stats.variables import Variable
from tests.methods.methylation.test_methods import assert_nominal, chips, coin_flips
from tests.studies import read_shared, real_study

pytestmark = pytest.mark.filterwarnings("ignore::q2_batchcorrect.DesignWarning")
both_modes = pytest.mark.parametrize("as_published", [False, True])
RAISED, LOWERED, SOUND = slice(0, 20), slice(20, 40), slice(40, None)
BETWEEN_R_SEEDS = 0.029  # The mean difference of the imputed values of meth-lusc.


def plates(n_plates=4, size=24, n_probes=170):
    """Raw betas, metadata and the true logits. Plate p0 raises twenty probes and lowers twenty."""
    rng = np.random.default_rng(0)
    plate = np.arange(n_plates * size) // size
    truth = rng.uniform(-1, 1, n_probes) + rng.normal(0, 0.3, (len(plate), n_probes))
    logits = truth.copy()
    logits[plate == 0, RAISED] += 1
    logits[plate == 0, LOWERED] -= 1
    ids = [f"s{number}" for number in range(len(plate))]
    metadata = pd.DataFrame({"plate": [f"p{each}" for each in plate], "group": np.arange(len(plate)) % 2 == 1}, ids)
    return pd.DataFrame(expit(logits), ids, [f"cg{number}" for number in range(n_probes)]), metadata, truth


def flagged_pairs(result):
    details = result.status["detail"].items()
    return {(probe, batch) for probe, detail in details for batch in re.findall(r"'(\w+)' \([+-]", detail)}


def contrasts_of(values, labels):
    codes, levels = pd.factorize(np.asarray(labels), sort=True)
    return Contrasts.of(np.ascontiguousarray(values), Variable("batch", codes, tuple(map(str, levels))))


def error(table, truth):
    return abs(logit(table.to_numpy()) - truth)


@pytest.mark.parametrize("sizes", [(3, 8, 20), (1, 30), (99, 100), (5, 110, 120)])
def test_contrasts_agree_with_scipy(sizes):
    rng = np.random.default_rng(1)
    batch = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values = rng.normal(size=(12, len(batch))) + np.linspace(0, 3, 12)[:, None] * (batch == 1)
    values[::3, np.flatnonzero(batch == 1)[:2]] = np.nan
    found = contrasts_of(values, batch)
    for probe, level in np.ndindex(found.p_values.shape):
        own, rest = (side[~np.isnan(side)] for side in (values[probe, batch == level], values[probe, batch != level]))
        test = stats.ks_2samp(own, rest, method="exact")
        product = len(own) * len(rest)
        limit = stats.kstwobign.sf(test.statistic * np.sqrt(product / (len(own) + len(rest))))
        assert found.p_values[probe, level] == pytest.approx(
            test.pvalue if product < 10_000 else limit, rel=1e-8, abs=0
        )
        assert found.differences[probe, level] == pytest.approx(np.median(own) - np.median(rest))
    assert found.q_values == pytest.approx(np.array([multipletests(row, method="fdr_bh")[1] for row in found.p_values]))


def test_with_ties_the_p_value_is_that_of_every_permutation():
    batch = np.repeat([0, 1], [4, 8])
    values = np.random.default_rng(2).integers(4, size=(15, 12)) + 1.0 * (batch == 0)
    values[0] = 1

    def distance(first, second, axis):
        levels = np.arange(5)[:, None]
        shares = [(side[..., None, :] <= levels).mean(axis=-1) for side in (first, second)]
        return abs(shares[0] - shares[1]).max(axis=-1).round(9)

    options = {"n_resamples": np.inf, "alternative": "greater", "vectorized": True}
    expected = [stats.permutation_test((row[:4], row[4:]), distance, **options).pvalue for row in values]
    assert contrasts_of(values, batch).p_values == pytest.approx(np.c_[expected, expected])


def test_as_published_it_agrees_with_the_package():
    table, metadata = real_study("meth-lusc", "beta")
    plate = metadata.loc[table.index, "plate"]
    q_values, differences = (
        read_shared(f"reference/meth-lusc/beclear-{name}").T.loc[table.columns] for name in ("p", "median-differences")
    )
    found = contrasts_of(table.to_numpy().T, plate)
    assert found.differences == pytest.approx(differences.to_numpy(), abs=1e-9)
    # For large batches R cuts a series short, which moves large p-values by up to 4e-5.
    assert found.q_values == pytest.approx(q_values.to_numpy(), rel=2e-4, abs=1e-10)

    result = beclear(table, metadata, "plate", as_published=True)
    expected = ((q_values <= 0.01) & (differences >= 0.05)).stack()
    assert flagged_pairs(result) == set(expected.index[expected])
    assert len(flagged_pairs(result)) == 619
    scores = read_shared("reference/meth-lusc/beclear-scores").loc["BEscore"]
    assert result.samples["plate_score"].groupby(plate).first().to_numpy() == pytest.approx(scores.to_numpy())

    theirs = read_shared("reference/meth-lusc/beclear-seed1").loc[table.index, table.columns]
    imputed = (result.table != table).to_numpy()
    assert imputed.sum() == result.status["values_imputed"].sum() == 24_775
    assert abs(result.table - theirs).to_numpy()[imputed].mean() < BETWEEN_R_SEEDS + 0.0005  # As it was rounded.


def test_the_default_mends_raised_and_lowered_batches_and_little_else():
    table, metadata, truth = plates()
    result = beclear(table, metadata, "plate", ["group"])
    planted = {(probe, "p0") for probe in table.columns[:40]}
    assert planted <= flagged_pairs(result)
    assert len(flagged_pairs(result) - planted) <= 6
    assert error(result.table, truth)[:24, :40].mean() < 0.1  # Erasing would leave 0.24, the samples' own variation.
    changed = (result.table != table).groupby(metadata["plate"]).any().T.stack()
    assert set(changed.index[changed]) == flagged_pairs(result)
    assert re.search(r"highest first: plate 'p0' 0\.\d+ \(4\d probes\)", " ".join(result.notes))


def test_as_published_it_mends_only_raised_batches():
    table, metadata, truth = plates()
    result = beclear(table, metadata, "plate", ["group"], as_published=True)
    errors = error(result.table, truth)[:24]
    assert errors[:, RAISED].mean() < 0.8  # From 1. Imputing is rough: it loses the samples' own variation.
    assert errors[:, LOWERED] == pytest.approx(1)
    assert "uses no covariates" in " ".join(result.notes)
    assert "does not protect covariates" in result.methods


@pytest.mark.parametrize("size", [24, 16])
def test_two_batches_meet(size):
    table, metadata, _ = plates(n_plates=2)
    corrected = logit(beclear(table[24 - size :], metadata, "plate").table)
    assert abs(corrected.groupby(metadata["plate"]).mean().diff().iloc[1, :40]).max() < 1e-6


def test_unbalanced_biology_is_not_taken_for_batch():
    table, metadata, _ = plates()
    tumour = np.arange(96) % 24 < np.repeat([22, 12, 2, 2], 24)
    table = expit(logit(table.iloc[:, SOUND]) + np.outer(tumour, np.arange(130) < 50))

    def kept(**options):
        corrected = beclear(table, metadata.assign(tumour=tumour), "plate", ["tumour"], **options).table
        after, before = ((each[tumour].mean() - each[~tumour].mean())[:50].mean() for each in (corrected, table))
        return after / before

    assert kept() == pytest.approx(1, abs=0.01)
    assert kept(as_published=True) < 0.8


def test_missing_values_are_imputed_only_on_request():
    table, metadata, truth = plates()
    rng = np.random.default_rng(3)
    hidden = np.outer(rng.normal(size=96), rng.normal(0, 0.7, 170))
    gaps = rng.random(table.shape) < 0.05
    gaps[:, -1] = True
    table = expit(logit(table) + hidden).mask(gaps)
    plain = beclear(table, metadata, "plate")
    assert np.array_equal(plain.table.isna(), gaps)
    assert plain.status["detail"].iloc[-1] == "values in fewer than two batches"

    result = beclear(table, metadata, "plate", impute=True)
    assert result.table.mask(gaps).equals(plain.table)
    assert result.table.iloc[:, -1].isna().all()
    assert result.status["values_imputed"].sum() == gaps[:, :-1].sum()
    assert np.nanmean(error(result.table, truth + hidden)[gaps]) < 0.3  # The noise alone is 0.24, and a mean 0.5.


def test_the_default_does_not_depend_on_order():
    table, metadata, _ = plates()
    table = table.mask(np.random.default_rng(4).random(table.shape) < 0.02)
    shuffled = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    expected, found = (beclear(each, metadata, "plate", ["group"], impute=True) for each in (table, shuffled))
    pd.testing.assert_frame_equal(found.table.reindex_like(table), expected.table, check_exact=True)
    assert found.notes == expected.notes


@both_modes
def test_a_file_in_small_pieces_gives_the_same(as_published, tmp_path, monkeypatch):
    table, metadata, _ = plates(n_probes=290)
    table = table.mask(np.random.default_rng(4).random(table.shape) < 0.02).round(6)
    expected = beclear(table, metadata, "plate", as_published=as_published)
    monkeypatch.setattr(probes, "BLOCK_CELLS", 96 * 25)
    assert beclear(table, metadata, "plate", as_published=as_published, threads=2).table.equals(expected.table)

    monkeypatch.chdir(tmp_path)
    table.T.to_csv("betas.csv")
    metadata.rename_axis("sample-id").to_csv("metadata.csv")
    command = "beclear betas.csv metadata.csv --batch-column plate --output-dir out" + " --as-published" * as_published
    assert main(command.split()) == 0
    written = pd.read_csv(tmp_path / "out" / "table.tsv", sep="\t", index_col=0).T
    assert written.to_numpy() == pytest.approx(expected.table.to_numpy(), nan_ok=True)
    assert "plate 'p0' (+0." in (tmp_path / "out" / "status.tsv").read_text()


@both_modes
def test_percentages_and_m_values_give_the_same(as_published):
    table, metadata, _ = plates()

    def run(values, scale):
        return beclear(values, metadata, "plate", scale=scale, as_published=as_published).table.to_numpy()

    expected = run(table, "beta")
    assert run(100 * table, "percent") / 100 == pytest.approx(expected, abs=1e-6)
    assert expit(run(logit(table) / np.log(2), "m-values") * np.log(2)) == pytest.approx(expected, abs=2e-4)


@both_modes
def test_excluded_samples_are_neither_used_nor_changed(as_published):
    table, metadata, _ = plates()
    blank = np.arange(96) % 12 == 0
    marked = metadata.assign(kind=np.where(blank, "blank", "sample"))
    found = beclear(table, marked, "plate", exclude_column="kind", exclude_values=["blank"], as_published=as_published)
    assert found.table[blank].equals(table[blank])
    assert found.table[~blank].equals(beclear(table[~blank], metadata, "plate", as_published=as_published).table)


def test_crossed_and_nested_columns():
    table, metadata, truth = plates()
    metadata = metadata.assign(chip=np.arange(96) // 12, row=np.arange(96) // 2 % 3)
    metadata["group"] = metadata["group"].astype(str).mask(np.arange(96) % 7 == 0)
    table = expit(logit(table) - np.outer(metadata["row"] == 2, np.arange(170) % 4 == 0))
    result = beclear(table, metadata, "plate", ["group"], other_batch_columns=["chip", "row"])
    assert error(result.table, truth).mean() < 0.2 * error(table, truth).mean()
    assert "'chip' is nested in 'plate'" in " ".join(result.notes)
    assert result.samples["row_score"].groupby(metadata["row"]).first().idxmax() == 2
    with pytest.raises(InputError, match="corrects one batch column"):
        beclear(table, metadata, "plate", other_batch_columns=["row"], as_published=True)
    with pytest.raises(DesignError, match="confounded with 'row'"):
        beclear(table, metadata.assign(last=metadata["row"] == 2), "plate", ["last"], other_batch_columns=["row"])


@pytest.mark.parametrize("within", [None, 8])
def test_a_coin_flip_stays_hidden_on_chips_with_position_effects(within):
    table, metadata = chips()
    row = np.arange(48) % 8
    table = expit(logit(table) + np.random.default_rng(5).normal(0, 0.4, (8, 300))[row])

    def run(case):
        return beclear(table, metadata.assign(coin=case, row=row), "chip", ["coin"], other_batch_columns=["row"]).table

    assert_nominal(run, coin_flips(48, within))


def test_exact_zeros_stay_and_do_not_inflate_a_shift():
    table, metadata, _ = plates()
    rng = np.random.default_rng(7)
    table["cg0"] = rng.binomial(40, np.repeat([0.02, 0.1, 0.1, 0.1], 24)) / 40
    corrected = beclear(table, metadata, "plate").table["cg0"]
    assert table["cg0"][:24].mean() + 0.01 < corrected[:24].mean() < 0.11
    assert corrected.eq(0).equals(table["cg0"].eq(0))


def test_genotypes_and_constant_probes_are_left_alone():
    table, metadata, _ = plates()
    rng = np.random.default_rng(6)
    table["cg0"] = 0.05 + 0.45 * rng.binomial(2, np.repeat([0.9, 0.2, 0.2, 0.2], 24)) + rng.normal(0, 0.01, 96)
    table["cg1"] = 0.0
    result = beclear(table, metadata, "plate")
    assert result.table[["cg0", "cg1"]].equals(table[["cg0", "cg1"]])
    assert "genotype" in result.status.loc["cg0", "detail"]


def test_audit_and_compare_run_it():
    table, metadata, _ = plates()
    table.iloc[::9, 3] = np.nan
    assert audit(table, metadata, "plate", ["group"], method="beclear", shuffles=4).verdict.startswith("No leak found")
    for as_published in (False, True):
        report = compare(
            table, metadata, "plate", ["group"], methods=["beclear"], shuffles=2, as_published=as_published
        )
        assert "beclear" in set(report.metrics["table"])

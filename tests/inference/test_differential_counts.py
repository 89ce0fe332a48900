import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect.inference.differential.counts import shared_noise
from tests.inference.count_trials import DESIGNS, EFFECT, findings, run, scored, simulated
from tests.studies import DESIGNS as REAL_DESIGNS
from tests.studies import real_study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("design", DESIGNS)
def test_false_discoveries_are_held_and_intervals_cover(design):
    figures = scored(simulated(design, harm, seed) for harm in ("bloom", "depth") for seed in range(12))
    assert figures["false"] < 0.1
    assert figures["found"] > 0.1
    assert 0.92 < figures["covered"] < 0.98


@pytest.mark.parametrize("harm", ["depth", "depth, no count under 5", "depth, proportions", "depth in one batch"])
def test_a_shallow_group_makes_no_findings(harm):
    p_values = np.concatenate([simulated(harm=harm, seed=seed, planted=0).run().p_value for seed in range(10)])
    assert np.mean(p_values[np.isfinite(p_values)] < 0.01) < 0.02


def test_a_rare_feature_that_a_shallow_group_misses_by_luck_is_no_finding():
    trial = simulated("one batch", planted=0)
    rng = np.random.default_rng(0)
    shallow = (trial.metadata["variable"] == "b").to_numpy()
    table = trial.table.copy()
    table[shallow] = rng.binomial(table[shallow], 0.1)
    table["missed"] = (~shallow & (np.arange(60) % 4 > 0)).astype(int)
    expected = 0.1 * table["missed"][~shallow].mean() * shallow.sum()
    assert np.exp(-expected) > 0.05
    assert run(table, trial.metadata, **trial.options).p_value[-1, 0] > 0.01


@pytest.mark.parametrize("design", DESIGNS)
def test_p_is_small_just_where_the_interval_excludes_zero(design):
    estimates = simulated(design).run()
    clear = np.abs(estimates.p_value - 0.05) > 1e-4
    assert clear.sum() > 100
    assert ((estimates.p_value < 0.05) == (estimates.low * estimates.high > 0))[clear].all()


def test_each_batch_gives_its_own_effect_with_an_honest_error():
    misses = []
    for seed in range(10):
        trial = simulated(seed=seed)
        estimates = trial.run()
        misses.append((estimates.batch_effect - trial.truth[..., None]) / estimates.batch_error)
    assert 0.85 < np.nanstd(misses) < 1.15


def test_an_effect_in_one_batch_shows_in_that_batch():
    trial = simulated(planted=0)
    raised = (trial.metadata["batch"] == "1") & (trial.metadata["variable"] == "b")
    trial.table.loc[raised, "f5"] *= 64
    effects = trial.run().batch_effect[5, 0]
    assert effects[1] > 4
    assert np.abs(np.delete(effects, 1)).max() < 2.5


@pytest.mark.parametrize(("cases", "controls"), [(3, 3), (4, 12), (10, 90)])
def test_small_groups_and_rare_features_have_honest_tails(cases, controls):
    rng = np.random.default_rng(0)
    size = (cases + controls, 20_000)
    counts = rng.poisson(rng.lognormal(1, 1.5, size)) * (rng.random(size) < rng.uniform(0.03, 1.1, size[1]))
    table = pd.DataFrame(counts).rename(index=str, columns=str)
    metadata = pd.DataFrame({"group": ["case"] * cases + ["control"] * controls}, table.index)
    p_values = run(table, metadata, covariates=["group"]).p_value
    p_values = p_values[np.isfinite(p_values)]
    assert np.mean(p_values < 0.05) < 0.06
    assert np.mean(p_values < 0.001) < 0.0015


def test_copies_of_a_sample_are_no_more_evidence():
    trial = simulated()
    copies = [trial.table.set_axis(trial.table.index + f".{copy}") for copy in range(3)]
    table = pd.concat(copies)
    metadata = pd.concat([trial.metadata] * 3).set_axis(table.index)
    repeated = run(table, metadata, **trial.options, subject_column="subject")
    assert np.nanmedian(repeated.standard_error / trial.run().standard_error) == pytest.approx(1, abs=0.03)


def test_a_few_subjects_seen_once_beside_many_seen_often_make_no_findings():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(80), np.where(np.arange(80) < 20, 1, 6))
    table = pd.DataFrame(rng.poisson(rng.lognormal(4, 1, (len(subject), 2000)))).rename(index=str, columns=str)
    metadata = pd.DataFrame({"group": np.where(subject < 20, "a", "b"), "subject": subject.astype(str)}, table.index)
    p_values = run(table, metadata, covariates=["group"], subject_column="subject").p_value
    assert np.mean(p_values < 0.05) < 0.08  # Pooling the two groups' variances gives over 0.15.


def test_taking_out_shared_noise_finds_more(monkeypatch):
    trials = [simulated("one batch", seed=seed) for seed in range(15)]
    found = scored(trials)["found"]
    monkeypatch.setattr(shared_noise, "_MOST_PATTERNS", 0)
    assert found > 1.05 * scored(trials)["found"]


def test_order_and_threads_do_not_matter():
    trial = simulated("three groups")
    turned = run(trial.table.iloc[::-1, ::-1], trial.metadata, **trial.options, threads=2)
    estimates = trial.run()
    assert list(turned.feature_ids) == list(estimates.feature_ids)[::-1]
    for name in ("effect", "p_value", "batch_effect", "detail"):
        np.testing.assert_array_equal(getattr(turned, name)[::-1], getattr(estimates, name))


def test_a_number_gives_its_effect_per_unit():
    trial = simulated("number")
    in_thousandths = trial.metadata.assign(variable=trial.metadata["variable"] * 1000 + 1e6)
    scaled = run(trial.table, in_thousandths, **trial.options)
    np.testing.assert_allclose(scaled.effect * 1000, trial.run().effect, atol=1e-5)


def test_shares_with_no_zeros_give_the_planted_effect():
    rng = np.random.default_rng(0)
    case = np.arange(200) % 2
    weights = rng.lognormal(np.linspace(-4, 2, 12), 0.5, (200, 12))
    weights[:, 0] *= 3.0**case  # The rarest, which is no sign of depth here.
    table = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True)).rename(index=str, columns=str)
    estimates = run(table, pd.DataFrame({"group": np.array(["a", "b"])[case]}, table.index), covariates=["group"])
    np.testing.assert_allclose(estimates.effect[:, 0], [EFFECT] + [0] * 11, atol=0.3)


def test_untestable_features_and_batches_keep_their_places():
    trial = simulated()
    trial.table["empty"] = 0
    trial.table["rare"] = (np.arange(120) < 3).astype(int)
    trial.table["idle"] = (trial.metadata["batch"] == "0") * 7
    trial.metadata.loc[trial.metadata["batch"] == "0", "variable"] = "a"
    trial.metadata.loc["s1", "batch"] = "alone"
    estimates = trial.run()
    assert np.isnan(estimates.p_value[-3:]).all()
    assert all("too rare" in detail for detail in estimates.detail[-3:])
    assert np.isnan(estimates.batch_effect[:, 0, [0, 4]]).all()
    assert findings(estimates).sum() > 5


def test_a_group_that_shares_no_batch_with_the_baseline_is_not_tested():
    trial = simulated("three groups")
    metadata = trial.metadata
    metadata.loc[metadata["variable"] == "b", "batch"] = "own"
    estimates = trial.run()
    assert np.isnan(estimates.p_value[:, 0]).all()
    assert np.isfinite(estimates.p_value[:100, 1]).all()
    assert any(note.startswith("Nothing was tested for b vs a") for note in estimates.notes)


def test_the_known_markers_of_colorectal_cancer_are_found():
    estimates = run(*real_study("crc"), **REAL_DESIGNS["crc"])
    raised = " ".join(estimates.feature_ids[(findings(estimates) & (estimates.low > 0))[:, 0]])
    for marker in ("_nucleatum", "Parvimonas_micra", "coccus_stomatis", "_morbillorum", "_asaccharolytica"):
        assert marker in raised

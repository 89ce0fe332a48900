"""protect="always", and covariates that nearly determine each other."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import q2_batchcorrect as q2
from tests.studies import small_study

CHIP = np.arange(56) // 8


def chips(rng, n_probes):
    return rng.normal(0, 1.5, n_probes) + rng.normal(0, 0.15, (7, n_probes))[CHIP] + rng.normal(0, 0.25, (56, n_probes))


@pytest.mark.parametrize("name", ["combat_met", "combat_m"])
def test_a_clock_of_weak_probes_keeps_its_slope(name):
    rng = np.random.default_rng(0)
    age, logits = np.linspace(-10, 10, 7)[CHIP] + rng.normal(0, 10, 56), chips(rng, 3000)
    logits[:, :600] += 0.004 * age[:, None]
    table, metadata, slopes = pd.DataFrame(expit(logits)), pd.DataFrame({"chip": CHIP, "age": age}), {}
    for protect in ("evidence", "always"):
        corrected = getattr(q2, name)(table, metadata, "chip", ["age"], protect=protect).table
        slopes[protect] = np.polyfit(age, logit(corrected.iloc[:, :600]).mean(axis=1) / 0.004, 1)[0]
    assert slopes["evidence"] < 0.85 and 0.9 < slopes["always"] < 1.15


@pytest.mark.parametrize(
    "name", ["correct", "conqur", "nb_cqr", "combat_seq", "mmuphin", "combat", "limma", "mean_center"]
)
def test_weak_effects_that_follow_the_batches_are_kept_whole(name):
    rng, run = np.random.default_rng(0), np.arange(120) // 60
    case = (np.arange(120) % 6 == 0) ^ (run == 1)
    signs = np.resize([1, -1], 400)
    logs = rng.normal(6, 0.7, (120, 400)) + rng.normal(0, 0.3, (2, 400))[run] + 0.1 * np.outer(case, signs)
    metadata = pd.DataFrame({"run": run, "case": case})
    corrected = getattr(q2, name)(pd.DataFrame(rng.poisson(np.exp(logs))), metadata, "run", ["case"], protect="always")
    scores = np.log(corrected.table.clip(1)) @ signs / 400
    assert scores[case].mean() - scores[~case].mean() == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("name", ["correct", "combat_seq", "mmuphin", "combat", "limma", "mean_center", "plsda"])
def test_a_sample_s_own_label_does_not_reach_its_counts(name):
    table, metadata = small_study()
    table.loc["twin"], metadata.loc["twin"] = table.loc["s0"], metadata.loc["s0"]
    metadata.loc["twin", "group"] = "case" if metadata.loc["s0", "group"] == "control" else "control"
    corrected = getattr(q2, name)(table, metadata, "run", ["group"], protect="always").table
    assert corrected.loc["twin"].equals(corrected.loc["s0"]) and not corrected.loc["s0"].equals(table.loc["s0"])


@pytest.mark.parametrize("name", ["combat_met", "combat_m"])
def test_a_sample_s_own_label_does_not_reach_its_betas(name):
    logits = chips(np.random.default_rng(0), 200)
    logits[1] = logits[0]
    metadata = pd.DataFrame({"chip": CHIP, "case": np.arange(56) % 2 == 0})
    corrected = getattr(q2, name)(pd.DataFrame(expit(logits)), metadata, "chip", ["case"], protect="always").table
    assert corrected.loc[0].to_numpy() == pytest.approx(corrected.loc[1].to_numpy(), abs=1e-7)


@pytest.mark.parametrize("decimals", [12, 4, 2])
def test_cell_fractions_are_protected_however_they_are_rounded(decimals):
    rng = np.random.default_rng(0)
    fractions, logits = rng.dirichlet([30, 8, 5, 3, 3, 2], 56), chips(rng, 1000)
    logits[:, :200] += fractions @ rng.choice([-6, 6], (6, 200))
    metadata = pd.DataFrame(fractions.round(decimals), columns=[*"UVWXYZ"]).assign(chip=CHIP)
    details = q2.combat_met(pd.DataFrame(expit(logits)), metadata, "chip", [*"UVWXYZ"]).status["detail"]
    protected = ~details.str.contains("no covariate").to_numpy()
    assert protected[:200].mean() > 0.9 and protected[200:].mean() < 0.05

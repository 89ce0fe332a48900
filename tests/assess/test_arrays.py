"""Reports on arrays, where a chip has one sample at each position."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import q2_batchcorrect as q2
from tests.methods.methylation.test_columns import arrays, error
from tests.studies import real_study

DESIGN = {"batch_column": "chip", "covariates": ["group"], "other_batch_columns": ["position"]}
QUICK = {"permutations": 199}


def judged(raw, table, metadata, **design):
    return q2.evaluate(raw, table, metadata, **(DESIGN | design), **QUICK)


def part(report, name):
    found = [each for section in report.sections for each in section.parts if getattr(each, "name", "") == name]
    return next(each.frame for each in found if hasattr(each, "frame"))


@pytest.mark.parametrize(("n_chips", "dropped"), [(6, 0), (12, 11)])
@pytest.mark.parametrize("maker", ["truth", "correct", "combat_met", "combat_m"])
def test_a_table_near_the_truth_passes(maker, n_chips, dropped):
    raw, metadata, truth = arrays(n_chips, dropped=dropped)
    report = judged(raw, truth if maker == "truth" else getattr(q2, maker)(raw, metadata, **DESIGN).table, metadata)
    assert report.verdict.startswith("The correction worked")
    assert report.metrics.set_index("metric")["value"]["order kept"] > 0.95


def test_the_truth_passes_with_the_plate_named_first():
    raw, metadata, truth = arrays()
    assert judged(raw, truth, metadata, batch_column="plate", other_batch_columns=["chip", "position"]).passed


@pytest.mark.parametrize(("done", "left"), [("chip", "position"), ("position", "chip")])
def test_one_column_alone_is_incomplete(done, left):
    raw, metadata, _ = arrays()
    verdict = judged(raw, q2.combat_met(raw, metadata, done, ["group"]).table, metadata).verdict
    assert re.match(
        f"The correction is incomplete: .*a batch effect of '{left}' remains [^;]* with \\d% removed", verdict
    )


def tumours_on_chips(n_chips, position_effect):
    table, metadata = real_study("meth-lusc", "beta")
    rng = np.random.default_rng(0)
    tumours = table[metadata.loc[table.index, "tissue"] != "normal"]
    truth = tumours.iloc[rng.permutation(len(tumours))[: 8 * n_chips]].clip(1e-4, 1 - 1e-4)
    chip, position = np.divmod(np.arange(len(truth)), 8)
    shifts = rng.normal(0, 0.5, (n_chips, truth.shape[1]))[chip]
    shifts += rng.normal(0, position_effect, (8, truth.shape[1]))[position]
    raw = expit(logit(truth) + shifts - shifts.mean(axis=0))
    metadata = pd.DataFrame({"chip": chip, "position": position, "group": rng.permutation(chip) % 2 == 1}, raw.index)
    return raw, metadata, truth


@pytest.mark.parametrize(("n_chips", "position_effect"), [(6, 0.3), (12, 0.6)])
def test_tumours_with_chip_and_position_effects(n_chips, position_effect):
    """Tumours differ so much that the weaker effect shows in single probes, but not in the distances."""
    raw, metadata, truth = tumours_on_chips(n_chips, position_effect)
    by_chip = q2.combat_met(raw, metadata, "chip", ["group"]).table
    chained = q2.combat_met(by_chip.copy(), metadata, "position", ["group"]).table
    together = q2.combat_met(raw, metadata, **DESIGN).table
    assert error(together, truth) < error(chained, truth)
    for sound in (truth, together):
        assert judged(raw, sound, metadata).verdict.startswith("The correction worked")
    if n_chips > 6:  # Spreads taken from six values at a position do scramble a few probes.
        assert "Do not use it" not in judged(raw, chained, metadata).verdict
    assert q2.correct(raw, metadata, **DESIGN).report.passed
    for partly in (by_chip, q2.correct(raw, metadata, "chip", ["group"]).table):
        assert re.match("The correction is incomplete: .*'position'", judged(raw, partly, metadata).verdict)


def swapped(table, first, second):
    return table.rename(index={first: second, second: first}).loc[table.index]


RUINS = {
    "two swapped on a chip": lambda truth, rng: swapped(truth, "s000", "s001"),
    "two swapped at a position": lambda truth, rng: swapped(truth, "s000", "s008"),
    "noise": lambda truth, rng: expit(logit(truth) + rng.normal(0, 0.2, truth.shape)),
    "flattened": lambda truth, rng: (truth + 3 * truth.mean()) / 4,
    "a few shuffled": lambda truth, rng: truth.assign(
        **{each: rng.permutation(truth[each]) for each in truth.columns[:8]}
    ),
    "a few drowned": lambda truth, rng: expit(logit(truth) + rng.normal(0, 0.7, truth.shape) * (np.arange(400) < 5)),
    "flipped": lambda truth, rng: 1 - truth,
}


@pytest.mark.parametrize("ruin", RUINS)
def test_a_ruined_table_still_fails(ruin):
    raw, metadata, truth = arrays()
    assert judged(raw, RUINS[ruin](truth, np.random.default_rng(0)), metadata).verdict.endswith("Do not use it.")


def test_probes_that_keep_their_position_effect_are_named():
    raw, metadata, _ = arrays(12, position_effect=0.4)
    table = q2.combat_met(raw, metadata, **DESIGN).table
    table.iloc[:, :50] = q2.combat_met(raw, metadata, "chip").table.iloc[:, :50]
    assert re.search("incomplete.*'position'", judged(raw, table, metadata).verdict)


@pytest.fixture(scope="module")
def gappy():
    """Five genotype probes, and a sample that lacks a fifth of its values."""
    raw, metadata, _ = arrays()
    rng = np.random.default_rng(1)
    raw.iloc[:, :5] = rng.choice([0.05, 0.5, 0.95], (48, 5)) + rng.normal(0, 0.01, (48, 5))
    raw.iloc[9, -80:] = np.nan
    table = q2.combat_met(raw, metadata, **DESIGN).table
    return raw, table, metadata, judged(raw, table, metadata)


def test_the_report_gives_shifts_genotypes_and_missing_values(gappy):
    raw, table, _, report = gappy
    moves = abs(table - raw)
    expected = pd.DataFrame({"mean beta": raw.mean(), "mean shift": moves.mean(), "largest shift": moves.max()})
    assert np.allclose(part(report, "shifts").loc[raw.columns], expected)
    assert part(report, "genotype-like")["largest shift"].to_dict() == dict.fromkeys(raw.columns[:5], 0)
    assert part(report, "missing-by-sample")["share missing, raw"].head(2).to_dict() == {"s009": 0.2, "s000": 0}
    worst = part(report, "missing-by-batch").head(2).set_index("batch")["share missing, raw"]
    assert worst.to_dict() == pytest.approx({"R02C01": 0.2 / 6, "chip1": 0.2 / 8})
    affected = part(report, "batch-columns")
    assert (affected["probes affected, raw"] > 300).all() and (affected["probes affected, corrected"] < 5).all()


@pytest.mark.parametrize("action", ["check", "evaluate", "correct"])
def test_a_page_speaks_of_probes(gappy, action, tmp_path):
    raw, _, metadata, report = gappy
    if action == "check":
        report = q2.check(raw, metadata, **DESIGN, **QUICK)
    elif action == "correct":
        report = q2.correct(raw, metadata, **DESIGN).report
    page = report.save(tmp_path / "report").read_text()
    text = html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"(?s)<style>.*?</style>", "", page)))
    assert "400 probes" in text
    assert not re.findall(r"(?i).{0,40}\b(?:features?|abundan\w+|reads|zeros)\b.{0,40}", text)
    assert {"densities.png", "densities-2.png", "layout.png", "missing.png"} <= {
        each.name for each in (tmp_path / "report").iterdir()
    }

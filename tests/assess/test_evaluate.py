"""`evaluate` on tables whose quality is known. `benchmarks/verdicts.py` runs many more."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

import q2_batchcorrect as q2
from q2_batchcorrect.interfaces.command import main
from tests.assess.known_tables import BETAS, COUNTS, clr, known_study, known_table, makers

QUICK = {"permutations": 199}
# A table, and what its verdict must say.
RUINED = [
    (COUNTS, "names scrambled", "features are no longer themselves"),
    (COUNTS, "three features swapped", "3 features are no longer themselves"),
    (COUNTS, "two samples swapped", "2 samples no longer resemble themselves"),
    (COUNTS, "second covariate wiped", "biology was lost (for 'age'"),
    (COUNTS, "a label written into three features", "biology was invented"),
    (COUNTS, "rarefied to 30 reads", "detections were lost"),
    (COUNTS, "a common feature erased", "1 feature is no longer itself"),
    (COUNTS, "second batch column left", "incomplete: a batch effect of 'tube' remains"),
    (COUNTS, "log-ratios without an effect", "biology was lost (for 'group'"),
    (COUNTS, "noise in one batch", "new in 'run0'"),
    (BETAS, "betas flipped", "probes are no longer themselves"),
    (BETAS, "three probes flipped", "('cg0', 'cg1', 'cg2')"),
    (BETAS, "40% of an effect gone", "for 'group', 60% of its effect"),
    (BETAS, "an effect inflated by 70%", "inflated (the effect of 'group' is 1"),
    (BETAS, "a label written faintly into all", "biology was in"),
    (BETAS, "a quarter of the probes left as they were", "incomplete"),
    (BETAS, "variation halved", "variation was flattened"),
    (BETAS, "features moved to new levels", "no longer themselves"),
    (BETAS, "one sample copied over another", "1 sample no longer resembles itself ('s000')"),
    (BETAS, "a fifth of the values masked", "measured values were lost"),
]


def sheet(sizes):
    runs = np.repeat(np.arange(len(sizes)), sizes)
    return runs, pd.DataFrame({"run": [f"run{run}" for run in runs]}, [f"s{row:03}" for row in range(len(runs))])


def counts(rng, logs, metadata):
    return pd.DataFrame(rng.multinomial(20_000, softmax(logs, axis=1)), metadata.index).add_prefix("f")


def betas(logits, metadata):
    return pd.DataFrame(expit(logits), metadata.index).add_prefix("cg")


def effect_kept(report):
    values = report.metrics.set_index("metric")["value"]
    return values["effect kept, low"], values["effect kept"], values["effect kept, high"]


@pytest.mark.parametrize(("kind", "name", "fault"), RUINED, ids=[name for _, name, _ in RUINED])
def test_a_ruined_table_fails_for_its_own_fault(kind, name, fault):
    known, table = known_table(kind, name, seed=1)
    report = known.report(table, **QUICK)
    assert not report.passed and fault in report.verdict


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in (COUNTS, BETAS) for name in makers(kind, True)])
def test_a_sound_table_passes(kind, name):
    known, table = known_table(kind, name, seed=1)
    report = known.report(table, **QUICK)
    assert report.passed, report.verdict


def test_the_share_kept_is_the_effects_own_size():
    known = known_study(BETAS, seed=2)
    report = known.report(known.table(known.logs - 0.12 * known.group), **QUICK)
    kept = report.metrics.query("metric == 'effect kept'").set_index("variable")["value"]
    assert kept.to_dict() == pytest.approx({"group": 0.88, "age": 1}, abs=0.02)


def test_two_crossed_columns_corrected_together_pass():
    known = known_study(COUNTS, seed=1, tube_effect=2)
    report = q2.correct(known.raw, known.metadata, **known.design).report
    assert report.passed and "For 'tube'" in report.findings[0].answer


def test_biology_between_batches_is_missed_when_each_batch_is_centred():
    rng = np.random.default_rng(0)
    runs, metadata = sheet([40, 40])
    metadata["case"] = cases = np.repeat([True, False, True], [8, 40, 32])
    truth = rng.normal(0, 1.5, 300) + rng.normal(0, 0.3, (80, 300)) + np.outer(cases, np.arange(300) < 60)
    raw = truth + rng.normal(0, 0.3, (2, 300))[runs]
    centred = raw - np.array([raw[runs == run].mean(axis=0) for run in (0, 1)])[runs] + raw.mean(axis=0)
    lossy, true = (
        q2.evaluate(betas(raw, metadata), betas(each, metadata), metadata, "run", ["case"]) for each in (centred, truth)
    )
    assert not lossy.passed and "between the batches" in lossy.verdict
    assert effect_kept(lossy)[1] == pytest.approx(4 * 0.2 * 0.8, abs=0.02)  # The share that lies within batches.
    assert true.passed and effect_kept(true)[1] == pytest.approx(1, abs=0.05)


def test_the_loss_of_a_clock_of_weak_probes_is_stated():
    rng = np.random.default_rng(0)
    runs, metadata = sheet([8] * 7)
    metadata["age"] = ages = 50 + np.linspace(-10, 10, 7)[runs] + rng.normal(0, 10, 56)
    logits = rng.normal(0, 1.8, 2000) + rng.normal(0, 0.15, (7, 2000))[runs] + rng.normal(0, 0.25, (56, 2000))
    logits[:, :300] += 0.004 * (ages[:, None] - 50)
    table = betas(logits, metadata)
    for protect in ("evidence", "always"):
        corrected = q2.combat_met(table, metadata, "run", ["age"], protect=protect).table
        slope = np.polyfit(ages, logit(corrected).to_numpy()[:, :300].mean(axis=1), 1)[0] / 0.004
        report = q2.evaluate(table, corrected, metadata, "run", ["age"], **QUICK)
        estimate = effect_kept(report)[1]
        assert estimate == pytest.approx(slope, abs=0.15) and f"{estimate:.0%} (95% interval" in report.verdict


def test_bridging_samples_show_a_loss_between_visits():
    rng = np.random.default_rng(0)
    runs, metadata = sheet([40, 46])
    metadata["subject"] = subjects = np.r_[0:40, 0:40, 0:6]
    metadata["later"] = later = np.repeat([False, True, False], [40, 40, 6])
    logs = (
        rng.normal(0, 1, (40, 80))[subjects] + rng.normal(0, 0.2, (86, 80)) + 1.5 * np.outer(later, np.arange(80) < 15)
    )
    raw = counts(rng, logs + rng.normal(0, 1, (2, 80))[runs], metadata)
    blind = q2.mean_center(raw, metadata, "run").table
    design = {"covariates": ["later"], "subject_column": "subject", **QUICK}
    assert "lost biology" in q2.evaluate(raw, blind, metadata, "run", **design).verdict
    assert q2.evaluate(raw, counts(rng, logs, metadata), metadata, "run", **design).passed


def test_replicates_driven_apart_are_a_harm():
    """The second run holds another population, and six repeats from the first."""
    rng = np.random.default_rng(0)
    runs, metadata = sheet([30, 36])
    logs = rng.normal(0, 1.5, 80) + rng.normal(0, 0.7, (60, 80)) + np.outer(np.arange(60) >= 30, rng.normal(0, 1.2, 80))
    table = counts(rng, np.vstack([logs, logs[:6]]) + np.outer(runs, rng.normal(0, 0.3, 80)), metadata)
    metadata["extract"] = [*"abcdef", *[None] * 54, *"abcdef"]
    corrected = q2.mean_center(table, metadata, "run").table
    assert (
        "replicates were driven apart"
        in q2.evaluate(table, corrected, metadata, "run", replicate_column="extract").verdict
    )


@pytest.mark.parametrize("filler", [np.nan, 0, 1])
def test_masked_and_exact_values_change_no_verdict(filler):
    known = known_study(BETAS, seed=4)
    rates = np.where(np.arange(len(known.runs)) == 5, 0.25, 0.02)[:, None]
    raw = known.raw.mask(np.random.default_rng(0).random(known.logs.shape) < rates, filler)
    sound = known.truth.mask(raw != known.raw, filler)
    for table, headline in ((sound, "The correction worked"), (raw, "The correction is incomplete")):
        assert q2.evaluate(raw, table, known.metadata, **known.design, **QUICK).verdict.startswith(headline)


@pytest.mark.parametrize("sizes", [[2, 2], [4, 4], [2] * 7])
def test_a_tiny_study_cannot_tell(sizes):
    rng = np.random.default_rng(0)
    runs, metadata = sheet(sizes)
    logs = rng.normal(0, 1, (len(runs), 50))
    raw = counts(rng, logs + rng.normal(0, 1, (len(sizes), 50))[runs], metadata)
    report = q2.evaluate(raw, counts(rng, logs, metadata), metadata, "run")
    assert not report.passed and report.verdict.startswith("Cannot tell")


def test_a_covariate_that_the_batches_determine_cannot_tell():
    known = known_study(COUNTS, seed=1)
    report = q2.evaluate(known.raw, known.truth, known.metadata.assign(first=known.runs == 0), "run", ["first"])
    assert not report.passed and report.verdict.startswith("Cannot tell")


def test_no_batch_effect_and_no_covariate_reads_well():
    known = known_study(COUNTS, seed=1, batch_effect=0)
    assert "to remove, and samples are" in q2.evaluate(known.raw, known.raw, known.metadata, "run").verdict


def test_the_command_takes_log_ratios(tmp_path, capsys):
    known = known_study(COUNTS, seed=1)
    for name, table in (("raw", known.raw), ("ratios", clr(known.truth))):
        table.T.to_csv(tmp_path / f"{name}.tsv", sep="\t", index_label="feature-id")
    known.metadata.to_csv(tmp_path / "metadata.tsv", sep="\t", index_label="sample-id")
    files = [str(tmp_path / f"{name}.tsv") for name in ("raw", "ratios", "metadata")]
    main(["evaluate", *files, "--batch-column", "run", "--output-dir", str(tmp_path / "out")])
    assert "The correction worked" in capsys.readouterr().out
    assert "raw values plus 1," in next((tmp_path / "out").rglob("index.html")).read_text()


def test_negative_abundances_are_not_taken_for_log_ratios():
    known = known_study(COUNTS, seed=1)
    with pytest.raises(q2.InputError, match="do not add up to about zero"):
        known.report(known.truth - 1)

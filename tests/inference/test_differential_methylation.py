from dataclasses import fields
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from q2_batchcorrect.data.methylation import probes
from q2_batchcorrect.data.methylation import study as methylation_study
from q2_batchcorrect.inference.differential.methylation import estimate
from q2_batchcorrect.spec.options import RunOptions
from q2_batchcorrect.stats.pooling import pool
from tests.inference import planted_methylation as made
from tests.inference.planted_methylation import estimates_of
from tests.studies import peer_file, peer_study, real_study

# Six studies make about 1,000 findings, so a true false share of 0.045 stays under this by three standard errors.
MOST_FALSE = 0.065


def assert_calibrated(make, least_found):
    score = made.mean_score(map(make, range(6)))
    assert score["false share"] < MOST_FALSE
    assert 0.92 < score["covered"] < 0.98
    assert score["found"] > least_found


@pytest.mark.parametrize(
    "design",
    [
        made.two_groups,
        made.number,
        made.three_groups,
        made.confounded,
        made.paired,
        made.paired_across_batches,
        made.repeated,
        made.chips,
        made.chips_and_positions,
    ],
)
def test_findings_are_true_and_intervals_cover(design):
    assert_calibrated(partial(made.simulated, design), least_found=0.7)


def test_genotypes_outliers_and_gaps_cost_little():
    assert_calibrated(partial(made.simulated, made.small_group, messy=True), least_found=0.75)


def test_a_small_group_may_vary_more():
    assert_calibrated(partial(made.simulated, made.small_group, case_spread=2, size=1), least_found=0.8)


def test_reads_are_calibrated_when_one_group_is_shallower():
    def make(seed):
        return made.as_reads(made.simulated(made.two_groups, seed, size=1.5), seed, case_depth=0.25)

    assert_calibrated(make, least_found=0.6)


def test_shuffled_tissues_give_no_findings_and_real_ones_many():
    betas, samples = real_study("meth-lusc", "beta")
    names = {"plate": "batch", "tissue": "variable", "patient": "subject"}
    study, question = made.opened(betas, samples.rename(columns=names))
    rng = np.random.default_rng(0)

    def findings(asked):
        p_values = estimate(study, asked, RunOptions(), by_batch=False, drawn_only=True).p_value[:, 0]
        return (made.q_values(p_values[~np.isnan(p_values)]) < 0.05).sum()

    assert findings(question) > 1000
    assert sum(findings(question.shuffled(rng)) > 0 for _ in range(20)) <= 3


def test_m_value_effects_equal_limmas():
    betas, metadata = peer_study("betas")
    found = estimates_of(betas, metadata.rename(columns={"plate": "batch", "group": "variable"}))
    assert_allclose(
        found.extras["m_value_effect"][:, 0] * np.linspace(0.5, 2, 16), -peer_file("betas/ebayes")["effect"]
    )


def test_repeating_every_sample_adds_no_evidence():
    study = made.simulated(made.two_groups, 0, n_probes=200)
    metadata = study.metadata.assign(subject=study.metadata.index)
    thrice = [
        pd.concat([frame.rename(index=f"{{}}-{copy}".format) for copy in range(3)]) for frame in (study.table, metadata)
    ]
    once = estimates_of(study.table, metadata)
    repeated = estimates_of(*thrice)
    assert_allclose(repeated.p_value, once.p_value, rtol=1e-4)
    assert_allclose(repeated.batch_error, once.batch_error, rtol=0.05)


def test_the_scale_does_not_matter():
    study = made.simulated(made.two_groups, 0, n_probes=100)
    expected = estimates_of(study.table, study.metadata)
    for scale, table in (("percent", 100 * study.table), ("m-values", np.log2(study.table / (1 - study.table)))):
        found = estimates_of(table, study.metadata, scale=scale)
        assert_allclose([found.p_value, found.low], [expected.p_value, expected.low], rtol=1e-6)


def test_order_blocks_and_threads_do_not_matter(monkeypatch):
    study = made.simulated(made.paired_across_batches, 0, n_probes=300, messy=True)
    expected = estimates_of(study.table, study.metadata)
    monkeypatch.setattr(probes, "BLOCK_CELLS", 1000)
    found = estimate(*made.opened(study.table.iloc[::-1, ::-1], study.metadata), RunOptions(threads=2))
    for field in fields(found):
        if isinstance(getattr(found, field.name), np.ndarray):
            assert_array_equal(getattr(found, field.name)[::-1], getattr(expected, field.name))


def test_only_the_drawn_probes_can_be_tested(monkeypatch):
    monkeypatch.setattr(methylation_study, "MOST_DRAWN", 500)
    study = made.simulated(made.two_groups, 0)
    every = estimates_of(study.table, study.metadata)
    drawn = estimates_of(study.table, study.metadata, drawn_only=True, by_batch=False)
    assert len(every.feature_ids) == 2000 and len(drawn.feature_ids) == 500
    assert_allclose(drawn.effect, every.effect[every.feature_ids.get_indexer(drawn.feature_ids)])


def test_a_probe_that_cannot_be_tested_keeps_its_row_and_says_why():
    study = made.simulated(made.two_groups, 0, n_probes=50)
    table = study.table
    is_case = study.metadata["variable"] == "case"
    table["cg00000"] = np.nan
    table.loc[is_case.index[is_case][1:], "cg00001"] = np.nan
    table["cg00002"] = 1.0
    table.loc[is_case == (study.metadata["batch"] == 0), "cg00003"] = np.nan
    table["cg00004"] = is_case.astype(float)
    found = estimates_of(table, study.metadata)
    for detail, words in zip(found.detail, ["have a value", "have a value", "do not vary", "compared"], strict=False):
        assert detail.startswith("not tested") and words in detail
    for array in (found.effect, found.low, found.p_value, found.batch_effect, found.extras["m_value_effect"]):
        assert np.isnan(array[:4]).all() and np.isfinite(array[4:]).all()
    assert found.effect[4] == pytest.approx(1) and found.p_value[4] < 1e-10


def test_a_failed_measurement_does_not_hide_a_difference():
    study = made.simulated(made.chips, 0, n_probes=200)
    is_case = study.metadata["variable"] == "case"
    study.table["cg00000"] = 0.7 + 0.05 * is_case + np.random.default_rng(0).normal(0, 0.02, 48)
    study.table.loc[is_case.idxmax(), "cg00000"] = 0
    found = estimates_of(study.table, study.metadata)
    assert found.p_value[0] < 1e-3 and found.low[0] < 0.05 < found.high[0]
    assert "outliers" in found.detail[0] and "outliers" in found.notes[0]


@pytest.mark.parametrize("design", [made.two_groups, made.chips, made.confounded, made.paired])
def test_batches_that_agree_are_seldom_called_different(design):
    study = made.simulated(design, 0, share=0)
    found = estimates_of(study.table, study.metadata)
    effects, errors = found.batch_effect[:, 0], found.batch_error[:, 0]
    assert effects.dtype == np.float32
    assert 0.02 < (pool(effects, errors).heterogeneity_p < 0.05).mean() < 0.08
    assert 0.92 < (abs(effects) < 1.96 * errors)[np.isfinite(effects)].mean() < 0.98

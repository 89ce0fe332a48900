from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from q2_batchcorrect.assess.trials.planting import surviving_effects
from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.methods.registry import method_options, method_values
from q2_batchcorrect.spec.assessments import AuditOptions
from q2_batchcorrect.stats.intervals import mean_of, share_of
from tests.assess.confounded import DESIGN, confounded_study

OPTIONS = AuditOptions(**DESIGN)
KINDS = ["counts", "proportions", "betas", "reads"]


def opened(kind, **settings):
    table, metadata, coverage = confounded_study(kind, **settings)
    return open_study(table, metadata, OPTIONS, coverage)


def method(name, *settings):
    return partial(method_values, name, options=method_options(name, OPTIONS, list(settings)))


@pytest.mark.parametrize("kind", KINDS)
def test_no_correction_keeps_every_effect(kind):
    found = surviving_effects(opened(kind), lambda study: study.testbed().values)
    assert [each.share.value for each in found.values()] == pytest.approx([1, 1])


def test_centring_each_batch_keeps_what_lies_within_batches():
    def centre(study):
        logits = pd.DataFrame(study.table.logits.T)
        return 1 / (1 + np.exp(logits.groupby(study.design.batch.values).transform("mean") - logits)).to_numpy().T

    table, metadata, _ = confounded_study("betas")
    masked = table.mask(np.random.default_rng(0).random(table.shape) < 0.02)
    # With 36:4 and 4:36, the share of the group's variance that lies within batches is 4 x 0.9 x 0.1.
    for betas, tolerance in (table, 1e-4), (masked, 0.03):  # Masks change each probe's own design a little.
        for each in surviving_effects(open_study(betas, metadata, OPTIONS), centre).values():
            assert each.share.value == pytest.approx(0.36, abs=tolerance)


@pytest.mark.parametrize(("kind", "name"), [("counts", "correct"), ("betas", "combat_met"), ("reads", "combat_biseq")])
def test_weak_effects_are_lost_only_where_they_lie_between_batches(kind, name):
    balanced = surviving_effects(opened(kind, minority=20), method(name))
    confounded = surviving_effects(opened(kind), method(name), rounds=8)
    always = surviving_effects(opened(kind), method(name, "protect=always"), rounds=2)
    assert balanced["weak"].share.value > 0.9
    assert confounded["weak"].share.value < 0.75
    assert always["strong"].share.value > 0.9


@pytest.mark.parametrize(("kind", "width", "most"), [("counts", 1500, 1000), ("reads", 2500, 2000)])
def test_a_large_table_is_cut_and_the_method_runs_twice(kind, width, most):
    widths = []

    def untouched(study):
        widths.append(len(study.table.feature_ids))
        return study.testbed().values

    assert surviving_effects(opened(kind, n_features=width), untouched)
    assert widths == [most, most]


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(0).normal(size=9)
    mean, share = mean_of(values), share_of(values > 0)
    assert (mean.low, mean.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert (share.low, share.high) == pytest.approx(tuple(stats.binomtest((values > 0).sum(), 9).proportion_ci()))

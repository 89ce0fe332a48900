"""Features that kept their batch effect. Distances can hide them, since the corrected rest falls below chance."""

from dataclasses import replace

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.judging import Judgement
from q2_batchcorrect.assess.nouns import Nouns
from q2_batchcorrect.assess.sampling import independent_rows
from q2_batchcorrect.data.paired import Paired
from q2_batchcorrect.design.batches import given_the_others
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import listed
from q2_batchcorrect.stats.fdr import q_values

_MEASURED = 0.95  # Of the samples. A rarer feature shows the batch in its zeros, which a correction may leave.
_FEWEST_LEFT = 10  # Sound corrections of real studies leave a few.


def with_leftovers(batch: Judgement, paired: Paired, design: Design, names: pd.Series, nouns: Nouns) -> Judgement:
    """The judgement of the batch effect, made incomplete if many features plainly keep most of theirs."""
    for column in design.batch_columns:
        whose = f" of '{column.name}'" if design.other_batches else ""
        if not column.is_constant:
            batch = _with_column(batch, paired, given_the_others(design, column.name), names, nouns, whose)
    return batch


def _with_column(
    batch: Judgement, paired: Paired, design: Design, names: pd.Series, nouns: Nouns, whose: str
) -> Judgement:
    common = np.flatnonzero(paired.measured.mean(axis=0) >= _MEASURED)
    if not batch.finding.passed or not len(common):
        return batch
    rows = independent_rows(design.batch, design.roles.subject_codes)
    tests = design.take(rows).tests
    before = tests.f_statistics(paired.before.values[np.ix_(rows, common)].astype(float))
    after = tests.f_statistics(paired.after.values[np.ix_(rows, common)].astype(float))
    # Several columns leave each test few degrees of freedom. With no effect, both rules find any as rarely.
    adjusted = q_values if whose else _bonferroni
    had = adjusted(tests.tail(before)[0]) <= thresholds.EFFECT_P
    has = adjusted(tests.tail(after)[0]) <= thresholds.EFFECT_P
    left = had & has & (after[0] > thresholds.FEATURE_BATCH_LEFT * before[0])
    if left.sum() < max(_FEWEST_LEFT, thresholds.FEATURES_LEFT * had.sum()):
        return batch
    examples = listed(names.iloc[paired.features[common[left]]], 3)
    shortfall = (
        f"{left.sum():,} of the {had.sum():,} {nouns.features} with a clear batch effect{whose} still have it "
        f"({examples})"
    )
    finding = replace(
        batch.finding,
        passed=False,
        answer=f"{batch.finding.answer} But {shortfall}.",
        rule=(
            f"{batch.finding.rule} Under {thresholds.FEATURES_LEFT:.0%} of the affected {nouns.features} keep their "
            "effect."
        ),
    )
    return replace(batch, finding=finding, shortfall=shortfall)


def _bonferroni(p_values: np.ndarray) -> np.ndarray:
    return p_values * len(p_values)

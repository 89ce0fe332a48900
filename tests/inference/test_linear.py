"""Against the same estimators written out with dense matrices, and against SciPy's t-tests."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from q2_batchcorrect.inference.differential.linear import LinearModel
from q2_batchcorrect.solvers.sandwich import POOLED, SANDWICH
from tests.inference import planted_methylation as made


def model_and_values(design, gaps=0.1, n_probes=6):
    study = made.simulated(design, seed=1, n_probes=n_probes)
    question = made.opened(study.table, study.metadata)[1]
    values = np.log(study.table / (1 - study.table)).to_numpy().T.copy()
    values[1::2][np.random.default_rng(0).random(values[1::2].shape) < gaps] = np.nan
    return LinearModel.of(question).tuned(values), question, values


def dense_fit(question, values, weights, correlation):
    """The last contrast's effect, sandwich variance and degrees of freedom."""
    known = ~np.isnan(values)
    subjects = (np.arange(len(values)) if question.subjects is None else question.subjects)[known]
    design = np.hstack([pd.get_dummies(question.batch).to_numpy(float), question.adjusters, question.columns])[known]
    spectrum, axes = np.linalg.eigh(np.where(np.eye(len(subjects)), 1, correlation * (subjects[:, None] == subjects)))
    whiten = axes / np.sqrt(spectrum) @ axes.T * np.sqrt(weights[known])
    inverse = np.linalg.pinv(whiten @ design, 1e-10)
    white = whiten @ values[known]
    parts = inverse[-1] * (np.unique(subjects)[:, None] == subjects)
    scores = parts @ (np.eye(len(white)) - whiten @ design @ inverse)
    scores *= np.sqrt((parts**2).sum(axis=1) / (scores**2).sum(axis=1))[:, None]
    covariance = scores @ scores.T
    return inverse[-1] @ white, ((scores @ white) ** 2).sum(), covariance.trace() ** 2 / (covariance**2).sum()


@pytest.mark.parametrize(
    "design",
    [
        made.number,
        made.three_groups,
        made.confounded,
        made.chips_and_positions,
        made.paired_across_batches,
        made.repeated,
    ],
)
def test_fits_with_gaps_and_weights_equal_the_dense_formulas(design):
    model, question, values = model_and_values(design)
    weights = np.random.default_rng(0).uniform(0.5, 2, values.shape)
    weights[:3] = 1
    fit = model.fit(values, weights)
    ours = [fit.effect[:, -1], fit.unscaled[:, -1] * fit.variances[:, -1, SANDWICH], fit.degrees[:, -1, SANDWICH]]
    expected = [dense_fit(question, *pair, model.whole.correlation) for pair in zip(values, weights, strict=True)]
    assert_allclose(np.transpose(ours), expected, rtol=1e-7)


def t_statistics(fit, kind):
    return fit.effect[:, 0] / np.sqrt(fit.unscaled[:, 0] * fit.variances[:, 0, kind])


def test_two_groups_give_students_and_welchs_statistics():
    model, question, values = model_and_values(lambda rng: made.small_group(rng).drop(columns="batch"))
    is_case = question.columns[:, 0] == 1
    fit = model.fit(values)
    for kind in (SANDWICH, POOLED):
        test = stats.ttest_ind(values[:, is_case], values[:, ~is_case], 1, kind == POOLED, "omit")
        assert_allclose(t_statistics(fit, kind), test.statistic)
    assert_allclose(fit.degrees[:, 0, POOLED], np.isfinite(values).sum(axis=1) - 2)


def test_pairs_give_the_paired_t_test():
    model, _, values = model_and_values(made.paired, gaps=0)
    test = stats.ttest_rel(values[:, 1::2], values[:, ::2], axis=1)
    fit = model.fit(values)
    assert_allclose(t_statistics(fit, SANDWICH), test.statistic)
    assert_allclose(fit.degrees[:, 0, SANDWICH], values.shape[1] / 2 - 1)


def test_a_group_is_not_compared_with_another_when_the_baseline_is_missing():
    model, question, values = model_and_values(made.three_groups, gaps=0)
    values[0, question.variable.values == question.baseline] = np.nan
    values[1, question.columns[:, 0] == 1] = np.nan
    values[2] = np.nan
    assert np.isnan(model.fit(values).effect[:4]).tolist() == [
        [True, True],
        [True, False],
        [True, True],
        [False, False],
    ]


def test_a_batchs_effect_is_its_own_difference_in_means():
    model, question, values = model_and_values(made.two_groups)
    is_case = question.columns[:, 0] == 1
    values[0, (question.batch == 2) & is_case] = np.nan
    effects, errors = model.by_batch(model.fit(values), values)
    means = pd.DataFrame(values.T).groupby([is_case.astype(int), question.batch]).mean()
    assert_allclose(effects[:, 0], (means.loc[1] - means.loc[0]).T)
    assert np.isnan(errors).sum() == 1 and np.isnan(errors[0, 0, 2])

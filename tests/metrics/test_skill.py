import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from q2_batchcorrect.metrics.prediction import Predictors, linear_predictions
from q2_batchcorrect.metrics.skill import auc_skill, error_skill
from q2_batchcorrect.stats.variables import Variable


def test_auc_is_scikit_learns_with_ties_and_a_missing_group():
    rng = np.random.default_rng(0)
    codes, predicted = rng.choice([0, 1, 3], 50), rng.integers(5, size=(50, 4))
    expected = np.mean([roc_auc_score(codes == level, predicted[:, level]) for level in (0, 1, 3)])
    assert auc_skill(predicted, codes).value + 0.5 == pytest.approx(expected)


@pytest.mark.parametrize("numeric", [False, True])
def test_the_error_of_a_paired_difference_is_its_spread_over_new_samples(numeric):
    rng = np.random.default_rng(0)
    codes = np.arange(80) % 3 // 2

    def skill(scores):
        return error_skill(scores[:, None], codes * 1.0, 0.4) if numeric else auc_skill(np.c_[-scores, scores], codes)

    differences = []
    for _ in range(400):
        scores = codes + rng.normal(size=80)
        differences.append(skill(scores) - skill(scores + rng.normal(size=80)))
    stated = np.sqrt(np.mean([(each.influence**2).sum() for each in differences]))
    # The spread of 400 draws is itself uncertain by 3.5%.
    assert stated == pytest.approx(np.std([each.value for each in differences]), rel=0.12)


@pytest.mark.parametrize("n_features", [5, 60])
def test_the_linear_model_is_scikit_learns_ridge(n_features):
    rng = np.random.default_rng(0)
    table, values = rng.random((40, n_features)), rng.normal(size=40)
    folds = np.repeat([-1, 0], [30, 10])
    spreads = table[:30].std(axis=0)
    scaled = table / (spreads + 0.1 * spreads.mean())
    expected = Ridge(alpha=n_features).fit(scaled[:30], values[:30]).predict(scaled[30:])
    found = linear_predictions(Predictors.of(table), Variable("age", values), folds, log_scale=False)
    assert found[30:, 0] == pytest.approx(expected, abs=1e-5)  # Predictors are single precision.

"""Our random forest against scikit-learn's, and against brute force."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from q2_batchcorrect.metrics.prediction import Predictors, forest_predictions
from q2_batchcorrect.stats.variables import Variable, from_labels
from tests.studies import small_study


def table_and_target(outcome, rng, shape, zeros):
    table = (rng.integers(1, 4000, shape) * (rng.random(shape) > zeros)).astype(float)
    signal = table[:, 0] / 2000 + rng.normal(size=len(table))
    if outcome == "number":
        return table, Variable("y", signal)
    return table, from_labels("y", signal.round().clip(0, 2).astype(str))


@pytest.mark.parametrize("outcome", ["groups", "number"])
@pytest.mark.parametrize("zeros", [0, 0.5, 0.95])
def test_a_tree_on_one_feature_equals_scikit_learn(outcome, zeros):
    """With one feature, ties between splits cannot change the leaves."""
    rng = np.random.default_rng(0)
    table, target = table_and_target(outcome, rng, (900, 1), zeros)
    tested = np.arange(200)
    weights = rng.poisson(1, (1, 900)) * (np.arange(900) >= 200)
    drawn = weights[0] > 0
    tree = DecisionTreeRegressor() if outcome == "number" else DecisionTreeClassifier()
    tree.fit(table[drawn], target.values[drawn], weights[0, drawn])
    expected = tree.predict(table[tested])[:, None] if outcome == "number" else tree.predict_proba(table[tested])
    found = Predictors.of(sparse.csr_matrix(table)).votes(target, weights, tested, 1, np.uint64(0))
    assert found[tested] == pytest.approx(expected) and not found[200:].any()


def possible_leaves(table, outputs, sample):
    """By brute force, what a tree could predict, however it breaks ties between its best splits."""
    splits = [
        (column <= cut, value <= cut)
        for column, value in zip(table.T, sample, strict=True)
        for cut in (np.unique(column)[1:] + np.unique(column)[:-1]) / 2
    ]
    if not splits or (outputs == outputs[0]).all():
        return [outputs.mean(axis=0)]
    errors = [sum(outputs[side].var(axis=0).sum() * side.sum() for side in (left, ~left)) for left, _ in splits]
    sides = {
        tuple(left == goes) for (left, goes), error in zip(splits, errors, strict=True) if error < min(errors) + 1e-9
    }
    return [leaf for side in map(np.array, sides) for leaf in possible_leaves(table[side], outputs[side], sample)]


@pytest.mark.parametrize("outcome", ["groups", "number"])
@pytest.mark.parametrize("zeros", [0, 0.6])
def test_a_tree_takes_the_best_splits(outcome, zeros):
    rng = np.random.default_rng(1)
    table, target = table_and_target(outcome, rng, (110, 3), zeros)
    weights = rng.poisson(1, (1, 110)) * (np.arange(110) >= 20)
    drawn = np.repeat(np.arange(110), weights[0])
    outputs = target.values[:, None] if outcome == "number" else np.eye(3)[target.values]
    votes = Predictors.of(sparse.csr_matrix(table)).votes(target, weights, np.arange(20), 3, np.uint64(0))
    for sample in range(20):
        leaves = possible_leaves(table[drawn], outputs[drawn], table[sample])
        assert any(np.allclose(leaf, votes[sample]) for leaf in leaves)


@pytest.mark.parametrize("outcome", ["groups", "number"])
def test_a_forest_is_as_close_to_scikit_learn_as_another_seed_is(outcome):
    table, metadata = small_study(150, 60, batch_effect=0.4)
    table = np.log1p(table.to_numpy()) - 3
    folds = np.arange(150) // 50
    offset = 1e9 if outcome == "number" else 0
    target = Variable("y", offset + table[:, 0] + table[:, 1]) if offset else from_labels("y", metadata["run"])
    grow, method = (
        (RandomForestRegressor, "predict") if outcome == "number" else (RandomForestClassifier, "predict_proba")
    )

    def theirs(seed):
        forest = grow(300, max_features="sqrt", random_state=seed)
        predicted = cross_val_predict(forest, table, target.values - offset, cv=PredefinedSplit(folds), method=method)
        return predicted.reshape(150, -1)

    first, second = theirs(0), theirs(1)
    ours = forest_predictions(Predictors.of(table), target, folds, 300, 0, 1)
    assert abs(ours - offset - first).mean() < 1.2 * abs(second - first).mean()
    assert np.array_equal(ours, forest_predictions(Predictors.of(table), target, folds, 300, 0, 3))


def test_a_table_with_nothing_to_split_gives_the_training_shares():
    target = from_labels("y", np.array(["a", "b", "b", "b"] * 50))
    chances = forest_predictions(Predictors.of(np.ones((200, 3))), target, np.arange(200) // 100, 200, 0, 1)
    assert chances == pytest.approx(np.tile([0.25, 0.75], (200, 1)), abs=0.01)

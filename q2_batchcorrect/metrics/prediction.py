"""How well a random forest, or a linear model, reads a variable from a table."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.parallel.threads import in_threads
from q2_batchcorrect.solvers.forest import Outcomes, SortedTable, tree_votes
from q2_batchcorrect.stats.variables import Variable

FOLDS = 5
MOST_FOREST_FEATURES = 2000
_TRACE = 0.05  # The quantile of the non-zeros that serves as a pseudocount.
_LEAST_SPREAD = 0.1  # Of the mean spread. It keeps a feature that hardly varies from being blown up.
_TREES_AT_ONCE = 25  # One thread's task. It is fixed, so that the number of threads changes nothing.


@dataclass(frozen=True)
class Predictors:
    """A table with each feature sorted, as `solvers/forest.py` takes it."""

    table: SortedTable

    @classmethod
    def of(cls, table: sparse.spmatrix | np.ndarray) -> "Predictors":
        """Samples by features. A sparse table must hold no negative value."""
        if not sparse.issparse(table):
            table = table - table.min(axis=0)
        table = sparse.csc_matrix(table, dtype=np.float32, copy=True)
        table.eliminate_zeros()
        places = np.full(table.shape[::-1], table.shape[0], np.uint32)
        for feature, (first, last) in enumerate(pairwise(table.indptr)):
            order = first + np.argsort(-table.data[first:last], kind="stable")
            table.data[first:last] = table.data[order]
            table.indices[first:last] = table.indices[order]
            places[feature, table.indices[first:last]] = np.arange(last - first)
        return cls(SortedTable(table.indptr.astype(np.int64), table.indices.astype(np.uint32), table.data, places))

    def dense(self) -> np.ndarray:
        """Samples by features."""
        table = self.table
        return sparse.csc_matrix((table.values, table.rows, table.starts), table.places.shape[::-1]).toarray()

    def votes(
        self, target: Variable, weights: np.ndarray, tested: np.ndarray, tries: int, key: np.uint64
    ) -> np.ndarray:
        """Samples by outputs: the sum over trees, of which each has a row of sample `weights`."""
        length = len(target.values)
        if target.levels is None:
            outcomes = Outcomes(slots=np.zeros(length, np.uint32), amounts=target.values.astype(float))
            votes = np.zeros((length, 1))
        else:
            outcomes = Outcomes(slots=target.values.astype(np.uint32), amounts=np.ones(length))
            votes = np.zeros((length, len(target.levels)))
        tree_votes(self.table, outcomes, weights.astype(float), tested.astype(np.uint32), tries, key, votes)
        return votes


def assign_folds(target: Variable, subjects: np.ndarray | None, rng: np.random.Generator | None) -> np.ndarray:
    """Deal subjects to folds in order of the target, so that folds are balanced and no subject is split.

    Subjects with the same value are dealt at random, or without `rng` in their own order.
    """
    units = np.arange(len(target.values)) if subjects is None else subjects
    _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    turns = np.arange(len(firsts)) if rng is None else rng.random(len(firsts))
    return np.argsort(np.lexsort((turns, target.values[firsts])))[units] % FOLDS


def forest_predictions(
    predictors: Predictors, target: Variable, folds: np.ndarray, trees: int, seed: int, threads: int
) -> np.ndarray:
    """For each sample, the chance of each of the target's levels, or the predicted number.

    The samples of each fold are predicted by a forest grown on all others. Fold -1 is never predicted.
    """
    return forest_parts(predictors, target, folds, trees, seed, threads).mean(axis=0)


def forest_parts(
    predictors: Predictors, target: Variable, folds: np.ndarray, trees: int, seed: int, threads: int
) -> np.ndarray:
    """The predictions of several independent parts of the forest. Their mean is the forest's."""
    # Far from zero, a number's squares would drown its differences.
    centre = target.values.min() if target.is_numeric else 0
    target = replace(target, values=target.values - centre)
    n_features, n_samples = predictors.table.places.shape
    tries = int(np.sqrt(n_features))

    def grow(task: tuple[int, int]) -> np.ndarray:
        fold, first_tree = task
        rng = np.random.default_rng([seed, fold, first_tree])
        n_trees = min(_TREES_AT_ONCE, trees - first_tree)
        training = np.flatnonzero(folds != fold)
        drawn = rng.choice(training, (n_trees, len(training))) + n_samples * np.arange(n_trees)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=n_trees * n_samples).reshape(n_trees, n_samples)
        key = np.uint64(rng.integers(2**64, dtype=np.uint64))
        return predictors.votes(target, weights, np.flatnonzero(folds == fold), tries, key)

    first_trees = range(0, trees, _TREES_AT_ONCE)
    votes = np.array(in_threads(grow, product(np.unique(folds[folds >= 0]), first_trees), threads))
    by_part = votes.reshape(-1, len(first_trees), *votes.shape[1:]).sum(axis=0)
    return by_part * (len(first_trees) / trees) + centre


def linear_predictions(predictors: Predictors, target: Variable, folds: np.ndarray, log_scale: bool) -> np.ndarray:
    """As `forest_predictions`, by ridge regression on standardised features, with their number as the penalty."""
    table = predictors.dense().astype(float)
    outcomes = target.values[:, None] if target.levels is None else np.eye(len(target.levels))[target.values]
    predicted = np.zeros(outcomes.shape)
    for fold in np.unique(folds[folds >= 0]):
        tested = folds == fold
        features = _standardised(table, ~tested, log_scale)
        means = outcomes[~tested].mean(axis=0)
        predicted[tested] = means + features[tested] @ _ridge_slopes(features[~tested], outcomes[~tested] - means)
    return predicted


def _standardised(table: np.ndarray, training: np.ndarray, log_scale: bool) -> np.ndarray:
    """By what the training samples show."""
    seen = table[training]
    if log_scale and seen.any():
        table = np.log1p(table / np.quantile(seen[seen > 0], _TRACE))
        seen = table[training]
    spreads = seen.std(axis=0)
    return (table - seen.mean(axis=0)) / (spreads + (_LEAST_SPREAD * spreads.mean() or 1))


def _ridge_slopes(features: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """From the smaller of the two equivalent systems."""
    n_samples, n_features = features.shape
    if n_features <= n_samples:
        return np.linalg.solve(features.T @ features + n_features * np.eye(n_features), features.T @ outcomes)
    return features.T @ np.linalg.solve(features @ features.T + n_features * np.eye(n_samples), outcomes)


def forest_score(
    predictors: Predictors, target: Variable, subjects: np.ndarray | None, seed: int, threads: int, trees: int = 100
) -> float:
    """Cross-validated AUC for groups, or root mean squared error for a number."""
    folds = assign_folds(target, subjects, np.random.default_rng(seed))
    if not folds.any():
        return np.nan
    return score(forest_predictions(predictors, target, folds, trees, seed, threads), target.values, target.is_numeric)


def score(predicted: np.ndarray, values: np.ndarray, numeric: bool) -> float:
    """RMSE, or the mean one-against-the-rest AUC of the groups present."""
    if numeric:
        return float(np.sqrt(np.mean((predicted[:, 0] - values) ** 2)))
    levels, sizes = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return np.nan
    ranks = pd.DataFrame(predicted[:, levels]).rank().to_numpy()
    wins = (ranks * (values[:, None] == levels)).sum(axis=0) - sizes * (sizes + 1) / 2  # Mann and Whitney's U.
    return float(np.mean(wins / (sizes * (len(values) - sizes))))

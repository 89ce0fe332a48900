"""Our random forest against scikit-learn's, on the tables that reports give it. Ours is kept only while 3x as fast.

Both grow as many full-depth trees on the same folds and threads. scikit-learn is timed on a dense and on a sparse copy
of the table, and is credited with the faster. Our time includes sorting the features.
"""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import q2_batchcorrect as q2
from benchmarks.timing import large_study, once, show
from q2_batchcorrect.metrics.prediction import MOST_FOREST_FEATURES, Predictors, assign_folds, forest_predictions, score
from q2_batchcorrect.stats.shares import proportions
from q2_batchcorrect.stats.variables import from_labels
from tests.studies import DESIGNS, real_study

TREES = 100
THREADS = (1, 2)
REPEATS = 2


def commonest_shares(counts):
    counts = sparse.csc_matrix(counts, dtype=float)
    commonest = np.argsort(-counts.getnnz(axis=0), kind="stable")[:MOST_FOREST_FEATURES]
    return proportions(counts)[:, commonest]


def cases():
    """A name, a table and the labels to predict."""
    for name, design in DESIGNS.items():
        table, metadata = real_study(name)
        for column in (design["batch_column"], design["covariates"][0]):
            yield name, commonest_shares(table), metadata.loc[table.index, column]
    table, metadata = large_study(2000, 10_000, zeros=0.95)
    yield "large, sparse", commonest_shares(table.matrix_data.T), metadata["group"]
    study = q2.simulate(scenario="methylation", n_samples=200, n_features=MOST_FOREST_FEATURES)
    yield "methylation, dense", sparse.csc_matrix(study.table), study.metadata["group"]


def ours(table, target, folds, threads):
    return forest_predictions(Predictors.of(table), target, folds, TREES, 0, threads)


def theirs(table, target, folds, threads):
    forest = RandomForestClassifier(TREES, n_jobs=threads, random_state=0)
    return cross_val_predict(forest, table, target.values, cv=PredefinedSplit(folds), method="predict_proba")


def race(name, table, labels, threads):
    target = from_labels(labels.name, labels.astype(str).to_numpy())
    folds = assign_folds(target, None, np.random.default_rng(0))
    row = {"table": name, "shape": table.shape, "target": labels.name, "threads": threads}
    for side, predict, forms in (("ours", ours, [table]), ("theirs", theirs, [table.toarray(), table])):
        calls = [partial(predict, form, target, folds, threads) for form in forms]
        row[f"AUC, {side}"] = score(calls[0](), target.values, numeric=False)
        row[side] = min(once(call) for call in calls * REPEATS)
    return row | {"ratio": row["theirs"] / row["ours"]}


if __name__ == "__main__":
    for threads in THREADS:
        show(race(*case, threads) for case in cases())

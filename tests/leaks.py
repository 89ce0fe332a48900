"""The shuffled-label test, by scikit-learn, SciPy and statsmodels, and so by none of the package's own measures."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

MOST_AUC = 0.56  # As in `audit`.
MOST_DISCOVERIES = 1  # A draw, on average, at a false discovery rate of 0.05. As in `audit`.
MOST_FALSE_POSITIVES = 0.07  # The share of p-values under 0.05. Over 600 tests its standard error is 0.009.
DRAWS = 6


def shuffled_labels(n_samples):
    rng = np.random.default_rng(1)
    return [rng.permutation(n_samples) % 2 == 1 for _ in range(DRAWS)]


def confounded_labels(batches):
    """Four samples in five of every other batch, and one in five of the rest. It holds no biology."""
    rng, codes, labels = np.random.default_rng(2), pd.factorize(batches)[0], []
    for turn in range(DRAWS):
        places = pd.Series(rng.random(len(codes))).groupby(codes).rank(pct=True).to_numpy()
        labels.append((places <= 0.8) == ((codes + turn) % 2 == 0))
    return labels


def forest_auc(values, label):
    """Each sample is scored by the trees that did not see it."""
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(values, label)
    return roc_auc_score(label, forest.oob_decision_function_[:, 1])


def p_values(values, label):
    """Of each feature, by a test that knows nothing of batches."""
    varying = values[:, np.ptp(values, axis=0) > 0]
    return stats.mannwhitneyu(varying[label], varying[~label]).pvalue


def leaks_to_a_forest(tables, labels):
    auc = np.mean([forest_auc(*pair) for pair in zip(tables, labels, strict=True)])
    return {"forest AUC": auc} if not auc <= MOST_AUC else {}


def leaks_to_feature_tests(tables, labels):
    found = [p_values(*pair) for pair in zip(tables, labels, strict=True)]
    measures = {
        "discoveries": (np.mean([multipletests(each, method="fdr_bh")[0].sum() for each in found]), MOST_DISCOVERIES),
        "false positives": (np.mean(np.concatenate(found) < 0.05), MOST_FALSE_POSITIVES),
    }
    return {name: value for name, (value, most) in measures.items() if not value <= most}

"""The ConQuR paper's scenarios A to F, from `momspi`: t-tests of proportions at a false discovery rate of 0.05."""

from functools import partial

import pandas as pd
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import q2_batchcorrect as q2
from benchmarks.timing import show
from q2_batchcorrect.metrics.permanova import r_squared
from q2_batchcorrect.stats.fdr import q_values
from tests.studies import real_study

REPEATS = 50
METHODS = {
    "raw": None,
    "conqur as published": partial(q2.conqur, as_published=True),
    "conqur": q2.conqur,
    "nb_cqr as published": partial(q2.nb_cqr, as_published=True),
    "nb_cqr": q2.nb_cqr,
    "correct": q2.correct,
}


def scores(table, study):
    shares = table.to_numpy() / table.to_numpy().sum(axis=1, keepdims=True).clip(1)
    case, real = (study.metadata["group"] == "case").to_numpy(), study.truth["group_effect"].to_numpy() != 0
    called = q_values(pd.Series(stats.ttest_ind(shares[case], shares[~case]).pvalue).fillna(1).to_numpy()) <= 0.05
    distances = squareform(pdist(shares + 1e-12, "braycurtis"))
    r2 = {
        f"{name} R2": r_squared(distances, pd.get_dummies(labels).to_numpy(float))
        for name, labels in study.metadata.items()
    }
    return {"FDR": (called & ~real).sum() / max(called.sum(), 1), "sensitivity": called[real].mean(), **r2}


def run(methods=METHODS):
    template, rows = real_study("momspi")[0], []
    for scenario in "ABCDEF":
        for seed in range(REPEATS):
            study = q2.simulate(scenario=scenario, template=template, random_seed=seed)
            for name, method in methods.items():
                table = study.table if method is None else method(study.table, study.metadata, "batch", ["group"]).table
                rows.append({"scenario": scenario, "method": name, **scores(table, study)})
    means = pd.DataFrame(rows).groupby(["method", "scenario"], sort=False).mean()
    for measure in means:
        show(means[measure].unstack().loc[list(methods)].rename_axis(measure).reset_index())


if __name__ == "__main__":
    run()

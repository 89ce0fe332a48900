"""`correct` with covariates partly blank: its distance to a known truth, in runs of 80% and 20% cases."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.timing import show
from q2_batchcorrect.errors import DesignWarning
from q2_batchcorrect.spec.ports import COUNTS
from tests.methods.known_truth import known_study

TRIALS = 12


def trial(seed):
    study = known_study(COUNTS, n_batches=6, batch_size=80, n_features=60)
    rng = np.random.default_rng(seed)
    run = study.metadata["run"].str[-1].astype(int)
    follows = (study.metadata["group"] == "case") == (run % 2 == 0)
    kept = (follows | (rng.random(len(run)) < 0.25)).to_numpy()
    study = replace(study, table=study.table[kept], metadata=study.metadata[kept], truth=study.truth[kept])
    group = study.metadata["group"]
    labels = {
        "all known": group,
        "a third blank at random": group.mask(rng.random(len(group)) < 1 / 3),
        "nine tenths blank at random": group.mask(rng.random(len(group)) < 0.9),
        "two of six runs blank": group.mask(run[kept].isin(rng.permutation(6)[:2])),
    }
    tables = {name: study.corrected("correct", ["label"], {"label": each}) for name, each in labels.items()}
    tables["left out"] = study.corrected("correct", [])
    tables["raw"] = study.levels(study.table)
    return {name: abs(table - study.truth).sum(axis=1).mean() / 2 for name, table in tables.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", DesignWarning)
    errors = pd.DataFrame(map(trial, range(TRIALS))).mean()
    show({"covariate": name, "Bray-Curtis to the truth": error} for name, error in errors.items())

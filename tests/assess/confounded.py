"""Two runs that hold the groups unevenly, as each kind of table."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

DESIGN = {"batch_column": "run", "covariates": ["group"]}


def confounded_study(kind, minority=4, size=40, n_features=120, batch_effect=1.0, seed=0):
    """The table, metadata and coverage. Each run has `minority` samples of the other's group, which has no effect."""
    rng = np.random.default_rng(seed)
    run = np.repeat([0, 1], size)
    case = np.repeat([True, False, True], [minority, size, size - minority])
    samples = [f"s{number:03}" for number in range(2 * size)]
    metadata = pd.DataFrame(
        {"run": [f"run{each}" for each in run], "group": np.where(case, "case", "control")}, samples
    )
    effects = rng.normal(0, 0.6, (2 * size, n_features)) + rng.normal(0, batch_effect, (2, n_features))[run]
    means = rng.normal(0, 1, n_features)

    def frame(values):
        return pd.DataFrame(values, samples).add_prefix("f" if kind in ("counts", "proportions") else "cg")

    if kind == "betas":
        return frame(expit(means + effects / 2)), metadata, None
    if kind == "reads":
        coverage = rng.poisson(40, effects.shape) * (rng.random(effects.shape) > 0.02)
        return frame(rng.binomial(coverage, expit(means + effects / 2))), metadata, frame(coverage)
    counts = rng.multinomial(30_000, softmax(means + effects, axis=1))
    return frame(counts if kind == "counts" else counts / 30_000), metadata, None

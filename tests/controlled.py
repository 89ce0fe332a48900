"""Simulated runs with blanks and mock communities."""

import numpy as np
import pandas as pd

EXCLUDED = {"batch_column": "batch", "exclude_column": "type", "exclude_values": ["blank"]}
N_FEATURES = 60


def with_blanks(seed=0, dirty=(0,), n_blanks=4, n_runs=3, stray=0.0, leaked=0):
    """The kit of the `dirty` runs adds 'kit'. Each blank gets `leaked` reads of its run, and as many of one sample."""
    rng = np.random.default_rng(seed)
    is_blank = np.tile(np.arange(20 + n_blanks) >= 20, n_runs)
    run = np.repeat(np.arange(n_runs), 20 + n_blanks)
    logs = rng.normal(0, 2, N_FEATURES) + rng.normal(0, 0.4, (n_runs, N_FEATURES))[run]
    weights = np.exp(logs + rng.normal(0, 1, logs.shape))
    shares = weights / weights.sum(axis=1, keepdims=True)
    counts = rng.multinomial(8000, shares)
    for row in np.flatnonzero(is_blank):
        own = shares[(run == run[row]) & ~is_blank]
        counts[row] = rng.poisson(0.05 + leaked * (own.mean(axis=0) + rng.choice(own)))
    ids = [f"s{row:03}" for row in range(len(run))]
    table = pd.DataFrame(counts, ids).add_prefix("f")
    table["kit"] = rng.poisson(np.where(np.isin(run, dirty), rng.lognormal(6, 0.4, len(run)), stray))
    columns = {"batch": [f"b{each}" for each in run], "type": np.where(is_blank, "blank", "sample")}
    return table, pd.DataFrame(columns, ids)


def with_mocks(table, metadata, drifted=(), value="mock", seed=0):
    """One even community of eight features in each run."""
    rng = np.random.default_rng(seed)
    runs = metadata["batch"].unique()
    mocks = pd.DataFrame(0, [f"m{run}" for run in runs], table.columns)
    for row, run in enumerate(runs):
        weights = rng.lognormal(0, 0.1, 8) * (np.repeat([4, 1], 4) if run in drifted else 1)
        mocks.iloc[row, :8] = rng.multinomial(8000, weights / weights.sum())
    rows = pd.DataFrame({"batch": runs, "type": value}, mocks.index)
    return pd.concat([table, mocks]), pd.concat([metadata, rows])

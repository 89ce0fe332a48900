"""Studies in which only a few specimens were run in several batches."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import q2_batchcorrect as q2
from q2_batchcorrect.metrics.identity import replicate_ratio
from tests.studies import real_study

RAISED = np.arange(0, 80, 6)
IN_MOCK = 20


def bridged_study(seed=0, bridges=6, mocks=0, bias=1.0, noise=0.15):
    """The table, its truth and its metadata. The first run holds controls; the second, cases and the bridges."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(0, 1, 80) + rng.normal(0, 0.8, (60, 80))
    logs[30:, RAISED] += np.log(6)
    mock = np.where(np.arange(80) < IN_MOCK, 0, -20.0)
    logs = np.vstack([logs, logs[:bridges], np.tile(mock, (2 * mocks, 1))])
    logs += rng.normal(0, noise, logs.shape)
    ids = [f"{run}{number}" for run in "ab" for number in range(30)]
    ids += [f"b-again{number}" for number in range(bridges)]
    ids += [f"{run}-mock{number}" for run in "ab" for number in range(mocks)]
    second = np.char.startswith(ids, "b")
    extracts = [f"e{number}" for number in range(bridges)]
    metadata = pd.DataFrame(
        {
            "run": np.where(second, "second", "first"),
            "group": ["control"] * 30 + ["case"] * 30 + ["control"] * bridges + [None] * 2 * mocks,
            "extract": extracts + [None] * (60 - bridges) + extracts + ["mock"] * 2 * mocks,
            "kind": ["sample"] * (60 + bridges) + ["mock"] * 2 * mocks,
        },
        ids,
    )

    def counts(values):
        shares = np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)
        return pd.DataFrame(rng.multinomial(100_000, shares), ids).add_prefix("f")

    return counts(logs + np.outer(second, rng.normal(0, bias, 80))), counts(logs), metadata


def logs_of(table):
    logs = np.log(table + 0.5)
    return logs.sub(logs.mean(axis=1), axis=0)


def effect_kept(table, truth, metadata):
    def effect(values):
        means = logs_of(values).groupby(metadata["group"]).mean()
        difference = (means.loc["case"] - means.loc["control"]).to_numpy()
        return difference[RAISED].mean() - np.delete(difference, RAISED).mean()

    return effect(table) / effect(truth)


def costea_ratios(seeds):
    """Three random donors are fitted in every protocol, and the rest in one. The replicate ratio of the rest."""
    table, metadata = real_study("costea")
    rows = []
    for seed in seeds:
        donors = np.random.default_rng(seed).permutation(sorted(set(metadata["specimen"])))
        homes = {donor: "HQW"[(place + seed) % 3] for place, donor in enumerate(donors[3:])}
        is_other = metadata["specimen"].isin(homes)
        fitted = table[~is_other | (metadata["specimen"].map(homes) == metadata["protocol"])]
        tables = {"raw": table[is_other]}
        for name, options in (("plain", {}), ("replicates", {"replicate_column": "specimen"})):
            tables[name] = q2.apply(table[is_other], metadata, q2.fit(fitted, metadata, "protocol", **options)).table
        codes = [pd.factorize(metadata.loc[is_other, name])[0] for name in ("specimen", "protocol")]
        rows.append({name: replicate_ratio(_bray_curtis(each), *codes) for name, each in tables.items()})
    return pd.DataFrame(rows)


def _bray_curtis(table):
    return squareform(pdist(table.div(table.sum(axis=1), axis=0), "braycurtis"))

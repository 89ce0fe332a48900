"""`correct` with a few specimens run in several batches: the effect kept, swaps found, and real replicates."""

import warnings

import numpy as np

import q2_batchcorrect as q2
from benchmarks.timing import show
from tests.bridged_studies import bridged_study, costea_ratios, effect_kept

SEEDS = range(24)
LINKED = {"batch_column": "run", "replicate_column": "extract"}


def effects():
    for bridges in (0, 1, 2, 3, 6):
        shares = []
        for seed in SEEDS:
            table, truth, metadata = bridged_study(seed, bridges)
            shares.append(effect_kept(q2.correct(table, metadata, **LINKED).table, truth, metadata))
        yield {"bridges": bridges, "effect kept": np.mean(shares), "least": min(shares)}


def swaps():
    for noise in (0.15, 0.5):
        named = []
        for seed in SEEDS:
            table, _, metadata = bridged_study(seed, noise=noise)
            swapped = table.rename(index={"b-again0": "b0", "b0": "b-again0"})
            notes = [q2.fit(each, metadata, **LINKED).notes for each in (swapped, table)]
            named.append([any("swap" in note for note in each) for each in notes])
        found, false = np.sum(named, axis=0)
        yield {"technical noise": noise, "studies": len(SEEDS), "swap named": found, "named with no swap": false}


def costea():
    ratios = costea_ratios(SEEDS)
    for name, values in ratios.items():
        yield {"costea": name, "mean": values.mean(), "least": values.min(), "most": values.max()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", q2.DesignWarning)
    show(effects())
    show(swaps())
    show(costea())

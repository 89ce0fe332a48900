"""Array studies with a known truth: chips of eight, on plates, with a position on each chip."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from tests.studies import real_study

BOTH = {"batch_column": "chip", "other_batch_columns": ["position"]}


@dataclass(frozen=True)
class ArrayStudy:
    table: pd.DataFrame
    metadata: pd.DataFrame
    truth: pd.DataFrame

    def error(self, table, offsets=None):
        """Root mean square, in M-values. What all samples share is no error: the batches' average is the target."""
        gaps = m_values(table) - m_values(self.truth.loc[table.index, table.columns])
        return float(np.sqrt(np.nanmean((gaps - (gaps.mean() if offsets is None else offsets)) ** 2)))

    def offsets(self, table):
        return (m_values(table) - m_values(self.truth.loc[table.index])).mean()


def m_values(betas):
    return logit(betas.clip(1e-6, 1 - 1e-6)) / np.log(2)


def on_chips(truth, chip=0.3, position=0.15, seed=0):
    """The effects are standard deviations of a logit's shift."""
    rng = np.random.default_rng(seed)
    number = np.arange(len(truth))
    columns = {"chip": [f"c{each:02}" for each in number // 8], "position": [f"R0{each % 8 + 1}C01" for each in number]}
    metadata = pd.DataFrame(columns | {"plate": [f"p{each}" for each in number // 32]}, truth.index)
    shifts = chip * rng.normal(size=truth.shape)[number // 8] + position * rng.normal(size=truth.shape)[number % 8]
    return ArrayStudy(expit(logit(truth) + shifts), metadata, truth)


def array_study(n_chips=6, n_probes=400, biology=0.0, factors=0.0, **effects):
    """`biology` is added to the logits. `factors` is the strength of three kinds that no column records."""
    rng = np.random.default_rng(1)
    shape = 8 * n_chips, n_probes
    logits = rng.normal(0, 1.5, n_probes) + rng.normal(0, 0.3, shape) + biology
    logits += factors * rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, n_probes))
    samples = [f"s{number:03}" for number in range(shape[0])]
    return on_chips(pd.DataFrame(expit(logits), samples, [f"cg{each:05}" for each in range(n_probes)]), **effects)


def tumours(seed=0, **effects):
    """224 real tumours, dealt at random to 28 chips."""
    table, metadata = real_study("meth-lusc", "beta")
    table = table[metadata.loc[table.index, "tissue"] == "tumour"]
    return on_chips(table.iloc[np.random.default_rng(seed).permutation(len(table))[:224]], seed=seed, **effects)


def balanced_labels(n_chips, count=20):
    """Half of each chip and half of each position."""
    rng = np.random.default_rng(0)
    halves = [rng.permuted(np.tile(np.arange(8) % 2 == 1, (n_chips // 2, 1)), axis=1) for _ in range(count)]
    return [np.r_[half, ~half].ravel() for half in halves]

"""Studies with a batch that the metadata does not name, and a known truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import q2_batchcorrect as q2


@dataclass(frozen=True)
class Made:
    table: pd.DataFrame
    metadata: pd.DataFrame  # `group`, and the `run` that no method is told of.
    clean: pd.DataFrame  # The same samples without the batch effect.
    planted: np.ndarray  # The features on which the group has an effect.


def made(kind, n_samples=60, n_features=300, batch=1.0, effect=0.0, follows=0.5, runs=2, depths=(3.5, 4.7), seed=0):
    """`follows` is the share of cases in every other run, and of controls in the rest. `depths` are powers of ten."""
    rng = np.random.default_rng(seed)
    run = np.arange(n_samples) % runs
    places = pd.Series(rng.random(n_samples)).groupby(run).rank(pct=True).to_numpy()
    case = (places <= follows) == (run % 2 == 0)
    planted = (rng.permutation(n_features) < n_features // 10) & (effect != 0)
    spreads = rng.lognormal(-0.7, 0.7, n_features) if kind == "betas" else rng.uniform(0.5, 1.5, n_features)
    logs = rng.normal(0, 2, n_features) + spreads * rng.normal(size=(n_samples, n_features))
    logs += effect * np.outer(case, planted * spreads * rng.choice([-1, 1], n_features))
    shifts = batch * spreads * rng.normal(size=(runs, n_features))
    shifts -= shifts.mean(axis=0)
    present = rng.random(logs.shape) < rng.uniform(0.3, 1.5, n_features)
    reads = 10 ** rng.uniform(*depths, (n_samples, 1))
    samples = pd.Index([f"s{number:04}" for number in range(n_samples)], name="sample-id")

    def measured(values):
        weights = np.exp(values) * present
        cells = expit(values) if kind == "betas" else rng.poisson(reads * weights / weights.sum(axis=1, keepdims=True))
        return pd.DataFrame(cells, samples, [f"cg{number:08}" for number in range(n_features)])

    columns = {"group": np.where(case, "case", "control"), "run": [f"run{level}" for level in run]}
    return Made(measured(logs + shifts[run]), pd.DataFrame(columns, samples), measured(logs), planted)


def discovery_rates(kind, method, seeds, n_samples=80, **settings):
    """The mean share of the planted effects that `differential` finds, and of its findings that are false."""
    rates = []
    for seed in range(seeds):
        study = made(kind, n_samples, effect=1.2, seed=seed, **settings)
        effects = q2.differential(study.table, study.metadata, covariates=["group"], hidden_factors=method).effects
        found = (effects["q_value"] <= 0.05).to_numpy()
        rates.append((found[study.planted].mean(), found[~study.planted].sum() / max(found.sum(), 1)))
    return np.mean(rates, axis=0)

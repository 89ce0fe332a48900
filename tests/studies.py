"""Simulated and real studies for tests and benchmarks."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(os.environ.get("BATCHCORRECT_STUDIES", Path(__file__).parents[2] / "shared"))
CARDIA = {"batch_column": "batchid", "covariates": ["sbp", "sex", "race", "age"], "reference_batch": "0"}
DESIGNS = {
    "cardia": {"batch_column": "batchid", "covariates": ["race"]},
    "anaerobic": {"batch_column": "date", "covariates": ["phenol"]},
    "crc": {"batch_column": "studyID", "covariates": ["study_condition"]},
    "ibd": {"batch_column": "project", "covariates": ["phenotype"]},
    "sewage": {"batch_column": "pipeline", "covariates": ["location"]},
}


def has_real_studies():
    return (SHARED / "data").is_dir()


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs the real studies, which are not distributed ({name}); see docs/development.md")
    return path


def read_shared(name):
    """A table with samples in rows."""
    table = pd.read_csv(shared_file(f"{name}.tsv.gz"), sep="\t", index_col=0).T
    return table.rename(columns=str)


def real_study(name, table="table"):
    metadata = pd.read_csv(shared_file(f"data/{name}/metadata.tsv"), sep="\t", index_col=0, skiprows=[1])
    return read_shared(f"data/{name}/{table}"), metadata.rename(index=str)


def peer_file(name):
    """A file of `tests/peers`, as it is written."""
    return pd.read_csv(Path(__file__).parent / "peers" / f"{name}.tsv", sep="\t", index_col=0)


def peer_study(kind):
    """The simulated table that the peers were given, with samples in rows, and its metadata."""
    return peer_file(f"{kind}/table").T, peer_file(f"{kind}/metadata")


def scorecard(*arguments, script="scorecard.py"):
    run = subprocess.run([sys.executable, shared_file(script), *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def small_study(n_samples=90, n_features=40, n_batches=3, seed=0, batch_effect=1.0, rarity=1.5):
    """Every feature has a batch effect. The first five are more abundant in cases."""
    rng = np.random.default_rng(seed)
    batch, case = np.arange(n_samples) % n_batches, rng.permutation(n_samples) % 2
    logs = rng.normal(0, rarity, n_features) + rng.normal(0, 1, (n_samples, n_features))
    logs += batch_effect * rng.normal(size=(n_batches, n_features))[batch]
    logs[:, :5] += 2 * case[:, None]
    weights = np.exp(logs) * (rng.random(logs.shape) < np.linspace(1, 0.3, n_features))
    counts = rng.poisson(weights / weights.sum(axis=1, keepdims=True) * rng.uniform(3000, 9000, (n_samples, 1)))
    samples = pd.Index([f"s{number}" for number in range(n_samples)], name="sample-id")
    metadata = {
        "run": [f"run{level}" for level in batch],
        "group": np.where(case, "case", "control"),
        "age": rng.uniform(20, 70, n_samples).round(1),
    }
    return pd.DataFrame(counts, samples, [f"f{number}" for number in range(n_features)]), pd.DataFrame(
        metadata, samples
    )


def bray_curtis_between(first, second):
    """Mean over samples."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    return (abs(first - second).sum(axis=1) / (first + second).sum(axis=1)).mean()


def bray_curtis_r2(table, labels):
    from scipy.spatial.distance import pdist
    from skbio import DistanceMatrix
    from skbio.stats.distance import permanova

    distances = DistanceMatrix(pdist(table.div(table.sum(axis=1), axis=0), "braycurtis"))
    groups = labels.nunique()
    odds = permanova(distances, list(labels), permutations=0)["test statistic"] * (groups - 1) / (len(labels) - groups)
    return odds / (1 + odds)

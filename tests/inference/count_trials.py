"""Simulated count studies with known effects, for `differential`'s tests and benchmark."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.inference.differential.counts import estimate
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.spec.options import OptionalBatchReportOptions
from q2_batchcorrect.stats.fdr import q_values

DESIGNS = ("two groups", "number", "three groups", "confounder", "repeats", "paired", "6 batches of 8", "one batch")
HARMS = ("none", "bloom", "depth")
FURTHER_HARMS = ("depth, no count under 5", "depth, proportions", "depth in one batch", "half of a guild")
EFFECT = np.log2(3)
_PLANTED = 24
_PATTERNS = 3


@dataclass(frozen=True)
class Trial:
    table: pd.DataFrame
    metadata: pd.DataFrame
    options: dict
    truth: np.ndarray  # Features by contrasts, in log2.

    def run(self, **more):
        return run(self.table, self.metadata, **self.options, **more)


def run(table, metadata, by_batch=True, threads=1, **columns):
    options = OptionalBatchReportOptions(threads=threads, **columns)
    study = CountStudy.read(table, metadata, options)
    return estimate(study, Question.of(study.design), options, by_batch)


def findings(estimates):
    """At q = 0.05."""
    tested = np.isfinite(estimates.p_value)
    found = np.zeros(tested.shape, bool)
    found[tested] = q_values(estimates.p_value[tested]) <= 0.05
    return found


def scored(trials):
    """The mean false discovery share, and the shares of planted effects that were found and that intervals cover."""
    false, found, covered = [], [], []
    for trial in trials:
        estimates = trial.run(by_batch=False)
        called = findings(estimates)
        planted = (trial.truth != 0) & np.isfinite(estimates.p_value)
        false.append((called & ~planted).sum() / max(called.sum(), 1))
        found += list(called[planted])
        covered += list(((estimates.low <= trial.truth) & (trial.truth <= estimates.high))[planted])
    return {"false": np.mean(false), "found": np.mean(found or np.nan), "covered": np.mean(covered or np.nan)}


def simulated(design="two groups", harm="none", seed=0, n_features=160, planted=_PLANTED):
    """Correlated, zero-inflated features. Batches bias every one, and the variable goes with the batch."""
    rng = np.random.default_rng(seed)
    metadata, columns, options = _design(design, rng)
    batch = metadata["batch"].to_numpy()
    last = columns[:, -1]
    typical = np.sort(rng.normal(0, 2, n_features))[::-1]
    loadings = rng.normal(0, 0.4, (_PATTERNS, n_features))
    truth = np.zeros((n_features, columns.shape[1]))
    chosen = rng.choice(np.arange(3, n_features * 2 // 3), planted, replace=False)
    truth[chosen, -1] = EFFECT * np.where(np.arange(planted) % 4, 1, -1)
    if harm == "half of a guild":  # Features that move together, of which only half respond.
        guild = np.union1d(chosen, rng.choice(np.setdiff1d(np.arange(n_features * 2 // 3), chosen), planted, False))
        loadings[0] = 1.0 * np.isin(np.arange(n_features), guild)
        truth = np.abs(truth) / 2
    if harm == "bloom":
        truth[:3, -1] = np.log2(10)

    def noise(n):
        return rng.normal(0, 1, (n, _PATTERNS)) @ loadings + rng.normal(0, 0.8, (n, n_features))

    subject = metadata["subject"].to_numpy()
    logs = typical + rng.normal(0, 0.7, (batch.max() + 1, n_features))[batch] + np.log(2) * columns @ truth.T
    logs += 0.8 * noise(subject.max() + 1)[subject] + 0.6 * noise(len(batch))
    if design == "confounder":
        logs += np.outer(metadata["age"], rng.normal(0, 0.5, n_features))
    carried = rng.random((subject.max() + 1, n_features)) < rng.uniform(0.3, 1.5, n_features)
    weights = np.exp(logs) * carried[subject]
    depth = rng.lognormal(np.log(8000), 0.5, len(batch))
    if harm.startswith("depth"):
        depth *= 0.2 ** ((last - last.mean()) * (batch == 0 if harm == "depth in one batch" else 1))
    counts = rng.poisson(weights / weights.sum(axis=1, keepdims=True) * depth[:, None])
    if harm == "depth, no count under 5":
        counts[counts < 5] = 0
    if harm == "depth, proportions":
        counts = counts / counts.sum(axis=1, keepdims=True)
    table = pd.DataFrame(counts, metadata.index, [f"f{number}" for number in range(n_features)])
    return Trial(table, metadata.astype({"batch": str, "subject": str}), options, truth)


def _design(design, rng):
    """Metadata, samples by contrasts, and the options that name the columns."""
    n_batches = {"6 batches of 8": 6, "one batch": 1}.get(design, 4)
    n_subjects = {"6 batches of 8": 48, "one batch": 60, "paired": 32, "repeats": 64}.get(design, 120)
    visits = {"paired": 2, "repeats": rng.integers(1, 5, n_subjects)}.get(design, 1)
    subject = np.repeat(np.arange(n_subjects), visits)
    batch = subject % n_batches
    leaning = np.where(batch % 2, 0.6, -0.6) + rng.normal(size=n_subjects)[subject]
    group = (leaning > 0.3).astype(int)
    options = {"covariates": ["variable"]} | ({} if design == "one batch" else {"batch_column": "batch"})
    if design == "three groups":
        group = np.digitize(leaning, [-0.5, 0.5])
    if design == "paired":
        group = np.arange(len(subject)) % 2
        batch = np.where(rng.random(len(batch)) < 0.3 * group, 0, batch)  # Some second visits were run later.
    if design in ("paired", "repeats"):
        options["subject_column"] = "subject"
    if design == "confounder":
        options["covariates"] = ["variable", "age"]
    variable = np.array(["a", "b", "c"])[group]
    columns = (group[:, None] == np.arange(1, group.max() + 1)).astype(float)
    if design == "number":
        variable = 0.8 * np.exp(leaning / 2)
        columns = variable[:, None] - variable.mean()
    age = group + rng.normal(0, 0.7, len(group))
    samples = pd.Index([f"s{number}" for number in range(len(group))], name="sample-id")
    metadata = pd.DataFrame({"batch": batch, "subject": subject, "variable": variable, "age": age}, samples)
    return metadata, columns, options

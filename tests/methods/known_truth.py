"""A simulated study for each kind of data, with its batch-free values, and one way to run any method on it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import q2_batchcorrect as q2
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.methods import METHODS
from q2_batchcorrect.spec.ports import BETAS, READS

UNBIASED = "run0"
PLANTED = 8  # The first features are higher in cases.


@dataclass(frozen=True)
class KnownStudy:
    table: pd.DataFrame
    metadata: pd.DataFrame  # run and group
    truth: np.ndarray  # Shares or betas, had there been no batches.
    takes: str
    coverage: pd.DataFrame | None = None

    def levels(self, table):
        """A raw or corrected table on the scale of the truth."""
        if self.takes == BETAS:
            return table.to_numpy()
        if self.takes == READS:
            return (table / self.coverage).to_numpy()
        return table.div(table.sum(axis=1), axis=0).to_numpy()

    def corrected(self, name, covariates, added=None, **options):
        """`added` holds further metadata columns. Slow methods run with the quick options of their examples."""
        options = ACTIONS[name].example | options
        options.pop("takes", None)
        if takes_option(name, "reference_batches"):
            options["reference_batches"] = [UNBIASED]
        if takes_option(name, "control_column"):
            options["control_column"] = covariates[0]
        if self.coverage is not None:
            options["coverage"] = self.coverage
        metadata = self.metadata.assign(**added or {})
        table = getattr(q2, name)(self.table, metadata, batch_column="run", covariates=covariates, **options).table
        return self.levels(table) if METHODS[name].keeps_scale else table.to_numpy()


def known_study(takes, n_batches, batch_size, n_features, batch_effect=1.0, least_prevalence=0.3):
    """The first batch has no bias and the others' cancel, so it and the pooled average both lead to the truth."""
    rng = np.random.default_rng(0)
    shape = n_batches * batch_size, n_features
    batch = np.repeat(np.arange(n_batches), batch_size)
    case = np.arange(len(batch)) % 2 == 1
    metadata = pd.DataFrame({"run": [f"run{each}" for each in batch], "group": np.where(case, "case", "control")})
    bias = batch_effect * rng.normal(size=(n_batches, n_features))
    bias[0] = 0
    bias[1:] -= bias[1:].mean(axis=0)
    biology = np.outer(case, np.arange(n_features) < PLANTED)

    if takes in (BETAS, READS):
        logits = rng.normal(0, 1, n_features) + rng.normal(0, 0.3, shape) + biology
        betas = expit(logits + bias[batch] / 2)
        if takes == BETAS:
            return KnownStudy(pd.DataFrame(betas), metadata, expit(logits), takes)
        coverage = rng.integers(100, 300, shape)
        methylated = rng.binomial(coverage, betas)
        return KnownStudy(pd.DataFrame(methylated), metadata, expit(logits), takes, pd.DataFrame(coverage))

    logs = rng.normal(0, 1.5, n_features) + rng.normal(0, 1, shape) + 2 * biology
    logs[rng.random(shape) > np.linspace(1, least_prevalence, n_features)] = -np.inf
    counts = rng.multinomial(rng.integers(5_000, 15_000, len(batch)), softmax(logs + bias[batch], axis=1))
    return KnownStudy(pd.DataFrame(counts), metadata, softmax(logs, axis=1), takes)


def takes_option(name, option):
    return any(each.name == option for each in describe(ACTIONS[name].options))


def corrections(names):
    """Test parameters: a name and its options. A method with a choice of what to do with zeros has one for each.

    One that takes further kinds of data has one for each of those too, which `kind_of` reads.
    """
    found = []
    for name in names:
        modes = [each.choices for each in describe(ACTIONS[name].options) if each.name == "zeros"]
        if modes:
            found += [pytest.param(name, {"zeros": mode}, id=f"{name}-{mode}") for mode in modes[0]]
        else:
            found.append(pytest.param(name, {}, id=name))
        found += [pytest.param(name, {"takes": kind}, id=f"{name}-{kind}") for kind in METHODS[name].also_takes]
    return found


def kind_of(name, options):
    return options.get("takes", METHODS[name].takes)

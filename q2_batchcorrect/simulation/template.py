"""Scenarios A to F of the ConQuR paper: known effects planted in a real table."""

import numpy as np
import pandas as pd
from scipy.special import expit

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.simulation.simulated import Simulated, design_frame, numbered

# Fold changes for the condition and for the batch. D, E and F repeat them with batch tied to depth.
FOLD_CHANGES = {"A": (16, 1), "B": (64, 4), "C": (4, 64), "D": (16, 1), "E": (64, 4), "F": (4, 64)}
ODDS_RATIO = 1.25  # Between condition and batch.
PLANTED = 20
_PRIOR_READS = 0.5  # Added to each count, for the Dirichlet distribution that a sample's shares are drawn from.
_SMALLEST_TEMPLATE = 4


def simulate_from_template(template: Table, scenario: str, n_samples: int, n_features: int, seed: int) -> Simulated:
    """Starts from a random `n_samples` of the template and its `n_features` commonest features, or all it has."""
    rng = np.random.default_rng(seed)
    commonest = np.sort(np.argsort(-template.values.getnnz(axis=0), kind="stable")[:n_features])
    start = template.values[:, commonest].tocsr()
    with_reads = np.flatnonzero(start.getnnz(axis=1))
    start = start[np.sort(rng.permutation(with_reads)[:n_samples])].toarray()
    if min(start.shape) < _SMALLEST_TEMPLATE:
        raise InputError(
            f"The template needs at least {_SMALLEST_TEMPLATE} samples with reads, and {_SMALLEST_TEMPLATE} features."
        )
    depth = start.sum(axis=1)
    shares = rng.gamma(start + _PRIOR_READS)
    counts = shares / shares.sum(axis=1, keepdims=True) * depth[:, None]

    chance = expit((depth - depth.mean()) / (depth.std() or 1)) if scenario in "DEF" else 0.5
    batch = rng.random(len(depth)) < chance
    follows_batch = rng.random(len(depth)) < expit(np.log(ODDS_RATIO) / 2)
    case = np.where(follows_batch, batch, ~batch)
    by_abundance = np.argsort(-(start / depth[:, None]).mean(axis=0), kind="stable")
    planted = by_abundance[np.linspace(0, len(commonest) - 1, min(PLANTED, len(commonest) // 2)).round().astype(int)]
    group_effect = np.zeros(len(commonest))
    group_effect[planted] = (-1) ** np.arange(1, len(planted) + 1)
    group_fold, batch_fold = FOLD_CHANGES[scenario]
    batch_effect = (-1.0) ** rng.permutation(len(commonest)) * (batch_fold > 1)

    counts[case] = _shift(counts[case], group_effect, group_fold)
    observed = counts.copy()
    observed[batch] = _shift(counts[batch], batch_effect, batch_fold)
    samples = numbered("sample", len(depth))
    features = template.feature_ids[commonest].rename("feature-id")
    return Simulated(
        table=pd.DataFrame(_rounded(observed), samples, features),
        metadata=design_frame(samples, batch, case),
        truth=pd.DataFrame({"group_effect": group_effect, "batch_effect": batch_effect}, features),
        batch_free_table=pd.DataFrame(_rounded(counts), samples, features),
    )


def _shift(counts: np.ndarray, direction: np.ndarray, fold: float) -> np.ndarray:
    """Divide the falling features by `fold`, and give the rising ones what they lost."""
    falling, rising = counts * (direction < 0), counts * (direction > 0)
    lost = falling * (1 - 1 / fold)
    return counts - lost + rising * (lost.sum(axis=1) / rising.sum(axis=1).clip(1e-300))[:, None]


def _rounded(counts: np.ndarray) -> np.ndarray:
    """A sample that would be empty keeps one read."""
    whole = np.round(counts).astype(np.int64)
    whole[np.arange(len(whole)), counts.argmax(axis=1)] += whole.sum(axis=1) == 0
    return whole

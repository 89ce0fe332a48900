"""The bisulfite simulation of the ComBat-met paper: a balanced design of two groups and two batches."""

import numpy as np
import pandas as pd

from q2_batchcorrect.simulation.simulated import Simulated, design_frame, numbered

PRECISION = 10
GROUP_EFFECT = 0.1  # On a tenth of the sites.
_BASELINE_SHAPES = 0.4, 0.5  # Of a beta distribution, as in methylKit, which the paper used.
_LEAST_MEAN, _MOST_MEAN = 0.01, 0.99
_LEAST_COVERAGE, _MEAN_COVERAGE = 10, 40
_COVERAGE_SIZE = 2  # Of the negative binomial reads beyond the least.


def simulate_methylation(
    n_samples: int, n_features: int, seed: int, mean_shift: float, precision_fold: float
) -> Simulated:
    """Methylated reads are beta-binomial, with mean = baseline + group effect + batch effect."""
    rng = np.random.default_rng(seed)
    case = (np.arange(n_samples) % 2 == 1)[:, None]
    batch = (np.arange(n_samples) >= n_samples / 2)[:, None]
    by_group = GROUP_EFFECT * (rng.permutation(n_features) < n_features / 10)
    by_batch = mean_shift / 100 * rng.choice([-1, 1], n_features)
    baseline = rng.beta(*_BASELINE_SHAPES, n_features)
    chance = _COVERAGE_SIZE / (_COVERAGE_SIZE + _MEAN_COVERAGE - _LEAST_COVERAGE)
    coverage = _LEAST_COVERAGE + rng.negative_binomial(_COVERAGE_SIZE, chance, (n_samples, n_features))

    def draw(batch: np.ndarray) -> np.ndarray:
        mean = (baseline + case * by_group + batch * by_batch).clip(_LEAST_MEAN, _MOST_MEAN)
        precision = PRECISION * precision_fold**batch
        return rng.binomial(coverage, rng.beta(mean * precision, (1 - mean) * precision))

    methylated = draw(batch)
    batch_free = np.where(batch, draw(np.zeros_like(batch)), methylated)
    samples, features = numbered("sample", n_samples), numbered("feature", n_features)
    return Simulated(
        table=pd.DataFrame(methylated / coverage, samples, features),
        metadata=design_frame(samples, batch, case),
        truth=pd.DataFrame({"group_effect": by_group, "batch_effect": by_batch}, features),
        batch_free_table=pd.DataFrame(batch_free / coverage, samples, features),
        methylated=pd.DataFrame(methylated, samples, features),
        coverage=pd.DataFrame(coverage, samples, features),
    )

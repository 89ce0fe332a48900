"""The zero-inflated negative binomial simulation of the ABaCo paper."""

import numpy as np
import pandas as pd

from q2_batchcorrect.simulation.simulated import Simulated, design_frame, numbered

_RARE_SHARE = 0.7  # Of the features.
_RARE_ZERO_RATES = 0.8, 0.9
_COMMON_ZERO_RATES = 0.1, 0.8
_FIRST_BATCH_SHARE = 0.6  # Of the samples.
_BOOSTED_SHARE = 0.3  # Of the cells: their means change by up to a half, in step with the group's effect.
_BATCH_NOISE = 0.2  # The deviation of the second batch's relative change in size and in zero rate.
_LEAST_SIZE_FACTOR = 0.05


def simulate_zinb(n_samples: int, n_features: int, seed: int, biology: bool = True) -> Simulated:
    """Counts are negative binomial, with log mean = baseline + group + batch + their interaction, or drop out."""
    rng = np.random.default_rng(seed)
    size = rng.uniform(1, 3, n_features)
    baseline = rng.normal(2, 1, n_features)
    rare = rng.random(n_features) < _RARE_SHARE
    zero_rate = np.where(rare, rng.uniform(*_RARE_ZERO_RATES, n_features), rng.uniform(*_COMMON_ZERO_RATES, n_features))

    def effect(share: float, mean: float, spread: float) -> np.ndarray:
        return rng.normal(mean, spread, n_features) * (rng.permutation(n_features) < round(share * n_features))

    by_batch = effect(share=0.1, mean=1, spread=2)
    by_group = effect(share=0.5, mean=2, spread=2) * biology
    by_both = effect(share=0.2, mean=3, spread=1) * biology
    size_shift, zero_shift = rng.normal(0, _BATCH_NOISE, (2, n_features))
    group = rng.permutation(np.arange(n_samples) >= n_samples / 2)[:, None]
    batch = rng.permutation(np.arange(n_samples) >= _FIRST_BATCH_SHARE * n_samples)[:, None]
    shape = n_samples, n_features
    boost = 1 + (rng.random(shape) < _BOOSTED_SHARE) * by_group / (2 * abs(by_group).max() or 1)
    dropout = rng.random(shape)

    def draw(batch: np.ndarray) -> np.ndarray:
        mean = np.exp(baseline + group * by_group + batch * by_batch + group * batch * by_both) * boost
        batch_size = size * (1 + batch * size_shift).clip(_LEAST_SIZE_FACTOR)
        counts = rng.negative_binomial(batch_size, batch_size / (batch_size + mean))
        counts *= dropout >= zero_rate * (1 + batch * zero_shift)
        counts[counts.sum(axis=1) == 0, zero_rate.argmin()] = 1  # A small table could leave a sample empty.
        return counts

    observed = draw(batch)
    batch_free = np.where(batch, draw(np.zeros_like(batch)), observed)
    samples, features = numbered("sample", n_samples), numbered("feature", n_features)
    return Simulated(
        table=pd.DataFrame(observed, samples, features),
        metadata=design_frame(samples, batch, group),
        truth=pd.DataFrame({"group_effect": by_group, "batch_effect": by_batch, "interaction": by_both}, features),
        batch_free_table=pd.DataFrame(batch_free, samples, features),
    )

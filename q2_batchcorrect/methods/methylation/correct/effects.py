"""Batch effects on one response of the probes, with what the probes have in common taken into account.

Two things are common to many probes. A chip may move them all, or draw them all to the middle. And samples differ
along a few factors, such as cell mix, so a chip's mean is off by the luck of which samples it got. Each sample's score
on either is measured over all probes, and is then split into batch and biology as one probe's values would be.
"""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.methods.methylation.correct.layout import Layout, less
from q2_batchcorrect.methods.methylation.correct.shrinking import Posterior, Shrinker
from q2_batchcorrect.stats.bases import orthonormal_basis

_MOST_FACTORS = 20
_PROBES_PER_FACTOR = 25
_SPARE_PER_FACTOR = 4
_PAST_NOISE = 1.15  # Of the largest variance that independent probes would give.
_FEWEST_SHARING = 20
_BEYOND_AVERAGING = 3.0  # Effects of single probes average to something too. A shared one has this times the variance.
_LEAST_WEIGHT = 0.02
_TINY = 1e-12


@dataclass(frozen=True)
class Effects:
    layout: Layout
    shared: np.ndarray  # Patterns by levels.
    shrinker: Shrinker
    pattern_deviations: np.ndarray  # How far single samples differ in each pattern, batches aside.

    @classmethod
    def fit(cls, values: np.ndarray, weights: np.ndarray, centres: np.ndarray, layout: Layout) -> "Effects":
        filled = layout.filled(values, weights)
        filled = filled - filled.mean(axis=1, keepdims=True)
        shared, deviations = _shared_effects(filled, centres, layout)
        common = patterns(centres) @ shared @ layout.levels.T
        layout = layout.with_factors(_factors(filled - common, weights, layout))
        return cls(layout, shared, Shrinker.fit(layout.filled(values, weights) - common, weights, layout), deviations)

    def __call__(self, filled: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> Posterior:
        """`filled` comes from this layout."""
        common = patterns(centres) @ self.shared
        own = self.shrinker(filled - common @ self.layout.levels.T, weights)
        return own._replace(effects=self.layout.centred(own.effects + common))

    def effect_variances(self, posterior: Posterior) -> np.ndarray:
        """What each probe's own effect in a further batch is expected to be."""
        n_columns = self.layout.column_of_level.max() + 1
        return posterior.sizes * posterior.noise * self.shrinker.level_variances.mean() * n_columns


def patterns(centres: np.ndarray) -> np.ndarray:
    """Probes by the ways in which a batch may move them all: alike, and by how methylated they are."""
    return np.c_[np.ones(len(centres)), np.tanh(centres / 2)]


def score_weights(loadings: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Times probes by samples, this gives each sample's scores. No quiet probe may outweigh the rest."""
    weighted = loadings.T / (variances + np.median(variances) / 2 + _TINY)
    return np.linalg.pinv(weighted @ loadings, rcond=1e-6, hermitian=True) @ weighted


def _shared_effects(values: np.ndarray, centres: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    totals = (values**2).mean(axis=1)
    scoring = score_weights(patterns(centres), totals)
    scores = scoring @ values
    effects = _batch_part(scores, layout)
    by_sample = effects @ layout.levels.T
    explained = totals - (layout.residuals(values) ** 2).mean(axis=1)
    averaged = _BEYOND_AVERAGING * scoring**2 @ explained
    trust = (1 - averaged / by_sample.var(axis=1).clip(_TINY)).clip(0) * (len(values) >= _FEWEST_SHARING)
    return effects * trust[:, None], (scores - by_sample * trust[:, None]).std(axis=1)


def _factors(values: np.ndarray, weights: np.ndarray, layout: Layout) -> np.ndarray:
    """Samples by factors. Their loadings come from within batches, so no batch effect makes one."""
    most = min(_MOST_FACTORS, len(values) // _PROBES_PER_FACTOR, layout.spare // _SPARE_PER_FACTOR)
    if most < 1:
        return layout.factors
    residuals = less(layout.whitened(values.T), orthonormal_basis(layout.whitened(layout.everything))).T
    # Filling quietens a sample with few values or reads. The others would stand out as factors.
    residuals /= np.sqrt(weights.mean(axis=0).clip(_LEAST_WEIGHT))
    variances = (residuals**2).mean(axis=1)
    standard = residuals / np.sqrt((variances + _TINY) * len(layout.levels))[:, None]
    strengths, axes = np.linalg.eigh(standard.T @ standard)
    edge = (np.sqrt(len(values)) + np.sqrt(layout.spare)) ** 2 / layout.spare
    count = min(most, int((strengths > _PAST_NOISE * edge).sum()))
    if not count:
        return layout.factors
    scores = score_weights(residuals @ axes[:, ::-1][:, :count], variances) @ values
    scores /= layout.residuals(scores).std(axis=1, keepdims=True).clip(_TINY)
    return (scores - _batch_part(scores, layout) @ layout.levels.T).T


def _batch_part(scores: np.ndarray, layout: Layout) -> np.ndarray:
    weights = np.ones(scores.shape)
    scales = layout.residuals(scores).std(axis=1, keepdims=True).clip(_TINY)
    return scales * layout.centred(Shrinker.fit(scores / scales, weights, layout)(scores / scales, weights).effects)

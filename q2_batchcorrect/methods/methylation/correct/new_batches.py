"""A batch that the model never saw, measured against the stored target as far as its samples show the way.

Its mean departure from the target is batch effect, plus its samples' own biology, plus noise. The drawn probes measure
each sample's biology along the stored loadings, and teach how large the batch's effects are beside the training ones.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.data.methylation.model import Outcome, ProbeMaps, ProbeRows
from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.methods.methylation.correct.effects import patterns, score_weights
from q2_batchcorrect.methods.methylation.correct.fitting import noticeable
from q2_batchcorrect.methods.methylation.correct.layout import weighted_means
from q2_batchcorrect.methods.methylation.correct.mapping import residuals_of
from q2_batchcorrect.methods.methylation.correct.mixing import SIZES, even_weights, learned_weights, normalised
from q2_batchcorrect.methods.methylation.correct.responses import off_the_tangent, weights_of
from q2_batchcorrect.methods.methylation.correct.spreads import whole_spreads
from q2_batchcorrect.methods.methylation.screening import trace_to_leave

_PRIOR_DEGREES = 4.0  # Of the stored noise, against the batch's own scatter.
_LEAST_EFFECT = 0.05  # Of a probe's noise: a new batch may have an effect where the training ones had none.
_WORTH_MEASURING = 0.25  # Likewise.
# A score is batch beyond this many times the variance that chance gives. Few samples need more: they may be odd ones.
_BEYOND_CHANCE, _BEYOND_ODDITY = 4.0, 12.0
_MOST_SIZE_OF_ONE = 2.0  # One sample cannot show an effect far above the usual. The limit grows as samples squared.
_DISTANCE_VARIANCE = np.pi / 2 - 1  # Of the size of a normal residual, over its mean squared.
_FEWEST_FOR_SPREAD = 4
_STEPS = 50
_MANY = 1000
_TINY = 1e-12


class Own(NamedTuple):
    """What is left of each probe's mean departure once biology and shared effects are out."""

    means: np.ndarray
    chance: np.ndarray  # Its variance, were there no effect.
    degrees: np.ndarray
    usual: np.ndarray  # The variance of an effect of the usual size.


@dataclass(frozen=True)
class NewBatch:
    scale: str
    level: int
    samples: np.ndarray
    levels: np.ndarray  # Those samples by batch columns.
    n_training: int
    spread_variance: float
    n_covariates: int
    scores: np.ndarray  # Loadings by samples.
    shared: np.ndarray  # The batch's effect on each pattern.
    along_loadings: np.ndarray  # The part of the mean scores that is no biology.
    size_weights: np.ndarray

    @classmethod
    def start(cls, maps: ProbeMaps, scale: str, level: int, samples: np.ndarray, levels: np.ndarray) -> "NewBatch":
        """Before any evidence."""
        n_loadings = maps.rows.n_loadings
        return cls(
            scale=scale,
            level=level,
            samples=samples,
            levels=levels[samples],
            n_training=maps.n_samples,
            spread_variance=maps.spread_variance,
            n_covariates=sum(len(coding.centres) for coding in maps.codings),
            scores=np.zeros((n_loadings, len(samples))),
            shared=np.zeros(len(maps.pattern_deviations)),
            along_loadings=np.zeros(n_loadings),
            size_weights=even_weights(len(SIZES)),
        )

    def learned(self, maps: ProbeMaps, probes: Probes, rows: ProbeRows, covariates: np.ndarray | None) -> "NewBatch":
        """From the drawn probes that the model has fitted. `covariates` are its samples', coded, if they are read."""
        residuals, weights = self._residuals(probes, rows)
        scores = self.scores.copy()
        unknown = slice(0 if covariates is None else self.n_covariates, None)
        if covariates is not None:
            scores[: self.n_covariates] = covariates.T
        residuals = residuals - rows.loadings @ scores
        means = weighted_means(residuals, weights)

        scoring = score_weights(patterns(rows.centres), rows.variances + rows.effect_variances)
        shared = self._beyond_chance(scoring @ means, np.array(maps.pattern_deviations), scoring**2 @ means**2)
        filled = means[:, None] + weights * (residuals - means[:, None]) - (patterns(rows.centres) @ shared)[:, None]
        along = self.along_loadings.copy()
        if len(along[unknown]):
            scoring = score_weights(rows.loadings[:, unknown].astype(float), rows.noise)
            scores[unknown] = scoring @ filled
            along[unknown] = self._beyond_chance(scores[unknown].mean(axis=1), np.array(maps.score_deviations)[unknown])
        batch = replace(self, scores=scores, shared=shared, along_loadings=along)

        likelihoods = batch._likelihoods(batch._own(*self._residuals(probes, rows), rows))
        for _ in range(_STEPS):
            batch = replace(batch, size_weights=learned_weights(normalised(likelihoods * batch.size_weights)))
        return batch

    def write(self, probes: Probes, rows: ProbeRows) -> None:
        """Fill in its level of these rows."""
        residuals, weights = self._residuals(probes, rows)
        own = self._own(residuals, weights, rows)
        chances = normalised(self._likelihoods(own) * self.size_weights)
        signals = np.outer(own.usual, SIZES)
        trust = (chances * signals / (signals + own.chance[:, None])).sum(axis=1)
        n_known = weights.sum(axis=1)
        # As in training, leave what a later test needs. The biology that stays counts towards it.
        trace = trace_to_leave(_MANY * len(self.samples), _MANY)
        left = np.sqrt((rows.noise - (1 - trace) * rows.variances).clip(0) / n_known.clip(1))
        trust = np.minimum(trust, (1 - left / abs(own.means).clip(_TINY)).clip(0))
        shifts = trust * own.means + patterns(rows.centres) @ self.shared + rows.loadings @ self.along_loadings
        shifts = shifts[:, None]
        is_measured = ((rows.outcomes == Outcome.FITTED) & (n_known > 0))[:, None]
        if probes.coverage is None:
            rows.spreads[:, [self.level]] = noticeable(self._spreads(residuals, weights, rows)) * is_measured
        else:
            reads = np.nansum(probes.coverage[:, self.samples], axis=1, keepdims=True)
            shifts = off_the_tangent(shifts, rows.centres.astype(float), reads)
        rows.shifts[:, [self.level]] = noticeable(shifts) * is_measured

    def share_measured(self, rows: ProbeRows) -> float:
        """Of an effect of its own size or, if that is next to none, of one that would matter."""
        signals = np.maximum(self.size_weights @ SIZES * _usual(rows), _WORTH_MEASURING * rows.noise)
        return float(signals.sum() / (signals + rows.noise * self.chance).sum())

    @property
    def chance(self) -> float:
        """The variance of its mean less the target's, over a sample's."""
        return 1 / len(self.samples) + 1 / self.n_training

    def _beyond_chance(self, scores: np.ndarray, deviations: np.ndarray, error: np.ndarray | float = 0) -> np.ndarray:
        limit = (_BEYOND_CHANCE + _BEYOND_ODDITY / len(self.samples)) * deviations**2 * self.chance
        return scores * (1 - (limit + _BEYOND_CHANCE * error) / (scores**2).clip(_TINY)).clip(0)

    def _residuals(self, probes: Probes, rows: ProbeRows) -> tuple[np.ndarray, np.ndarray]:
        own = probes.samples(self.samples)
        return residuals_of(own, self.scale, rows, self.levels), weights_of(own)

    def _own(self, residuals: np.ndarray, weights: np.ndarray, rows: ProbeRows) -> Own:
        rest = residuals - rows.loadings @ self.scores - (patterns(rows.centres) @ self.shared)[:, None]
        means = weighted_means(rest, weights)
        degrees = _PRIOR_DEGREES + ((weights > 0).sum(axis=1) - 1).clip(0)
        noise = (_PRIOR_DEGREES * rows.noise + (weights * (rest - means[:, None]) ** 2).sum(axis=1)) / degrees
        chance = noise.clip(_TINY) * (1 / weights.sum(axis=1).clip(_TINY) + 1 / self.n_training)
        return Own(means, chance, degrees, _usual(rows))

    def _likelihoods(self, own: Own) -> np.ndarray:
        """Probes by sizes, from Student's t."""
        variances = np.outer(own.usual, SIZES) + own.chance[:, None]
        degrees = own.degrees[:, None]
        logs = np.log(variances) + (degrees + 1) * np.log1p(own.means[:, None] ** 2 / variances / degrees)
        logs[:, _MOST_SIZE_OF_ONE * len(self.samples) ** 2 < SIZES] = np.inf
        return np.exp((logs.min(axis=1, keepdims=True) - logs) / 2)

    def _spreads(self, residuals: np.ndarray, weights: np.ndarray, rows: ProbeRows) -> np.ndarray:
        known = slice(self.n_covariates)
        rest = residuals - rows.loadings[:, known] @ self.scores[known]
        n_known = weights.sum(axis=1)
        degrees = (n_known - 1).clip(1)
        sizes = weighted_means(abs(rest - weighted_means(rest, weights)[:, None]), weights) * np.sqrt(n_known / degrees)
        trust = self.spread_variance / (self.spread_variance + _DISTANCE_VARIANCE / degrees)
        effects = trust * (n_known >= _FEWEST_FOR_SPREAD) * (sizes / rows.distances.clip(_TINY) - 1)
        return whole_spreads(
            effects[:, None], (rows.loadings[:, known] ** 2) @ self.scores[known].var(axis=1), rows.variances
        )


def _usual(rows: ProbeRows) -> np.ndarray:
    return rows.effect_variances.astype(float) + _LEAST_EFFECT * rows.noise

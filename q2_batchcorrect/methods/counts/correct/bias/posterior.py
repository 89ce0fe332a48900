"""Batch and covariate effects, estimated together by empirical Bayes.

For each feature, with v the variance of a sample,

    batch mean = level + offset + bias + centre @ effects + N(0, v / size)
    slope within batches = offset + effect + N(0, v / information)

A bias is N(0, scale * spread + extra). The spread is its batch's; the scale and the extra are its feature's, and
nearly always 1 and 0. A family of covariates has no effect, or normal effects. The offsets are what every feature
shares, since only ratios are measured. A difference that the design cannot attribute is divided by how common each
kind of effect is in this table, and the bias's posterior mean is removed.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from q2_batchcorrect.methods.counts.correct.bias.contrasts import Adjusted, Contrasts, Terms, centred

MOST_STEP = 1.5  # By which one round may move a log bias.

# A feature has no bias, the usual one, or a rare, large one, which can stand in a table that has no other.
_SCALES = np.array([0.0, 1.0, 9.0])[:, None, None]
_EXTRAS = np.array([0.0, 0.0, 1.0])[:, None, None]
_SCALE_COUNTS = np.array([1.0, 50.0, 0.5])  # Their prior, as numbers of features.
# Where learning starts.
_FIRST_SPREAD = 0.5
_FIRST_EFFECT_SHARE = 0.2
_FIRST_EFFECT_VARIANCE = 0.3

_LEAST_SPREAD = 1e-3
_LEAST_EFFECT_VARIANCE = 1e-6
_DOUBT = 5  # A spread within this many standard errors of none is drawn in, since too much correction is the worse.
_CLEARLY = 2  # Standard errors by which a batch's spread must differ from the others' to be its own.
_NULL_FEATURES = 2  # Counted besides the real ones, so that a short table is not read as all effects.
_FLAT = 1e6  # The variance of effects that are always protected,
_SURE = 1 - 1e-9  # and their share of the features.
_TAILS = 4  # Real effects have long tails, so one that is believed is shrunk as if by a prior this much wider.
_SWEEPS = 3  # Over the columns of the design, whose effects depend on each other.


@dataclass(frozen=True)
class Posterior:
    log_bias: np.ndarray  # Batches by features, around the feature's level.
    variance: np.ndarray  # Of that.
    effects: np.ndarray  # Columns by features.
    chances: np.ndarray  # Columns by features: that the column's family has an effect.
    gaps: np.ndarray  # The batch means, less all that is not bias or noise.
    weights: np.ndarray  # One over their variance.
    estimates: np.ndarray  # The effects before shrinking.
    precisions: np.ndarray  # One over their variance.


@dataclass(frozen=True)
class Prior:
    spreads: np.ndarray  # By batch, as a column.
    scale_shares: np.ndarray
    batch_offsets: np.ndarray  # As a column.
    effect_shares: np.ndarray  # These three are by column of the design, as columns.
    effect_variances: np.ndarray
    effect_offsets: np.ndarray
    always: bool

    @classmethod
    def start(cls, terms: Terms, always: bool) -> "Prior":
        n_columns = len(terms.families)
        return cls(
            spreads=np.full(terms.sizes.shape, _FIRST_SPREAD),
            scale_shares=_SCALE_COUNTS / _SCALE_COUNTS.sum(),
            batch_offsets=np.zeros(terms.sizes.shape),
            effect_shares=np.full((n_columns, 1), _SURE if always else _FIRST_EFFECT_SHARE),
            effect_variances=np.full((n_columns, 1), _FLAT if always else _FIRST_EFFECT_VARIANCE),
            effect_offsets=np.zeros((n_columns, 1)),
            always=always,
        )

    def learn(self, contrasts: Contrasts, steps: int) -> "Prior":
        """Nearer to the prior that makes these features most likely."""
        offsets = list(map(_weighted_median, contrasts.slopes, _precisions(contrasts)))
        prior = replace(self, effect_offsets=np.reshape(offsets, (-1, 1)))
        for _ in range(steps):
            posterior = prior.posterior(contrasts)
            moved = (posterior.weights * posterior.gaps).sum(axis=1) / posterior.weights.sum(axis=1).clip(1e-9)
            prior = replace(prior, batch_offsets=prior.batch_offsets + moved[:, None])
            prior = prior._with_spreads(contrasts)._with_effects(posterior, contrasts.terms)
        return prior

    def posterior(self, contrasts: Contrasts) -> Posterior:
        """Each column's effect in turn, from its slope within batches and from the batch means, and then the bias:

        bias = spread / (spread + v / size) * (batch mean - level - offset - centre @ effects)
        """
        terms = contrasts.terms
        spreads = self._feature_spreads(contrasts)
        weights = contrasts.seen / (spreads + contrasts.variance / terms.worth)
        total = weights.sum(axis=0)
        pulls = terms.centres.T @ weights
        lengths = np.sqrt(_precisions(contrasts))
        precisions = lengths**2 + (terms.centres**2).T @ weights - pulls**2 / total + 1e-9
        slab = self.effect_variances * precisions

        # What the effects leave unexplained, between batches and within them.
        gaps = centred(contrasts.means - self.batch_offsets, weights)
        within = terms.correlation @ ((contrasts.slopes - self.effect_offsets) * lengths)
        effects = np.zeros(lengths.shape)
        doubts = np.zeros(lengths.shape)  # Their posterior variances.
        chances = np.zeros(lengths.shape)
        estimates = np.zeros(lengths.shape)
        for _ in range(_SWEEPS if len(effects) > 1 else 1):
            for column, family in enumerate(terms.same_family):
                scores = terms.centres[:, family].T @ (weights * gaps) + lengths[family] * within[family]
                estimates[family] = effects[family] + scores / precisions[family]
                evidence = _evidence(estimates[family], precisions[family], slab[family]).sum(axis=0)
                chances[column] = 1 if self.always else expit(logit(self.effect_shares[column]) + evidence)
                mean, doubts[column] = _moments(estimates[column], precisions[column], slab[column], chances[column])
                step = mean - effects[column]
                effects[column] += step
                gaps -= (terms.centres[:, [column]] - pulls[column] / total) * step
                within -= terms.correlation[:, [column]] * (lengths[column] * step)

        taken = spreads * weights
        variance = spreads * (1 - taken) + taken**2 * (terms.departures**2 @ doubts)
        return Posterior(taken * gaps, variance, effects, chances, gaps, weights, estimates, precisions)

    def adjusted(self, contrasts: Contrasts) -> Adjusted:
        """By what is seen within batches alone, so that the batch means that are left are fresh evidence."""
        terms = contrasts.terms
        slopes = contrasts.slopes - self.effect_offsets
        precisions = _precisions(contrasts) / np.diag(terms.inverse_correlation)[:, None]
        slab = self.effect_variances * precisions
        evidence = terms.same_family @ _evidence(slopes, precisions, slab)
        chances = np.ones(slopes.shape) if self.always else expit(logit(self.effect_shares) + evidence)
        effects, doubts = _moments(slopes, precisions, slab, chances)
        means = contrasts.means - self.batch_offsets - terms.centres @ effects
        return Adjusted(means, 1 / terms.worth + terms.departures**2 @ doubts / contrasts.variance)

    def _scale_fits(self, contrasts: Contrasts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each scale: its chance for each feature, and the batches' weights and gaps under it."""
        adjusted = self.adjusted(contrasts)
        totals = _SCALES * self.spreads + _EXTRAS + contrasts.variance * adjusted.noise
        weights = contrasts.seen / totals
        gaps = centred(adjusted.means, weights)
        deviance = (contrasts.seen * np.log(totals) + weights * gaps**2).sum(axis=1) + np.log(weights.sum(axis=1))
        chances = self.scale_shares[:, None] * np.exp((deviance.min(axis=0) - deviance) / 2)
        return chances / chances.sum(axis=0), weights, gaps

    def _feature_spreads(self, contrasts: Contrasts) -> np.ndarray:
        """For each batch and feature, the one variance that shrinks as the mixture of scales would."""
        chances, _, _ = self._scale_fits(contrasts)
        noise = contrasts.variance / contrasts.terms.worth
        left = (chances[:, None] * noise / (_SCALES * self.spreads + _EXTRAS + noise)).sum(axis=0)
        return (noise * (1 / left - 1)).clip(0)

    def _with_spreads(self, contrasts: Contrasts) -> "Prior":
        """A step of Fisher scoring on the restricted likelihood, whose estimates have the variance 2 / information."""
        chances, weights, gaps = self._scale_fits(contrasts)
        precisions = weights * (1 - weights / weights.sum(axis=1, keepdims=True))
        scores = (chances[:, None] * _SCALES * ((weights * gaps) ** 2 - precisions)).sum(axis=(0, 2))
        information = (chances[:, None] * _SCALES**2 * precisions * weights).sum(axis=(0, 2)) + 1e-12
        spreads = _moderated_spreads(self.spreads[:, 0] + scores / information, information)
        counts = chances.sum(axis=1) + _SCALE_COUNTS
        return replace(self, spreads=spreads[:, None], scale_shares=counts / counts.sum())

    def _with_effects(self, posterior: Posterior, terms: Terms) -> "Prior":
        """A step of EM."""
        if self.always or not len(terms.families):
            return self
        shrinking = 1 / (1 + 1 / (self.effect_variances * posterior.precisions))
        squares = (shrinking * posterior.estimates) ** 2 + shrinking / posterior.precisions
        counts = posterior.chances.sum(axis=1, keepdims=True) + 1e-9
        sums = (posterior.chances * squares).sum(axis=1, keepdims=True)
        variances = (terms.same_family @ sums) / (terms.same_family @ counts)
        shares = counts / (posterior.chances.shape[1] + _NULL_FEATURES)
        return replace(self, effect_shares=shares, effect_variances=variances.clip(_LEAST_EFFECT_VARIANCE))


def _moderated_spreads(estimates: np.ndarray, information: np.ndarray) -> np.ndarray:
    """A batch keeps its difference from the common spread only as far as that is clear:

        spread = common + max(0, 1 - (clearly * standard error / difference)^2) * difference

    A doubtful spread is then drawn towards none, as spread^2 / hypot(spread, doubt).
    """
    common = np.average(estimates, weights=information)
    differences = estimates - common
    if len(estimates) > 2:
        kept = (1 - _CLEARLY**2 * (2 / information) / (differences + 1e-12) ** 2).clip(0)
    else:  # Two batches show only the sum of their spreads.
        kept = np.zeros(len(estimates))
    spreads = (common + kept * differences).clip(_LEAST_SPREAD)
    doubt = _DOUBT * np.sqrt(2 / information.sum())
    return spreads**2 / np.hypot(spreads, doubt)


def _evidence(estimates: np.ndarray, precisions: np.ndarray, slab: np.ndarray) -> np.ndarray:
    """The log Bayes factor for an effect. `slab` is the effects' variance over the estimates'."""
    return (estimates**2 * precisions * slab / (1 + slab) - np.log1p(slab)) / 2


def _moments(
    estimates: np.ndarray, precisions: np.ndarray, slab: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and variance of an effect."""
    kept = 1 / (1 + 1 / (_TAILS * slab))
    return chances * kept * estimates, chances * (kept / precisions + (1 - chances) * (kept * estimates) ** 2)


def _precisions(contrasts: Contrasts) -> np.ndarray:
    """Of the slopes within batches."""
    return contrasts.information / contrasts.variance / contrasts.terms.slope_inflation


def _weighted_median(values: np.ndarray, precisions: np.ndarray) -> float:
    order = np.argsort(values)
    masses = np.cumsum(np.sqrt(precisions[order]))
    return float(values[order][np.searchsorted(masses, masses[-1] / 2)])

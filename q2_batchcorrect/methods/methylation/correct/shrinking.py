"""Each probe's batch effects, as their posterior mean under a prior that all probes teach (empirical Bayes).

For one probe, values = mean + factors l + covariates c + levels g + noise, with noise ~ N(0, s^2),

    g ~ N(0, s^2 h D)        c ~ N(0, s^2 V)

D holds a variance for each level, so one bad chip is corrected and its neighbours are not. The size h is one of a
grid that runs from 0 to very large, and V is one of a few states: no covariate, one, or all. The table teaches D and
how common each h and V is. So where the design cannot tell batch from biology, the commoner kind gets the difference.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.methods.methylation.correct.layout import Layout, further_basis
from q2_batchcorrect.methods.methylation.correct.mixing import (
    SIZES,
    borne_out,
    even_weights,
    learned_weights,
    normalised,
)
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.moderation import VariancePrior

_COVARIATE_SIZES = (4.0, 40.0, 800.0)  # An effect's variance, over that of its estimate.
_JOINT_SIZES = (0.5, 5.0)  # Over each covariate's mean.
_MOST_PRIOR_DEGREES = 10.0
_PROBES_IN_BAND = 300  # Probes of like noise learn their sizes together, since effects need not scale with noise.
_MOST_BANDS = 6
_LEVEL_ROUNDS = 6
_LEVEL_PRIOR = 10.0  # In probes' worth of evidence: a level is like its column, and a column like the others.
_STEPS_IN_ROUND, _LAST_STEPS = 8, 60
_TINY = 1e-12


class Summary(NamedTuple):
    """All that the posterior needs of some probes."""

    scores: np.ndarray  # On the axes that batches and covariates span.
    noise: np.ndarray  # The variance of a score, were there no effect.
    degrees: np.ndarray


class State(NamedTuple):
    """One V, on axes on which the scores are independent with variance s^2 (1 + h * strength)."""

    axes: np.ndarray
    strengths: np.ndarray
    to_levels: np.ndarray  # Axes by levels.
    log_determinants: np.ndarray  # For each h.


class Posterior(NamedTuple):
    effects: np.ndarray  # Probes by levels.
    sizes: np.ndarray  # The mean of h.
    noise: np.ndarray


@dataclass(frozen=True)
class Shrinker:
    layout: Layout
    fixed: np.ndarray  # A basis of what is kept whole.
    axes: np.ndarray  # A basis of the rest of the design.
    variances: VariancePrior
    level_variances: np.ndarray  # D.
    usual_shares: np.ndarray  # Of each level's values, the share that a probe has.
    states: tuple[State, ...] = ()
    band_edges: np.ndarray | None = None
    size_weights: np.ndarray | None = None  # Bands by sizes.
    state_weights: np.ndarray | None = None

    @classmethod
    def fit(cls, values: np.ndarray, weights: np.ndarray, layout: Layout) -> "Shrinker":
        """`values` have been filled."""
        whole = [np.ones((len(layout.levels), 1)), layout.factors, layout.covariates][: 2 + layout.always_protects]
        fixed = orthonormal_basis(layout.whitened(np.hstack(whole)))
        axes = further_basis(fixed, layout.whitened(np.c_[layout.levels, layout.covariates]))
        shares = layout.known_shares(weights).mean(axis=0)
        shrinker = cls(layout, fixed, axes, VariancePrior(1.0, 0.0, np.inf), np.ones(len(layout.sizes)), shares)
        own = shrinker._summary(values, weights)
        prior = VariancePrior.of(own.noise, own.degrees)
        shrinker = replace(shrinker, variances=replace(prior, degrees=min(prior.degrees, _MOST_PRIOR_DEGREES)))
        return shrinker._learned(shrinker._summary(values, weights))

    def __call__(self, values: np.ndarray, weights: np.ndarray) -> Posterior:
        posterior = self._posterior(self._summary(values, weights))
        # Undo `Layout.evened`. D was learned from evened values, so it allows for each level's usual share already.
        shares = self.layout.known_shares(weights)
        signal = np.outer(posterior.sizes, self.level_variances * self.layout.sizes)
        gain = np.sqrt(shares) * (1 + signal) / (self.usual_shares + signal * shares).clip(_TINY)
        return posterior._replace(effects=posterior.effects * gain)

    def _summary(self, values: np.ndarray, weights: np.ndarray) -> Summary:
        white = self.layout.whitened(self.layout.evened(values, weights).T).T
        white = white - (white @ self.fixed) @ self.fixed.T
        scores = white @ self.axes
        squares = ((white**2).sum(axis=1) - (scores**2).sum(axis=1)).clip(0)
        n_known = (weights > 0).sum(axis=1)
        in_use = (weights @ self.layout.levels > 0).mean(axis=1)
        degrees = (n_known - (self.fixed.shape[1] + self.axes.shape[1]) * in_use).clip(0)
        squares *= n_known / weights.sum(axis=1).clip(_TINY)
        prior = self.variances
        noise = (squares + prior.degrees * prior.variance) / (degrees + prior.degrees).clip(_TINY)
        return Summary(scores, noise.clip(_TINY), degrees + prior.degrees)

    def _learned(self, summary: Summary) -> "Shrinker":
        n_bands = int(np.clip(len(summary.noise) // _PROBES_IN_BAND, 1, _MOST_BANDS))
        edges = np.quantile(summary.noise, np.arange(1, n_bands) / n_bands)
        bands = np.searchsorted(edges, summary.noise)
        priors = self._covariate_priors(summary)
        sizes = np.tile(even_weights(len(SIZES)), (n_bands, 1))
        states = even_weights(len(priors))
        shrinker = replace(self, band_edges=edges)
        for number in range(_LEVEL_ROUNDS + 1):
            shrinker = shrinker._with_states(priors)
            likelihoods = shrinker._likelihoods(summary)[0]
            for _ in range(_LAST_STEPS if number == _LEVEL_ROUNDS else _STEPS_IN_ROUND):
                by_size = normalised(states @ likelihoods * sizes[bands])
                by_state = normalised((likelihoods @ sizes[bands][:, :, None])[:, :, 0] * states)
                sizes = np.array([learned_weights(by_size[bands == band]) for band in range(n_bands)])
                states = learned_weights(by_state)
            shrinker = replace(shrinker, size_weights=sizes, state_weights=states)
            if number < _LEVEL_ROUNDS:
                shrinker = replace(shrinker, level_variances=shrinker._better_level_variances(summary))
        for_states = (likelihoods @ sizes[bands][:, :, None])[:, :, 0]
        for state in range(1, len(states)):
            states = borne_out(states, for_states, np.array([state]))
        effects = np.arange(1, len(SIZES))
        sizes = np.array(
            [borne_out(sizes[band], states @ likelihoods[bands == band], effects) for band in range(n_bands)]
        )
        return replace(shrinker, size_weights=sizes, state_weights=states)

    def _covariate_priors(self, summary: Summary) -> list[np.ndarray]:
        """For each state, the covariance that the covariates add to the scores. The first has none."""
        layout = self.layout
        none = np.zeros((self.axes.shape[1],) * 2)
        if layout.always_protects or not len(layout.families):
            return [none]
        levels = self.axes.T @ layout.whitened(layout.levels)
        columns = self.axes.T @ layout.whitened(layout.covariates)
        priors = [none]
        joint = none
        for family in np.unique(layout.families):
            inside = layout.families == family
            own = orthonormal_basis(columns[:, inside])
            priors += [size * own @ own.T for size in _COVARIATE_SIZES]
            apart = further_basis(orthonormal_basis(np.c_[levels, columns[:, ~inside]]), own)
            if apart.shape[1]:
                excess = np.mean((summary.scores @ apart) ** 2 / summary.noise[:, None]) - 1
                joint = joint + max(excess, 0) * apart.shape[1] / ((apart.T @ own) ** 2).sum() * own @ own.T
        if layout.families.max() > 0:
            priors += [size * joint for size in _JOINT_SIZES]
        return priors

    def _with_states(self, priors: list[np.ndarray]) -> "Shrinker":
        levels = self.axes.T @ self.layout.whitened(self.layout.levels)
        # So that h is about the batch effect's variance over that of its estimate.
        rank = np.linalg.matrix_rank(levels) if levels.size else 0
        scale = (levels**2 @ self.level_variances).sum() / max(rank, 1)
        level_variances = self.level_variances / max(scale, _TINY)
        states = []
        for prior in priors:
            variances, directions = np.linalg.eigh(np.eye(len(prior)) + prior)
            whitening = directions / np.sqrt(variances)
            seen = whitening.T @ levels
            strengths, turn = np.linalg.eigh(seen * level_variances @ seen.T)
            strengths = strengths.clip(0)
            logs = np.log(variances).sum() + np.log1p(np.outer(SIZES, strengths)).sum(axis=1)
            states.append(State(whitening @ turn, strengths, turn.T @ seen * level_variances, logs))
        return replace(self, states=tuple(states), level_variances=level_variances)

    def _likelihoods(self, summary: Summary) -> tuple[np.ndarray, list[np.ndarray]]:
        """Probes by states by sizes, with s^2 integrated out; and the scores on each state's axes."""
        turned = [summary.scores @ state.axes for state in self.states]
        degrees = summary.degrees.clip(1)[:, None]
        logs = np.empty((len(degrees), len(self.states), len(SIZES)))
        for number, (state, scores) in enumerate(zip(self.states, turned, strict=True)):
            squares = scores**2 @ (1 / (1 + np.outer(state.strengths, SIZES))) / summary.noise[:, None]
            logs[:, number] = state.log_determinants + (degrees + scores.shape[1]) * np.log(degrees + squares)
        return np.exp((logs.min(axis=(1, 2), keepdims=True) - logs) / 2), turned

    def _posterior(self, summary: Summary) -> Posterior:
        assert self.size_weights is not None and self.state_weights is not None and self.band_edges is not None
        chances, turned = self._likelihoods(summary)
        chances *= self.size_weights[np.searchsorted(self.band_edges, summary.noise)][:, None]
        chances *= self.state_weights[:, None]
        chances /= chances.sum(axis=(1, 2), keepdims=True)
        effects = np.zeros((len(chances), len(self.level_variances)))
        for number, (state, scores) in enumerate(zip(self.states, turned, strict=True)):
            gains = SIZES[:, None] / (1 + np.outer(SIZES, state.strengths))
            effects += (scores * (chances[:, number] @ gains)) @ state.to_levels
        return Posterior(effects, chances.sum(axis=1) @ SIZES, summary.noise)

    def _better_level_variances(self, summary: Summary) -> np.ndarray:
        """MacKay's update: the estimates' squares, over the number of them that the data determine."""
        effects, sizes, noise = self._posterior(summary)
        state = self.states[0]
        squares = (effects**2 / (sizes * noise).clip(_TINY)[:, None]).sum(axis=0)
        gains = (sizes[:, None] / (1 + np.outer(sizes, state.strengths))).sum(axis=0)
        counts = gains @ state.to_levels**2 / self.level_variances
        columns = self.layout.column_of_level
        overall = max(squares.sum(), _TINY) / max(counts.sum(), _TINY)
        of_column = (np.bincount(columns, squares) + overall) / (np.bincount(columns, counts) + 1)
        return (squares + _LEVEL_PRIOR * of_column[columns]) / (counts + _LEVEL_PRIOR)

"""The bias of a batch that a model never saw, from its samples against the baseline, and from its replicates.

Each source gives a gap for each feature: the log bias plus an error. The prior is the training batches' usual bias and
spread, so that a batch of any size is moved as far as its evidence goes. Gaps are linear in the bias only near the
answer, and a bias changes every share in a sample, so all is repeated.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from q2_batchcorrect.data.counts.model import Baseline
from q2_batchcorrect.methods.counts.correct.baseline import reads_of, scores_of
from q2_batchcorrect.methods.counts.correct.bridging import Bridges, Gaps, without_bias

_ROUNDS = 8
_MOST_STEP = 1.5
_LEAST_EXPECTED = 0.05  # Of the mean. A slope could otherwise predict less than nothing.
_FREE = 3.0  # The standard deviation of a shift of all features, which changes no share.
_TAILS = 6  # Degrees of freedom of the prior, and of the doubt: a few features may be far off.
_LOG_SPREADS = np.arange(-4, 6.1, 0.5)  # Around the training batches'.
_HALF_TRUST = 4  # So few samples' errors are far from normal, so their word on the spread counts half.
_DOUBLING = 2  # So many samples may double it.
_DOUBTS = np.r_[0, np.geomspace(0.01, 3, 9)]


@dataclass(frozen=True)
class OwnSamples:
    """Those of a batch that repeat no earlier specimen."""

    shares: sparse.csr_matrix
    grains: np.ndarray
    covariates: np.ndarray  # Their mean columns, which are 0 for the training samples' case mix.

    def gaps(self, baseline: Baseline, n_training: int, log_bias: np.ndarray) -> Gaps:
        """From the mean scores, given that the batch has the feature at all."""
        n_samples, n_features = self.shares.shape
        features = self.shares.indices
        seen = np.bincount(features, minlength=n_features) > 0
        shares = without_bias(self.shares, log_bias).data.clip(1e-100)
        knees = baseline.knees[features]
        scores = scores_of(shares, reads_of(self.shares, self.grains), knees)
        means = np.bincount(features, scores, n_features) / max(n_samples, 1)
        own_gains = np.bincount(features, shares / (shares + knees), n_features) / max(n_samples, 1)
        if not n_samples:
            return Gaps(log_bias, np.zeros(n_features))

        expected = (baseline.means + baseline.slopes @ self.covariates).clip(_LEAST_EXPECTED * baseline.means)
        shallower = max(self.grains.mean() - baseline.grain, 0)
        variances = baseline.variances + baseline.gains * shallower / baseline.knees
        chance = 1 - (1 - baseline.prevalences) ** n_samples
        noise = (variances / n_samples + expected**2) / chance - (expected / chance) ** 2
        noise = noise.clip(0) + variances / n_training / chance**2
        gains = baseline.gains / chance
        steepest = np.maximum(gains, own_gains)  # The same answer, without overshooting it.
        return Gaps(log_bias + (means - expected / chance) / steepest, seen * gains * steepest / noise)

    def offset(self, baseline: Baseline, n_training: int, log_bias: np.ndarray) -> float:
        """The root mean square of the gaps that are left, in standard errors."""
        gaps = self.gaps(baseline, n_training, log_bias)
        weights = baseline.prevalences * (gaps.precisions > 0)
        if not weights.any():
            return np.nan
        return float(np.sqrt(np.average((gaps.values - log_bias) ** 2 * gaps.precisions, weights=weights)))


class NewBias(NamedTuple):
    log_bias: np.ndarray
    size: float
    measured: float
    from_bridges: float


class _Posterior(NamedTuple):
    means: np.ndarray
    variances: np.ndarray
    log_likelihood: float


def bias_against(baseline: Baseline, n_training: int, own: OwnSamples, bridges: Bridges | None) -> NewBias:
    seen = own.shares.getnnz(axis=0) > 0
    if bridges:
        seen |= bridges.shares.getnnz(axis=0) > 0
    log_bias = baseline.usual_bias.copy()
    scales = np.ones(len(seen))
    n_samples = own.shares.shape[0] + (bridges.shares.shape[0] * _HALF_TRUST if bridges else 0)
    for _ in range(_ROUNDS):
        sampled = own.gaps(baseline, n_training, log_bias)
        linked = Gaps(log_bias, np.zeros(len(seen)))
        if bridges:
            bridges = bridges.with_scatter(log_bias)
            linked = bridges.gaps(log_bias)
            sampled = _doubted(sampled, linked)
        spread, belief = _likeliest_spread(baseline, scales, sampled, linked, n_samples)
        posterior = _posterior(baseline, spread * scales, sampled, linked)
        log_bias += (posterior.means - log_bias).clip(-_MOST_STEP, _MOST_STEP)
        squares = (log_bias - baseline.usual_bias) ** 2 + posterior.variances
        scales = (_TAILS + squares / spread) / (_TAILS + 1)

    weights = baseline.roots * seen + 1e-300
    precisions = sampled.precisions + linked.precisions
    expected = max(spread, float(baseline.spread))
    return NewBias(
        log_bias=log_bias * seen * belief,  # A feature that the batch lacks is left alone, as in the fit.
        size=float(np.sqrt(belief * np.average(squares, weights=weights))),
        measured=float(np.average(expected * precisions / (1 + expected * precisions), weights=weights)),
        from_bridges=float(np.average(linked.precisions / precisions.clip(1e-300), weights=weights)),
    )


def _doubted(sampled: Gaps, linked: Gaps) -> Gaps:
    """Where the samples disagree with the replicates by more than both errors, they hold biology of their own."""
    both = (sampled.precisions > 0) & (linked.precisions > 0)
    if not both.any():
        return sampled
    noise = 1 / sampled.precisions[both] + 1 / linked.precisions[both]
    differences = (sampled.values - linked.values)[both]
    squares = (differences - np.average(differences, weights=1 / (noise + np.median(noise)))) ** 2
    variances = noise + _DOUBTS[:, None]
    doubt = _DOUBTS[(np.log(variances) + squares / variances).sum(axis=1).argmin()]
    doubts = np.full(len(both), doubt)
    doubts[both] = (_TAILS * doubt + (squares - noise).clip(0)) / (_TAILS + 1)
    return sampled._replace(precisions=sampled.precisions / (1 + sampled.precisions * doubts))


def _likeliest_spread(
    baseline: Baseline, scales: np.ndarray, sampled: Gaps, linked: Gaps, n_samples: int
) -> tuple[float, float]:
    """Also the probability that the batch has a bias at all. The log spread has a prior with heavy tails.

    One or two unusual people look like a large bias, so a tiny batch cannot raise the spread much.
    """
    trust = n_samples / (n_samples + _HALF_TRUST)
    logs = _LOG_SPREADS[np.exp(_LOG_SPREADS) <= 1 + (n_samples / _DOUBLING) ** 4]
    spreads = baseline.spread * np.exp(logs)
    fits = trust * np.array([_posterior(baseline, each * scales, sampled, linked).log_likelihood for each in spreads])
    nothing = np.zeros(len(scales))
    without = trust * _posterior(replace(baseline, usual_bias=nothing), nothing, sampled, linked).log_likelihood
    log_chances = fits + special.log_softmax(-(_TAILS + 1) / 2 * np.log1p(logs**2 / _TAILS))
    belief = special.expit(special.logsumexp(log_chances) - without - special.logit(baseline.chance_of_none))
    return float(np.exp(special.softmax(log_chances) @ np.log(spreads))), float(belief)


def _posterior(baseline: Baseline, spreads: np.ndarray, sampled: Gaps, linked: Gaps) -> _Posterior:
    """The replicates first, whose errors are independent; then the samples, whose errors share a few factors."""
    first = _updated(baseline.usual_bias, spreads, linked, np.zeros((len(spreads), 0)))
    second = _updated(first.means, first.variances, sampled, baseline.loadings)
    return second._replace(log_likelihood=first.log_likelihood + second.log_likelihood)


def _updated(means: np.ndarray, variances: np.ndarray, gaps: Gaps, loadings: np.ndarray) -> _Posterior:
    """A normal prior, given gaps = bias + factors @ z + noise with standard normal z. By Woodbury's identity."""
    if not gaps.precisions.any():
        return _Posterior(means, variances, 0.0)
    errors = np.where(gaps.precisions > 0, gaps.precisions.clip(1e-300) ** -0.5, 0)
    factors = np.c_[loadings * errors[:, None], np.full(len(means), _FREE)]
    precisions = gaps.precisions / (1 - (loadings**2).sum(axis=1))
    weights = precisions / (1 + precisions * variances)
    normal = np.eye(factors.shape[1]) + factors.T @ (weights[:, None] * factors)
    surprises = gaps.values - means
    left = surprises - factors @ np.linalg.solve(normal, factors.T @ (weights * surprises))
    deviance = np.log1p(precisions * variances).sum() + np.linalg.slogdet(normal)[1] + surprises @ (weights * left)
    return _Posterior(means + variances * weights * left, variances * (1 - variances * weights), -deviance / 2)

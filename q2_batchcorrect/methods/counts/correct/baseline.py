"""What a model keeps of its training samples, so that it can measure a batch that it never saw."""

import math

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Baseline
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.correct.bias import Bias

_KNEE = 2  # Times the geometric mean of a feature's non-zero shares.
_LEAST_KNEE = 2  # Reads.
_PRIOR_DEGREES = 4  # With which a feature's variance is taken to be as usual for its prevalence.
_COMMON = 0.75  # The usual variance is read from the features above this quantile of prevalence.
_LEAST_VARIANCE = 1e-6
_LEAST_SPREAD = 0.05**2
_UNSEEN_SPREAD = 0.7  # Of a feature's noise: the spread that the fit may miss between two batches.
_FEW_BIASED = 0.1
_NONE_IF_NONE = 0.8
_NONE_IF_SOME = 0.05
_MOST_ROWS = 300  # For the noise that features share,
_MOST_FEATURES = 1000  # which is sought among the commonest ones.
_MOST_FACTORS = 10
_MOST_SHARED = 0.7  # Of a feature's variance.
_N_DISTANCES = 101


def scores_of(shares: np.ndarray, reads: np.ndarray, knees: np.ndarray) -> np.ndarray:
    """About log(1 + share / knee), in a form whose mean hardly depends on the depth.

    With the knee at a reads, k reads score 1/a + 1/(a + 1) + ... + 1/(a + k - 1). The tail is taken as an integral.
    """
    knee_reads = knees * reads / shares
    return 1 / knee_reads + np.log1p((reads - 1) / (knee_reads + 0.5))


def knees_of(mean_logs: np.ndarray, grain: float) -> np.ndarray:
    return np.maximum(_KNEE * np.exp(mean_logs), _LEAST_KNEE * grain)


def reads_of(shares: sparse.spmatrix, grains: np.ndarray) -> np.ndarray:
    """For each stored cell. `grains` are each sample's share of one read."""
    return (shares.data / grains[shares.tocoo(copy=False).row]).clip(1)


def fit_baseline(
    raw: sparse.csc_matrix, unbiased: sparse.csc_matrix, grains: np.ndarray, design: Design, bias: Bias
) -> Baseline:
    """`unbiased` has the cells of `raw`."""
    n_samples, n_features = unbiased.shape
    non_zeros = np.diff(unbiased.indptr)
    features = np.repeat(np.arange(n_features), non_zeros)

    def mean(cells: np.ndarray) -> np.ndarray:
        return np.bincount(features, cells, n_features) / n_samples

    shares = unbiased.data.clip(1e-100)
    prevalences = non_zeros.clip(0.5) / n_samples
    grain = float(np.median(grains))
    knees = knees_of(mean(np.log(shares)) / prevalences, grain)
    cells = scores_of(shares, reads_of(raw, grains), knees[features])
    scores = sparse.csc_matrix((cells, unbiased.indices, unbiased.indptr), unbiased.shape)
    means = mean(cells)
    variances = _moderated(mean(cells**2) - means**2, means, prevalences, non_zeros)
    gains = mean(shares / (shares + knees[features])).clip(1e-9)
    roots = mean(np.sqrt(shares))
    return Baseline(
        knees=knees,
        prevalences=prevalences,
        means=means,
        variances=variances,
        gains=gains,
        slopes=_slopes(scores, design, gains, variances, bias.chances),
        loadings=_loadings(scores, means, variances),
        usual_bias=bias.log_bias.mean(axis=0),
        roots=roots,
        centre_size=np.array(np.linalg.norm(roots)),
        spread=np.array(spread_of(bias.log_bias, gains**2 / variances * np.median(design.batch.sizes))),
        chance_of_none=np.array(chance_of_none(bias.log_bias)),
        grain=np.array(grain),
        distances=np.quantile(_own_distances(unbiased, roots), np.linspace(0, 1, _N_DISTANCES)),
    )


def _moderated(variances: np.ndarray, means: np.ndarray, prevalences: np.ndarray, non_zeros: np.ndarray) -> np.ndarray:
    """Zeros alone would give mean^2 * (1 / prevalence - 1), so each is shrunk towards that with a typical 1 + c."""
    common = non_zeros >= np.quantile(non_zeros, _COMMON)
    excess = np.median(((variances / means.clip(1e-100) ** 2 + 1) * prevalences)[common])
    usual = means**2 * (excess / prevalences - 1)
    return ((non_zeros * variances + _PRIOR_DEGREES * usual) / (non_zeros + _PRIOR_DEGREES)).clip(_LEAST_VARIANCE)


def _slopes(
    scores: sparse.csc_matrix, design: Design, gains: np.ndarray, variances: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """As far as the evidence goes. A feature with no effect of its own still gives way to those that rise."""
    slopes = scores.T @ np.linalg.pinv(design.within_batches(design.matrix)).T
    weights = (1 - chances.T) * (gains / variances)[:, None]
    shared = gains[:, None] * (weights * slopes).sum(axis=0) / (gains @ weights + 1e-300)
    return shared + chances.T * (slopes - shared)


def _loadings(scores: sparse.csc_matrix, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The principal components that pass the Marchenko-Pastur edge, less the size that noise alone gives one."""
    commonest = np.argsort(-np.diff(scores.indptr), kind="stable")[:_MOST_FEATURES]
    rows = scores[:, commonest][:: math.ceil(scores.shape[0] / _MOST_ROWS)].toarray()
    standard = (rows - means[commonest]) / np.sqrt(variances[commonest] * len(rows))
    sizes, samples = np.linalg.eigh(standard @ standard.T)
    edge = (1 + np.sqrt(len(commonest) / len(rows))) ** 2
    kept = np.flatnonzero(sizes > edge)[-_MOST_FACTORS:]
    found = standard.T @ samples[:, kept] * np.sqrt(1 - (1 + len(commonest) / len(rows)) / sizes[kept])
    loadings = np.zeros((len(means), len(kept)))
    loadings[commonest] = found / np.sqrt(((found**2).sum(axis=1, keepdims=True) / _MOST_SHARED).clip(1))
    return loadings


def spread_of(log_bias: np.ndarray, precisions: np.ndarray) -> float:
    """From the best measured features above all, since the others' estimates were shrunk.

    The usual bias is itself a mean of few batches, which adds to a new batch's distance from it.
    """
    weights = (precisions / (1 + precisions)) ** 4 + 1e-300
    deviations = log_bias - log_bias.mean(axis=0)
    deviations -= np.average(deviations, axis=1, weights=weights)[:, None]
    n_batches = len(log_bias)
    spread = np.average((deviations**2).sum(axis=0), weights=weights) / max(n_batches - 1, 1)
    unseen = _UNSEEN_SPREAD / np.average(precisions, weights=weights) / np.sqrt(max(n_batches - 1, 1))
    return max(float(spread + unseen) * (1 + 1 / n_batches), _LEAST_SPREAD)


def chance_of_none(log_bias: np.ndarray) -> float:
    """That a new batch has no bias at all. It is high if the fit left most features alone."""
    return _NONE_IF_NONE if (log_bias != 0).any(axis=0).mean() < _FEW_BIASED else _NONE_IF_SOME


def _own_distances(shares: sparse.csc_matrix, roots: np.ndarray) -> np.ndarray:
    """Each training sample's distance from the centre of the others."""
    totals = roots * shares.shape[0]
    own = np.asarray(shares.sum(axis=1)).ravel()
    products = shares.sqrt() @ totals
    others = np.sqrt((totals @ totals - 2 * products + own).clip(1e-300))
    return 1 - (products - own) / others


def places_among(baseline: Baseline, shares: sparse.spmatrix) -> np.ndarray:
    """For each sample, the share of training samples that lie nearer to their centre.

    The distance is 1 - the cosine of root shares.
    """
    distances = 1 - shares.sqrt() @ baseline.roots / baseline.centre_size
    return np.interp(distances, baseline.distances, np.linspace(0, 1, len(baseline.distances)))

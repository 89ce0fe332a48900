"""The bias of a batch that a model never saw, from its mean shares against those of the training samples."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Baseline
from q2_batchcorrect.design.model_matrix import Design

_ROUNDS = 6
_SPREAD_STEPS = 5
_PRIOR_DEGREES = 4  # With which a feature's variance is taken to be as usual for its prevalence.
_COMMON = 0.75  # The usual variance is read from the features above this quantile of prevalence.
_LEAST_VARIANCE = 1e-9
_LEAST_EXPECTED = 0.05  # Of the mean. A slope could otherwise predict less than nothing.


def fit_baseline(shares: sparse.csc_matrix, design: Design, in_target: np.ndarray, chances: np.ndarray) -> Baseline:
    """`shares` are free of bias. `chances` (columns by features) say how surely each covariate has an effect.

    A variance is over its mean's square. Zeros alone would make it 1 / prevalence - 1, so each is shrunk towards
    c / prevalence - 1, with the c that is typical of the common features.
    """
    counted = in_target[design.batch.values].astype(float)
    weights = counted / counted.sum()
    means = shares.T @ weights
    variances = (shares.power(2).T @ weights) / means.clip(1e-150) ** 2 - 1
    non_zeros = shares.sign().T @ counted
    prevalence = non_zeros.clip(1) / counted.sum()
    common = non_zeros >= np.quantile(non_zeros, _COMMON)
    usual = np.median(((variances + 1) * prevalence)[common]) / prevalence - 1
    variances = (non_zeros * variances + _PRIOR_DEGREES * usual) / (non_zeros + _PRIOR_DEGREES)
    overall = np.asarray(shares.mean(axis=0)).T.clip(1e-300)
    slopes = shares.T @ np.linalg.pinv(design.within_batches(design.matrix)).T / overall * chances.T
    centre = weights @ design.matrix - design.matrix.mean(axis=0)
    return Baseline(means, variances.clip(_LEAST_VARIANCE), slopes, centre)


def bias_against(
    baseline: Baseline, n_training: int, shares: sparse.csr_matrix, covariates: np.ndarray | None
) -> np.ndarray:
    """One batch's log bias: the log ratio of the mean shares, shrunk by empirical Bayes.

    That ratio, the gap, is bias + error. The error's variance, the noise, is known from the baseline, and the bias's,
    the spread, is estimated by moments. Then bias = gap * spread / (spread + noise). Taking a bias out changes every
    share in a sample, so this is repeated.

    `covariates` are the batch's mean columns. Without them its case mix is taken to be the training samples'.
    """
    expected = baseline.means
    if covariates is not None:
        expected = expected * (1 + baseline.slopes @ (covariates - baseline.centre)).clip(_LEAST_EXPECTED)
    log_bias = np.zeros(len(expected))
    seen = (shares.getnnz(axis=0) > 0) & (expected > 0)
    if seen.sum() < 2:
        return log_bias
    shares = shares[:, seen]
    noise = baseline.variances[seen] * (1 / shares.shape[0] + 1 / n_training)
    spread = 1.0
    for _ in range(_ROUNDS):
        yardsticks = (shares @ np.exp(-log_bias[seen])).clip(1e-300)
        gaps = np.log(shares.T @ (1 / yardsticks) / expected[seen])
        for _ in range(_SPREAD_STEPS):
            weights = 1 / (spread + noise)
            gaps -= np.average(gaps, weights=weights)
            spread = max(np.average(gaps**2 - noise, weights=weights**2), 0)
        log_bias[seen] = gaps * spread / (spread + noise)
    return log_bias

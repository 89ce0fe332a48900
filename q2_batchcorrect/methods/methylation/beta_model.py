"""The regression behind ComBat-met and ComBat-biseq, and the batch-free distribution that follows from it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.linear_fit import NO_VARIATION, LinearFit
from q2_batchcorrect.methods.shared.protection import regressors_for
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.solvers.beta_matching import MOST_LOGIT, Betas, Matching
from q2_batchcorrect.solvers.beta_regression import BetaData, NormalPrior, fit_beta

_FEWEST_FOR_PRECISION = 3  # A smaller batch has only its mean corrected.
_STARTING_RANGE = 1e-5, 10  # Of one over a precision.
_LEAST_PRECISION = 1e-3


@dataclass(frozen=True)
class BetaFit:
    """Arrays are probes by batches, but for the slopes. A batch effect is a shift from the batches' weighted mean."""

    intercepts: np.ndarray
    slopes: np.ndarray
    log_precisions: np.ndarray
    shifts: np.ndarray  # Of the intercepts.
    precision_shifts: np.ndarray  # Of the log precisions.
    obstacles: np.ndarray

    @classmethod
    def of(
        cls,
        model: ProbeModel,
        logits: np.ndarray,
        used: np.ndarray,
        data: BetaData,
        strata: Strata,
        prior: NormalPrior | None = None,
    ) -> "BetaFit":
        """With no `prior`, by maximum likelihood."""
        n_batches = len(model.design.batch_labels)
        start = LinearFit.of(logits, model.design, used)
        obstacles = start.obstacles(model.reference, constant_is_fine=data.are_reads)
        has_precision = (start.sizes >= _FEWEST_FOR_PRECISION) & (start.squares > NO_VARIATION) & (not model.mean_only)
        # The other batches borrow from the largest that has one or, failing that, from the largest.
        lender = (start.sizes + start.sizes.max() * has_precision).argmax(axis=1)
        sharing = np.where(has_precision, np.arange(n_batches), lender[:, None])

        fits = np.hstack([start.intercepts, start.slopes, _starting_log_precisions(start, has_precision)])
        regressors = regressors_for(model.design, used)
        if not data.are_reads:
            regressors = regressors._replace(batch=strata.batch, covariates=strata.columns)
        prior = prior or NormalPrior(np.zeros(fits.shape[1]), np.zeros(fits.shape[1]))
        usable = obstacles == ""
        fit_beta(data, regressors, sharing, prior, usable, fits)
        obstacles[~usable & (obstacles == "")] = "the regression did not converge"

        intercepts, slopes, log_precisions = np.split(fits, [n_batches, -n_batches], axis=1)
        weights = start.target_weights(model.reference)
        shifts = intercepts - (weights * intercepts).sum(axis=1, keepdims=True)
        weights = weights * has_precision
        total = weights.sum(axis=1, keepdims=True)
        target = (weights * log_precisions).sum(axis=1, keepdims=True) / total.clip(1e-300)
        precision_shifts = (log_precisions - target) * has_precision * (total > 0)
        return cls(intercepts, slopes, log_precisions, shifts, precision_shifts, obstacles)

    def matching(self, strata: Strata, blind: bool, moved: np.ndarray, removed: np.ndarray) -> Matching:
        """From this fit to the batch-free one. `removed` is the share of each probe's shifts to take out."""
        free = replace(
            self,
            intercepts=self.intercepts - self.shifts * removed[:, None],
            log_precisions=self.log_precisions - self.precision_shifts,
        )
        return Matching(moved, strata.of_sample, old=self.shapes(strata, blind), new=free.shapes(strata, blind))

    def shapes(self, strata: Strata, blind: bool = False) -> Betas:
        """If `blind`, each stratum gets the beta distribution with the mean and variance of its whole batch.

        A beta's variance is mean * (1 - mean) / (precision + 1).
        """
        logits = (self.intercepts[:, strata.batch] + self.slopes @ strata.columns).clip(-MOST_LOGIT, MOST_LOGIT)
        precisions = np.exp(self.log_precisions)[:, strata.batch]
        means, rest = expit(logits), expit(-logits)
        if blind:
            variances = strata.batch_means(means * rest / (precisions + 1) + (means - strata.batch_means(means)) ** 2)
            means, rest = strata.batch_means(means), strata.batch_means(rest)
            precisions = (means * rest / variances - 1).clip(_LEAST_PRECISION)
        return Betas(np.ascontiguousarray(means * precisions), np.ascontiguousarray(rest * precisions))


def _starting_log_precisions(start: LinearFit, has_precision: np.ndarray) -> np.ndarray:
    """A beta's logit has a variance of about 1 / (precision * mean * (1 - mean))."""
    pooled = start.squares.sum(axis=1, keepdims=True) / start.sizes.sum(axis=1, keepdims=True).clip(1)
    variance = np.where(has_precision, start.squares / start.sizes.clip(1), pooled)
    mean = expit(start.intercepts)
    return -np.log((variance * mean * (1 - mean)).clip(*_STARTING_RANGE))

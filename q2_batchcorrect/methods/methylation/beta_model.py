"""The regression behind ComBat-met and ComBat-biseq, and the batch-free distribution that follows from it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.location_scale import LinearFit
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.solvers.beta_regression import fit_beta

_FEWEST_FOR_PRECISION = 3  # A smaller batch has only its mean corrected.


@dataclass(frozen=True)
class BetaFit:
    """Arrays are probes by batches, but for the slopes."""

    intercepts: np.ndarray
    slopes: np.ndarray
    log_precisions: np.ndarray
    shifts: np.ndarray  # The batch effects on the first and on the last.
    precision_shifts: np.ndarray
    obstacles: np.ndarray

    @classmethod
    def of(
        cls,
        model: ProbeModel,
        logits: np.ndarray,
        used: np.ndarray,
        rows: np.ndarray,
        kinds: Kinds | None,
        prior: np.ndarray,
    ) -> "BetaFit":
        """`rows` and `prior` are those of `fit_beta`. The rows are `kinds` of sample, or samples of reads."""
        design, start = model.design, LinearFit.of(logits, model.design, used)
        count, obstacles = len(design.batch_labels), start.obstacles(model.reference, constant_is_fine=kinds is None)
        own = (start.sizes >= _FEWEST_FOR_PRECISION) & (start.squares > 1e-18) & (not model.mean_only)
        sharing = np.where(own, np.arange(count), (start.sizes + start.sizes.max() * own).argmax(axis=1)[:, None])
        pooled = start.squares.sum(axis=1, keepdims=True) / start.sizes.sum(axis=1, keepdims=True).clip(1)
        variance, mean = np.where(own, start.squares / start.sizes.clip(1), pooled), expit(start.intercepts)
        log_precisions = -np.log((variance * mean * (1 - mean)).clip(1e-5, 10))
        fits, usable = np.hstack([start.intercepts, start.slopes, log_precisions]), obstacles == ""
        batch, columns = (
            (design.batch.values, np.array(design.matrix.T, order="C"))
            if kinds is None
            else (kinds.batch, kinds.columns)
        )
        fit_beta(
            rows,
            batch,
            columns,
            np.array(used[:, design.owners], order="C"),
            sharing,
            kinds is None,
            prior,
            usable,
            fits,
        )
        obstacles[~usable & (obstacles == "")] = "the regression did not converge"

        intercepts, log_precisions, weights = fits[:, :count], fits[:, -count:], start.target_weights(model.reference)
        shifts = intercepts - (weights * intercepts).sum(axis=1, keepdims=True)
        weights = weights * own
        total = weights.sum(axis=1, keepdims=True)
        target = (weights * log_precisions).sum(axis=1, keepdims=True) / total.clip(1e-300)
        return cls(
            intercepts,
            fits[:, count:-count],
            log_precisions,
            shifts,
            (log_precisions - target) * own * (total > 0),
            obstacles,
        )

    def shapes(
        self,
        kinds: Kinds,
        blind: bool = False,
        shifts: np.ndarray | float = 0.0,
        precision_shifts: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """a and b (2 by probes by kinds), with these batch effects taken out.

        If `blind`, each kind gets the beta distribution with the mean and variance of its whole batch.
        """
        logits = ((self.intercepts - shifts)[:, kinds.batch] + self.slopes @ kinds.columns).clip(-30, 30)
        precisions = np.exp(self.log_precisions - precision_shifts)[:, kinds.batch]
        means, rest = expit(logits), expit(-logits)
        if blind:
            variances = kinds.batch_means(means * rest / (precisions + 1) + (means - kinds.batch_means(means)) ** 2)
            means, rest = kinds.batch_means(means), kinds.batch_means(rest)
            precisions = (means * rest / variances - 1).clip(1e-3)
        return np.array([means * precisions, rest * precisions], order="C")

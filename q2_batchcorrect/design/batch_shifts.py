"""How far each batch shifts each feature, by least squares, for making up batch effects of a realistic size."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.stats.evidence import effect_probability
from q2_batchcorrect.stats.linear_model import fill_with_batch_means


@dataclass(frozen=True)
class BatchShifts:
    by_sample: np.ndarray  # Samples by features.
    chances: np.ndarray  # That each feature has a batch effect.

    def or_larger(self, other: "BatchShifts") -> "BatchShifts":
        """For each feature, whichever shifts it more."""
        larger = self.by_sample.var(axis=0) >= other.by_sample.var(axis=0)
        return BatchShifts(np.where(larger, self.by_sample, other.by_sample), np.maximum(self.chances, other.chances))


def batch_shifts(logs: np.ndarray, design: Design) -> list[BatchShifts]:
    """For each batch column in turn, given the covariates. `logs` is samples by features, and NaN is missing.

    Estimates are larger than the effects, by their own noise, so they are shrunk.
    """
    found = []
    n_missing = np.isnan(logs).sum(axis=0)
    for column in design.batch_columns:
        own = Design(column, design.covariates)
        filled = fill_with_batch_means(logs.T, column.values).T
        covariates = own.matrix - own.matrix.mean(axis=0)
        slopes = np.linalg.pinv(own.within_batches(covariates)) @ filled
        rest = filled - filled.mean(axis=0) - covariates @ slopes
        # A filled value adds nothing to its batch's mean, and no degree of freedom to the noise.
        informative = (1 - n_missing / len(logs)) * (1 - n_missing / max(own.tests.spare, 1)).clip(0)
        statistics = own.tests.f_statistics(filled) * informative
        chances = effect_probability(own.tests.tail(statistics)[:1])[0]
        estimates = rest - own.within_batches(rest)
        shifts = estimates * _weights((estimates**2).sum(axis=0), statistics[0], chances)
        found.append(BatchShifts(shifts, chances))
        logs = logs - shifts
    return found


def _weights(squares: np.ndarray, statistics: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """A share 1 / F of each feature's `squares` is noise. The rest, over all features, goes to the likely effects."""
    tested = statistics > 0
    real = np.sum(squares[tested] * (1 - 1 / statistics[tested]))
    weights = chances * np.sqrt(1 - 1 / np.fmax(statistics, 1))
    given = squares @ weights**2
    return np.minimum(weights * np.sqrt(real / given), 1) if real > given > 0 else weights

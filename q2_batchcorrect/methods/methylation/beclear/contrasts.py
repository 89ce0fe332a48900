"""BEclear's test: each batch of each probe against all other samples."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from q2_batchcorrect.solvers.smirnov import against_the_rest
from q2_batchcorrect.stats.variables import Variable

MOST_Q = 0.01
LEAST_DIFFERENCE = 0.05  # Between two medians of betas.


@dataclass(frozen=True)
class Contrasts:
    """Probes by batches. NaN where the batch, or the rest, has no value."""

    differences: np.ndarray  # The batch's median less the rest's.
    p_values: np.ndarray  # By the Kolmogorov-Smirnov test.

    @classmethod
    def of(cls, values: np.ndarray, batch: Variable) -> "Contrasts":
        order = np.argsort(values, axis=1)
        ordered = np.take_along_axis(values, order, axis=1)
        own, rest, statistics, p_values = against_the_rest(ordered, batch.values[order], len(batch.sizes))
        large = np.isnan(p_values)
        p_values[large] = special.kolmogorov(statistics[large])
        return cls(own - rest, p_values)

    @property
    def q_values(self) -> np.ndarray:
        """Benjamini-Hochberg, across the batches of one probe."""
        order = np.argsort(self.p_values, axis=1)
        n_tests = (~np.isnan(self.p_values)).sum(axis=1, keepdims=True)
        scaled = np.take_along_axis(self.p_values, order, axis=1) * n_tests / np.arange(1, order.shape[1] + 1)
        adjusted = np.empty(order.shape)
        np.put_along_axis(adjusted, order, np.fmin.accumulate(scaled[:, ::-1], axis=1)[:, ::-1], axis=1)
        return adjusted

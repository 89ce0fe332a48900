"""What the defaults for continuous values add to the published methods, so that they invent nothing."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.methylation.columns import Crossing
from q2_batchcorrect.spec.options import MethodRunOptions
from q2_batchcorrect.stats.evidence import LIKELY, Mixture
from q2_batchcorrect.stats.linear_model import TermTests, fill_with_batch_means

# Removing batch means takes degrees of freedom that a later t-test still counts. Past this ratio of
# counted to real, its false positives would pass 6%, so part of the chance difference is left in.
_MOST_INFLATION = 1.06


def trace_to_leave(n_samples: int, batch_degrees: int) -> float:
    """A t-test counts n - 2 degrees of freedom, of which batch_degrees * (1 - trace) are gone.

    The trace is the least that keeps the ratio of counted to real within `_MOST_INFLATION`.
    """
    affordable = (n_samples - 2) * (1 - 1 / _MOST_INFLATION)
    return max(0.0, 1 - affordable / max(batch_degrees, 1))


@dataclass(frozen=True)
class Screen:
    design: Design
    tests: TermTests | None  # None follows the paper.
    mixture: Mixture | None  # None protects every covariate.
    trace: float  # The batch F statistic to leave.

    @classmethod
    def fit(
        cls, values: np.ndarray, design: Design, options: MethodRunOptions, crossing: Crossing | None = None
    ) -> "Screen":
        """`values` are features by samples: the whole table, or a fair draw of it."""
        if options.as_published:
            return cls(design, None, None, 0.0)
        tests = design.family_tests if crossing is None else crossing.tests(design)
        covariates = slice(1, 1 + len(design.covariates))
        mixture = None
        if not options.always_protects:
            mixture = Mixture.fit(tests.p_values(fill_with_batch_means(values, design.batch.values).T)[covariates])
        taken = len(design.batch_labels) - 1 + tests.degrees[covariates.stop :].sum()
        return cls(design, tests, mixture, trace_to_leave(len(design.batch.values), taken))

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariates in each feature's model, and the share of its batch shifts to remove: 1 - sqrt(trace / F)."""
        used, removed = self.by_column(values)
        return used, removed[:, 0]

    def by_column(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same, with a share for the batch and then one for each crossed column."""
        used = np.ones((len(values), len(self.design.covariates)), bool)
        if self.tests is None:
            return used, np.ones((len(values), 1))
        covariates = slice(1, 1 + len(self.design.covariates))
        statistics = self.tests.f_statistics(fill_with_batch_means(values, self.design.batch.values).T)
        if self.mixture is not None:
            used = self.mixture.probability(self.tests.tail(statistics)[covariates]).T > LIKELY
        of_batches = np.delete(statistics, covariates, axis=0).T
        return used, 1 - np.sqrt(self.trace / np.fmax(of_batches, max(self.trace, 1e-300)))

"""A known truth made from a methylation table, and batch effects like the table's own to put on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit, polygamma, psi

from q2_batchcorrect.data.methylation.planting import MethylationTestbed
from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.design.batch_shifts import BatchShifts, batch_shifts
from q2_batchcorrect.stats.linear_model import fill_with_batch_means

_FEWEST_FOR_SPREAD = 4  # Samples in a batch.
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class MethylationTruth:
    """A "bias" shifts each probe's M-values in each batch. A "distribution" gives them the real batch's spread too."""

    testbed: MethylationTestbed

    kinds: ClassVar[tuple[str, ...]] = ("bias", "distribution")
    measure: ClassVar[str] = "mean difference in beta"

    @cached_property
    def _filled(self) -> np.ndarray:
        """Samples by probes."""
        return fill_with_batch_means(self.testbed.logits, self.testbed.study.design.batch.values).T

    @cached_property
    def _shifts(self) -> list[BatchShifts]:
        return batch_shifts(self.testbed.logits.T, self.testbed.study.design)

    @cached_property
    def _noise(self) -> np.ndarray:
        """What neither the batch nor the covariates explain."""
        design = self.testbed.study.design
        within = design.within_batches(self._filled)
        return within - design.tests.within @ (design.tests.within.T @ within)

    @cached_property
    def _spreads(self) -> np.ndarray:
        """Each sample's batch's standard deviation over the pooled one, less what sampling alone would give."""
        pooled = (self._noise**2).sum(axis=0) / max(self.testbed.study.design.tests.spare, 1)
        spreads = np.ones(self._noise.shape)
        for rows in self.testbed.study.design.members:
            if len(rows) >= _FEWEST_FOR_SPREAD:
                own = self._noise[rows].var(axis=0, ddof=1)
                # The log of a sample variance has this bias and this variance.
                half = (len(rows) - 1) / 2
                logs = np.log((own + _LEAST_VARIANCE) / (pooled + _LEAST_VARIANCE)) - (psi(half) - np.log(half))
                varying = own > _LEAST_VARIANCE
                real = 1 - polygamma(1, half) / np.mean(logs[varying] ** 2) if varying.any() else 0
                spreads[rows] = np.exp(np.sqrt(max(real, 0)) * logs * varying / 2)
        return spreads

    def trial(self, kind: str, sources: np.ndarray, rng: np.random.Generator) -> tuple[Study, Probes]:
        """The truth holds logits, beside the coverage that a corrected table is read with."""
        testbed = self.testbed
        shifts = np.sum([each.by_sample for each in self._shifts], axis=0)
        noise = self._noise / self._spreads
        truth = (testbed.logits.T - shifts - self._noise + noise)[sources]
        logits = truth + shifts
        if kind == "distribution":
            logits += noise[sources] * (self._spreads - 1)
        coverage = None if testbed.probes.coverage is None else testbed.probes.coverage[:, sources]
        probes = replace(testbed.probes, values=testbed.written(logits.T, coverage, rng), coverage=coverage)
        return testbed.study_of(probes), replace(probes, values=truth.T)

    def error(self, values: np.ndarray, truth: Probes) -> float:
        logits = replace(truth, values=values).logits(self.testbed.scale)
        gaps = logits - truth.values
        common = np.nansum(gaps, axis=1) / np.isfinite(gaps).sum(axis=1).clip(1)
        return float(np.nanmean(abs(expit(logits - common[:, None]) - expit(truth.values))))

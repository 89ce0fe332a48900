"""A known truth made from a table of abundances, and batch effects like the table's own to put on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.planting import CountTestbed
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.design.batch_shifts import BatchShifts, batch_shifts
from q2_batchcorrect.stats.evidence import LIKELY
from q2_batchcorrect.stats.shares import proportions

_FITTING_STEPS = 5
_PSEUDOCOUNT = 0.5


@dataclass(frozen=True)
class CountTruth:
    """Each kind of batch effect is what one family of methods assumes, so that neither family sets the test.

    A "bias" multiplies each feature in each batch. A "distribution" gives each feature the very values, zeros
    included, that the real batch has, in the order of the true ones.
    """

    testbed: CountTestbed

    kinds: ClassVar[tuple[str, ...]] = ("bias", "distribution")
    measure: ClassVar[str] = "Bray-Curtis distance"

    @cached_property
    def _shares(self) -> np.ndarray:
        return proportions(self.testbed.values).toarray()

    @cached_property
    def _shifts(self) -> list[BatchShifts]:
        """Zeros show a bias where they come from too few reads, and hide it where the feature is truly absent.

        So each feature's bias is measured with them and without, and the clearer of the two is taken.
        """
        design = self.testbed.study.design
        logs = np.log(self._shares * self.testbed.table.typical_depth + _PSEUDOCOUNT)
        with_zeros = batch_shifts(logs - logs.mean(axis=1, keepdims=True), design)
        without = batch_shifts(np.where(self._shares > 0, logs, np.nan), design)
        return [first.or_larger(second) for first, second in zip(with_zeros, without, strict=True)]

    def trial(self, kind: str, sources: np.ndarray, rng: np.random.Generator) -> tuple[Study, np.ndarray]:
        factors = [np.exp(each.by_sample) for each in self._shifts]
        truth = _closed(self._shares / np.prod(factors, axis=0))[sources]
        first = truth * factors[0] if kind == "bias" else self._redistributed(truth, rng)
        shares = _closed(first * np.prod(factors[1:], axis=0))
        # Each sample is as deep as the one whose place it takes, so the batches differ in depth as the real ones do.
        values = shares * self.testbed.table.totals[:, None]
        if self.testbed.table.holds_counts:
            values = np.floor(values + rng.random(values.shape))
            emptied = np.flatnonzero(~values.any(axis=1))
            values[emptied, shares[emptied].argmax(axis=1)] = 1
        return self.testbed.holding(values).study, truth

    def _redistributed(self, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        affected = self._shifts[0].chances > LIKELY
        true = truth[:, affected]
        # Ties, such as the zeros, are broken at random.
        order = rng.permutation(len(true))
        places = np.empty(true.shape)
        places[order] = (true[order].argsort(axis=0, kind="stable").argsort(axis=0) + 0.5) / len(true)
        shares = truth.copy()
        for rows in self.testbed.study.design.members:
            cells = np.ix_(rows, affected)
            real = np.sort(self._shares[cells], axis=0)
            shares[cells] = np.take_along_axis(real, (places[rows] * len(rows)).astype(int), axis=0)
        return np.where(shares.any(axis=1, keepdims=True), shares, truth)

    @staticmethod
    def error(values: sparse.csc_matrix, truth: np.ndarray) -> float:
        shares = _closed(values.toarray())
        for _ in range(_FITTING_STEPS):
            means = shares.mean(axis=0)
            shares = _closed(shares * truth.mean(axis=0) / np.where(means > 0, means, 1))
        return float(1 - np.minimum(shares, truth).sum(axis=1).mean())


def _closed(weights: np.ndarray) -> np.ndarray:
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)

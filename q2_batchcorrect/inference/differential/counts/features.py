"""Each feature's test, fold change and interval, which all rest on the one of its two scores that differs more."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.scores import Abundances, Score
from q2_batchcorrect.inference.differential.counts.sums import TINY, ScoreSums
from q2_batchcorrect.inference.differential.counts.yardstick import Yardstick
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.stats.tails import (
    correlation_deviate,
    critical_of_two,
    larger_of_two,
    normal_deviate,
    student_statistic,
)

_LEAST_JUDGED = 1.5  # Smaller deviates take the tail's correction at this one.
_LEAST_UNEXPLAINED = 1e-3
_BESIDE_LUCK = 0.5  # The share of the observed noise that is not already the luck of detection, where that matters.
_PRIOR_DEGREES = 4.0  # A batch's noise is drawn towards that of all batches, as if by this many samples.
_FEWEST_IN_BATCH = 3  # Samples with the feature, for a batch to give its own effect.


class Tested(NamedTuple):
    """By feature, in natural logs."""

    effect: np.ndarray
    error: np.ndarray
    margin: np.ndarray  # Half of the 95% interval.
    p_value: np.ndarray
    by_presence: np.ndarray
    spread: np.ndarray  # The first score's standard error, which the size of the effect has no part in.
    batch_effect: np.ndarray  # Features by batches.
    batch_error: np.ndarray

    @classmethod
    def empty(cls, n_features: int, n_batches: int) -> "Tested":
        effect, error, margin, p_value, spread = np.full((5, n_features), np.nan)
        batch_effect, batch_error = np.full((2, n_features, n_batches), np.nan)
        return cls(effect, error, margin, p_value, np.zeros(n_features, bool), spread, batch_effect, batch_error)

    @classmethod
    def joined(cls, pieces: list["Tested"]) -> "Tested":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


class _Judged(NamedTuple):
    """NaN where the score cannot move."""

    deviate: np.ndarray
    effect: np.ndarray
    error: np.ndarray
    spread: np.ndarray


@dataclass(frozen=True)
class FeatureTest:
    comparison: Comparison
    yardstick: Yardstick
    is_uneven: bool  # One side of the contrast may be the noisier, even where the variable has no effect.

    def examine(self, block: Block, by_batch: bool = False) -> Tested:
        comparison = self.comparison
        cells = Abundances(block, comparison, self.yardstick.depths)
        scores = cells.scores()
        first, second = (ScoreSums.of(comparison, block, score) for score in scores)
        of_abundance = self._judged(first, self._shallow_noise(block, cells, scores[0]))
        of_presence = self._judged(second, self._shallow_noise(block, cells, scores[1]))
        by_presence = np.nan_to_num(of_presence.deviate, nan=-1) > np.nan_to_num(of_abundance.deviate, nan=-1)
        chosen = _Judged(*np.where(by_presence, of_presence, of_abundance))
        correlation = first.correlation(second)
        batches = np.full((2, comparison.n_batches, len(block)), np.nan)
        if by_batch:
            enough = block.cell_groups(comparison.sample_batch, comparison.n_batches)[1].T >= _FEWEST_IN_BATCH
            estimates = np.where(by_presence, _in_batches(second), _in_batches(first))
            batches = np.where(enough & np.isfinite(chosen.effect), estimates, np.nan)
        return Tested(
            effect=chosen.effect,
            error=chosen.error,
            margin=chosen.error * student_statistic(critical_of_two(correlation), comparison.degrees),
            p_value=larger_of_two(chosen.deviate, correlation),
            by_presence=by_presence,
            spread=of_abundance.spread,
            batch_effect=batches[0].T,
            batch_error=batches[1].T,
        )

    def _shallow_noise(self, block: Block, cells: Abundances, score: Score) -> np.ndarray:
        """What the luck of detection adds to the shallow side's variance, as the deep side foretells it.

        A shallow group that happens to miss a rare feature altogether shows none of that variance itself.
        """
        luck = score.values**2 * (1 - cells.seen) / cells.seen.clip(TINY)
        return np.bincount(block.cell_features(), luck * self._stand_in_weights[block.rows], len(block))

    @cached_property
    def _stand_in_weights(self) -> np.ndarray:
        """By sample: the shallow samples' squared weights in its batch, shared out among the deep ones."""
        batch = self.comparison.sample_batch
        lost = 1 - self.yardstick.depths.kept
        most = np.full(self.comparison.n_batches, TINY)
        np.maximum.at(most, batch, lost)
        deepness = lost / most[batch]
        shallow = np.bincount(batch, self.comparison.sample_contrast**2 * (1 - deepness))
        return (shallow / np.bincount(batch, deepness).clip(1))[batch]

    def _judged(self, sums: ScoreSums, shallow_noise: np.ndarray) -> _Judged:
        degrees = self.comparison.degrees
        explained = sums.total**2 / degrees
        noise = np.maximum(sums.variance - explained, _LEAST_UNEXPLAINED * sums.variance)
        if self.is_uneven:
            noise = np.maximum(noise, sums.uneven_noise)
        noise = np.maximum(noise, shallow_noise + _BESIDE_LUCK * noise)
        noise += self.yardstick.variance * sums.rate**2
        size = np.abs(sums.total) / np.sqrt(noise + explained)
        skew, kurtosis = sums.shape()
        judged = np.maximum(size, min(_LEAST_JUDGED, np.sqrt(degrees) / 2))
        deviate = normal_deviate(judged, skew * np.sign(sums.total), kurtosis, degrees)
        # The error is widened until a t-test would give that deviate, so that the interval agrees with the p-value.
        widening = judged * np.sqrt((degrees - 1) / (degrees - judged**2)) / student_statistic(deviate, degrees)
        size = np.abs(sums.total) / np.sqrt(widening**2 * noise + explained)
        rate = np.where(sums.can_move, sums.rate, np.nan)
        spread = np.sqrt(noise * degrees / (degrees - 1)) / rate
        deviate = np.where(sums.can_move, correlation_deviate(size, 1 / degrees), np.nan)
        return _Judged(deviate, sums.total / rate, widening * spread, spread)


def _in_batches(sums: ScoreSums) -> np.ndarray:
    """Effects and their errors, each batches by features."""
    comparison = sums.comparison
    information = comparison.information[:, None]
    totals = comparison.units.sums @ (comparison.contrast[:, None] * sums.residuals)
    squares = comparison.units.sums @ sums.squares - totals**2 / information.clip(TINY)
    spare = (comparison.batch_degrees[:, None] - 1).clip(0)
    squares = squares.clip(0) * (spare > 0)
    rate = np.where(sums.batch_rate > 0, sums.batch_rate, np.nan)
    # A score's variance is about in proportion to its rate, which is higher where the feature is commoner.
    typical = sums.variance / sums.rate.clip(TINY) * rate / information.clip(TINY)
    spread = (squares + _PRIOR_DEGREES * typical) / (spare + _PRIOR_DEGREES)
    return np.array([totals / rate, np.sqrt(spread * information) / rate])

"""Each feature's test, fold change and interval, which all rest on the one of its two scores that differs more."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.scores import Abundances
from q2_batchcorrect.inference.differential.counts.sums import TINY, ScoreSums
from q2_batchcorrect.inference.differential.counts.yardstick import Yardstick
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.stats.tails import correlation_deviate, critical_of_two, larger_of_two, normal_deviate

_LEAST_JUDGED = 1.5  # Smaller deviates take the tail's correction at this one.
_LEAST_UNEXPLAINED = 1e-3
_PRIOR_DEGREES = 4.0  # A batch's noise is drawn towards that of all batches, as if by this many samples.
_FEWEST_IN_BATCH = 3  # Samples with the feature, for a batch to give its own effect.
_UNEVEN_DEPTH = 0.8  # Once less of a sample's reads is kept, its scores are the less noisy for it.


class Tested(NamedTuple):
    """By feature, in natural logs."""

    effect: np.ndarray
    error: np.ndarray
    margin: np.ndarray  # Half of the 95% interval.
    p_value: np.ndarray
    by_presence: np.ndarray
    batch_effect: np.ndarray  # Features by batches.
    batch_error: np.ndarray

    @classmethod
    def empty(cls, n_features: int, n_batches: int) -> "Tested":
        effect, error, margin, p_value = np.full((4, n_features), np.nan)
        batch_effect, batch_error = np.full((2, n_features, n_batches), np.nan)
        return cls(effect, error, margin, p_value, np.zeros(n_features, bool), batch_effect, batch_error)


def examine(comparison: Comparison, yardstick: Yardstick, by_batch: bool, block: Block) -> Tested:
    n_batches = len(comparison.information)
    scores = Abundances(block, comparison.batch, n_batches, yardstick.depths).scores()
    first, second = (ScoreSums.of(comparison, block, score) for score in scores)
    both = np.array([_judged(sums, yardstick) for sums in (first, second)])
    by_presence = ~(both[0, 0] >= both[1, 0]) & np.isfinite(both[1, 0])
    deviate, effect, error = np.where(by_presence, both[1], both[0])
    correlation = first.correlation(second)
    margin = error * _student(critical_of_two(correlation), comparison.degrees)
    batches = np.full((2, n_batches, len(block)), np.nan)
    if by_batch:
        enough = block.cell_groups(comparison.sample_batch, n_batches)[1].T >= _FEWEST_IN_BATCH
        batches = np.where(enough, np.where(by_presence, _in_batches(second), _in_batches(first)), np.nan)
    return Tested(effect, error, margin, larger_of_two(deviate, correlation), by_presence, batches[0].T, batches[1].T)


def _judged(sums: ScoreSums, yardstick: Yardstick) -> np.ndarray:
    """The normal deviate, the effect and its error; NaN where the score cannot move."""
    comparison = sums.comparison
    degrees = comparison.degrees
    variance = sums.variance
    if comparison.basis.size or yardstick.depths.kept.min() < _UNEVEN_DEPTH:
        variance = np.maximum(variance, sums.uneven_variance)
    # The yardstick's own error joins the noise that the effect leaves.
    noise = np.maximum(variance - sums.total**2 / degrees, _LEAST_UNEXPLAINED * variance)
    noise += yardstick.variance * sums.rate**2
    size = np.abs(sums.total) / np.sqrt(noise + sums.total**2 / degrees)
    skew, kurtosis = sums.shape()
    judged = np.maximum(size, min(_LEAST_JUDGED, np.sqrt(degrees) / 2))
    deviate = normal_deviate(judged, skew * np.sign(sums.total), kurtosis, degrees)
    # The error is widened until a t-test would give that deviate, so that the interval agrees with the p-value.
    widening = judged * np.sqrt((degrees - 1) / (degrees - judged**2)) / _student(deviate, degrees)
    deviate = correlation_deviate(size / np.sqrt(widening**2 + (1 - widening**2) * size**2 / degrees), 1 / degrees)
    rate = np.where((sums.rate > 0) & (sums.variance > 2 * TINY), sums.rate, np.nan)
    error = widening * np.sqrt(noise * degrees / (degrees - 1)) / rate
    return np.array([np.where(np.isnan(rate), np.nan, deviate), sums.total / rate, error])


def _student(deviate: np.ndarray, degrees: float) -> np.ndarray:
    """The t statistic that `correlation_deviate` takes to this normal deviate."""
    return np.sqrt((degrees - 1) * np.expm1(deviate**2 / (degrees - 1.5)))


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

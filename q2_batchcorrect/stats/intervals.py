"""Estimates with 95% confidence intervals."""

from dataclasses import dataclass

import numpy as np
from scipy import special

_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high

    def worded(self, style: str) -> str:
        """
        >>> Estimate(0.7, 0.62, 0.78).worded(".0%")
        '70% (95% interval 62% to 78%)'
        """
        if not np.isfinite(self.high - self.low):
            return f"{self.value:{style}} (too few trials for an interval)"
        return f"{self.value:{style}} (95% interval {self.low:{style}} to {self.high:{style}})"


def mean_of(values: np.ndarray) -> Estimate:
    """Student's interval. One value gives an infinite one."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean, -np.inf, np.inf)
    margin = float(special.stdtrit(len(values) - 1, 1 - _TAIL) * np.std(values, ddof=1) / np.sqrt(len(values)))
    return Estimate(mean, mean - margin, mean + margin)


def ratio_of(numerators: np.ndarray, denominators: np.ndarray) -> Estimate:
    """The ratio of two sums over the same units, by the delta method."""
    ratio = numerators.sum() / denominators.sum()
    return mean_of(ratio + (numerators - ratio * denominators) / denominators.mean())


def share_of(events: np.ndarray) -> Estimate:
    """Clopper and Pearson's interval."""
    hits = int(events.sum())
    misses = len(events) - hits
    low = special.betaincinv(hits, misses + 1, _TAIL) if hits else 0
    high = special.betaincinv(hits + 1, misses, 1 - _TAIL) if misses else 1
    return Estimate(hits / len(events), float(low), float(high))

"""Empirical Bayes moderation of many features' variances (Smyth 2004)."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

_SMALLEST = 1e-5  # Of the median variance. A variance of 0 has no logarithm.
_DEGREES_SEARCHED = (1e-8, 1e12)


@dataclass(frozen=True)
class VariancePrior:
    """True variances are `variance * degrees / chi-squared(degrees)`. With no degrees, nothing is moderated."""

    variance: float
    degrees: float  # Infinite if the variances differ no more than by chance.
    most_degrees: float  # All the features' own together. No test has more.

    @classmethod
    def of(cls, variances: np.ndarray, degrees: np.ndarray | float) -> "VariancePrior":
        """Match the mean and variance of the log variances. Features with NaN or no degrees are left out."""
        degrees = np.broadcast_to(degrees, variances.shape)
        usable = np.isfinite(variances) & (degrees > 0)
        variances = variances[usable]
        halves = degrees[usable] / 2
        if len(variances) < 2:
            return cls(variance=1.0, degrees=0.0, most_degrees=np.inf)
        logs = np.log(np.maximum(variances, _SMALLEST * (np.median(variances) or 1))) - log_bias(2 * halves)
        excess = logs.var(ddof=1) - special.polygamma(1, halves).mean()
        most_degrees = 2 * halves.sum()
        if excess <= 1 / _DEGREES_SEARCHED[1]:
            return cls(float(variances.mean()), np.inf, most_degrees)
        prior_degrees = 2 * _inverse_trigamma(excess)
        return cls(float(np.exp(logs.mean() + log_bias(prior_degrees))), prior_degrees, most_degrees)

    def moderate(
        self, variances: np.ndarray, degrees: np.ndarray | float, trust: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The posterior variances, and the degrees of freedom of a t-test that uses them.

        `trust` is each feature's chance of coming from this prior. The others keep their own variance.
        """
        degrees = np.broadcast_to(degrees, variances.shape)
        with np.errstate(invalid="ignore", divide="ignore"):
            own_share = 1 - trust * (1 - degrees / (degrees + self.degrees))
            total_degrees = np.minimum(degrees / own_share, self.most_degrees)
        return own_share * variances + (1 - own_share) * self.variance, total_degrees

    def trust(self, variances: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        """For each feature: the share of variances as extreme that the prior expects, over the share that is seen.

        It is near 0 for one that varies far more than the rest, as a probe on a genetic variant does.
        """
        tails = special.fdtrc(degrees, min(self.degrees, self.most_degrees), variances / self.variance)
        ordered = np.sort(tails[~np.isnan(tails)])
        seen = (np.searchsorted(ordered, tails, side="right") - 0.5) / max(len(ordered), 1)
        return np.where(np.isnan(tails), 1, np.minimum(1, tails / seen))


def log_bias(degrees: np.ndarray | float) -> np.ndarray:
    """The mean of log(estimated variance / true variance)."""
    return special.digamma(degrees / 2) - np.log(degrees / 2)


def _inverse_trigamma(value: float) -> float:
    root = optimize.brentq(lambda log: special.polygamma(1, np.exp(log)) - value, *np.log(_DEGREES_SEARCHED))
    return float(np.exp(root))

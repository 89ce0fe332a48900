"""A block of probes as the values that are tested and reported."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.inference.differential.linear import LinearModel
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.parallel.blocks import evenly_spaced

EDGE = 0.001  # Nearer to 0 or 1 than this, an M-value would turn rounding into a large difference.
FENCE = 3  # Interquartile ranges beyond the quartiles.
_OUTLYING_SHARE = 0.02
_FEWEST_OUTLIERS = 2
_MOST_FOR_OVERDISPERSION = 2000  # Sites.
_OVERDISPERSION_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Values:
    """Probes by samples. NaN is missing."""

    tested: np.ndarray  # M-values, but for reads.
    betas: np.ndarray
    weights: np.ndarray | None
    has_outliers: np.ndarray  # For each probe.


@dataclass(frozen=True)
class ArrayReading:
    """Betas, percentages or M-values. Outliers are found without the labels, so they cannot favour a group."""

    scale: str
    most_outliers: int  # On each side. More values than this, far from the rest, are a cluster and stay.

    @classmethod
    def of(cls, scale: str, question: Question) -> "ArrayReading":
        n_samples = len(question.batch)
        smallest_group = n_samples // 2 if question.variable.is_numeric else question.variable.sizes.min()
        most = max(_FEWEST_OUTLIERS, int(_OUTLYING_SHARE * n_samples))
        return cls(scale, min(most, (smallest_group - 1) // 2))

    def __call__(self, probes: Probes) -> Values:
        if self.scale == "m-values":
            betas = special.expit(probes.logits(self.scale))
        else:
            betas = probes.values / 100 if self.scale == "percent" else probes.values.astype(float)
        inside = betas.clip(EDGE, 1 - EDGE)
        m_values = np.log2(inside / (1 - inside))
        low, high = self._fences(m_values)
        outlying = (m_values < low) | (m_values > high)
        has_outliers = outlying.any(axis=1)
        kept = np.where(outlying, np.nan, m_values)[has_outliers]
        lowest = np.nanmin(kept, axis=1, keepdims=True)
        highest = np.nanmax(kept, axis=1, keepdims=True)
        m_values[has_outliers] = m_values[has_outliers].clip(lowest, highest)
        betas[outlying] = special.expit(m_values[outlying] * np.log(2))
        return Values(m_values, betas, None, has_outliers)

    def _fences(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ordered = np.sort(values, axis=1)
        last = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True) - 1, 0)

        def from_each_end(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return np.take_along_axis(ordered, steps, 1), np.take_along_axis(ordered, last - steps, 1)

        lower_quartile, upper_quartile = from_each_end(last // 4)
        lowest_kept, highest_kept = from_each_end(np.minimum(self.most_outliers, last // 4))
        reach = np.where(upper_quartile > lower_quartile, FENCE * (upper_quartile - lower_quartile), np.inf)
        return np.minimum(lower_quartile - reach, lowest_kept), np.maximum(upper_quartile + reach, highest_kept)


@dataclass(frozen=True)
class ReadsReading:
    """Methylated reads. Their share is tested, in units of its binomial spread.

    An M-value would not do: 5 of 5 reads give a smaller one than 50 of 50, so coverage would pass for methylation.
    """

    overdispersion: float  # The correlation between a sample's reads at a site.

    @classmethod
    def of(cls, drawn: Probes, model: LinearModel) -> "ReadsReading":
        """With the overdispersion at which the mean site's residuals are as large as the beta-binomial expects."""
        assert drawn.coverage is not None
        some = evenly_spaced(len(drawn), _MOST_FOR_OVERDISPERSION)
        probes = Probes(drawn.ids[some], drawn.values[some], drawn.coverage[some])

        def excess(overdispersion: float) -> float:
            values = cls(overdispersion)(probes)
            variances = model.fit(values.tested, values.weights).residual_variance
            varying = variances[variances > 0]
            return float(varying.mean()) - 1 if len(varying) else 0.0

        if excess(0.0) <= 0:
            return cls(0.0)
        if excess(1.0) >= 0:
            return cls(1.0)
        return cls(optimize.brentq(excess, 0.0, 1.0, xtol=_OVERDISPERSION_TOLERANCE))

    def __call__(self, probes: Probes) -> Values:
        assert probes.coverage is not None
        reads = np.where((probes.coverage > 0) & ~np.isnan(probes.values), probes.coverage, np.nan)
        betas = probes.values / reads
        weights = np.nan_to_num(reads / (1 + (reads - 1) * self.overdispersion))
        mean = np.nansum(weights * betas, axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True).clip(1)
        spread = np.sqrt(np.maximum(mean * (1 - mean), np.finfo(float).eps))
        return Values((betas - mean) / spread, betas, weights, np.zeros(len(probes), bool))

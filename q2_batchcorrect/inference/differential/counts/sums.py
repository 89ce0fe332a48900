"""A score's sum over the contrast, and how that sum would vary by chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.scores import Score
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.stats.tails import shuffled_cumulants

TINY = 1e-20


@dataclass(frozen=True)
class ScoreSums:
    """Arrays are by feature, or batches by features."""

    comparison: Comparison
    residuals: np.ndarray  # Units by features.
    batch_rate: np.ndarray  # The sum's response to one unit of log fold change.

    @classmethod
    def of(cls, comparison: Comparison, block: Block, score: Score) -> "ScoreSums":
        features = block.cell_features()
        dense = np.zeros((block.n_samples, len(block)))
        dense[block.rows, features] = score.values
        places = comparison.sample_batch[block.rows] * len(block) + features
        weighted = comparison.sample_weights[block.rows] * score.rates
        rates = np.bincount(places, weighted, comparison.n_batches * len(block))
        return cls(comparison, comparison.residuals(dense), rates.reshape(-1, len(block)))

    @cached_property
    def total(self) -> np.ndarray:
        return self.comparison.contrast @ self.residuals

    @cached_property
    def rate(self) -> np.ndarray:
        return self.batch_rate.sum(axis=0)

    @cached_property
    def squares(self) -> np.ndarray:
        return self.residuals**2

    @cached_property
    def variance(self) -> np.ndarray:
        return self.comparison.variance_weights @ self.squares + TINY

    @cached_property
    def can_move(self) -> np.ndarray:
        return (self.rate > 0) & (self.variance > 2 * TINY)

    @cached_property
    def unexplained(self) -> np.ndarray:
        """The residuals, less the variable's effect."""
        contrast = self.comparison.contrast
        return self.residuals - np.outer(contrast, self.total / (contrast @ contrast))

    @property
    def uneven_noise(self) -> np.ndarray:
        """The sandwich variance, which holds where one side of the contrast is the noisier."""
        return self.comparison.sandwich_weights @ self.unexplained**2

    def correlation(self, other: "ScoreSums") -> np.ndarray:
        shared = self.comparison.variance_weights @ (self.residuals * other.residuals)
        return shared / np.sqrt(self.variance * other.variance)

    def shape(self) -> tuple[np.ndarray, np.ndarray]:
        """Skew and excess kurtosis, when labels are shuffled within batches or paired changes take random signs."""
        contrast = self.comparison.contrast
        if self.comparison.is_paired:
            fourth = contrast**4 @ self.squares**2
            return np.zeros(len(fourth)), -2 * fourth / (contrast**2 @ self.squares + TINY) ** 2
        sums = self.comparison.units.sums
        values = [sums @ self.squares, sums @ (self.squares * self.residuals), sums @ self.squares**2]
        second, third, fourth = shuffled_cumulants(self.comparison.powers, values, self.comparison.sizes)
        return third / (second + TINY) ** 1.5, fourth / (second + TINY) ** 2

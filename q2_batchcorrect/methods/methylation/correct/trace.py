"""With many small batches, leave as much of their differences as a later test needs to stay honest."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.methods.methylation.correct.layout import Layout, further_basis
from q2_batchcorrect.methods.methylation.screening import trace_to_leave


@dataclass(frozen=True)
class Trace:
    layout: Layout
    axes: np.ndarray  # A basis of the batches' differences.
    least_statistic: float  # The batches' F statistic, after correction.

    @classmethod
    def of(cls, layout: Layout) -> "Trace":
        axes = further_basis(layout.biology_basis[:, :1], layout.levels)
        return cls(layout, axes, trace_to_leave(len(axes), axes.shape[1]))

    def share_to_remove(self, values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """For each probe, the least root of |differences - share * shifts|^2 = what must be left, up to 1."""
        if not self.least_statistic:
            return np.ones(len(values))
        noise = (self.layout.residuals(values) ** 2).sum(axis=1) / max(self.layout.spare, 1)
        differences = values @ self.axes
        moves = shifts @ (self.layout.levels.T @ self.axes)
        excess = (differences**2).sum(axis=1) - self.least_statistic * self.axes.shape[1] * noise
        along = (differences * moves).sum(axis=1)
        length = (moves**2).sum(axis=1).clip(1e-300)
        discriminant = along**2 - length * excess
        root = (along - np.sqrt(discriminant.clip(0))) / length
        return np.where(discriminant > 0, root.clip(0, 1), 1)

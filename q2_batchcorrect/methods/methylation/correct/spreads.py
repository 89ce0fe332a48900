"""How much more widely each batch's values scatter, by Levene's measure: the size of each residual."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.methods.methylation.correct.effects import Effects
from q2_batchcorrect.methods.methylation.correct.layout import Layout, weighted_means
from q2_batchcorrect.methods.methylation.correct.responses import Response

_MOST_SPREAD = 1.0  # A log ratio.
_MOST_LEVERAGE = 0.45  # A sample that all but sets its batch's mean says nothing about the spread.
# A covariate's effect leaves the residuals only past this F statistic. Were chance effects taken out, the batches
# that show them most would look tightest, and stretching those would write the label into the table.
_PLAIN_EFFECT = 12.0
_TINY = 1e-12


class Distances(NamedTuple):
    values: np.ndarray  # Each residual's size over the probe's mean size, less 1.
    weights: np.ndarray
    usual: np.ndarray  # That mean size.
    explained: np.ndarray  # The variance that the covariates took out.

    @classmethod
    def of(cls, filled: np.ndarray, weights: np.ndarray, shifts: np.ndarray, layout: Layout) -> "Distances":
        centred = filled - filled.mean(axis=1, keepdims=True)
        free = centred - shifts @ layout.levels.T
        least = (layout.residuals(filled) ** 2).sum(axis=1)
        axes = layout.biology_basis[:, 1:]
        effects = free @ axes
        effects *= effects**2 > _PLAIN_EFFECT * least[:, None] / max(layout.spare, 1)
        residuals = free - effects @ axes.T
        # As far as a batch's mean was removed, its samples were drawn towards it.
        before = ((centred - effects @ axes.T) ** 2).sum(axis=1)
        removed = ((before - (residuals**2).sum(axis=1)) / (before - least).clip(_TINY)).clip(0, 1)
        leverages = layout.leverages
        sizes = abs(residuals) / np.sqrt(1 - np.outer(removed, leverages.clip(max=_MOST_LEVERAGE)))
        weights = weights * (leverages < _MOST_LEVERAGE)
        usual = weighted_means(sizes, weights)
        values = (sizes / usual.clip(_TINY)[:, None] - 1) * (weights > 0)
        return cls(values, weights, usual, (effects**2).sum(axis=1) / len(axes))


@dataclass(frozen=True)
class Spreads:
    effects: Effects
    variance: float  # Of a batch's effect on a typical probe.

    @classmethod
    def fit(cls, response: Response, means: Effects, layout: Layout) -> "Spreads | None":
        """None if the batches are too small to have a spread."""
        if (layout.leverages < _MOST_LEVERAGE).mean() < 1 / 2:
            return None
        filled = means.layout.filled(response.values, response.weights)
        shifts = means(filled, response.weights, response.centres).effects
        values, weights, _, _ = Distances.of(filled, response.weights, shifts, layout)
        effects = Effects.fit(values, weights, response.centres, layout)
        posterior = effects(effects.layout.filled(values, weights), weights, response.centres)
        return cls(effects, float(np.median(effects.effect_variances(posterior))))

    def __call__(self, distances: Distances, centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
        filled = self.effects.layout.filled(distances.values, distances.weights)
        return whole_spreads(self.effects(filled, distances.weights, centres).effects, distances.explained, variances)


def whole_spreads(effects: np.ndarray, explained: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Log ratios of whole standard deviations, from the residuals' relative excess.

    One map serves a whole batch, and would scale the covariates' effects too. So it stretches less where they matter.
    """
    share = (1 - explained / variances.clip(_TINY)).clip(0, 1)[:, None]
    ratios = (1 + effects).clip(np.exp(-_MOST_SPREAD), np.exp(_MOST_SPREAD))
    return np.log1p(share * (ratios**2 - 1)) / 2

"""Two scores for each count, neither of which looks at the variable.

Both are a (log abundance less its batch's mean where present) + b (presence). The first takes the a and b that measure
a change of abundance best. The second gives presence more weight, for a feature that one group carries more often.
Each comes with the rate at which it grows with log abundance, which turns a difference in scores into a fold change.
"""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.reads import Depths
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.solvers.thinning import thinned

_PRIOR_CELLS = 20.0  # A batch's spread is drawn towards the feature's, as if by this many samples.
_PRIOR_SPREAD = 0.3  # A variance of logs, worth one sample, so that equal counts get no infinite weight.
_ABSENCE = 1.5  # The second score puts a zero this many more standard deviations below the present.
_LEAST_RATE = 0.05
_PRIOR_ABSENT = 0.5  # Samples, so that presence gets no infinite weight where every sample has the feature.
_TINY = 1e-12


@dataclass(frozen=True)
class Score:
    """For each non-zero cell. A zero has 0 for both."""

    values: np.ndarray
    rates: np.ndarray


class Abundances:
    """A block's non-zero cells at equal depth. Tables are features by batches."""

    def __init__(self, block: Block, comparison: Comparison, depths: Depths) -> None:
        counts = np.rint(block.values / depths.one_read[block.rows])
        level, self.seen, self.edge = thinned(counts, depths.kept[block.rows], depths.floor)
        self.places = block.cell_features() * comparison.n_batches + comparison.batch[block.rows]
        self.shape = (len(block), comparison.n_batches)
        self.sizes = np.bincount(comparison.batch, minlength=comparison.n_batches).clip(1)
        self.present = self._sums(self.seen)
        size = depths.log_thinned_size[block.rows]
        centre = self._sums(level - size * self.seen) / self.present.clip(_TINY)
        expected = size + self._cells(centre)
        self.logs = Score(level - expected * self.seen, self.seen - expected * self.edge)
        self.squares = self._sums(self.logs.values**2)
        self.spare = (self.present - 1).clip(0)
        self.spread = (self.squares.sum(axis=1) + _PRIOR_SPREAD) / (self.spare.sum(axis=1) + 1)

    def scores(self) -> tuple[Score, Score]:
        spread = self.spread[:, None]
        batch_spread = (self.squares + _PRIOR_CELLS * spread) / (self.spare + _PRIOR_CELLS)
        rate = _moderated(self._sums(self.logs.rates), self.present).clip(_LEAST_RATE, 1)
        absent = (1 - self.present / self.sizes).clip(0)
        of_logs = rate / batch_spread
        of_presence = _moderated(self._sums(self.edge), self.present * absent + _PRIOR_ABSENT * (self.present > 0))
        logs = self._cells(of_logs)
        # Where few samples have the feature, their own mean takes up part of any change.
        response = self._cells(of_logs * (1 - absent / self.present.clip(1)))
        presence = self._cells(of_presence)
        further = self._cells(_ABSENCE * of_logs * np.sqrt(batch_spread))
        first = Score(logs * self.logs.values + presence * self.seen, response * self.logs.rates + presence * self.edge)
        return first, Score(first.values + further * self.seen, first.rates + further * self.edge)

    def _sums(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.places, cells, self.shape[0] * self.shape[1]).reshape(self.shape)

    def _cells(self, table: np.ndarray) -> np.ndarray:
        return table.ravel()[self.places]


def _moderated(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each batch's ratio, drawn towards the feature's."""
    overall = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True).clip(_TINY)
    return (sums + _PRIOR_CELLS * overall) / (counts + _PRIOR_CELLS)

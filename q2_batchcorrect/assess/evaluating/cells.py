"""The groups of samples that a correction treats alike, within which a table must still be itself.

These are the combinations of the batch columns. But a chip has one sample at each position, and a group of one shows
nothing. Where combinations are so thin, samples are compared within the first column, once both tables have lost
whatever the crossed columns shift. A correction of the first column alone stretches those shifts along with the
rest, and does no harm by that, so what agrees better as it stands is compared as it stands.
"""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.data.paired import Logs, Paired
from q2_batchcorrect.design.batches import finest_columns
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.metrics.agreement import centred_in_groups, fit_lines, group_means
from q2_batchcorrect.metrics.distances import euclidean
from q2_batchcorrect.metrics.identity import distances_kept
from q2_batchcorrect.metrics.permanova import gower
from q2_batchcorrect.stats.bases import orthonormal_basis

_LEAST_KEPT = 0.5  # Of the comparisons within the first column, for the combinations to be used.
_STILL_SHIFTED = 0.5  # Of the size of a feature's raw shifts.
_TINY = 1e-9
_MOST_SWEEPS = 20
_SETTLED = 1e-3  # The root mean square of a sweep's change, on the log scale.


@dataclass(frozen=True)
class Cells:
    codes: np.ndarray
    crossed: tuple[np.ndarray, ...] = ()  # The codes of the columns whose shifts are taken out.

    @classmethod
    def of(cls, design: Design) -> "Cells":
        columns = np.column_stack([column.values for column in design.batch_columns])
        combinations, codes = np.unique(columns, axis=0, return_inverse=True)
        first, *crossed = finest_columns(design)[0]
        if len(columns) - len(combinations) >= _LEAST_KEPT * (len(columns) - len(first.sizes)):
            return cls(codes.ravel())
        return cls(first.values, tuple(column.values for column in crossed))

    def comparable(self, paired: Paired) -> Paired:
        if not self.crossed:
            return paired
        plain = [paired.before, paired.after]
        unshifted = [self._without_shifts(logs, paired.measured) for logs in plain]
        was, now = (np.linalg.norm(old.values - new.values, axis=0) for old, new in zip(plain, unshifted, strict=True))
        unshifted[1] = self._without_stretches(unshifted, paired.measured)
        is_better = self._share_new(unshifted, paired.measured) < self._share_new(plain, paired.measured)
        is_better |= now < _STILL_SHIFTED * was  # As it stands, such a feature would seem flattened.
        before, after = (
            replace(old, values=np.where(is_better, new.values, old.values))
            for old, new in zip(plain, unshifted, strict=True)
        )
        return replace(paired, before=before, after=after)

    def _without_stretches(self, pair: list[Logs], measured: np.ndarray) -> Logs:
        """A correction may also change each position's spread. That is undone where a feature would seem replaced."""
        chosen = np.flatnonzero(self._share_new(pair, measured) > thresholds.MOSTLY_NEW)
        if not len(chosen):
            return pair[1]
        weights = measured[:, chosen].astype(np.float32)
        before, after = (centred_in_groups(logs.values[:, chosen], weights, self.codes) for logs in pair)
        evened = after.copy()
        for codes in self.crossed:
            evened *= np.sqrt(
                group_means(before**2, weights, codes) / group_means(evened**2, weights, codes).clip(_TINY)
            )
        evened *= np.linalg.norm(after, axis=0) / np.linalg.norm(evened, axis=0).clip(_TINY)  # A flat one stays flat.
        values = pair[1].values.copy()
        values[:, chosen] += evened - after
        return replace(pair[1], values=values)

    def _share_new(self, pair: list[Logs], measured: np.ndarray) -> np.ndarray:
        """Of each feature's variation within cells."""
        before, after = pair
        lines = fit_lines(before.values, after.values, np.zeros_like(before.values), measured, self.codes)
        return lines.added.sum(axis=0) / lines.squares_after.sum(axis=0).clip(_TINY)

    def _without_shifts(self, logs: Logs, measured: np.ndarray) -> Logs:
        """Least squares on the measured values, by taking out each column's means in turn."""
        weights = measured.astype(np.float32)
        rest = logs.values - group_means(logs.values, weights, self.codes)
        shifts = np.zeros_like(rest)
        for _ in range(_MOST_SWEEPS):
            change = np.zeros_like(rest)
            for codes in self.crossed:
                change += group_means(rest - change, weights, codes)
            shifts += change
            rest -= change
            rest -= group_means(rest, weights, self.codes)
            if np.mean(change**2) < _SETTLED**2:
                break
        return replace(logs, values=logs.values - shifts * weights)

    def distances_kept(self, before: np.ndarray, after: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """Of the distances between these `rows`."""
        plain = distances_kept(before, after, self.codes[rows])
        if not self.crossed:
            return plain
        return max(plain, distances_kept(self._unshifted(before, rows), self._unshifted(after, rows), self.codes[rows]))

    def _unshifted(self, distances: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """Only the distances within a cell keep their meaning."""
        indicators = [codes[rows, None] == np.unique(codes[rows]) for codes in (self.codes, *self.crossed)]
        basis = orthonormal_basis(np.hstack(indicators).astype(float))
        products = gower(distances)
        products = products - basis @ (basis.T @ products)
        return euclidean(products - products @ basis @ basis.T)

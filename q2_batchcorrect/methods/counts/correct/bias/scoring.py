"""Turn shares into scores that depth does not move (see `rarefying.py`), with a trial bias taken out."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.methods.counts.correct.bias.contrasts import COMMON, Contrasts, Terms, centred
from q2_batchcorrect.methods.counts.correct.bias.rarefying import Reads, shift_scores
from q2_batchcorrect.solvers.bias import rescale
from q2_batchcorrect.stats.shares import sample_totals
from q2_batchcorrect.stats.variables import Variable

_MOST_SAMPLES = 0.8  # The share of a batch's samples that can show its floor.
_COARSEST = 0.01  # A sample's smallest share marks a limit of detection only if it is below this.
_FINE = 1e-7  # The share of one read in a sample that shows no such limit.
_MISFIT = (1.5, 3.0)  # Mean F statistics: one that sampling noise can give, and one that leaves no doubt.
_LARGEST_F = 30  # So that one feature cannot decide the misfit.
_HALF_TRUST = 2  # With this many non-zeros in a batch, half of the first guess is kept.


class Scores(NamedTuple):
    """Samples by features, with a cell for each non-zero share."""

    steadiest: sparse.csc_matrix
    plain: sparse.csc_matrix

    def blend(self, misfit: float) -> sparse.csc_matrix:
        return self._holding(misfit * self.plain.data + (1 - misfit) * self.steadiest.data)

    def difference(self) -> sparse.csc_matrix:
        return self._holding(self.plain.data - self.steadiest.data)

    def _holding(self, data: np.ndarray) -> sparse.csc_matrix:
        """Adding the matrices themselves would drop the cells that come to zero."""
        return sparse.csc_matrix((data, self.plain.indices, self.plain.indptr), self.plain.shape)


def read_sequencing(table: Table, batch: Variable) -> Reads:
    """A sample that lacks some features was read about as deeply as its smallest share shows."""
    smallest = table.smallest_shares
    limited = _is_limited(table)
    grains = grains_of(table)
    floors = pd.Series(np.where(limited, smallest, grains)).groupby(batch.values).quantile(_MOST_SAMPLES)
    return Reads(batch.values, batch.sizes.astype(float), grains, floors.to_numpy())


def grains_of(table: Table) -> np.ndarray:
    """Each sample's share of one read."""
    if table.holds_counts:
        return 1 / table.totals
    return np.where(_is_limited(table), _steps(table), np.minimum(_FINE, table.smallest_shares))


def _is_limited(table: Table) -> np.ndarray:
    return (table.richness < table.values.shape[1]) & (table.smallest_shares < _COARSEST)


def _steps(table: Table) -> np.ndarray:
    """The least step between each sample's shares. If they were made from counts, it is one read."""
    by_row = table.values.tocsr()
    rows = np.repeat(np.arange(by_row.shape[0]), np.diff(by_row.indptr))
    ordered = by_row.data[np.lexsort((by_row.data, rows))] / table.totals[rows]
    steps = np.diff(ordered, prepend=0)
    steps[by_row.indptr[:-1]] = ordered[by_row.indptr[:-1]]
    return np.minimum.reduceat(np.where(steps > 1e-9 * ordered, steps, np.inf), by_row.indptr[:-1])


@dataclass(frozen=True)
class Scorer:
    terms: Terms
    reads: Reads
    raw_yardsticks: np.ndarray  # Each sample's share in features that two or more batches have.
    yardsticks: np.ndarray  # The same without the bias.
    misfit: float = 1.0  # How much of the score is the plain one.
    typical: float = np.nan  # As in `Contrasts`.

    @classmethod
    def of(cls, terms: Terms, reads: Reads, pilot: sparse.csc_matrix, rest: sparse.csc_matrix) -> "Scorer":
        totals = (sample_totals(pilot) + sample_totals(rest)).clip(1e-12)
        return cls(terms, reads, totals, totals)

    def uncorrected(self) -> "Scorer":
        return replace(self, yardsticks=self.raw_yardsticks, misfit=1.0)

    def measured_by(self, shares: sparse.csc_matrix, log_bias: np.ndarray) -> "Scorer":
        """With these features' bias taken out of the yardsticks."""
        factors = np.exp(-log_bias.T, order="C")
        scratch = np.empty(shares.nnz)
        before, after = rescale(shares.indptr, shares.indices, shares.data, self.terms.batch, factors, scratch).T
        return replace(self, yardsticks=((self.raw_yardsticks - before).clip(0) + after).clip(1e-12))

    def floors(self) -> np.ndarray:
        """Each batch's floor, over its mean yardstick."""
        return self.reads.floors * self.reads.sizes / (self.terms.members @ self.yardsticks)

    def seen(self, shares: sparse.csc_matrix) -> np.ndarray:
        """Batches by features: whether the batch has the feature."""
        return (self.terms.members @ shares).toarray() > 0

    def first_guess(self, shares: sparse.csc_matrix, seen: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray:
        """The logs of the batches' mean shares, drawn in where a batch has few non-zeros."""
        means = (self.terms.members.multiply(1 / self.yardsticks) @ shares).toarray() / self.terms.sizes
        non_zeros = (self.terms.members @ shares.sign()).toarray()
        trust = non_zeros / (non_zeros + _HALF_TRUST)
        logs = centred(np.log(means, where=seen, out=np.zeros_like(means)), trust)
        if offsets is None:
            offsets = ((trust * logs).sum(axis=1) / trust.sum(axis=1).clip(1e-9))[:, None]
        return trust * centred(logs - offsets, trust)

    def scores(self, shares: sparse.csc_matrix, log_bias: np.ndarray) -> Scores:
        starts, rows = shares.indptr, shares.indices
        factors = np.exp(-log_bias.T, order="C")
        steadiest, plain = shift_scores(starts, rows, shares.data, factors, self.yardsticks, self.reads, self.floors())
        return Scores(
            sparse.csc_matrix((steadiest, rows, starts), shares.shape),
            sparse.csc_matrix((plain, rows, starts), shares.shape),
        )

    def blended(
        self, shares: sparse.csc_matrix, seen: np.ndarray, log_bias: np.ndarray
    ) -> tuple["Scorer", sparse.csc_matrix]:
        """A scorer with the misfit of these features, and its scores.

        Under a pure bias both scores agree. Where batches also differ in what they detect, the plain one is the one
        to level, so it is trusted as far as the two disagree by more than chance.
        """
        scores = self.scores(shares, log_bias)
        differences = Contrasts.of(scores.difference(), self.terms, seen)
        statistics = differences.batch_statistics(differences.adjusted())
        weights = np.sqrt(np.asarray(shares.sum(axis=0)).ravel()) * (np.diff(shares.indptr) >= COMMON)
        disagreement = weights @ np.nan_to_num(statistics).clip(0, _LARGEST_F) / (weights.sum() or 1)
        misfit = float(np.interp(disagreement, _MISFIT, (0, 1)))
        return replace(self, misfit=misfit), scores.blend(misfit)

    def contrasts(self, shares: sparse.csc_matrix, seen: np.ndarray, log_bias: np.ndarray) -> Contrasts:
        """Whose means hold the trial bias again."""
        found = Contrasts.of(self.scores(shares, log_bias).blend(self.misfit), self.terms, seen)
        return replace(found, means=found.means + log_bias, typical=self.typical)

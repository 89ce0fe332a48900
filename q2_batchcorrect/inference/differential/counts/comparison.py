"""One contrast as a weighted sum over independent units: samples or, where they are repeated, subjects."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from q2_batchcorrect.stats.bases import added_basis

_LEAST_WITHIN_SUBJECTS = 0.25  # Of the variable's variation, for subjects to be compared with themselves.
_ROUNDING = 1e-9
_MOST_LEVERAGE = 0.9


@dataclass(frozen=True)
class Groups:
    codes: np.ndarray
    sums: sparse.csr_matrix  # Groups by members.
    means: sparse.csr_matrix

    @classmethod
    def of(cls, codes: np.ndarray, weights: np.ndarray | None = None, count: int | None = None) -> "Groups":
        weights = np.ones(len(codes)) if weights is None else weights
        places = (codes, np.arange(len(codes)))
        shape = (count or codes.max() + 1, len(codes))
        shares = weights / np.bincount(codes, weights)[codes]
        return cls(codes, sparse.csr_matrix((weights, places), shape), sparse.csr_matrix((shares, places), shape))

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - (self.means @ values)[self.codes]


@dataclass(frozen=True)
class Comparison:
    variable: np.ndarray  # By sample.
    batch: np.ndarray
    strata: Groups  # Samples are compared within these: batches, or subjects if paired.
    subjects: Groups | None
    is_paired: bool
    basis: np.ndarray  # Orthonormal, for the adjusters.
    units: Groups  # Each unit's batch: that of its first sample.

    @classmethod
    def of(cls, variable: np.ndarray, batch: np.ndarray, n_batches: int, subjects: np.ndarray | None) -> "Comparison":
        strata = Groups.of(batch, count=n_batches)
        if subjects is None:
            return cls(variable, batch, strata, None, False, np.empty((len(batch), 0)), strata)
        _, firsts, codes, visits = np.unique(subjects, return_index=True, return_inverse=True, return_counts=True)
        people = Groups.of(codes)
        units = Groups.of(batch[firsts], count=n_batches)
        if people.centred(variable).var() <= _LEAST_WITHIN_SUBJECTS * strata.centred(variable).var() + _ROUNDING:
            strata = Groups.of(batch, 1 / visits[codes], n_batches)
            return cls(variable, batch, strata, people, False, np.empty((len(firsts), 0)), units)
        first_batch = batch[firsts][codes]
        moved = batch != first_batch
        crossed = np.union1d(batch[moved], first_batch[moved])
        paired = cls(variable, batch, people, people, True, np.empty((len(batch), 0)), units)
        return paired.adjusting_for((batch[:, None] == crossed).astype(float))

    def adjusting_for(self, columns: np.ndarray) -> "Comparison":
        if not columns.size:
            return self
        return replace(self, basis=np.hstack([self.basis, added_basis(self._within(columns), self.basis)]))

    @property
    def n_batches(self) -> int:
        return self.units.sums.shape[0]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Units by features, from samples by features. A paired subject's is its change along the variable."""
        residuals = self._adjusted(values)
        return self._changes @ residuals if self.is_paired else residuals

    @cached_property
    def contrast(self) -> np.ndarray:
        """Each unit's weight in the sum."""
        return self._changes @ self._own if self.is_paired else self._own

    @cached_property
    def information(self) -> np.ndarray:
        """By batch: the sum's response to one unit of effect."""
        return self.units.sums @ self.contrast**2

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.units.codes, minlength=self.n_batches).astype(float)

    @cached_property
    def leverage(self) -> np.ndarray:
        """The share of each unit's variance that the adjusters take."""
        basis = self._changes @ self.basis if self.is_paired else self.basis
        return (basis**2).sum(axis=1).clip(0, _MOST_LEVERAGE)

    @cached_property
    def batch_degrees(self) -> np.ndarray:
        """What is left in each batch to measure noise by, if the variable has no effect."""
        if self.is_paired:
            return self.units.sums @ ((self.contrast > 0) * (1 - self.leverage))
        return (self.units.sums @ (1 - self.leverage) - 1).clip(0) * (self.information > _ROUNDING)

    @property
    def degrees(self) -> float:
        return float(self.batch_degrees.sum())

    @cached_property
    def variance_weights(self) -> np.ndarray:
        """Those of the units' squared residuals in the sum's variance. Each batch has its own spread."""
        if self.is_paired:
            return self.sandwich_weights
        return (self.information / self.batch_degrees.clip(1 - _MOST_LEVERAGE))[self.units.codes]

    @cached_property
    def sandwich_weights(self) -> np.ndarray:
        of_mean = 0 if self.is_paired else 1 / self.sizes[self.units.codes]
        return self.contrast**2 / (1 - self.leverage - of_mean).clip(1 - _MOST_LEVERAGE)

    @cached_property
    def powers(self) -> list[np.ndarray]:
        return [self.units.sums @ self.contrast**power for power in (2, 3, 4)]

    @cached_property
    def sample_batch(self) -> np.ndarray:
        """The batch of each sample's unit."""
        return self.batch if self.subjects is None else self.units.codes[self.subjects.codes]

    @cached_property
    def sample_contrast(self) -> np.ndarray:
        """Each sample's weight in the sum."""
        return self._own if self.subjects is None or self.is_paired else self.subjects.means.T @ self._own

    @cached_property
    def sample_weights(self) -> np.ndarray:
        """Each sample's part in its batch's information, with the two sides of the contrast counting equally."""
        weights = np.abs(self.sample_contrast)
        totals = np.bincount(self.sample_batch, weights, self.n_batches)
        return weights * (self.information / totals.clip(_ROUNDING))[self.sample_batch]

    @cached_property
    def _own(self) -> np.ndarray:
        """The part of the variable that nothing else determines."""
        own = self._adjusted(self.variable)
        return own * (np.abs(own) > _ROUNDING)

    @cached_property
    def _changes(self) -> sparse.csr_matrix:
        lengths = np.sqrt(self.strata.sums @ self._own**2).clip(_ROUNDING)
        return self.strata.sums @ sparse.diags(self._own / lengths[self.strata.codes])

    def _within(self, values: np.ndarray) -> np.ndarray:
        values = self.strata.centred(values)
        return values if self.subjects is None or self.is_paired else self.subjects.means @ values

    def _adjusted(self, values: np.ndarray) -> np.ndarray:
        values = self._within(values)
        if self.basis.size:
            values -= self.basis @ (self.basis.T @ values)
        return values

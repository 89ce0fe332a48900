"""A study's batches, covariates and repeated samples, as the matrices that every probe is regressed on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from q2_batchcorrect.design.batches import finest_columns
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.stats.bases import orthonormal_basis

_FILLING_ROUNDS = 4


@dataclass(frozen=True)
class Layout:
    """Matrices have a row for each sample. A level is one batch of one batch column."""

    levels: np.ndarray  # Indicators, for all batch columns side by side.
    column_of_level: np.ndarray
    is_finest: np.ndarray  # For each level: no other column is nested in its column.
    covariates: np.ndarray  # Centred.
    families: np.ndarray  # For each covariate column: those with one number affect a probe together or not at all.
    always_protects: bool
    factors: np.ndarray  # Biology that no covariate records.
    whitener: sparse.csr_matrix | None = None  # Makes the samples of one subject or specimen independent.

    @classmethod
    def of(cls, design: Design, always_protects: bool) -> "Layout":
        pieces = [np.eye(len(column.sizes))[column.values] for column in design.batch_columns]
        finest = [column.name for column in finest_columns(design)[0]]
        is_finest = np.array([column.name in finest for column in design.batch_columns])
        column_of_level = np.repeat(np.arange(len(pieces)), [piece.shape[1] for piece in pieces])
        return cls(
            levels=np.hstack(pieces),
            column_of_level=column_of_level,
            is_finest=is_finest[column_of_level],
            covariates=design.matrix - design.matrix.mean(axis=0),
            families=design.families[design.owners],
            always_protects=always_protects,
            factors=np.empty((len(design.matrix), 0)),
        )

    def with_factors(self, factors: np.ndarray) -> "Layout":
        return replace(self, factors=factors)

    def whitened(self, columns: np.ndarray) -> np.ndarray:
        return columns if self.whitener is None else self.whitener @ columns

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.levels.sum(axis=0)

    @cached_property
    def everything(self) -> np.ndarray:
        return np.hstack([self.levels, self.covariates, self.factors])

    @cached_property
    def basis(self) -> np.ndarray:
        return orthonormal_basis(self.everything)

    @cached_property
    def biology_basis(self) -> np.ndarray:
        """Of the mean and the covariates."""
        return orthonormal_basis(np.c_[np.ones(len(self.levels)), self.covariates])

    @cached_property
    def leverages(self) -> np.ndarray:
        """Of the batches alone."""
        return (orthonormal_basis(self.levels) ** 2).sum(axis=1)

    @property
    def spare(self) -> int:
        return len(self.levels) - self.basis.shape[1]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Of least squares on everything. `values` are probes by samples, as everywhere in this package."""
        return values - (values @ self.basis) @ self.basis.T

    def centred(self, effects: np.ndarray) -> np.ndarray:
        """Effects (probes by levels) that average to nothing over the samples, in each batch column."""
        same_column = self.column_of_level[:, None] == self.column_of_level
        return effects - effects @ (same_column * self.sizes[:, None] / len(self.levels))

    def filled(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Values whose plain least squares fit is about the weighted one. A missing value has weight 0."""
        partial = np.flatnonzero((weights < 1).any(axis=1))
        if not len(partial):
            return values
        weight = weights[partial]
        given = np.where(weight > 0, values[partial], 0)
        fitted = np.zeros(given.shape) + weighted_means(given, weight)[:, None]
        for column in range(self.column_of_level.max() + 1):
            levels = self.levels[:, self.column_of_level == column]
            fitted += ((weight * (given - fitted)) @ levels / (weight @ levels).clip(1e-12)) @ levels.T
        for _ in range(_FILLING_ROUNDS):
            fitted += ((weight * (given - fitted)) @ self.basis) @ self.basis.T
        filled = values.copy()
        filled[partial] = fitted + weight * (given - fitted)
        return filled

    def known_shares(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.levels / self.sizes

    def evened(self, filled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A mean of few values is noisier. Draw each in, until it is as noisy as if its level had every value."""
        partial = np.flatnonzero((weights < 1).any(axis=1))
        if not len(partial):
            return filled
        rest = less(filled[partial].T, self._unbatched_basis).T
        rest -= weighted_means(rest, weights[partial])[:, None]
        excess = rest @ self.levels / self.sizes * (1 - np.sqrt(self.known_shares(weights[partial])))
        evened = filled.copy()
        evened[partial] -= (excess * self.is_finest) @ self.levels.T
        return evened

    @cached_property
    def _unbatched_basis(self) -> np.ndarray:
        return orthonormal_basis(np.c_[self.biology_basis, self.factors])


def weighted_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (np.where(weights > 0, values, 0) * weights).sum(axis=1) / weights.sum(axis=1).clip(1e-12)


def less(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What an orthonormal basis leaves of some columns."""
    return columns - basis @ (basis.T @ columns)


def further_basis(basis: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What the columns add to an orthonormal basis."""
    return orthonormal_basis(np.c_[basis, columns])[:, basis.shape[1] :]

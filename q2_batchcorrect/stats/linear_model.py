"""F-tests of batch and of each covariate, each given the others, for many features at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from q2_batchcorrect.stats.bases import added_basis, orthonormal_basis

_ROUNDING = 1e-12  # Of a feature's sum of squares.


@dataclass(frozen=True)
class TermTests:
    """Terms are the batch and then each covariate. Indicators stay sparse, so many batches cost little."""

    batch_basis: sparse.csr_matrix  # Batches by samples, orthonormal.
    centred: np.ndarray  # Orthonormal bases, samples by columns: the covariates less their mean,
    within: np.ndarray  # less their batch means,
    unique: tuple[np.ndarray, ...]  # and what each adds to the batches and the other covariates.

    @classmethod
    def of(
        cls, batch: np.ndarray, columns: np.ndarray, within: np.ndarray, tested: Sequence[np.ndarray]
    ) -> "TermTests":
        """`within` is the `columns` less their batch means. `tested` has a mask of them for each covariate."""
        sizes = np.bincount(batch)
        batch_basis = sparse.csr_matrix((sizes[batch] ** -0.5, (batch, np.arange(len(batch)))))
        centred = orthonormal_basis(columns - columns.mean(axis=0))
        unique = tuple(added_basis(within[:, mask], orthonormal_basis(within[:, ~mask])) for mask in tested)
        return cls(batch_basis, centred, orthonormal_basis(within), unique)

    @property
    def degrees(self) -> np.ndarray:
        batch = self.batch_basis.shape[0] - 1 + self.within.shape[1] - self.centred.shape[1]
        return np.array([batch, *(basis.shape[1] for basis in self.unique)])

    @property
    def spare(self) -> int:
        return self.batch_basis.shape[1] - self.batch_basis.shape[0] - self.within.shape[1]

    def f_statistics(self, values: sparse.spmatrix | np.ndarray) -> np.ndarray:
        """Terms by features; NaN where there is nothing to test. `values` is samples by features.

        F = (the squares that a term adds / its degrees) / (the full model's residual squares / the spare degrees).
        """
        squares = _column_squares(values)
        mean = np.asarray(values.sum(axis=0)).ravel() ** 2 / values.shape[0]
        full = _column_squares(self.batch_basis @ values) + _column_squares(self.within.T @ values)
        batch = full - mean - _column_squares(self.centred.T @ values)
        added = np.array([batch, *(_column_squares(basis.T @ values) for basis in self.unique)])
        rounding = _ROUNDING * squares
        residual = np.maximum(squares - full, rounding)
        with np.errstate(all="ignore"):
            return (added > rounding) * added / self.degrees[:, None] / (residual / self.spare)

    def tail(self, statistics: np.ndarray) -> np.ndarray:
        return np.nan_to_num(special.fdtrc(self.degrees[:, None], self.spare, statistics), nan=1)

    def p_values(self, values: sparse.spmatrix | np.ndarray) -> np.ndarray:
        return self.tail(self.f_statistics(values))


def fill_with_batch_means(values: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Features by samples, with each NaN replaced by its batch's mean or, failing that, its feature's."""
    gaps = np.flatnonzero(np.isnan(values).any(axis=1))
    if not len(gaps):
        return values
    missing = np.isnan(values[gaps])
    indicators = np.eye(batch.max() + 1)[batch]
    sums = np.nan_to_num(values[gaps]) @ indicators
    sizes = ~missing @ indicators
    overall = sums.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True).clip(1)
    means = np.where(sizes > 0, sums / sizes.clip(1), overall)
    filled = values.copy()
    filled[gaps] = np.where(missing, means[:, batch], values[gaps])
    return filled


def _column_squares(values: sparse.spmatrix | np.ndarray) -> np.ndarray:
    squares = values**2 if isinstance(values, np.ndarray) else values.power(2)
    return np.asarray(squares.sum(axis=0)).ravel()

"""F-tests of batch and of each covariate, each given the others, for many features at once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from q2_batchcorrect.design import Design, orthonormal_basis


@dataclass(frozen=True)
class TermTests:
    """Terms are the batch and then each covariate. Indicators stay sparse, so many batches cost little."""

    batch_basis: sparse.csr_matrix  # Batches by samples, orthonormal.
    centred: np.ndarray  # Orthonormal bases, samples by columns: the covariates less their mean,
    within: np.ndarray  # less their batch means,
    unique: tuple[np.ndarray, ...]  # and what each adds to the batches and the other covariates.

    @classmethod
    def of(cls, design: Design, by_family: bool = False) -> "TermTests":
        """If `by_family`, covariates that nearly determine each other are tested together, and share the result."""
        batch, samples = design.batch, np.arange(len(design.batch.values))
        batch_basis = sparse.csr_matrix((batch.sizes[batch.values] ** -0.5, (batch.values, samples)))
        within, unique = design.within_batches(design.matrix), []
        families = design.families if by_family else np.arange(len(design.covariates))
        for family in families:
            tested = families[design.owners] == family
            others, own = orthonormal_basis(within[:, ~tested]), within[:, tested]
            unique.append(orthonormal_basis(own - others @ (others.T @ own)))
        centred = orthonormal_basis(design.matrix - design.matrix.mean(axis=0))
        return cls(batch_basis, centred, orthonormal_basis(within), tuple(unique))

    @property
    def degrees(self) -> np.ndarray:
        batch = self.batch_basis.shape[0] - 1 + self.within.shape[1] - self.centred.shape[1]
        return np.array([batch, *(basis.shape[1] for basis in self.unique)])

    @property
    def spare(self) -> int:
        return self.batch_basis.shape[1] - self.batch_basis.shape[0] - self.within.shape[1]

    def f_statistics(self, values: sparse.spmatrix | np.ndarray) -> np.ndarray:
        """Terms by features; NaN where there is nothing to test. `values` is samples by features."""
        squares = _column_squares(values)
        mean = np.asarray(values.sum(axis=0)).ravel() ** 2 / values.shape[0]
        full = _column_squares(self.batch_basis @ values) + _column_squares(self.within.T @ values)
        batch = full - mean - _column_squares(self.centred.T @ values)
        added = np.array([batch, *(_column_squares(basis.T @ values) for basis in self.unique)])
        rounding = 1e-12 * squares
        with np.errstate(all="ignore"):
            return (
                (added > rounding) * added / self.degrees[:, None] / (np.maximum(squares - full, rounding) / self.spare)
            )

    def tail(self, statistics: np.ndarray) -> np.ndarray:
        return np.nan_to_num(special.fdtrc(self.degrees[:, None], self.spare, statistics), nan=1)

    def p_values(self, values: sparse.spmatrix | np.ndarray) -> np.ndarray:
        return self.tail(self.f_statistics(values))


def fill_with_batch_means(values: np.ndarray, design: Design) -> np.ndarray:
    """Features by samples, with each NaN replaced by its batch's mean or, failing that, its feature's."""
    gaps = np.flatnonzero(np.isnan(values).any(axis=1))
    if not len(gaps):
        return values
    missing, filled = np.isnan(values[gaps]), values.copy()
    indicators = np.eye(len(design.batch_labels))[design.batch.values]
    sums, sizes = np.nan_to_num(values[gaps]) @ indicators, ~missing @ indicators
    overall = sums.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True).clip(1)
    means = np.where(sizes > 0, sums / sizes.clip(1), overall)
    filled[gaps] = np.where(missing, means[:, design.batch.values], values[gaps])
    return filled


def sparse_ranks(starts: np.ndarray, values: np.ndarray, n_samples: int) -> np.ndarray:
    """Each stored value's mid-rank in its column, less the mid-rank of that column's zeros, which keeps it sparse."""
    stored = np.diff(starts)
    column = np.repeat(np.arange(len(stored)), stored)
    order = np.lexsort((values, column))
    ordered = values[order]
    firsts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]) | (column[1:] != column[:-1])][: len(order)])
    ties = np.diff(firsts, append=len(order))
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(firsts + ties / 2, ties) + np.repeat((n_samples - stored) / 2 - starts[:-1], stored)
    return ranks


def _column_squares(values: sparse.spmatrix | np.ndarray) -> np.ndarray:
    return np.asarray((values.power(2) if sparse.issparse(values) else values**2).sum(axis=0)).ravel()

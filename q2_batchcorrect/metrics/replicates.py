"""How samples of one specimen differ between batches: all in one direction, which is bias, or each in its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Crossing:
    """The model sample = specimen + batch + error, for the rows that repeat a specimen."""

    within: np.ndarray  # Rows by rows: takes each specimen's mean away.
    batches: np.ndarray  # Rows by batches: the indicators, less their specimen's mean.

    @classmethod
    def of(cls, specimens: np.ndarray, indicators: np.ndarray | sparse.spmatrix) -> "Crossing":
        together = specimens[:, None] == specimens
        within = np.eye(len(specimens)) - together / together.sum(axis=1, keepdims=True)
        return cls(within, np.asarray(within @ indicators))

    @cached_property
    def information(self) -> np.ndarray:
        """Batches by batches."""
        return self.batches.T @ self.batches

    @cached_property
    def estimator(self) -> np.ndarray:
        """Batches by rows: gives the batches' shifts by least squares."""
        return np.linalg.pinv(self.information, rcond=_RANK_TOLERANCE, hermitian=True) @ self.batches.T

    @cached_property
    def rank(self) -> int:
        return round(np.trace(self.estimator @ self.batches))

    @property
    def spare(self) -> int:
        """The errors' degrees of freedom."""
        return round(np.trace(self.within)) - self.rank

    def variances(self, products: np.ndarray) -> tuple[float, float]:
        """Of a batch's shift, and of a sample's error, from the rows' inner products. The first may be below zero.

        With no degrees of freedom to spare, half of the differences are taken for error.
        """
        total = (self.within * products).sum()
        between = np.trace(self.estimator @ products @ self.batches)
        error = max(total - between, 0) / self.spare if self.spare else between / self.rank / 2
        return float((between - self.rank * error) / np.trace(self.information)), float(error)

"""Samples and controls alike, as profiles that can be compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.stats.shares import sample_totals

NO_BATCH = -1


@dataclass(frozen=True)
class Libraries:
    ids: pd.Index
    shares: sparse.csr_matrix
    reads: np.ndarray  # For relative abundances, the depth at which the rarest feature is one read.
    batch: np.ndarray  # Codes of the study's batches, or NO_BATCH.

    @classmethod
    def of(cls, ids: pd.Index, values: sparse.spmatrix, batch: np.ndarray, holds_counts: bool) -> "Libraries":
        shares = sparse.csr_matrix(values, copy=True)
        reads = sample_totals(shares)
        shares.data /= np.repeat(reads, np.diff(shares.indptr))
        if not holds_counts:
            has_reads = reads > 0
            reads[has_reads] = 1 / np.minimum.reduceat(shares.data, shares.indptr[:-1][has_reads])
        return cls(ids, shares, reads, batch)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, chosen: np.ndarray) -> "Libraries":
        return Libraries(self.ids[chosen], self.shares[chosen], self.reads[chosen], self.batch[chosen])

    def profile(self, row: int) -> np.ndarray:
        return self.shares[row].toarray().ravel()

    def mean_profile(self) -> np.ndarray:
        return np.asarray(self.shares.mean(axis=0)).ravel()

    def overlaps(self, profile: np.ndarray) -> np.ndarray:
        """The share of each library that `profile` has too: one less the Bray-Curtis distance."""
        features = np.flatnonzero(profile)
        common = self._by_feature[:, features]
        common.data = np.minimum(common.data, np.repeat(profile[features], np.diff(common.indptr)))
        return sample_totals(common)

    @cached_property
    def _by_feature(self) -> sparse.csc_matrix:
        return self.shares.tocsc()

"""Known effects in a table of abundances."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.stats.shares import proportions

_MOST_FEATURES = 1000
_FEWEST_FEATURES = 100
_MOST_CELLS = 2_000_000
_COMMON = 0.5  # The share of samples that have a feature, for an effect on it to be measurable.
_FEWEST_CANDIDATES = 24
_PSEUDOCOUNT = 0.5


@dataclass(frozen=True)
class CountTestbed:
    table: Table
    study_of: Callable[[Table], Study]  # The user's study, with another table.
    is_whole: bool = True

    sizes: ClassVar[dict[str, float]] = {"strong": np.log(6), "weak": np.log(1.5)}
    size_words: ClassVar[dict[str, str]] = {"strong": "sixfold", "weak": "1.5-fold"}

    @classmethod
    def of(cls, table: Table, study_of: Callable[[Table], Study]) -> "CountTestbed":
        most = int(np.clip(_MOST_CELLS // len(table.sample_ids), _FEWEST_FEATURES, _MOST_FEATURES))
        if len(table.feature_ids) <= most:
            return cls(table, study_of)
        kept = np.argsort(-table.values.getnnz(axis=0), kind="stable")[:most]
        # A sample that has none of those keeps its own most abundant feature, since no method takes an empty one.
        emptied = np.flatnonzero(table.values[:, kept].getnnz(axis=1) == 0)
        if len(emptied):
            kept = np.append(kept, np.asarray(table.values.tocsr()[emptied].argmax(axis=1)))
        kept = np.unique(kept)
        narrowed = replace(table, values=table.values[:, kept], feature_ids=table.feature_ids[kept], whole=None)
        return cls(narrowed, study_of, is_whole=False)

    @property
    def study(self) -> Study:
        return self.study_of(self.table)

    @property
    def values(self) -> sparse.csc_matrix:
        return self.table.values

    @cached_property
    def candidates(self) -> np.ndarray:
        seen = self.values.getnnz(axis=0)
        common = (seen >= _COMMON * len(self.table.sample_ids)).sum()
        commonest = np.argsort(-seen, kind="stable")[: max(common, _FEWEST_CANDIDATES)]
        return np.sort(commonest[seen[commonest] > 0])

    def planted(self, features: np.ndarray, shifts: np.ndarray, rng: np.random.Generator) -> "CountTestbed":
        """By thinning, so that the counts stay as noisy as real ones, and no read is made up."""
        before = self.values[:, features].toarray()
        chances = np.exp(shifts - shifts.max(axis=0))
        after = rng.binomial(before.astype(np.int64), chances) if self.table.holds_counts else before * chances
        values = self.values.toarray()
        values[:, features] = after
        emptied = ~values.any(axis=1)
        values[np.ix_(emptied, features)] = before[emptied]
        return self.holding(values)

    def holding(self, values: np.ndarray) -> "CountTestbed":
        table = replace(self.table, values=sparse.csc_matrix(values, dtype=float), whole=None)
        return replace(self, table=table)

    def logs(self, values: sparse.csc_matrix, features: np.ndarray) -> np.ndarray:
        shares = proportions(values)[:, features].toarray()
        return np.log(shares * self.table.typical_depth + _PSEUDOCOUNT)

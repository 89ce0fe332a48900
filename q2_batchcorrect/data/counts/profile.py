"""A table as reports see it: distances, features for a classifier, and per-feature tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.pairing import detections, is_rarefied, pair_counts
from q2_batchcorrect.data.counts.seen import n_seen_in_both, seen_by_batch
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.paired import Coverage, Paired
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.metrics.distances import NAMES, SHARED, table_distances, unifrac
from q2_batchcorrect.metrics.prediction import MOST_FOREST_FEATURES, Predictors
from q2_batchcorrect.parallel.threads import column_ranges
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.ranks import rank_p_values
from q2_batchcorrect.stats.shares import proportions, sample_totals
from q2_batchcorrect.stats.variables import Variable

if TYPE_CHECKING:
    from skbio import TreeNode

_SHARED_READS = 0.5  # Of the reads in features that two or more batches have.
_MOST_COORDINATES = 600


@dataclass(frozen=True)
class CountProfile:
    values: sparse.csc_matrix
    feature_ids: pd.Index
    depth: float  # The common depth at which a pseudocount is added.
    as_counts: bool = False  # Take distances on the values as they are.
    tree: "TreeNode | None" = field(default=None, repr=False)
    shared: np.ndarray | None = None  # The features that the batches have in common, if they are to be measured.

    judged: ClassVar[tuple[str, ...]] = ("Bray-Curtis", "Aitchison", "Jaccard")
    biology_distance: ClassVar[str] = "Bray-Curtis"
    identity_distance: ClassVar[str] = "Aitchison"
    axis: ClassVar[str] = "PCo"
    unit: ClassVar[str] = "Relative abundance (zeros at the bottom)"
    log_scale: ClassVar[bool] = True
    test: ClassVar[str] = "F-tests on ranks"

    @classmethod
    def of(cls, table: Table, as_counts: bool = False, tree: "TreeNode | None" = None) -> "CountProfile":
        return cls(table.values, table.feature_ids, table.typical_depth, as_counts, tree)

    def sharing(self, design: Design) -> "CountProfile":
        """Also measuring the features that every batch has or, if those hold few reads, that most batches have."""
        n_batches = seen_by_batch(self.values, design).getnnz(axis=0)
        summed_shares = np.asarray(self.shares.sum(axis=0)).ravel()
        # The reads in features that exactly k batches have, and that at least k have.
        in_exactly = np.bincount(n_batches, summed_shares, minlength=3)
        in_at_least = np.cumsum(in_exactly[::-1])[::-1]
        fewest = np.flatnonzero(in_at_least >= _SHARED_READS * in_exactly[2:].sum()).max()
        return replace(self, shared=n_batches >= max(fewest, 2))

    def keeps_presence(self, other: "CountProfile") -> bool:
        """Rarefying loses detections too, but blindly: it does nothing to even them out between batches."""
        losses = self.losses_to(other)
        return not losses["zeros filled"] and (not losses["non-zeros zeroed"] or is_rarefied(self.values, other.values))

    def masked_alike(self, other: "CountProfile") -> tuple["CountProfile", "CountProfile"]:
        return self, other

    def paired_with(self, other: "CountProfile", design: Design) -> Paired:
        return pair_counts(self.values, other.values, self.depth)

    def coverage_in(self, other: "CountProfile", design: Design) -> Coverage:
        return detections(self.values, other.values, design)

    def like(self, values: sparse.csc_matrix) -> "CountProfile":
        return replace(self, values=values)

    def take(self, rows: np.ndarray) -> "CountProfile":
        return self if len(rows) == self.values.shape[0] else self.like(self.values[rows].sorted_indices())

    @cached_property
    def shares(self) -> sparse.csc_matrix:
        return proportions(self.values)

    def distances(self, names: Sequence[str] = NAMES) -> dict[str, np.ndarray]:
        found = table_distances(self.values if self.as_counts else self.shares * self.depth, names=names)
        if self.shared is not None:
            common = proportions(self.values[:, self.shared])
            found[SHARED] = table_distances(common, names=["Bray-Curtis"])["Bray-Curtis"]
        if self.tree is not None:
            found |= unifrac(self.shares, self.feature_ids, self.tree)
        return found

    def mixing_space(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Distances for the mixing scores: log-ratios of counts + 1. Also the log-ratios, if they are few."""
        counts = self.values if (self.values.data % 1 == 0).all() else self.shares * self.depth
        distances = table_distances(counts, pseudocount=1, names=["Aitchison"])["Aitchison"]
        if counts.shape[1] > _MOST_COORDINATES:
            return distances, None
        logs = counts.log1p().toarray()
        return distances, logs - logs.mean(axis=1, keepdims=True)

    def predictors(self, chosen_by: "CountProfile | None" = None) -> Predictors:
        commonest = np.argsort(-(chosen_by or self).values.getnnz(axis=0), kind="stable")[:MOST_FOREST_FEATURES]
        return Predictors.of(self.shares[:, np.sort(commonest)])

    def p_values(self, design: Design, options: ThreadOptions) -> np.ndarray:
        return rank_p_values(self.values, design.tests, options)

    def feature(self, index: int) -> np.ndarray:
        return self.shares[:, index].toarray().ravel()

    def change_to(self, other: "CountProfile") -> np.ndarray:
        """How far each feature moved: the mean absolute change in its relative abundance."""
        parts = column_ranges(self.values.indptr)  # The whole difference would be two more copies of the table.
        sums = [abs(other.shares[:, part] - self.shares[:, part]).sum(axis=0) for part in parts]
        return np.asarray(np.hstack(sums)).ravel() / self.values.shape[0]

    def sample_measures(self) -> dict[str, np.ndarray]:
        return {"depth": sample_totals(self.values), "richness": self.values.getnnz(axis=1)}

    def densities(self, batch: Variable) -> pd.DataFrame:
        """Empty: a density of mostly zeros shows nothing."""
        return pd.DataFrame()

    def losses_to(self, other: "CountProfile") -> dict[str, int]:
        kept = n_seen_in_both(self.values, other.values)
        return {
            "zeros filled": other.values.nnz - kept,
            "non-zeros zeroed": self.values.nnz - kept,
            "features erased": int(((self.values.getnnz(axis=0) > 0) & (other.values.getnnz(axis=0) == 0)).sum()),
            "samples emptied": int((other.values.getnnz(axis=1) == 0).sum()),
        }

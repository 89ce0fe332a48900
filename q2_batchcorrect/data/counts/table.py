"""A user's abundance table in the engine's form, and the way back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.forms import (
    dense_to_sparse,
    frame_to_sparse,
    is_sparse,
    like_biom,
    sparse_to_frame,
    with_features,
)
from q2_batchcorrect.data.counts.nesting import one_level, refuse_hidden_ranks, refuse_totals
from q2_batchcorrect.data.ids import require_numeric, sorted_ids
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.parallel.threads import reordered
from q2_batchcorrect.spec import limits
from q2_batchcorrect.stats.shares import sample_totals

_FEATURES_AT_ONCE = 128  # So that a copy of them stays in the processor's cache.


@dataclass(frozen=True)
class Table:
    """Samples by features, both sorted by ID, so that no result can depend on the user's order."""

    values: sparse.csc_matrix
    sample_ids: pd.Index
    feature_ids: pd.Index
    source: UserTable
    sample_places: np.ndarray  # The row of `values` for each of the source's samples.
    feature_places: np.ndarray
    threads: int
    notes: tuple[str, ...] = ()
    whole: "Table | None" = None  # The user's table, if this one leaves out some of its samples.

    @classmethod
    def from_user(cls, source: UserTable, threads: int = 1) -> "Table":
        if isinstance(source, pd.DataFrame):
            source = source.copy(deep=False)  # Its labels may be read after its owner has changed them.
            samples, features = source.index, source.columns
        elif hasattr(type(source), "matrix_data"):
            samples, features = source.ids("sample"), source.ids("observation")
        else:
            raise InputError(f"The table must be a pandas DataFrame or a biom.Table, not {type(source).__name__}.")
        limits.check("samples", len(samples))
        limits.check("features", len(features))
        sample_ids, sample_order = sorted_ids(samples, "sample")
        feature_ids, feature_order = sorted_ids(features, "feature")
        values = _sorted_values(source, sample_order, feature_order, threads)
        table = cls(
            values, sample_ids, feature_ids, source, np.argsort(sample_order), np.argsort(feature_order), threads
        )
        table._refuse_impossible_values()
        kept, notes = one_level(values, feature_ids)
        if not kept.all():
            narrowed = with_features(source, kept[table.feature_places])
            return replace(cls.from_user(narrowed, threads), notes=tuple(notes))
        refuse_hidden_ranks(values, feature_ids)
        refuse_totals(values, feature_ids)
        return table

    def take(self, rows: np.ndarray) -> "Table":
        values = self.values.tocsr()[rows].tocsc()
        return replace(self, values=values, sample_ids=self.sample_ids[rows], whole=self.whole or self)

    @property
    def n_excluded(self) -> int:
        return len((self.whole or self).sample_ids) - len(self.sample_ids)

    def with_left_out(self, values: sparse.spmatrix) -> sparse.csc_matrix:
        """New values for these samples, with the samples that were left out as they came."""
        if self.whole is None:
            return values.tocsc()
        rows = self.sample_ids.get_indexer(self.whole.sample_ids)
        rows = np.where(rows < 0, len(self.sample_ids) + np.arange(len(rows)), rows)
        return sparse.vstack([values, self.whole.values], format="csr")[rows].tocsc()

    @cached_property
    def totals(self) -> np.ndarray:
        return sample_totals(self.values)

    @cached_property
    def richness(self) -> np.ndarray:
        return self.values.getnnz(axis=1)

    @cached_property
    def holds_counts(self) -> bool:
        data = (self.whole or self).values.data
        return bool((data == np.floor(data)).all())

    @cached_property
    def typical_depth(self) -> float:
        """The median total or, for relative abundances, the depth at which a sample's rarest feature is one read."""
        if self.holds_counts:
            return float(np.median(self.totals))
        return float(1 / np.median(self.smallest_shares))

    @cached_property
    def smallest_shares(self) -> np.ndarray:
        """Each sample's least non-zero share."""
        by_row = self.values.tocsr()
        return np.minimum.reduceat(by_row.data, by_row.indptr[:-1]) / self.totals

    def shares(self, features: np.ndarray) -> sparse.csc_matrix:
        """Some features' shares of their whole samples. They are kept, since fitting and applying both ask."""
        key = features.tobytes()
        if key not in self._shares:
            shares = self.values[:, features]
            shares.data /= self.totals[shares.indices]
            self._shares[key] = shares
        return self._shares[key]

    @cached_property
    def _shares(self) -> dict[bytes, sparse.csc_matrix]:
        return {}

    def require_counts(self) -> None:
        if self.holds_counts:
            return
        scales = {1: "proportions", 100: "percentages", 1e6: "counts per million"}
        likely = [name for total, name in scales.items() if np.isclose(np.median(self.totals), total, rtol=0.05)]
        looks = f" The samples' totals suggest {likely[0]}." if likely else ""
        raise InputError(
            f"This method models read counts, but {self._name_cells(self.values.data % 1 != 0, 'not whole')}.{looks} "
            "Give the counts from before normalisation, or use `correct`, which also takes relative abundances."
        )

    def restore(
        self, values: sparse.spmatrix, features: np.ndarray | None = None, as_counts: bool = False
    ) -> UserTable:
        """`values` in the source's form, order and IDs. `features` masks those that it has, if not all."""
        features = np.ones(len(self.feature_ids), bool) if features is None else features
        source = self.source
        kept = features[self.feature_places]
        columns = (np.cumsum(features) - 1)[self.feature_places[kept]]
        rows, samples = self.source_order()
        if isinstance(source, pd.DataFrame) and not is_sparse(source):
            ordered = sparse.csc_matrix(values, dtype=np.int64 if as_counts else None)[:, columns]
            ordered.indices = np.argsort(rows).astype(ordered.indices.dtype)[ordered.indices]
            return pd.DataFrame(ordered.toarray(), samples, source.columns[kept], copy=False)
        values = reordered(values.tocsc(), rows, columns, self.threads)
        if not isinstance(source, pd.DataFrame):
            return like_biom(source, values.T, kept, pd.Index(source.ids("sample")).isin(samples))
        values = values.astype(np.int64) if as_counts else values
        return sparse_to_frame(values, samples, source.columns[kept])

    def source_order(self) -> tuple[np.ndarray, pd.Index]:
        """These samples' rows in the source's order, and their IDs as the source has them."""
        whole = self.whole or self
        rows = whole.sample_places
        if self.whole is not None:
            rows = self.sample_ids.get_indexer(whole.sample_ids[rows])
        labels = self.source.index if isinstance(self.source, pd.DataFrame) else pd.Index(self.source.ids("sample"))
        return rows[rows >= 0], labels[rows >= 0]

    @property
    def feature_labels(self) -> pd.Index:
        """The features as the source has them, in its order."""
        source = self.source
        return source.columns if isinstance(source, pd.DataFrame) else pd.Index(source.ids("observation"))

    def to_frame(self, values: np.ndarray) -> pd.DataFrame:
        """Dense values for these samples, in the source's order."""
        rows, labels = self.source_order()
        by_feature = np.empty(values.shape[::-1])
        for first in range(0, len(by_feature), _FEATURES_AT_ONCE):
            part = slice(first, first + _FEATURES_AT_ONCE)
            by_feature[part] = values.T[self.feature_places[part]].take(rows, axis=1)
        return pd.DataFrame(by_feature.T, labels, self.feature_labels, copy=False)

    def _refuse_impossible_values(self) -> None:
        data = self.values.data
        if not np.isfinite(data).all():
            cells = self._name_cells(~np.isfinite(data), "missing or infinite")
            raise InputError(
                f"In the table, {cells}. Write 0 where a feature was not seen. "
                "If these are methylation values, say so with the option scale."
            )
        if (data < 0).any():
            cells = self._name_cells(data < 0, "negative")
            raise InputError(
                f"In the table, {cells}. Give abundances from before any log transform. "
                "If these are methylation M-values, set scale to 'm-values'."
            )
        if (self.totals > limits.MOST_READS).any():
            deep = listed(self.sample_ids[self.totals > limits.MOST_READS])
            raise InputError(f"Samples {deep} total more than {limits.MOST_READS:.0e}. Check that these are counts.")

    def _name_cells(self, faulty: np.ndarray, fault: str) -> str:
        cell = int(np.argmax(faulty))
        sample = self.sample_ids[self.values.indices[cell]]
        feature = self.feature_ids[np.searchsorted(self.values.indptr, cell, side="right") - 1]
        verb = "is" if faulty.sum() == 1 else "are"
        example = f"{self.values.data[cell]:g} for feature '{feature}' in sample '{sample}'"
        return f"{counted(faulty.sum(), 'value')} {verb} {fault}, such as {example}"


def _sorted_values(source: UserTable, rows: np.ndarray, columns: np.ndarray, threads: int) -> sparse.csc_matrix:
    if isinstance(source, pd.DataFrame) and not is_sparse(source):
        require_numeric(source)
        return dense_to_sparse(source, rows)[:, columns]
    values = frame_to_sparse(source) if isinstance(source, pd.DataFrame) else source.matrix_data.T
    values = reordered(sparse.csc_matrix(values, dtype=float), rows, columns, threads)
    values.eliminate_zeros()
    return values

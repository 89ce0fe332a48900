"""A user's abundance table in the engine's form, and the way back."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect import limits
from q2_batchcorrect.blocks import to_columns
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.nesting import one_level, refuse_totals
from q2_batchcorrect.threads import reordered

_IF_METHYLATION = "If these are methylation values, say so with the option scale."

UserTable: TypeAlias = Any  # A DataFrame with samples in rows, or a biom.Table.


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
            samples, features = source.index, source.columns
        elif hasattr(type(source), "matrix_data"):
            samples, features = source.ids("sample"), source.ids("observation")
        else:
            raise InputError(f"The table must be a pandas DataFrame or a biom.Table, not {type(source).__name__}.")
        limits.check("samples", len(samples))
        limits.check("features", len(features))
        sample_ids, sample_order = sorted_ids(samples, "sample")
        feature_ids, feature_order = sorted_ids(features, "feature")
        values = frame_to_sparse(source) if isinstance(source, pd.DataFrame) else source.matrix_data.T
        values = reordered(sparse.csc_matrix(values, dtype=float), sample_order, feature_order, threads)
        values.eliminate_zeros()
        places = np.argsort(sample_order), np.argsort(feature_order)
        table = cls(values, sample_ids, feature_ids, source, *places, threads)
        table._refuse_impossible_values()
        kept, notes = one_level(values, feature_ids)
        if not kept.all():
            return replace(cls.from_user(_with_features(source, kept[table.feature_places]), threads), notes=(*notes,))
        refuse_totals(values, feature_ids)
        return table

    def take(self, rows: np.ndarray) -> "Table":
        values = self.values.tocsr()[rows].tocsc()
        return replace(self, values=values, sample_ids=self.sample_ids[rows], whole=self.whole or self)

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
        if features.tobytes() not in self._shares:
            shares = self._shares[features.tobytes()] = self.values[:, features]
            shares.data /= self.totals[shares.indices]
        return self._shares[features.tobytes()]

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
        kept, source = features[self.feature_places], self.source
        columns = (np.cumsum(features) - 1)[self.feature_places[kept]]
        rows, samples = self.source_order()
        values = reordered(values.tocsc(), rows, columns, self.threads)
        if not isinstance(source, pd.DataFrame):
            return _like_biom(source, values.T, kept, pd.Index(source.ids("sample")).isin(samples))
        values = values.astype(np.int64) if as_counts else values
        if _is_sparse(source):
            return sparse_to_frame(values, samples, source.columns[kept])
        return pd.DataFrame(values.toarray(), samples, source.columns[kept])

    def source_order(self) -> tuple[np.ndarray, pd.Index]:
        """These samples' rows in the source's order, and their IDs as the source has them."""
        whole = self.whole or self
        rows = self.sample_ids.get_indexer(whole.sample_ids[whole.sample_places])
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
        return pd.DataFrame(values[np.ix_(rows, self.feature_places)], labels, self.feature_labels)

    def _refuse_impossible_values(self) -> None:
        data = self.values.data
        if not np.isfinite(data).all():
            cells = self._name_cells(~np.isfinite(data), "missing or infinite")
            raise InputError(f"In the table, {cells}. Write 0 where a feature was not seen. {_IF_METHYLATION}")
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


def _with_features(source: UserTable, kept: np.ndarray) -> UserTable:
    if isinstance(source, pd.DataFrame):
        return source.loc[:, kept]
    return _like_biom(source, source.matrix_data.tocsr()[kept], kept, np.ones(source.shape[1], bool))


def _like_biom(source: Any, values: sparse.spmatrix, features: np.ndarray, samples: np.ndarray) -> Any:
    """A biom.Table of some of the source's features and samples, with all that it says of them."""
    details: dict[str, Any] = {}
    for axis, kept in (("observation", features), ("sample", samples)):
        described = source.metadata(axis=axis)
        # The library reads a tree as text, or as a handle on a closed file, but writes only a type with its text.
        groups = {
            name: each for name, each in (source.group_metadata(axis) or {}).items() if isinstance(each, str | tuple)
        }
        details |= {
            f"{axis}_ids": source.ids(axis)[kept],
            f"{axis}_metadata": described and list(compress(described, kept)),
            f"{axis}_group_metadata": {
                name: ("newick", each) if isinstance(each, str) else each for name, each in groups.items()
            },
        }
    return type(source)(values, table_id=source.table_id, type=source.type, **details)


def sorted_ids(ids: Any, noun: str) -> tuple[pd.Index, np.ndarray]:
    """The IDs as sorted text, and the order that sorts them."""
    text = pd.Index([str(name) for name in ids], dtype=object)
    if text.empty:
        raise InputError(f"The table has no {noun}s. Check that it was not filtered to nothing.")
    if text.has_duplicates:
        repeated = listed(text[text.duplicated()].unique())
        raise InputError(f"The table repeats the {noun} IDs {repeated}. Rename or merge them.")
    order = text.argsort()
    return text[order], order


def sample_totals(values: sparse.spmatrix) -> np.ndarray:
    return np.asarray(values.sum(axis=1)).ravel()


def proportions(values: sparse.csc_matrix) -> sparse.csc_matrix:
    shares = values.data / sample_totals(values)[values.indices]
    return sparse.csc_matrix((shares, values.indices, values.indptr), values.shape)


def require_same_ids(table: Any, corrected: Any) -> None:
    differences = [
        f"{counted(len(only), noun)} only in the {which}: {listed(only)}"
        for noun, first, second in (
            ("sample", table.sample_ids, corrected.sample_ids),
            ("feature", table.feature_ids, corrected.feature_ids),
        )
        for which, only in (("table", first.difference(second)), ("corrected table", second.difference(first)))
        if len(only)
    ]
    if differences:
        raise InputError(
            f"The two tables' IDs differ. There are {'; and '.join(differences)}. "
            "Filter both to the same samples and features."
        )


def require_numeric(frame: pd.DataFrame) -> None:
    if not all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes))):
        text = [name for name, kind in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
        raise InputError(
            f"The table's columns {listed(text)} are not numeric. "
            "Put sample IDs in the index, and keep labels and taxonomy out of the table."
        )


def frame_to_sparse(frame: pd.DataFrame) -> sparse.csc_matrix:
    require_numeric(frame)
    if _is_sparse(frame):
        # A pivot leaves NaN as the fill value. That is an unseen feature, like 0; any other fill is data.
        if all(kind.fill_value == 0 or pd.isna(kind.fill_value) for kind in set(frame.dtypes)):
            arrays = [column.array for _, column in frame.items()]
            starts = np.cumsum([0] + [array.npoints for array in arrays])
            values = np.concatenate([array.sp_values for array in arrays], dtype=float)
            rows = np.concatenate([array.sp_index.indices for array in arrays])
            return sparse.csc_matrix((values, rows, starts), frame.shape)
        frame = frame.sparse.to_dense()
    step = max(1, 2**22 // len(frame))  # In pieces, so that the table is never copied whole.
    pieces = (frame.iloc[:, first : first + step].astype(float) for first in range(0, frame.shape[1], step))
    return sparse.hstack([to_columns(np.ascontiguousarray(piece.to_numpy().T)) for piece in pieces], format="csc")


def sparse_to_frame(values: sparse.spmatrix, samples: Any, features: Any) -> pd.DataFrame:
    frame = pd.DataFrame.sparse.from_spmatrix(values, samples, features)
    return frame.fillna(0) if pd.isna(frame.dtypes.iloc[0].fill_value) else frame  # pandas 3 fills floats with NaN.


def _is_sparse(frame: pd.DataFrame) -> bool:
    return all(isinstance(kind, pd.SparseDtype) for kind in set(frame.dtypes))

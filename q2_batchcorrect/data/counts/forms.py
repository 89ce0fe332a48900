"""The forms that a table of abundances comes in: a DataFrame, dense or sparse, or a biom.Table."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.ids import require_numeric
from q2_batchcorrect.data.protocols import BiomTable, UserTable
from q2_batchcorrect.parallel.blocks import to_columns

# A dense table is never copied whole, and a piece of it stays in the processor's cache.
_CELLS_AT_ONCE = 2**18
_FEWEST_AT_ONCE = 16


def frame_to_sparse(frame: pd.DataFrame) -> sparse.csc_matrix:
    require_numeric(frame)
    if is_sparse(frame):
        # A pivot leaves NaN as the fill value. That is an unseen feature, like 0; any other fill is data.
        if all(dtype.fill_value == 0 or pd.isna(dtype.fill_value) for dtype in set(frame.dtypes)):
            arrays = [column.array for _, column in frame.items()]
            starts = np.cumsum([0] + [array.npoints for array in arrays])
            values = np.concatenate([array.sp_values for array in arrays], dtype=float)
            rows = np.concatenate([array.sp_index.indices for array in arrays])
            return sparse.csc_matrix((values, rows, starts), frame.shape)
        frame = frame.sparse.to_dense()
    return dense_to_sparse(frame, np.arange(len(frame)))


def dense_to_sparse(frame: pd.DataFrame, rows: np.ndarray) -> sparse.csc_matrix:
    """A numeric frame with its `rows` in this order, which costs far less to change before it is sparse."""
    step = max(_FEWEST_AT_ONCE, _CELLS_AT_ONCE // len(frame))
    pieces = []
    for first in range(0, frame.shape[1], step):
        piece = frame.iloc[:, first : first + step]
        numbers = piece.to_numpy()
        if numbers.dtype not in (np.int64, np.float64):
            numbers = piece.astype(float).to_numpy()
        pieces.append(to_columns(numbers.T.take(rows, axis=1)))
    values = sparse.hstack(pieces, format="csc")
    values.data = np.asarray(values.data, float)
    return values


def sparse_to_frame(values: sparse.spmatrix, samples: pd.Index, features: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame.sparse.from_spmatrix(values, samples, features)
    return frame.fillna(0) if pd.isna(frame.dtypes.iloc[0].fill_value) else frame  # pandas 3 fills floats with NaN.


def is_sparse(frame: pd.DataFrame) -> bool:
    return all(isinstance(dtype, pd.SparseDtype) for dtype in set(frame.dtypes))


def with_features(source: UserTable, kept: np.ndarray) -> UserTable:
    if isinstance(source, pd.DataFrame):
        return source.loc[:, kept]
    return like_biom(source, source.matrix_data.tocsr()[kept], kept, np.ones(len(source.ids()), bool))


def like_biom(source: Any, values: sparse.spmatrix, features: np.ndarray, samples: np.ndarray) -> BiomTable:
    """A biom.Table of some of the source's features and samples, with all that it says of them."""
    details = {}
    for axis, kept in (("observation", features), ("sample", samples)):
        described = source.metadata(axis=axis)
        details[f"{axis}_ids"] = source.ids(axis)[kept]
        details[f"{axis}_metadata"] = described and list(compress(described, kept))
        details[f"{axis}_group_metadata"] = _writable_groups(source.group_metadata(axis) or {})
    return type(source)(values, table_id=source.table_id, type=source.type, **details)


def _writable_groups(groups: dict[str, object]) -> dict[str, tuple[str, str]]:
    """The library reads a tree as text, or as a handle on a closed file, but writes only a type with its text."""
    writable = {}
    for name, group in groups.items():
        if isinstance(group, str):
            writable[name] = ("newick", group)
        elif isinstance(group, tuple):
            writable[name] = group
    return writable

"""AnnData as a table. The package is optional, so it is known by its attributes and never imported."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.forms import frame_to_sparse, is_sparse, sparse_to_frame
from q2_batchcorrect.data.marks import carry_mark
from q2_batchcorrect.errors import InputError

_MOST_FILLED = 0.5


class AnnotatedTable(Protocol):
    @property
    def obs_names(self) -> pd.Index: ...

    @property
    def var_names(self) -> pd.Index: ...


def is_annotated(table: object) -> bool:
    """On the type, since a DataFrame has an attribute for each column."""
    return hasattr(type(table), "obs_names") and hasattr(type(table), "var_names")


def annotated_to_frame(table: Any) -> pd.DataFrame:
    """Its X, with samples in rows."""
    values = table.X
    if values is None:
        raise InputError("The AnnData has no X. Put the uncorrected values there, as in adata.X = adata.layers[name].")
    if table.isbacked:
        values = values[:]
    if sparse.issparse(values) and not _suits_sparse_frame(values):
        values = values.toarray()
    if sparse.issparse(values):
        frame = sparse_to_frame(sparse.csc_matrix(values, copy=True), table.obs_names, table.var_names)
    else:
        frame = pd.DataFrame(np.asarray(values), table.obs_names, table.var_names)
    carry_mark(table.uns, frame.attrs)
    return frame


def like_annotated(source: Any, frame: pd.DataFrame) -> AnnotatedTable:
    """A copy of the source with the frame as its X. Features that the frame lacks leave every slot."""
    kept = source if frame.columns.equals(source.var_names) else source[:, frame.columns]
    result = kept.to_memory() if kept.isbacked else kept.copy()
    if sparse.issparse(result.X):
        values = frame_to_sparse(frame) if is_sparse(frame) else frame.to_numpy()
        values = type(result.X)(values, dtype=_common_type(frame))
    else:
        values = frame.to_numpy()
    result.X = None  # Or else the values might be cast to the type of the old ones.
    result.X = values
    carry_mark(frame.attrs, result.uns)
    return result


def _suits_sparse_frame(values: sparse.spmatrix) -> bool:
    """Such a frame takes a missing value for a zero, and saves nothing on a full table such as beta values."""
    n_samples, n_features = values.shape
    return values.nnz < _MOST_FILLED * n_samples * n_features and not np.isnan(values.data).any()


def _common_type(frame: pd.DataFrame) -> np.dtype:
    return np.result_type(*(getattr(dtype, "subtype", dtype) for dtype in set(frame.dtypes)))

"""A distance matrix and its metadata, validated and joined by sample ID."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from q2_batchcorrect.data.ids import require_numeric, sorted_ids
from q2_batchcorrect.design.cautions import design_cautions, warn_of
from q2_batchcorrect.design.joining import UserMetadata, as_frame, excluded_samples, join_metadata, text_ids
from q2_batchcorrect.design.links import Links
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.swaps import without_swaps
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.options import DesignOptions

if TYPE_CHECKING:
    from skbio import DistanceMatrix

UserDistances: TypeAlias = "pd.DataFrame | DistanceMatrix"  # The DataFrame is square.

_CELLS_AT_ONCE = 2**22
_ROUNDING = 1e-5  # Of the largest distance. Files hold only so many digits.


@dataclass(frozen=True)
class DistanceStudy:
    source: UserDistances
    matrix: np.ndarray  # In the source's order, with any excluded samples. It may be large, so it is not sorted.
    rows: np.ndarray  # Where the samples are in it.
    metadata: pd.DataFrame  # Sorted by ID.
    design: Design
    notes: tuple[str, ...]
    n_dropped: int = 0  # Excluded samples of a table, which got no distances.

    @classmethod
    def read(cls, source: UserDistances, metadata: UserMetadata, options: DesignOptions) -> "DistanceStudy":
        """Refuses a design that cannot be corrected."""
        labels, matrix = read_square(source, "The distance matrix")
        ids, order = sorted_ids(labels, "sample")
        joined, matching = join_metadata(as_frame(metadata), ids, pd.Index([]))
        excluded, notes = excluded_samples(joined, options.exclude_column, options.exclude_values)
        design = Design.read(joined[~excluded], options)
        rows = order[~excluded]
        if design.roles.replicates is not None:
            links = Links.read(joined[~excluded], design.roles.replicates.name, joined.iloc[:0])
            links = without_swaps(
                links,
                design.batch_columns,
                ids[~excluded],
                lambda some: matrix[np.ix_(rows[some], rows[some])] ** 2 / -2,
            )
            design = design.with_links(links)
            notes += map(links.account, design.batch_columns)
        design.require_correctable(ids[~excluded])
        cautions = design_cautions(design)
        warn_of(cautions)
        notes = [*design.notes, *matching, *notes, *cautions]
        return cls(source, matrix, rows, joined[~excluded], design, tuple(notes))

    @property
    def sample_ids(self) -> pd.Index:
        return self.metadata.index

    @property
    def n_excluded(self) -> int:
        return len(self.matrix) - len(self.rows) + self.n_dropped

    @property
    def source_ids(self) -> Sequence[str]:
        return self.source.index if isinstance(self.source, pd.DataFrame) else self.source.ids

    def products(self, columns: np.ndarray) -> np.ndarray:
        """For every sample of the matrix, its inner products with these sums of the study's samples."""
        spread = np.zeros((len(self.matrix), columns.shape[1]))
        spread[self.rows] = columns
        return np.vstack([self.matrix[rows] ** 2 @ spread for rows in row_blocks(len(spread))]) / -2

    def restore(self, matrix: np.ndarray) -> UserDistances:
        """In the source's form."""
        if isinstance(self.source, pd.DataFrame):
            return pd.DataFrame(matrix, self.source.index, self.source.index, copy=False)
        return type(self.source)(matrix, self.source.ids)


def row_blocks(length: int) -> Iterator[slice]:
    """Of a square matrix, few enough rows to copy."""
    step = max(1, _CELLS_AT_ONCE // length)
    return (slice(first, first + step) for first in range(0, length, step))


def read_square(source: UserDistances, name: str) -> tuple[pd.Index, np.ndarray]:
    """The IDs as text, and the distances."""
    if isinstance(source, pd.DataFrame):
        ids = text_ids(source.index)
        columns = text_ids(source.columns)
        if not sorted_ids(ids, "sample")[0].equals(columns.sort_values()):
            raise InputError(
                f"{name} must have the same samples in its rows ({listed(source.index, 3)}) and its columns "
                f"({listed(source.columns, 3)}). If it is a table of features, name a metric."
            )
        require_numeric(source)
        matrix = source.to_numpy(float)
        if not columns.equals(ids):
            matrix = matrix[:, columns.get_indexer(ids)]
    elif hasattr(source, "condensed_form"):
        ids = text_ids(source.ids)
        matrix = np.asarray(source.data, float)
    else:
        raise InputError(
            f"{name} must be a square DataFrame or a scikit-bio DistanceMatrix, not {type(source).__name__}. "
            "If it is a table of features, name a metric."
        )
    limits.check("samples in a distance matrix", len(ids))
    _refuse_impossible(matrix, ids, name)
    return ids, matrix


def _refuse_impossible(matrix: np.ndarray, ids: pd.Index, name: str) -> None:
    slack = _ROUNDING * np.nan_to_num(np.nanmax(matrix[0]), posinf=0)
    for rows in row_blocks(len(matrix)):
        block = matrix[rows]
        diagonal = np.eye(len(block), len(matrix), rows.start, bool)
        faults = {
            "is missing or infinite": ~np.isfinite(block),
            "is negative": block < 0,
            "is not zero, as a similarity's would be": diagonal & (block > slack),
            "differs from its mirror image": abs(block - matrix[:, rows].T) > slack,
        }
        for fault, cells in faults.items():
            if cells.any():
                row, column = np.unravel_index(cells.argmax(), cells.shape)
                raise InputError(
                    f"{name} is no distance matrix: the value for '{ids[rows][row]}' and '{ids[column]}' {fault}. "
                    "It must be complete and symmetric, with a zero diagonal."
                )

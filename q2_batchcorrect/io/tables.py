"""Read an abundance table from a file, and write one back the same way round."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.nesting import refuse_totals
from q2_batchcorrect.data.ids import sorted_ids
from q2_batchcorrect.design.joining import folded
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.io.biom_files import is_biom, read_biom, write_hdf5
from q2_batchcorrect.io.cells import NumberReader, is_number
from q2_batchcorrect.io.grid import Grid, open_grid
from q2_batchcorrect.io.layout import ANNOTATION, SAMPLE_HEADING, Layout
from q2_batchcorrect.io.orientation import account_for_text, samples_are_rows
from q2_batchcorrect.io.output import write_rows
from q2_batchcorrect.spec import limits


@dataclass(frozen=True)
class TableFile:
    """A table as its file lays it out."""

    name: str
    corner: str
    row_ids: list[str]
    column_ids: list[str]
    values: sparse.csr_matrix
    annotations: list[tuple[str, list[str]]] = field(default_factory=list)  # Text columns, such as the taxonomy.
    text_among_numbers: Collection[str] = ()
    samples_in_rows: bool = False
    original: biom.Table | None = None
    is_hdf5: bool = False
    whole_headings: list[str] = field(default_factory=list)  # With what a tool adds to sample IDs.
    stray_headings: list[str] = field(default_factory=list)

    @property
    def labels(self) -> set[str]:
        return {*self.row_ids, *self.column_ids, *self.whole_headings}

    @property
    def headed_by_samples(self) -> bool:
        return bool(SAMPLE_HEADING.fullmatch(self.corner.casefold()))

    def oriented(self, sample_ids: Collection[str], metadata_columns: Collection[str] = ()) -> "TableFile":
        if self.original is not None:
            return self
        known = set(sample_ids)
        if len(known.intersection(self.whole_headings)) > len(known.intersection(self.column_ids)):
            return replace(self, column_ids=self.whole_headings).oriented(sample_ids)
        in_rows = samples_are_rows(self.name, self.corner, self.row_ids, self.column_ids, sample_ids)
        if in_rows:
            _refuse_metadata(self, metadata_columns)
        account_for_text(
            self.name, self.corner, [*dict(self.annotations), *self.stray_headings], () if in_rows else sample_ids
        )
        refuse_totals(self.values.T if in_rows else self.values, pd.Index(self.row_ids if in_rows else self.column_ids))
        return replace(self, samples_in_rows=in_rows)

    def to_biom(self) -> biom.Table:
        if self.original is not None:
            return self.original
        axes = (self.column_ids, self.row_ids) if self.samples_in_rows else (self.row_ids, self.column_ids)
        sorted_ids(axes[0], "feature")
        sorted_ids(axes[1], "sample")
        return biom.Table(self.values.T if self.samples_in_rows else self.values, *axes)

    def write(self, table: biom.Table, folder: Path, name: str) -> None:
        """Write a table with this file's IDs as TSV, and as BIOM too if this file was."""
        self.holding(table).write_tsv(folder / f"{name}.tsv")
        if self.is_hdf5:
            write_hdf5(table, folder / f"{name}.biom")
        elif self.original is not None:  # JSON can hold metadata that HDF5 cannot.
            (folder / f"{name}.biom").write_text(table.to_json("q2-batchcorrect"), encoding="utf-8")

    def holding(self, table: biom.Table) -> "TableFile":
        """This layout with another table's values, for the same IDs or some of them."""
        features, samples = (list(map(str, table.ids(axis))) for axis in ("observation", "sample"))
        rows, columns = (samples, features) if self.samples_in_rows else (features, samples)
        values = sparse.csr_matrix(table.matrix_data.T if self.samples_in_rows else table.matrix_data)
        places = pd.Index(self.row_ids).get_indexer(rows)
        return replace(self, row_ids=rows, column_ids=columns, values=values, annotations=self.annotations_of(places))

    def annotations_of(self, rows: Collection[int]) -> list[tuple[str, list[str]]]:
        return [(heading, [column[row] for row in rows]) for heading, column in self.annotations]

    def write_tsv(self, path: Path) -> None:
        values = self.values.astype(np.int64) if (self.values.data % 1 == 0).all() else self.values

        def row(place: int) -> tuple[str, np.ndarray, list[str]]:
            numbers, stored = np.zeros(values.shape[1], values.dtype), slice(*values.indptr[place : place + 2])
            numbers[values.indices[stored]] = values.data[stored]
            return self.row_ids[place], numbers, [column[place] for _, column in self.annotations]

        header = [self.corner, *self.column_ids, *(heading for heading, _ in self.annotations)]
        write_rows(path, header, map(row, range(len(self.row_ids))))


def read_table(path: Path) -> TableFile:
    if not is_biom(path):
        with open_grid(path) as grid:
            return _read_grid(grid)
    table = read_biom(path)
    features, samples = (list(map(str, table.ids(axis))) for axis in ("observation", "sample"))
    values = table.matrix_data.tocsr()
    return TableFile(path.name, "feature-id", features, samples, values, original=table, is_hdf5=h5py.is_hdf5(path))


def _read_grid(grid: Grid) -> TableFile:
    layout, reader, places, stored = Layout.of(grid), NumberReader(grid.name), [], []
    headings, row_ids, texts = layout.number_headings, [], []
    limits.check("features", len(headings))
    for line, name, own_texts, cells in layout.records(grid.rows):
        row_ids.append(name)
        texts.append(own_texts)
        numbers = reader.row(cells, line, headings)
        if np.isnan(numbers).any() or not row_ids[-1]:
            heading = headings[np.isnan(numbers).argmax()] if row_ids[-1] else layout.corner
            raise InputError(
                f"{grid.name}, line {line} ('{row_ids[-1]}'), column '{heading}' has no value. "
                "Write 0 where a feature was not seen, and delete lines that are not part of the table. If these are "
                "methylation values, say so with the option scale."
            )
        places.append(np.flatnonzero(numbers).astype(np.int32))
        stored.append(numbers[places[-1]])
        limits.check("features", len(row_ids))
    reader.finish()
    if not row_ids or not headings:
        raise InputError(f"{grid.name} has no numbers under its header.")
    starts = np.cumsum([0, *map(len, places)])
    values = sparse.csr_matrix((np.concatenate(stored), np.concatenate(places), starts), (len(row_ids), len(headings)))
    _refuse_thousands_points(grid.name, values.data)
    annotations = list(zip(layout.text_headings, map(list, zip(*texts, strict=True)), strict=True))
    return TableFile(
        grid.name,
        layout.corner,
        row_ids,
        headings,
        values,
        annotations,
        layout.text_among_numbers,
        whole_headings=layout.whole_headings,
        stray_headings=layout.stray_headings,
    )


def _refuse_metadata(file: TableFile, metadata_columns: Collection[str]) -> None:
    """With samples in rows, a column of ages would pass for a feature."""
    known = set(map(folded, metadata_columns))
    shared = [heading for heading in file.column_ids if folded(heading) in known]
    if shared:
        raise InputError(
            f"{file.name} and the metadata both have the columns {listed(shared)}, which would be corrected as "
            "features. Delete them from the table or, if they are features, rename them in the metadata."
        )
    for heading, column in file.annotations:
        if heading in file.text_among_numbers or (
            any(map(is_number, column)) and not ANNOTATION.fullmatch(folded(heading))
        ):
            raise InputError(
                f"In {file.name}, column '{heading}' holds text ('{max(column, key=len)}') among numbers, so it is "
                "unclear which columns are features. Correct it, or move what describes the samples to the metadata."
            )


def _refuse_thousands_points(name: str, values: np.ndarray) -> None:
    """Counts saved as 57 and 3.301 are whole below 1,000, and have three decimals above it."""
    whole = values % 1 == 0
    if whole.all() or whole.mean() < 0.02 or values.min() < 1 or values.max() >= 1000:
        return
    if (values == values.round(3)).all() and (values != values.round(2)).any():
        raise InputError(
            f"In {name}, values such as {values[values != values.round(2)][0]:.3f} look like counts with a point "
            "between the thousands. Save the file without thousands separators or, if they are decimals, as "
            "proportions."
        )

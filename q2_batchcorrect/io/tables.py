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
from q2_batchcorrect.data.marks import generator_of
from q2_batchcorrect.design.joining import folded
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.io.biom_files import is_biom, read_biom, write_hdf5
from q2_batchcorrect.io.cells import NumberReader, is_number
from q2_batchcorrect.io.grid import Grid, open_grid
from q2_batchcorrect.io.layout import ANNOTATION, SAMPLE_HEADING, Layout
from q2_batchcorrect.io.orientation import account_for_text, samples_are_rows
from q2_batchcorrect.io.output import write_rows
from q2_batchcorrect.spec import limits

_FEWEST_WHOLE = 0.02  # Of the values, for a table to be one of counts with points between the thousands.


@dataclass(frozen=True)
class TableFile:
    """A table as its file lays it out."""

    name: str
    corner: str
    row_ids: list[str]
    column_ids: list[str]
    values: sparse.csr_matrix
    samples_in_rows: bool = False
    # Of a text file or a spreadsheet. `Layout` explains the last three.
    annotations: list[tuple[str, list[str]]] = field(default_factory=list)  # Text columns, such as the taxonomy.
    text_among_numbers: Collection[str] = ()
    whole_headings: list[str] = field(default_factory=list)
    stray_headings: Collection[str] = ()
    # Of a BIOM file.
    original: biom.Table | None = None
    is_hdf5: bool = False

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
        passed_over = [*dict(self.annotations), *self.stray_headings]
        if in_rows:
            _refuse_metadata(self, metadata_columns)
            account_for_text(self.name, self.corner, passed_over, ())
            refuse_totals(self.values.T, pd.Index(self.row_ids))
        else:
            account_for_text(self.name, self.corner, passed_over, sample_ids)
            refuse_totals(self.values, pd.Index(self.column_ids))
        return replace(self, samples_in_rows=in_rows)

    def to_biom(self) -> biom.Table:
        if self.original is not None:
            return self.original
        features, samples = (self.column_ids, self.row_ids) if self.samples_in_rows else (self.row_ids, self.column_ids)
        # These refuse repeated IDs more clearly than the library would.
        sorted_ids(features, "feature")
        sorted_ids(samples, "sample")
        return biom.Table(self.values.T if self.samples_in_rows else self.values, features, samples)

    def write(self, table: biom.Table, folder: Path, name: str) -> None:
        """Write a table with this file's IDs as TSV, and as BIOM too if this file was."""
        self.holding(table).write_tsv(folder / f"{name}.tsv")
        if self.is_hdf5:
            write_hdf5(table, folder / f"{name}.biom")
        elif self.original is not None:  # JSON can hold metadata that HDF5 cannot.
            (folder / f"{name}.biom").write_text(table.to_json(generator_of(table)), encoding="utf-8")

    def holding(self, table: biom.Table) -> "TableFile":
        """This layout with another table's values, for the same IDs or some of them."""
        features, samples = _text_ids(table)
        rows, columns = (samples, features) if self.samples_in_rows else (features, samples)
        values = sparse.csr_matrix(table.matrix_data.T if self.samples_in_rows else table.matrix_data)
        places = pd.Index(self.row_ids).get_indexer(rows)
        annotations = [(heading, [column[place] for place in places]) for heading, column in self.annotations]
        return replace(self, row_ids=rows, column_ids=columns, values=values, annotations=annotations)

    def write_tsv(self, path: Path) -> None:
        values = self.values.astype(np.int64) if (self.values.data % 1 == 0).all() else self.values

        def row(place: int) -> tuple[str, np.ndarray, list[str]]:
            stored = slice(values.indptr[place], values.indptr[place + 1])
            numbers = np.zeros(values.shape[1], values.dtype)
            numbers[values.indices[stored]] = values.data[stored]
            return self.row_ids[place], numbers, [column[place] for _, column in self.annotations]

        header = [self.corner, *self.column_ids, *(heading for heading, _ in self.annotations)]
        write_rows(path, header, map(row, range(len(self.row_ids))))


def read_table(path: Path) -> TableFile:
    if not is_biom(path):
        with open_grid(path) as grid:
            return _read_grid(grid)
    table = read_biom(path)
    features, samples = _text_ids(table)
    values = table.matrix_data.tocsr()
    return TableFile(path.name, "feature-id", features, samples, values, original=table, is_hdf5=h5py.is_hdf5(path))


def _text_ids(table: biom.Table) -> tuple[list[str], list[str]]:
    """Of the features, and of the samples."""
    return list(map(str, table.ids("observation"))), list(map(str, table.ids("sample")))


def _read_grid(grid: Grid) -> TableFile:
    layout = Layout.of(grid)
    headings = layout.number_headings
    limits.check("features", len(headings))
    reader = NumberReader(grid.name)
    row_ids = []
    texts = []
    places, non_zeros = [], []  # For each row.
    for record in layout.records(grid.rows):
        numbers = reader.row(record.numbers, record.line, headings)
        if np.isnan(numbers).any() or not record.name:
            heading = headings[np.isnan(numbers).argmax()] if record.name else layout.corner
            raise InputError(
                f"{grid.name}, line {record.line} ('{record.name}'), column '{heading}' has no value. "
                "Write 0 where a feature was not seen, and delete lines that are not part of the table. If these are "
                "methylation values, say so with the option scale."
            )
        row_ids.append(record.name)
        texts.append(record.texts)
        places.append(np.flatnonzero(numbers).astype(np.int32))
        non_zeros.append(numbers[places[-1]])
        limits.check("features", len(row_ids))
    reader.finish()
    if not row_ids or not headings:
        raise InputError(f"{grid.name} has no numbers under its header.")

    starts = np.cumsum([0, *map(len, places)])
    values = sparse.csr_matrix(
        (np.concatenate(non_zeros), np.concatenate(places), starts), (len(row_ids), len(headings))
    )
    _refuse_thousands_points(grid.name, values.data)
    return TableFile(
        grid.name,
        layout.corner,
        row_ids,
        headings,
        values,
        annotations=[(heading, [row[place] for row in texts]) for place, heading in enumerate(layout.text_headings)],
        text_among_numbers=layout.text_among_numbers,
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
        is_partly_numbers = any(map(is_number, column)) and not ANNOTATION.fullmatch(folded(heading))
        if is_partly_numbers or heading in file.text_among_numbers:
            raise InputError(
                f"In {file.name}, column '{heading}' holds text ('{max(column, key=len)}') among numbers, so it is "
                "unclear which columns are features. Correct it, or move what describes the samples to the metadata."
            )


def _refuse_thousands_points(name: str, values: np.ndarray) -> None:
    """Counts saved as 57 and 3.301 are whole below 1,000, and have three decimals above it."""
    whole = values % 1 == 0
    if whole.all() or whole.mean() < _FEWEST_WHOLE or values.min() < 1 or values.max() >= 1000:
        return
    if (values == values.round(3)).all() and (values != values.round(2)).any():
        raise InputError(
            f"In {name}, values such as {values[values != values.round(2)][0]:.3f} look like counts with a point "
            "between the thousands. Save the file without thousands separators or, if they are decimals, as "
            "proportions."
        )

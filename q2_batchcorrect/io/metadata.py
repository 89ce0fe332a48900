"""Read sample metadata: QIIME 2's format, or any table with a row for each sample."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.cells import MISSING, NumberReader, read_text
from q2_batchcorrect.io.grid import open_grid
from q2_batchcorrect.joining import folded

# Digits that a number would not keep: leading zeros, very long IDs, and IDs that a spreadsheet rounded.
_ID_LIKE = re.compile(r"0\d+|\d{16,}|\d([.,]\d+)?[eE]\+[1-9]\d")


def read_metadata(path: Path, table_labels: Collection[str] = ()) -> pd.DataFrame:
    """Indexed by the first column or, if that names none of `table_labels`, by the column that names most."""
    labels = set(map(folded, table_labels))
    with open_grid(path) as grid:
        declared, lines, rows = [""] * len(grid.header), [], []
        for line, cells in grid.rows:
            cells = [read_text(cell) for cell in cells]
            if cells[0].casefold() == "#q2:types":
                declared = [cell.casefold() for cell in cells]
            elif folded(cells[0]) in labels or not cells[0].startswith("#"):
                lines.append(line)
                rows.append(cells)
    text = pd.DataFrame(rows, lines, range(len(grid.header)), dtype=object)
    matches = [column.map(folded).isin(labels).sum() for _, column in text.items()]
    row_numbers = not grid.header[0] and matches[0] < max(matches)
    id_place = 0 if matches[0] and not row_numbers else matches.index(max(matches))
    text = text[text[id_place] != ""]  # A row with no ID, such as a footnote, belongs to no sample.
    columns = [
        _typed(path.name, grid.header[place], text[place], declared[place])
        for place in text
        if place != id_place and (place or not row_numbers)
    ]
    metadata = pd.concat([text.iloc[:, :0], *columns], axis=1)
    return metadata.set_axis(pd.Index(text[id_place], name=grid.header[id_place]), axis=0)


def _typed(file_name: str, heading: str, cells: pd.Series, declared: str) -> pd.Series:
    labels = cells.where(cells != "").rename(heading)
    if declared == "categorical":
        return labels.astype("category")
    if declared != "numeric" and (cells.str.fullmatch(_ID_LIKE).any() or cells.str.casefold().isin(MISSING).all()):
        return labels
    reader = NumberReader(file_name)
    try:
        numbers = [reader.cell(cell, line, heading) for line, cell in cells.items()]
        reader.finish()
    except InputError:
        if declared == "numeric":
            raise
        return labels
    # Python would read plate '1_2' as twelve.
    return labels if cells.str.contains("_").any() else pd.Series(numbers, cells.index, name=heading, dtype=float)

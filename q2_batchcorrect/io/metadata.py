"""Read sample metadata: QIIME 2's format, or any table with a row for each sample."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from q2_batchcorrect.design.joining import folded
from q2_batchcorrect.design.labels import Spelled
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.cells import MISSING, NumberReader, read_text
from q2_batchcorrect.io.formats import places
from q2_batchcorrect.io.grid import Grid, open_grid

# Digits that a number would not keep: leading zeros, very long IDs, and IDs that a spreadsheet rounded.
_ROUNDED = r"\d([.,]\d+)?[eE]\+[1-9]\d"
_ID_LIKE = re.compile(r"0\d+|\d{16,}|" + _ROUNDED)
_PLAIN = re.compile(r"-?\d+([.,](0+|\d*[1-9]))?")  # A spelling that the number gives back.
_MISSING_TERMS = {"insdc:missing": ("not applicable", "missing", "not collected", "not provided", "restricted access")}
# An array's sample is named by its chip and its position on the chip.
_CHIP = "sentrix_?id|sentrixbarcode(_a)?|slide"
_POSITION = "sentrix_?position(_a)?|array"
_PREFIXED_ARRAY = re.compile(r"(?:X|GSM\d+_)(\d+_R\d+C\d+)")


def read_metadata(path: Path, table_labels: Collection[str] = ()) -> pd.DataFrame:
    """Indexed by the first column or, if that names none of `table_labels`, by the column that names most."""
    labels = set(map(folded, table_labels))
    with open_grid(path) as grid:
        header = grid.header
        text, directives = _read_cells(grid, labels)

    candidates = [text[place] for place in text] + _array_names(text, header, table_labels)
    matches = [column.map(folded).isin(labels).sum() for column in candidates]
    if not max(matches):
        _require_whole_chips(path.name, text, header)
    has_row_numbers = not header[0] and matches[0] < max(matches)
    id_place = 0 if matches[0] and not has_row_numbers else matches.index(max(matches))
    ids = candidates[id_place]
    ids = ids[ids != ""]  # A row with no ID, such as a footnote, is no sample's.

    columns = [pd.DataFrame(index=ids.index)]
    for place, heading in enumerate(header):
        if place == id_place or (place == 0 and has_row_numbers):
            continue
        cells = text.loc[ids.index, place]
        missing_terms = _MISSING_TERMS.get(directives["#q2:missing"][place], ())
        cells = cells.mask(cells.isin(missing_terms), "")
        columns.append(_typed(path.name, heading, cells, directives["#q2:types"][place]))
    id_heading = header[id_place] if id_place < len(header) else "sample-id"
    return pd.concat(columns, axis=1).set_axis(pd.Index(ids, name=id_heading), axis=0)


def _read_cells(grid: Grid, labels: set[str]) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The samples' cells, by line and column number, and QIIME 2's directives for each column."""
    directives = {name: [""] * len(grid.header) for name in ("#q2:types", "#q2:missing")}
    rows = {}
    for line, cells in grid.rows:
        cells = [read_text(cell) for cell in cells]
        if cells[0].casefold() in directives:
            directives[cells[0].casefold()] = [cell.casefold() for cell in cells]
        elif folded(cells[0]) in labels or not cells[0].startswith("#"):
            rows[line] = cells
    return pd.DataFrame(list(rows.values()), list(rows), range(len(grid.header)), dtype=object), directives


def _array_names(text: pd.DataFrame, header: list[str], table_labels: Collection[str]) -> list[pd.Series]:
    """What minfi and sesame call the samples of an Illumina sheet."""
    names = [text[place].str.replace(r".*[/\\]", "", regex=True) for place in places("basename", header)]
    pairs = zip(places(_CHIP, header), places(_POSITION, header), strict=False)
    for chip, position in pairs:
        barcodes = text[chip].str.replace(r"\.0+$", "", regex=True)  # As a spreadsheet shows a number.
        arrays = (barcodes + "_" + text[position]).replace("_", "")
        names += [arrays, arrays.replace(_labels_by_array(table_labels))]
    return names


def _labels_by_array(table_labels: Collection[str]) -> dict[str, str]:
    """R puts an X before a name that starts with a digit, and GEO its accession. A repeated array matches nothing."""
    found = [(match[1], label) for label in table_labels if (match := _PREFIXED_ARRAY.fullmatch(label))]
    counts = Counter(array for array, _ in found)
    return {array: label for array, label in found if counts[array] == 1}


def _require_whole_chips(file_name: str, text: pd.DataFrame, header: list[str]) -> None:
    for place in places(_CHIP, header):
        rounded = text[place][text[place].str.fullmatch(_ROUNDED)]
        if len(rounded):
            raise InputError(
                f"{file_name}, line {rounded.index[0]}: a spreadsheet has rounded the {header[place]} to "
                f"'{rounded.iloc[0]}', so the samples cannot be matched to the table. Take the sheet as the lab sent "
                "it, or enter the barcodes again as text."
            )


def _typed(file_name: str, heading: str, cells: pd.Series, declared: str) -> pd.Series:
    """Numbers if every cell is one, and otherwise labels, unless the type is declared."""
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
    if cells.str.contains("_").any():  # Python would read plate '1_2' as twelve.
        return labels
    spelled = [
        number if pd.isna(number) or _PLAIN.fullmatch(cell) else Spelled(number, cell)
        for number, cell in zip(numbers, cells, strict=True)
    ]
    dtype = object if any(isinstance(number, Spelled) for number in spelled) else float
    return pd.Series(spelled, cells.index, name=heading, dtype=dtype)

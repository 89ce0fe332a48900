"""Read sample metadata: QIIME 2's format, or any table with a row for each sample."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from q2_batchcorrect.design.columns import Spelled
from q2_batchcorrect.design.joining import folded
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.cells import MISSING, NumberReader, read_text
from q2_batchcorrect.io.formats import places
from q2_batchcorrect.io.grid import open_grid

# Digits that a number would not keep: leading zeros, very long IDs, and IDs that a spreadsheet rounded.
_ID_LIKE = re.compile(r"0\d+|\d{16,}|\d([.,]\d+)?[eE]\+[1-9]\d")
_PLAIN = re.compile(r"-?\d+([.,](0+|\d*[1-9]))?")  # A spelling that the number gives back.
_MISSING_TERMS = {"insdc:missing": ("not applicable", "missing", "not collected", "not provided", "restricted access")}
# An array's sample is named by its chip and its position on the chip.
_CHIP, _POSITION = "sentrix_?id|sentrixbarcode(_a)?|slide", "sentrix_?position(_a)?|array"


def read_metadata(path: Path, table_labels: Collection[str] = ()) -> pd.DataFrame:
    """Indexed by the first column or, if that names none of `table_labels`, by the column that names most."""
    labels = set(map(folded, table_labels))
    with open_grid(path) as grid:
        header, lines, rows = grid.header, [], []
        directives = {"#q2:types": [""] * len(header), "#q2:missing": [""] * len(header)}
        for line, cells in grid.rows:
            cells = [read_text(cell) for cell in cells]
            if cells[0].casefold() in directives:
                directives[cells[0].casefold()] = [cell.casefold() for cell in cells]
            elif folded(cells[0]) in labels or not cells[0].startswith("#"):
                lines.append(line)
                rows.append(cells)
    text = pd.DataFrame(rows, lines, range(len(header)), dtype=object)
    candidates = [*(column for _, column in text.items()), *_array_names(text, header)]
    matches = [column.map(folded).isin(labels).sum() for column in candidates]
    row_numbers = not header[0] and matches[0] < max(matches)
    id_place = 0 if matches[0] and not row_numbers else matches.index(max(matches))
    ids = candidates[id_place][candidates[id_place] != ""]  # A row with no ID, such as a footnote, is no sample's.
    columns = []
    for place in (place for place in text if place != id_place and (place or not row_numbers)):
        cells = text.loc[ids.index, place]
        cells = cells.mask(cells.isin(_MISSING_TERMS.get(directives["#q2:missing"][place], ())), "")
        columns.append(_typed(path.name, header[place], cells, directives["#q2:types"][place]))
    metadata = pd.concat([ids.to_frame().iloc[:, :0], *columns], axis=1)
    return metadata.set_axis(pd.Index(ids, name=header[id_place] if id_place in text else "sample-id"), axis=0)


def _array_names(text: pd.DataFrame, header: list[str]) -> list[pd.Series]:
    """What minfi and sesame call the samples of an Illumina sheet."""
    names = [text[place].str.replace(r".*[/\\]", "", regex=True) for place in places("basename", header)]
    pairs = zip(places(_CHIP, header), places(_POSITION, header), strict=False)
    return names + [(text[chip] + "_" + text[position]).replace("_", "") for chip, position in pairs]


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
    if cells.str.contains("_").any():  # Python would read plate '1_2' as twelve.
        return labels
    spelled = [
        number if pd.isna(number) or _PLAIN.fullmatch(cell) else Spelled(number, cell)
        for number, cell in zip(numbers, cells, strict=True)
    ]
    kind = object if any(isinstance(each, Spelled) for each in spelled) else float
    return pd.Series(spelled, cells.index, name=heading, dtype=kind)

"""A delimited text file or a spreadsheet as a header and rows of text."""

import re
import statistics
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.rows import LOOK_AHEAD, Row, is_sheet, open_rows

_QIIME_ID_HEADING = re.compile(r"(?i:id|(sample|feature)[- ]?id)|#(Sample|OTU) ?ID|sample_name")
_WIDEST_TITLE = 5  # In cells.


@dataclass(frozen=True)
class Grid:
    name: str
    header: list[str]
    rows: Iterator[Row]  # Each as long as the header. Cells are not stripped.
    top: list[Row]  # The first few of them.
    margin: int  # Empty columns on the left, which are left out.
    lacks_corner: bool  # The file has one heading too few, as R writes it. The header has an empty one in its place.


@contextmanager
def open_grid(path: Path, whole_rows: bool = False) -> Iterator[Grid]:
    """Titles above the header and empty rows are passed over. A short line is padded, or if `whole_rows` refused."""
    with open_rows(path) as rows:
        yield _grid(path.name, rows, whole_rows and not is_sheet(path))


def _grid(name: str, rows: Iterator[Row], whole_rows: bool) -> Grid:
    rows = (row for row in rows if _width(row.cells))
    top, width = _find_table(list(islice(rows, LOOK_AHEAD)))
    if len(top) < 2 or width < 2:
        raise InputError(
            f"{name} holds no table. It needs a header and at least one row, "
            "with columns separated by tabs, commas or semicolons."
        )
    start = next(place for place, row in enumerate(top) if _is_header(row.cells, width))
    headings = top[start].cells
    header = [cell.strip() for cell in headings[: _width(headings)]]
    lacks_corner = len(header) < width
    if lacks_corner:
        header.insert(0, "")

    body = top[start + 1 :]
    margin = _margin(header, body)
    rows = _even_rows(name, chain(body, rows), margin, len(header), whole_rows)
    body = list(islice(rows, len(body)))
    return Grid(name, header[margin:], chain(body, rows), body, margin, lacks_corner)


def _find_table(top: list[Row]) -> tuple[list[Row], int]:
    """The rows among which the table starts, and its width."""
    uncommented = [row for row in top if not _is_comment(row.cells)]
    if not uncommented:
        return top, 0
    # QIIME 2's metadata has a known first heading, under any number of comments.
    first = uncommented[0]
    if _QIIME_ID_HEADING.fullmatch(first.cells[0].strip()) and _width(first.cells) > 1:
        return top[top.index(first) :], _width(first.cells)
    return top, statistics.median_high(_width(row.cells) for row in uncommented)


def _width(cells: list[str]) -> int:
    """Without the empty cells at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _is_comment(cells: list[str]) -> bool:
    first = cells[0].strip()
    return first.startswith("#") and not _QIIME_ID_HEADING.fullmatch(first)


def _is_header(cells: list[str], table_width: int) -> bool:
    """A title is narrower than the table, and one padded with separators is mostly empty."""
    width = _width(cells)
    if width >= table_width:
        return True
    # R writes no heading above row names. A title of that width would be a few phrases.
    is_one_short = width == len(cells) == table_width - 1 and width > 1
    could_be_title = width <= _WIDEST_TITLE and any(" " in cell for cell in cells[:2])
    return is_one_short and not could_be_title


def _margin(header: list[str], body: list[Row]) -> int:
    def is_empty(place: int) -> bool:
        return not header[place] and not any(row.cells[place].strip() for row in body if place < len(row.cells))

    return next(place for place in range(len(header)) if not is_empty(place))


def _even_rows(name: str, rows: Iterable[Row], margin: int, width: int, whole_rows: bool) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) != width or margin:
            if _width(cells) > width and not _is_comment(cells):
                raise InputError(
                    f"{name}, line {line}: {_width(cells)} cells, but the header has {width}. "
                    "Give every column a heading, and put quotes around a value that holds the separator."
                )
            if whole_rows and len(cells) < width:
                raise InputError(
                    f"{name}, line {line}: only {len(cells)} of the header's {width} cells. If the file was cut "
                    "short, copy it again; otherwise delete the line, or write NA for its missing values."
                )
            cells = (cells + [""] * (width - len(cells)))[margin:width]
        yield Row(line, cells)

"""A delimited text file or a spreadsheet as a header and rows of text."""

import csv
import datetime
import gzip
import logging
import re
import stat
import statistics
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from q2_batchcorrect.design.columns import label_text
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.formats import NO_DATA, OTHER_SECTIONS, SECTION

Row = tuple[int, list[str]]  # The line number and the cells.

_LOOK_AHEAD = 60  # Lines from which the separator and the header are found.
_ID_HEADING = re.compile(r"(?i:id|(sample|feature)[- ]?id)|#(Sample|OTU) ?ID|sample_name")
_SEPARATORS = "\t;,| "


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
    with reading(path):
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            yield _grid(path.name, _sheet_rows(path), whole_rows=False)
            return
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig", newline=""
        ) as file:
            body = _table_lines(file)
            lines = _top_lines(body)
            separator = max(_SEPARATORS, key=lambda candidate: _regularity(lines, candidate))
            yield _grid(path.name, _text_rows(path.name, chain(lines, body), separator), whole_rows)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever stops it being read."""
    if stat.S_ISFIFO(path.stat().st_mode) or path.is_char_device():
        raise InputError(f"{path} is a pipe, and an input may be read more than once. Save it as a file.")
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx. "
            "A compressed file's name must end in .gz, and a BIOM file's in .biom."
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path.name} is damaged, or not what its name says ({error}). Export it again.") from None


def _table_lines(lines: Iterable[str]) -> Iterator[str]:
    """Lines that are no part of the table are blanked, so that the rest keep their numbers."""
    in_other_section = False
    for line in lines:
        section = SECTION.fullmatch(line)
        was_in_other_section = in_other_section
        if section:
            in_other_section = bool(OTHER_SECTIONS.fullmatch(section[1]))
        yield "\n" if in_other_section or was_in_other_section or NO_DATA.match(line) else line


def _top_lines(lines: Iterator[str]) -> list[str]:
    """Enough to find the header in."""
    top = []
    filled = 0
    for line in lines:
        top.append(line)
        filled += bool(line.strip())
        if filled == _LOOK_AHEAD:
            break
    return top


def _text_rows(name: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """A cell may hold a line break, but not the rows that follow a stray quote."""
    reader, first = _reader(lines, separator), 1
    try:
        for cells in reader:
            if reader.line_num > first and any(_swallows_rows(cell, separator, len(cells)) for cell in cells):
                raise InputError(f"{name}, line {first}: a quote is opened and not closed. Close or delete it.")
            yield first, cells
            first = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{name}, line {first}: a cell does not end. Close or delete a stray quote there.") from None


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    later = cell.splitlines()[1:]
    return sum(line.count(separator) for line in later) >= max(1, (width - 1) / 2) and separator != " "


def _reader(lines: Iterable[str], separator: str) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _regularity(lines: list[str], separator: str) -> float:
    """The share of lines that the separator splits into the usual number of cells, coarsely, so that order decides."""
    if not any(separator in line for line in lines):
        return 0
    # Comments say nothing of the separator, and a stray quote must not join the lines.
    lines = [line for line in lines if line.strip() and not line.lstrip(' "').startswith("# ")] or lines
    try:
        widths = [len(next(_reader([line], separator), [])) for line in lines]
    except csv.Error:  # A wide table's line is too long to be one cell.
        return 0
    usual = statistics.mode(widths[::-1] or [0])
    split = [width for width in widths if width > 1]
    return 0 if usual < 2 else 1 + (separator == "\t" or widths.count(usual) >= len(split) / 2)


def _sheet_rows(path: Path) -> Iterator[Row]:
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        sheet = book.worksheets[0]
        if len(book.worksheets) > 1:
            logging.getLogger(__name__).info("%s: reading the first sheet, '%s'.", path.name, sheet.title)
        for line, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
            yield line, [_cell_text(cell) for cell in cells]
    finally:
        book.close()


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else label_text(cell)


def _width(cells: list[str]) -> int:
    """Without the empty cells at the end."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _grid(name: str, rows: Iterator[Row], whole_rows: bool) -> Grid:
    rows = (row for row in rows if _width(row[1]))
    top = list(islice(rows, _LOOK_AHEAD))
    # QIIME 2's metadata has a known first heading, under any number of comments.
    first = next((place for place, (_, cells) in enumerate(top) if not _is_comment(cells)), len(top))
    headed = first < len(top) and bool(_ID_HEADING.fullmatch(top[first][1][0].strip())) and _width(top[first][1]) > 1
    top = top[first:] if headed else top
    widths = [_width(cells) for _, cells in top if not _is_comment(cells)]
    usual = _width(top[0][1]) if headed else statistics.median_high(widths or [0])
    if len(top) < 2 or usual < 2:
        raise InputError(
            f"{name} holds no table. It needs a header and at least one row, "
            "with columns separated by tabs, commas or semicolons."
        )
    # A title is narrower than the table; one padded with separators is mostly empty.
    start = next(place for place, (_, cells) in enumerate(top) if _width(cells) >= usual or _is_r_header(cells, usual))
    header = [cell.strip() for cell in top[start][1][: _width(top[start][1])]]
    lacks_corner = len(header) < usual
    if lacks_corner:
        header.insert(0, "")
    body = top[start + 1 :]
    margin = 0
    while not header[margin] and not any("".join(cells[margin : margin + 1]).strip() for _, cells in body):
        margin += 1
    rows = _even_rows(name, chain(body, rows), margin, len(header), whole_rows)
    body = list(islice(rows, len(body)))
    return Grid(name, header[margin:], chain(body, rows), body, margin, lacks_corner)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].strip().startswith("#") and not _ID_HEADING.fullmatch(cells[0].strip())


def _is_r_header(cells: list[str], usual: int) -> bool:
    """R writes no heading above row names. A title of that width would be short phrases."""
    return len(cells) == _width(cells) == usual - 1 > 1 and (usual > 6 or not any(" " in cell for cell in cells[:2]))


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
        yield line, cells

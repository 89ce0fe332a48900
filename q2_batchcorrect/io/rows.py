"""The cells of a delimited text file or a spreadsheet, line by line."""

import csv
import datetime
import gzip
import logging
import statistics
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from q2_batchcorrect.design.labels import label_text
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.formats import NO_DATA, OTHER_SECTIONS, SECTION
from q2_batchcorrect.io.unreadable import reading

LOOK_AHEAD = 60  # Lines from which the separator and the header are found.
_SEPARATORS = "\t;,| "  # In order of preference.


class Row(NamedTuple):
    line: int
    cells: list[str]


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


@contextmanager
def open_rows(path: Path) -> Iterator[Iterator[Row]]:
    with reading(path):
        if is_sheet(path):
            yield _sheet_rows(path)
            return
        open_file = gzip.open if path.suffix.lower() == ".gz" else open
        with open_file(path, "rt", encoding="utf-8-sig", newline="") as file:
            lines = _table_lines(file)
            top = _top_lines(lines)
            separator = max(_SEPARATORS, key=lambda candidate: _regularity(top, candidate))
            yield _text_rows(path.name, chain(top, lines), separator)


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
        if filled == LOOK_AHEAD:
            break
    return top


def _regularity(lines: list[str], separator: str) -> int:
    """How well the separator splits the lines: 0 hardly, 1 unevenly, 2 evenly. It is coarse, so that order decides."""
    if not any(separator in line for line in lines):
        return 0
    # Comments say nothing of the separator, and a stray quote must not join the lines.
    lines = [line for line in lines if line.strip() and not line.lstrip(' "').startswith("# ")] or lines
    try:
        widths = [len(next(_reader([line], separator), [])) for line in lines]
    except csv.Error:  # A wide table's line is too long to be one cell.
        return 0
    usual = statistics.mode(reversed(widths))  # In a tie the later lines win, since titles come first.
    if usual < 2:
        return 0
    n_split = sum(width > 1 for width in widths)
    return 2 if separator == "\t" or widths.count(usual) >= n_split / 2 else 1


def _reader(lines: Iterable[str], separator: str) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _text_rows(name: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """A cell may hold a line break, but not the rows that follow a stray quote."""
    reader = _reader(lines, separator)
    line = 1  # Where the next row starts.
    try:
        for cells in reader:
            spans_lines = reader.line_num > line
            if spans_lines and any(_swallows_rows(cell, separator, len(cells)) for cell in cells):
                raise InputError(f"{name}, line {line}: a quote is opened and not closed. Close or delete it.")
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{name}, line {line}: a cell does not end. Close or delete a stray quote there.") from None


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell's later lines hold the separators of half a row or more."""
    separators = sum(line.count(separator) for line in cell.splitlines()[1:])
    return separator != " " and separators >= max(1, (width - 1) / 2)


def _sheet_rows(path: Path) -> Iterator[Row]:
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        sheet = book.worksheets[0]
        if len(book.worksheets) > 1:
            logging.getLogger(__name__).info("%s: reading the first sheet, '%s'.", path.name, sheet.title)
        for line, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
            yield Row(line, [_cell_text(cell) for cell in cells])
    finally:
        book.close()


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else label_text(cell)

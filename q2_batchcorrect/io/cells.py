"""Numbers and IDs as spreadsheets write them, and text that a spreadsheet must not run."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import orjson

from q2_batchcorrect.errors import InputError

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"})

_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?")
_FORMULA = re.compile(r"\s*([=@]|[+-].*[(|!=+*])", re.DOTALL)


@dataclass
class NumberReader:
    """Reads one file's numbers. '1,234' is taken as the rest of the file shows, or not at all."""

    file_name: str
    _doubtful: str = ""
    _has_decimal_commas: bool = False

    def row(self, cells: list[str], line: int, headings: list[str]) -> np.ndarray:
        """Missing values are NaN."""
        try:
            return np.array(cells, dtype=float)
        except ValueError:
            pass
        try:  # Missing values are common enough to deserve a quick second try.
            return np.array(["nan" if text in ("", "NA") else text for text in cells], dtype=float)
        except ValueError:
            return np.array([self.cell(text, line, heading) for text, heading in zip(cells, headings, strict=True)])

    def cell(self, text: str, line: int, heading: str) -> float:
        try:
            return float(text)
        except ValueError:
            plain = unicodedata.normalize("NFKC", text).strip().casefold().replace("\u2212", "-")
        if plain in MISSING:
            return np.nan
        grouped = _GROUPED.fullmatch(plain)
        if _DECIMAL_COMMA.fullmatch(plain):
            if grouped:
                self._doubtful = self._doubtful or f"line {line}, column '{heading}': '{text}'"
            self._has_decimal_commas |= not grouped
            return float(plain.replace(",", "."))
        try:
            return float(plain.replace(grouped[1], "") if grouped else plain)
        except ValueError:
            raise InputError(
                f"{self.file_name}, line {line}, column '{heading}': '{text}' is not a number. "
                "Correct the cell, or delete the row or column if it holds no measurements."
            ) from None

    def finish(self) -> None:
        if self._doubtful and not self._has_decimal_commas:
            raise InputError(
                f"{self.file_name}, {self._doubtful} could have a thousands separator or a decimal comma. "
                "Save the file without thousands separators, and with decimal points."
            )


def as_text(value: str) -> str:
    """Stop a spreadsheet from running a value as a formula.

    >>> as_text("=1+1"), as_text("-80C")
    ("'=1+1", '-80C')
    """
    return f"'{value}" if _FORMULA.match(value) else value


def read_text(cell: str) -> str:
    """The value that `as_text` was given."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def is_number(cell: str) -> bool:
    try:
        return not np.isnan(NumberReader("").cell(cell, 0, ""))
    except InputError:
        return False


def is_text(cell: str) -> bool:
    return cell.strip().casefold() not in MISSING and not is_number(cell)


def quoted(value: str) -> str:
    """As a cell of a TSV file."""
    value = as_text(value)
    return '"' + value.replace('"', '""') + '"' if re.search(r'[\t\r\n"]', value) else value


def number_cells(numbers: np.ndarray) -> str:
    """As cells of a TSV file, each in the fewest digits that read back exactly. orjson is several times `repr`'s speed.

    >>> number_cells(np.array([0.25, 3.0, np.nan, 10.0])).split()
    ['0.25', '3', 'NA', '10']
    """
    text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode() + ","
    return text.replace(".0,", ",").replace("null", "NA").replace(",", "\t")[:-1]

"""The lines of one Bismark file, checked. Both layouts are tab-separated, with no header."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.bismark.names import REPORT_FILE
from q2_batchcorrect.io.unreadable import reading

_COVERAGE_COLUMNS = ("chromosome", "start", "end", "percentage", "methylated reads", "unmethylated reads")
_REPORT_COLUMNS = ("chromosome", "start", "strand", "methylated reads", "unmethylated reads", "context", "triplet")
_SURPLUS = "last cell"  # Empty, where a line ends in a tab.
_LINES_AT_ONCE = 2**18
_MOST_READS = 10**9  # Of either kind, so that their sum fits 32 bits.
POSITION_BITS = 40
_PERCENT_SLACK = 1  # Other tools write this layout with whole percentages.


class Sites(NamedTuple):
    chromosomes: pd.Categorical
    starts: np.ndarray
    methylated: np.ndarray
    coverage: np.ndarray
    spans: set[int]  # End less start: 0, or 1 if the file counts from zero or merges the strands.


def read_sites(path: Path) -> Iterator[Sites]:
    """Those that have reads, some lines at a time."""
    columns = _REPORT_COLUMNS if REPORT_FILE.fullmatch(path.name) else _COVERAGE_COLUMNS
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path), open_file(path, "rt", encoding="utf-8-sig") as file:
        for lines in _chunks(path.name, file, columns):
            yield _checked(path.name, lines)


def _chunks(name: str, file: TextIO, columns: tuple[str, ...]) -> Iterator[pd.DataFrame]:
    """Indexed by line number, without the empty lines."""
    skipped = _lines_above(name, file, columns)
    reader = pd.read_csv(
        file,
        sep="\t",
        names=[*columns, _SURPLUS],
        skipinitialspace=True,
        dtype={"chromosome": "category"},
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        low_memory=False,
        chunksize=_LINES_AT_ONCE,
    )
    try:
        for lines in reader:
            yield lines.set_axis(lines.index + skipped + 1, axis=0).dropna(how="all")
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{name} is damaged ({cause}). Copy it again from Bismark's output.") from None


def _lines_above(name: str, file: TextIO, columns: tuple[str, ...]) -> int:
    """Move past the comments and headings that other tools add, to the first site."""
    count = 0
    place = file.tell()
    while line := file.readline():
        cells = line.rstrip().split("\t")
        is_comment = line.startswith(("#", "track ")) or not line.strip()
        is_heading = len(cells) == len(columns) and not any(map(str.isdigit, cells[1]))
        if not (is_comment or is_heading):
            if len(cells) != len(columns):
                raise InputError(
                    f"{name}, line {count + 1}: Bismark writes {len(columns)} columns with tabs between them "
                    f"({', '.join(columns)}), and this line has {len(cells)}. Give the file as Bismark wrote it."
                )
            file.seek(place)
            return count
        count += 1
        place = file.tell()
    raise InputError(f"{name} lists no site. Take it out of the folder, or copy it again.")


def _checked(name: str, lines: pd.DataFrame) -> Sites:
    def refuse(faulty: pd.Series, column: str, fault: str) -> None:
        if faulty.any():
            line = faulty.idxmax()
            cell = lines.at[line, column]
            if pd.isna(cell):
                raise InputError(f"{name}, line {line}: no {column}. If the file was cut short, copy it again.")
            raise InputError(f"{name}, line {line}: '{cell}' as the {column} {fault}")

    def whole(column: str, most: int) -> pd.Series:
        numbers = pd.to_numeric(lines[column], errors="coerce")
        is_whole = numbers.between(0, most) & (numbers % 1 == 0)
        refuse(~is_whole, column, f"is no whole number from 0 to {most:,}. Give the file as Bismark wrote it.")
        return numbers.astype(np.int64)

    refuse(lines["chromosome"].isna(), "chromosome", "")
    refuse(lines[_SURPLUS].notna(), _SURPLUS, "is one too many. Give the file as Bismark wrote it.")
    starts = whole("start", 2**POSITION_BITS - 1)
    methylated = whole("methylated reads", _MOST_READS)
    coverage = methylated + whole("unmethylated reads", _MOST_READS)
    spans = {0}
    if "percentage" in lines:
        span = whole("end", 2**POSITION_BITS) - starts
        spans = set(span.unique().tolist())
        off = (pd.to_numeric(lines["percentage"], errors="coerce") - 100 * methylated / coverage).abs()
        fault = "does not follow from the reads. The last two columns must be methylated and unmethylated reads."
        refuse(off > _PERCENT_SLACK, "percentage", fault)
    else:
        refuse(~lines["strand"].isin(["+", "-"]), "strand", "is not + or -. Give the file as Bismark wrote it.")
    covered = (coverage > 0).to_numpy()
    numbers = (column.to_numpy()[covered] for column in (starts, methylated, coverage))
    return Sites(lines["chromosome"].array[covered].remove_unused_categories(), *numbers, spans=spans)

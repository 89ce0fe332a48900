"""The lines of one Bismark file, checked. Both layouts are tab-separated, with no header."""

import csv
import gzip
from collections.abc import Iterator
from io import StringIO
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.bismark.names import REPORT_FILE
from q2_batchcorrect.io.unreadable import reading

_COVERAGE_COLUMNS = ("chromosome", "start", "end", "percentage", "methylated reads", "unmethylated reads")
_REPORT_COLUMNS = ("chromosome", "start", "strand", "methylated reads", "unmethylated reads", "context", "triplet")
_LINES_AT_ONCE = 2**16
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
    filled = ((number, line) for number, line in enumerate(map(str.rstrip, file), start=1) if line)
    sites = dropwhile(lambda numbered: _is_heading(numbered[1]), filled)
    while chunk := dict(islice(sites, _LINES_AT_ONCE)):
        for number, line in chunk.items():
            if (width := line.count("\t") + 1) != len(columns):
                raise InputError(
                    f"{name}, line {number}: Bismark writes {len(columns)} columns with tabs between them "
                    f"({', '.join(columns)}), and this line has {width}. If the file was cut short, copy it again."
                )
        lines = pd.read_csv(
            StringIO("\n".join(chunk.values())),
            sep="\t",
            names=columns,
            dtype={"chromosome": "category"},
            keep_default_na=False,
            na_values=[""],
            quoting=csv.QUOTE_NONE,
            low_memory=False,
        )
        yield lines.set_axis(np.fromiter(chunk, int), axis=0)


def _is_heading(line: str) -> bool:
    """Other tools add comments and headings. The second cell of a site is its position."""
    cells = line.split("\t")
    return line.startswith(("#", "track ")) or (len(cells) > 1 and cells[1].strip(' "<')[:1].isalpha())


def _checked(name: str, lines: pd.DataFrame) -> Sites:
    def refuse(faulty: pd.Series, column: str, fault: str) -> None:
        if faulty.any():
            line = faulty.idxmax()
            cell = lines.at[line, column]
            if pd.isna(cell):
                raise InputError(f"{name}, line {line}: no {column}. Give the file as Bismark wrote it.")
            raise InputError(f"{name}, line {line}: '{cell}' as the {column} {fault}")

    def whole(column: str, most: int) -> pd.Series:
        numbers = pd.to_numeric(lines[column], errors="coerce")
        is_whole = numbers.between(0, most) & (numbers % 1 == 0)
        refuse(~is_whole, column, f"is no whole number from 0 to {most:,}. Give the file as Bismark wrote it.")
        return numbers.astype(np.int64)

    refuse(lines["chromosome"].isna(), "chromosome", "")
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
    return Sites(
        chromosomes=lines["chromosome"].array[covered].remove_unused_categories(),
        starts=starts.to_numpy()[covered],
        methylated=methylated.to_numpy()[covered],
        coverage=coverage.to_numpy()[covered],
        spans=spans,
    )

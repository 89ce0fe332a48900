"""Which columns of a table hold its IDs, its text and its numbers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.cells import is_number, is_text, read_text
from q2_batchcorrect.io.formats import Format, format_of, places
from q2_batchcorrect.io.grid import Grid
from q2_batchcorrect.io.rows import Row

ANNOTATION = re.compile(
    r"taxonomy|taxon|(consensus ?)?lineage|sequence|domain|kingdom|phylum|class|order|family|genus|species"
    r"|(?P<numeric>(ncbi|clade)?_?tax(onomy)?_?id|confidence)"
)
SAMPLE_HEADING = re.compile(r"#?sample[-_ .]?(id|name)?s?")
FEATURE_HEADING = re.compile(r"#?(feature|otu|asv|taxon|clade|probe|cpg|ilmn|target)[-_ .]?(id|name)?s?|id_ref")
_ROW_NUMBER_HEADING = re.compile(r"|#|no\.?|nr\.?|row|index|x|\.\.\.1|unnamed: 0")
_CHROMOSOME = {"chr", "chrom", "chromosome", "seqnames", "#chr", "#chrom"}
_START = {"start", "pos", "position", "mapinfo"}
_LOCUS = _CHROMOSOME | _START | {"end", "width"}  # Without a chromosome, the others may be samples.


class Record(NamedTuple):
    line: int
    name: str
    texts: list[str]
    numbers: list[str]


@dataclass(frozen=True)
class Layout:
    name: str
    format: Format
    header: list[str]
    id_places: list[int]  # One, or a site's chromosome and position.
    text_places: list[int]
    other_places: list[int]  # Every column without measurements, from the right.
    # Numbers that a tool's layout says are no measurements. They are left out, since beside the plain headings of a
    # corrected table they would pass for samples.
    stray_headings: list[str]

    @classmethod
    def of(cls, grid: Grid) -> "Layout":
        header = [read_text(cell) for cell in grid.header]
        known = format_of(header)
        top = [row.cells for row in grid.top if _has_data(row.cells)]
        columns = [
            _Column(place, name.casefold(), [cells[place] for cells in top]) for place, name in enumerate(header)
        ]

        dropped = set(places(known.dropped, header))
        if known.ragged:
            dropped |= {column.place for column in takewhile(lambda column: column.is_empty, reversed(columns))}
        texts = (_text_places(columns) | set(places(known.text, header))) - dropped
        strays = set()
        if known.numbers:
            strays = set(range(len(header))) - set(places(known.numbers, header)) - texts - dropped
        ids = places(known.ids, header)[:1] or _id_places(columns, texts)

        others = {*ids, *texts, *dropped, *strays}
        if columns[0].numbers_rows or not header[0]:
            others.add(0)
        return cls(
            name=grid.name,
            format=known,
            header=header,
            id_places=ids,
            text_places=sorted(texts - set(ids) if len(ids) == 1 else texts),  # A site keeps its own columns too.
            other_places=sorted(others, reverse=True),
            stray_headings=[header[place] for place in sorted(strays)],
        )

    @property
    def corner(self) -> str:
        return self.header[self.id_places[0]] if len(self.id_places) == 1 else "site"

    @property
    def whole_headings(self) -> list[str]:
        return self._keep_numbers(list(self.header))

    @property
    def number_headings(self) -> list[str]:
        """Without what a tool adds to sample IDs."""
        if not self.format.numbers:
            return self.whole_headings
        return [re.sub(f"(?i)^{self.format.numbers}$", r"\1", heading) for heading in self.whole_headings]

    @property
    def text_headings(self) -> list[str]:
        """A column with no heading gets one, so that it can be read again."""
        return [self.header[place] or "row name" for place in self.text_places]

    @property
    def text_among_numbers(self) -> list[str]:
        numbers = self._keep_numbers(list(range(len(self.header)))) or [0]
        return [self.header[place] for place in self.text_places if numbers[0] < place < numbers[-1]]

    def records(self, rows: Iterable[Row]) -> Iterator[Record]:
        first_values = dict.fromkeys(places(self.format.constant, self.header), "")
        for line, cells in rows:
            if not _has_data(cells):
                continue
            for place in first_values:
                first_values[place] = first_values[place] or cells[place].strip()
                if cells[place].strip() != first_values[place]:
                    raise InputError(
                        f"{self.name}, line {line}: {self.header[place]} {cells[place]} starts a second table, after "
                        f"{first_values[place]}. Keep the lines of one {self.header[place]}."
                    )
            name = ":".join([read_text(cells[place]) for place in self.id_places])
            texts = [read_text(cells[place]) for place in self.text_places]
            yield Record(line, name, texts, self._keep_numbers(cells))

    def _keep_numbers(self, cells: list) -> list:
        """In place, since copying each row of a wide table is slow."""
        for place in self.other_places:
            del cells[place]
        return cells


class _Column(NamedTuple):
    place: int
    heading: str  # In lower case.
    cells: list[str]  # The first few.

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def is_distinct(self) -> bool:
        return len(set(self.cells)) == len(self.cells)

    @property
    def is_headed_as_ids(self) -> bool:
        if self.heading == "taxon":  # QIIME 2's heading for a lineage.
            return False
        return self.heading == "id" or bool(
            SAMPLE_HEADING.fullmatch(self.heading) or FEATURE_HEADING.fullmatch(self.heading)
        )

    @property
    def holds_text(self) -> bool:
        annotation = ANNOTATION.fullmatch(self.heading)
        has_numbers = any(map(is_number, self.cells))
        if not annotation:
            return not has_numbers and any(map(is_text, self.cells))
        return bool(annotation["numeric"]) or not has_numbers or sum(map(is_text, self.cells)) > len(self.cells) / 2

    @property
    def numbers_rows(self) -> bool:
        """Whether it only counts the rows, from 0 or from 1."""
        cells = [cell.strip() for cell in self.cells]
        counting = [str(number) for number in range(len(cells) + 1)]
        return bool(_ROW_NUMBER_HEADING.fullmatch(self.heading)) and cells in (counting[:-1], counting[1:])


def _has_data(cells: list[str]) -> bool:
    """A comment stands alone on its line, but an ID may start with # too."""
    return not cells[0].startswith("#") or bool("".join(cells[1:]).strip())


def _text_places(columns: list[_Column]) -> set[int]:
    has_loci = any(column.heading in _CHROMOSOME for column in columns)
    return {column.place for column in columns if (has_loci and column.heading in _LOCUS) or column.holds_text}


def _id_places(columns: list[_Column], text_places: set[int]) -> list[int]:
    """The first column, unless another is plainly a better choice."""
    headed = [column.place for column in columns if column.is_headed_as_ids]
    distinct = [place for place in sorted(text_places) if columns[place].is_distinct]
    names = [place for place in distinct if not ANNOTATION.fullmatch(columns[place].heading)]

    chromosomes = [column.place for column in columns if column.heading in _CHROMOSOME]
    starts = [column.place for column in columns if column.heading in _START]
    if chromosomes and starts:
        names = [place for place in names if columns[place].heading not in _LOCUS]
        if not names and not headed:
            return [chromosomes[0], starts[0]]
    if 0 in headed or 0 in names:
        return [0]
    if headed:
        return headed[:1]

    first = columns[0]
    if first.numbers_rows:
        return (names or distinct or [0])[:1]
    if not first.heading and 0 not in text_places:  # R's row names.
        return [0]
    if names:
        return names[:1]
    # Whole numbers that all differ may be IDs, but so may a sample's counts, so names came first.
    has_digit_ids = first.is_distinct and all(cell.strip().isdigit() for cell in first.cells)
    if has_digit_ids or not first.heading or not distinct:
        return [0]
    return distinct[:1]

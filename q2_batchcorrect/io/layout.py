"""Which columns of a table hold its IDs, its text and its numbers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from q2_batchcorrect.io.cells import is_number, is_text, read_text
from q2_batchcorrect.io.grid import Grid, Row

ANNOTATION = re.compile(
    r"taxonomy|taxon|(consensus ?)?lineage|sequence|domain|kingdom|phylum|class|order|family|genus|species"
    r"|(?P<numeric>(ncbi|clade)?_?tax_?id|confidence)"
)
_CHROMOSOME = {"chr", "chrom", "chromosome", "seqnames"}
_POSITION = {"start", "end", "pos", "position", "mapinfo"}  # Without a chromosome, these may be samples.
SAMPLE_HEADING = re.compile(r"#?sample[-_ .]?(id|name)?s?")
FEATURE_HEADING = re.compile(r"#?(feature|otu|asv|taxon|clade|probe|cpg|ilmn|target)[-_ .]?(id|name)?s?|id_ref")
_ROW_NUMBER_HEADING = re.compile(r"|#|no\.?|nr\.?|row|index|x|\.\.\.1|unnamed: 0")
_MOTHUR = ["label", "group", "numotus"]


class Record(NamedTuple):
    line: int
    name: str
    texts: list[str]
    numbers: list[str]


@dataclass(frozen=True)
class Layout:
    header: list[str]
    id_place: int
    text_places: list[int]
    others: list[int]  # Every column without numbers, from the right. Row numbers are here alone.

    @classmethod
    def of(cls, grid: Grid) -> "Layout":
        header, top = [read_text(cell) for cell in grid.header], [cells for _, cells in grid.top if _has_data(cells)]
        names = [name.casefold() for name in header]
        if names[:3] == _MOTHUR:
            return cls(header, 1, [], [2, 1, 0])
        columns = list(zip(*top, strict=True)) or [()] * len(header)
        loci = _CHROMOSOME | _POSITION if _CHROMOSOME.intersection(names) else set()
        texts = [place for place, name in enumerate(names) if name in loci or _holds_text(name, columns[place])]
        numbered = _numbers_rows(names[0], columns[0])
        id_place = _id_place(names, columns, texts, numbered)
        others = sorted({id_place, *texts, *([0] if numbered or not names[0] else [])}, reverse=True)
        return cls(header, id_place, [place for place in texts if place != id_place], others)

    @property
    def corner(self) -> str:
        return self.header[self.id_place]

    @property
    def number_headings(self) -> list[str]:
        return self._numbers(list(self.header))

    @property
    def text_headings(self) -> list[str]:
        """A column with no heading gets one, so that it can be read again."""
        return [self.header[place] or "row name" for place in self.text_places]

    @property
    def text_among_numbers(self) -> list[str]:
        numbers = self._numbers(list(range(len(self.header)))) or [0]
        return [self.header[place] for place in self.text_places if numbers[0] < place < numbers[-1]]

    def records(self, rows: Iterable[Row]) -> Iterator[Record]:
        for line, cells in rows:
            if _has_data(cells):
                texts = [read_text(cells[place]) for place in self.text_places]
                yield Record(line, read_text(cells[self.id_place]), texts, self._numbers(cells))

    def _numbers(self, cells: list) -> list:
        for place in self.others:
            del cells[place]
        return cells


def _has_data(cells: list[str]) -> bool:
    return not cells[0].startswith("#") or bool("".join(cells[1:]).strip())


def _holds_text(heading: str, cells: tuple[str, ...]) -> bool:
    match = ANNOTATION.fullmatch(heading)
    if match:
        return bool(match["numeric"]) or not any(map(is_number, cells)) or sum(map(is_text, cells)) > len(cells) / 2
    return not any(map(is_number, cells)) and any(map(is_text, cells))


def _numbers_rows(heading: str, cells: tuple[str, ...]) -> bool:
    runs = ([str(first + row) for row in range(len(cells))] for first in (0, 1))
    return bool(_ROW_NUMBER_HEADING.fullmatch(heading)) and [cell.strip() for cell in cells] in runs


def _id_place(names: list[str], columns: list[tuple[str, ...]], texts: list[int], numbered: bool) -> int:
    """The first column, unless another is plainly a better choice."""

    def is_headed(place: int) -> bool:
        name = names[place]
        return name != "taxon" and bool(
            name == "id" or SAMPLE_HEADING.fullmatch(name) or FEATURE_HEADING.fullmatch(name)
        )

    distinct = [place for place in texts if len(set(columns[place])) == len(columns[place])]
    plain = [place for place in distinct if not ANNOTATION.fullmatch(names[place])]
    if is_headed(0) or 0 in plain:
        return 0
    # Whole numbers that all differ may be IDs, but so may a sample's counts.
    digits = len(set(columns[0])) == len(columns[0]) and all(cell.strip().isdigit() for cell in columns[0])
    if not names[0] and not numbered and 0 not in texts:
        plain = []  # R's row names.
    could_be_ids = not numbered and (digits or not names[0] or 0 in distinct)
    return next(iter([*filter(is_headed, range(len(names))), *plain, *([] if could_be_ids else distinct)]), 0)

"""Which columns of a table hold its IDs, its text and its numbers, and which way round it is."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.io.cells import is_number, is_text, read_text
from q2_batchcorrect.io.grid import Grid, Row
from q2_batchcorrect.joining import folded, spelling_advice

ANNOTATION = re.compile(
    r"taxonomy|taxon|(consensus ?)?lineage|sequence|domain|kingdom|phylum|class|order|family|genus|species"
    r"|(?P<numeric>(ncbi|clade)?_?tax_?id|confidence)"
)
_CHROMOSOME = {"chr", "chrom", "chromosome", "seqnames"}
_POSITION = {"start", "end", "pos", "position", "mapinfo"}  # Without a chromosome, these may be samples.
SAMPLE_HEADING = re.compile(r"#?sample[-_ .]?(id|name)?s?")
_FEATURE_HEADING = re.compile(r"#?(feature|otu|asv|taxon|clade|probe|cpg|ilmn|target)[-_ .]?(id|name)?s?|id_ref")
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


def samples_are_rows(name: str, corner: str, rows: list[str], columns: list[str], sample_ids: Collection[str]) -> bool:
    """The samples lie along whichever side the metadata names."""
    known = set(map(folded, sample_ids))
    row_share, column_share = (np.mean([folded(label) in known for label in labels]) for labels in (rows, columns))
    if row_share == column_share == 0:
        raise InputError(
            f"{name} names none of the metadata's samples ({listed(sample_ids, 3)}). Its rows are {listed(rows, 3)} "
            f"and its columns {listed(columns, 3)}. {spelling_advice([*rows, *columns], sample_ids)}"
        )
    if row_share != column_share:
        return bool(row_share > column_share)
    if not (SAMPLE_HEADING.fullmatch(corner.casefold()) or _FEATURE_HEADING.fullmatch(corner.casefold())):
        raise InputError(
            f"Both the rows and the columns of {name} look like sample IDs. "
            "Head its first column 'sample-id' or 'feature-id' to say what the rows are."
        )
    return bool(SAMPLE_HEADING.fullmatch(corner.casefold()))


def account_for_text(name: str, corner: str, headings: list[str], sample_ids: Collection[str]) -> None:
    """Say which columns are passed over, and never let one of them be a sample."""
    known = set(map(folded, sample_ids))
    samples = [heading for heading in (corner, *headings) if folded(heading) in known]
    if samples:
        raise InputError(
            f"In {name}, column {listed(samples)} is a sample, but does not read as measurements. "
            "Correct its cells, and put the feature IDs in the first column."
        )
    if headings:
        logging.getLogger(__name__).info("%s: taking %s as text, not as measurements.", name, listed(headings))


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
            name == "id" or SAMPLE_HEADING.fullmatch(name) or _FEATURE_HEADING.fullmatch(name)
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

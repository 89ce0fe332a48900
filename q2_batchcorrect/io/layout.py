"""Which columns of a table hold its IDs, its text and its numbers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.cells import is_number, is_text, read_text
from q2_batchcorrect.io.formats import Format, format_of, places
from q2_batchcorrect.io.grid import Grid, Row

ANNOTATION = re.compile(
    r"taxonomy|taxon|(consensus ?)?lineage|sequence|domain|kingdom|phylum|class|order|family|genus|species"
    r"|(?P<numeric>(ncbi|clade)?_?tax(onomy)?_?id|confidence)"
)
_CHROMOSOME = {"chr", "chrom", "chromosome", "seqnames", "#chr", "#chrom"}
_START = {"start", "pos", "position", "mapinfo"}
_POSITION = _START | {"end", "width"}  # Without a chromosome, these may be samples.
SAMPLE_HEADING = re.compile(r"#?sample[-_ .]?(id|name)?s?")
FEATURE_HEADING = re.compile(r"#?(feature|otu|asv|taxon|clade|probe|cpg|ilmn|target)[-_ .]?(id|name)?s?|id_ref")
_ROW_NUMBER_HEADING = re.compile(r"|#|no\.?|nr\.?|row|index|x|\.\.\.1|unnamed: 0")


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
    others: list[int]  # Every column without numbers, from the right. Row numbers are here alone.
    # Numbers that a tool's layout says are no measurements. They are left out, since beside the plain headings of a
    # corrected table they would pass for samples.
    stray_headings: list[str]

    @classmethod
    def of(cls, grid: Grid) -> "Layout":
        header, top = [read_text(cell) for cell in grid.header], [cells for _, cells in grid.top if _has_data(cells)]
        names, known = [name.casefold() for name in header], format_of(header)
        columns, dropped = list(zip(*top, strict=True)) or [()] * len(header), places(known.dropped, header)
        if known.ragged:
            dropped += takewhile(lambda place: not "".join(columns[place]).strip(), reversed(range(len(header))))
        loci = _CHROMOSOME | _POSITION if _CHROMOSOME.intersection(names) else set()
        texts = {place for place, name in enumerate(names) if name in loci or _holds_text(name, columns[place])}
        texts |= set(places(known.text, header))
        strays = []
        if known.numbers:
            strays = sorted(set(range(len(header))) - set(places(known.numbers, header)) - texts - set(dropped))
            dropped += strays
        numbered, text_places = _numbers_rows(names[0], columns[0]), sorted(texts - set(dropped))
        ids = places(known.ids, header)[:1] or _id_places(names, columns, text_places, numbered)
        others = sorted({*ids, *texts, *dropped, *([0] if numbered or not names[0] else [])}, reverse=True)
        return cls(
            grid.name,
            known,
            header,
            ids,
            [place for place in text_places if [place] != ids],
            others,
            [header[place] for place in strays],
        )

    @property
    def corner(self) -> str:
        return self.header[self.id_places[0]] if len(self.id_places) == 1 else "site"

    @property
    def whole_headings(self) -> list[str]:
        return self._numbers(list(self.header))

    @property
    def number_headings(self) -> list[str]:
        """Without what a tool adds to sample IDs."""
        return [re.sub(f"(?i)^{self.format.numbers or '(.*)'}$", r"\1", name) for name in self.whole_headings]

    @property
    def text_headings(self) -> list[str]:
        """A column with no heading gets one, so that it can be read again."""
        return [self.header[place] or "row name" for place in self.text_places]

    @property
    def text_among_numbers(self) -> list[str]:
        numbers = self._numbers(list(range(len(self.header)))) or [0]
        return [self.header[place] for place in self.text_places if numbers[0] < place < numbers[-1]]

    def records(self, rows: Iterable[Row]) -> Iterator[Record]:
        constants = dict.fromkeys(places(self.format.constant, self.header), "")
        for line, cells in rows:
            if not _has_data(cells):
                continue
            for place in constants:
                constants[place] = constants[place] or cells[place].strip()
                if cells[place].strip() != constants[place]:
                    raise InputError(
                        f"{self.name}, line {line}: {self.header[place]} {cells[place]} starts a second table, after "
                        f"{constants[place]}. Keep the lines of one {self.header[place]}."
                    )
            texts = [read_text(cells[place]) for place in self.text_places]
            yield Record(
                line, ":".join([read_text(cells[place]) for place in self.id_places]), texts, self._numbers(cells)
            )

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


def _id_places(names: list[str], columns: list[tuple[str, ...]], texts: list[int], numbered: bool) -> list[int]:
    """The first column, unless another is plainly a better choice."""

    def is_headed(place: int) -> bool:
        name = names[place]
        return name != "taxon" and bool(
            name == "id" or SAMPLE_HEADING.fullmatch(name) or FEATURE_HEADING.fullmatch(name)
        )

    distinct = [place for place in texts if len(set(columns[place])) == len(columns[place])]
    plain = [place for place in distinct if not ANNOTATION.fullmatch(names[place])]
    site = [next((place for place, name in enumerate(names) if name in kind), -1) for kind in (_CHROMOSOME, _START)]
    named = [place for place in plain if names[place] not in _CHROMOSOME | _POSITION]
    if min(site) >= 0 and not named and not any(map(is_headed, range(len(names)))):
        return site
    plain = named if min(site) >= 0 else plain
    if is_headed(0) or 0 in plain:
        return [0]
    # Whole numbers that all differ may be IDs, but so may a sample's counts.
    digits = len(set(columns[0])) == len(columns[0]) and all(cell.strip().isdigit() for cell in columns[0])
    if not names[0] and not numbered and 0 not in texts:
        plain = []  # R's row names.
    could_be_ids = not numbered and (digits or not names[0] or 0 in distinct)
    return [next(iter([*filter(is_headed, range(len(names))), *plain, *([] if could_be_ids else distinct)]), 0)]

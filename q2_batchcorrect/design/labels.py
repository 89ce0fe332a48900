"""How labels are spelled: as text, as numbers, and as a spreadsheet mangles them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import numpy as np

from q2_batchcorrect.errors import InputError, listed

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{{4}})|(19|20)\d{{6}}"
    rf"|\d\d?[-/ ]{_MONTH}[-/ ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t]00:00(:00)?)?"
)
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?e\+\d\d")
_LONG_ID = re.compile(r"\d{11,}")
_KEPT_DIGITS = 6  # A spreadsheet shows a long ID with at most this many digits.
_LARGEST_EXACT_FLOAT = 2**53
# With the terms of the sequence archives (INSDC), which may give a reason, as in "missing: control sample".
_MISSING = re.compile(
    r"na|n/a|#n/a|nan|unknown|missing( ?:.*)?|restricted access"
    r"|not (applicable|available|collected|provided|recorded|reported)"
)


class Spelled(float):
    """A number from a file that would not be written back the same way. As a label it keeps its spelling."""

    text: str

    def __new__(cls, number: float, text: str = "") -> "Spelled":
        self = super().__new__(cls, number)
        self.text = text
        return self


def label_text(value: object) -> str:
    if isinstance(value, Spelled):
        text = value.text
    elif isinstance(value, float | np.floating) and float(value).is_integer():
        text = f"{value:.0f}"
    else:
        text = str(value)
    return unicodedata.normalize("NFC", text.strip())


def says_missing(label: object) -> bool:
    return bool(_MISSING.fullmatch(" ".join(str(label).casefold().replace("_", " ").split())))


def refuse_rounded_ids(name: str, levels: tuple[str, ...], were_floats: bool) -> None:
    rounded = [label for label in levels if _ROUNDED_ID.fullmatch(label.casefold())]
    long = [label for label in levels if _LONG_ID.fullmatch(label)]
    if all(len(label.rstrip("0")) <= _KEPT_DIGITS for label in long):
        rounded += long
    if were_floats:
        rounded += [label for label in long if int(label) > _LARGEST_EXACT_FLOAT]
    if rounded:
        raise InputError(
            f"Column '{name}' holds {listed(rounded)}: a spreadsheet has rounded long IDs, so different ones may "
            "now look alike. Export the column again from its source, as text."
        )


def refuse_respellings(name: str, levels: tuple[str, ...]) -> None:
    """Two spellings of one label would otherwise be corrected as two groups."""
    spellings = defaultdict(list)
    for label in levels:
        letters = "".join(unicodedata.normalize("NFKC", label).casefold().split())
        spellings[letters.rstrip(".,;")].append(label)
    for alike in [*spellings.values(), *_respelled_dates(levels)]:
        if len(alike) > 1:
            raise InputError(
                f"Column '{name}' holds {listed(dict.fromkeys(alike))}, which look like one label spelled in "
                "different ways. Spell it one way or, if they do differ, give them clearly different names."
            )


def _respelled_dates(levels: tuple[str, ...]) -> Iterator[list[str]]:
    """Labels that can mean one day. Written the same way, as 03/04/2024 and 04/03/2024 are, they are two days."""
    labels_by_day = defaultdict(list)
    for label in levels:
        if _DATE.fullmatch(label.casefold()):
            for day in _possible_days(label):
                labels_by_day[day].append(label)
    for labels in labels_by_day.values():
        # Swapping day and month leaves the sorted parts as they were; any other respelling does not.
        if len({tuple(sorted(_date_parts(label))) for label in labels}) > 1:
            yield labels


def _possible_days(label: str) -> Iterator[datetime]:
    from dateutil import parser

    starts_with_year = len(_date_parts(label)[0]) >= 4
    for day_first in (False,) if starts_with_year else (False, True):
        with suppress(ValueError):
            yield parser.parse(label, dayfirst=day_first)


def _date_parts(label: str) -> list[str]:
    return re.findall(r"\d+|[a-z]+|.", label.casefold())

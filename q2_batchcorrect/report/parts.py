"""What a report holds. Nothing is drawn until it is saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd

from q2_batchcorrect.report.origin import Origin

METRIC_COLUMNS = ["table", "variable", "metric", "distance", "value"]
CANNOT_TELL = "Cannot tell"  # How a verdict starts when the study does not allow one.


@dataclass(frozen=True)
class Finding:
    """One question that the verdict rests on."""

    question: str
    passed: bool | None  # None if it could not be judged.
    answer: str
    rule: str


@dataclass(frozen=True)
class Numbers:
    """A table, shown up to `most_rows` and saved whole as NAME.tsv."""

    name: str
    frame: pd.DataFrame
    caption: str
    most_rows: int = 40


@dataclass(frozen=True)
class Plot:
    """A figure, saved as NAME.png and NAME.pdf. `draw` fills an empty matplotlib Figure.

    It is a partial of a module's function, with no more data than it shows, so that another process can be sent it.
    Points that `draw` gives to `hover.name_points` show their names on the page.
    """

    name: str
    draw: Callable[[Any], None]
    caption: str


@dataclass(frozen=True)
class Quote:
    """Text to copy, or to show with its line breaks."""

    text: str
    fixed_width: bool = False


Part: TypeAlias = str | Numbers | Plot | Quote


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Page:
    passed: bool
    verdict: str
    title: str = field(repr=False)
    metrics: pd.DataFrame = field(repr=False)
    findings: Sequence[Finding] = field(default=(), repr=False)
    notes: Sequence[str] = field(default=(), repr=False)
    sections: Sequence[Section] = field(default=(), repr=False)
    undecided: bool = field(default=False, repr=False, kw_only=True)  # Whatever `passed` says, the page cannot tell.
    noun: str = field(default="feature", repr=False, kw_only=True)  # What the page calls a feature.
    origin: Origin = field(default_factory=Origin, repr=False, compare=False, kw_only=True)

    @property
    def look(self) -> Literal["pass", "fail", "cannot-tell"]:
        if self.undecided or self.verdict.startswith(CANNOT_TELL):
            return "cannot-tell"
        return "pass" if self.passed else "fail"


def tidy(rows: Sequence[tuple[str, str, str, str, float]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=METRIC_COLUMNS).astype({"value": float})

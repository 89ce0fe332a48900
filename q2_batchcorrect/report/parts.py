"""What a report holds. Nothing is drawn until it is saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd

METRIC_COLUMNS = ["table", "variable", "metric", "distance", "value"]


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
    """A figure, saved as NAME.png and NAME.pdf. `draw` fills an empty matplotlib Figure."""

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


def tidy(rows: Sequence[tuple[str, str, str, str, float]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=METRIC_COLUMNS).astype({"value": float})

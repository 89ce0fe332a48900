"""A plot once it is drawn. Holding one takes no matplotlib."""

from dataclasses import dataclass, field
from typing import NamedTuple

from q2_batchcorrect.report.hover import Spot


class Lettering(NamedTuple):
    """Text for the browser to draw over a picture. In pixels, from the top left corner."""

    x: float
    y: float
    anchor: str
    angle: float
    size: float
    text: str


@dataclass(frozen=True)
class Picture:
    png: bytes
    pdf: bytes
    shown: bytes  # The PNG for the page.
    size: tuple[int, int]
    spots: list[Spot]
    all_named: bool
    letterings: list[Lettering] = field(default_factory=list)
    stand_ins: dict[str, str] = field(default_factory=dict)  # What the files have for text that no font here has.

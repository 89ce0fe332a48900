"""Where a report's plots are drawn: for a command, in another process, while this one still measures."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial

from q2_batchcorrect.parallel.companion import Ask, companion
from q2_batchcorrect.report.drawn import Picture
from q2_batchcorrect.report.parts import Part, Plot


@dataclass
class _Painter:
    ask: Ask
    # Each plot that was sent, with the pictures of its request and its place among them.
    orders: dict[Plot, tuple[Future[list[Picture]], int]] = field(default_factory=dict)

    def begin(self, plots: Sequence[Plot]) -> None:
        if new := [plot for plot in plots if plot not in self.orders]:
            pictures = self.ask(new)
            self.orders |= {plot: (pictures, place) for place, plot in enumerate(new)}

    def picture(self, plot: Plot) -> Picture | None:
        pictures, place = self.orders[plot]
        return None if pictures.exception() else pictures.result()[place]


_PAINTER: ContextVar[_Painter | None] = ContextVar("painter", default=None)


@contextmanager
def drawing_aside(processes: int) -> Iterator[None]:
    """Only a command asks for this: a library does not fork its caller. Ask early, since matplotlib loads slowly."""
    if processes < 2:
        yield
        return
    with companion(_warm_up, partial(_draw_apart, processes=processes)) as ask:
        token = _PAINTER.set(ask and _Painter(ask))
        try:
            yield
        finally:
            _PAINTER.reset(token)


def begin_drawing(parts: Sequence[Part]) -> None:
    """For parts of a report that are ready before the rest."""
    if painter := _PAINTER.get():
        painter.begin([part for part in parts if isinstance(part, Plot)])


def draw_all(plots: Sequence[Plot]) -> list[Picture]:
    """A label has the same stand-in in every figure, so those that need any are drawn here, in turn."""
    begin_drawing(plots)
    painter = _PAINTER.get()
    stand_ins: dict[str, str] = {}
    pictures = []
    for plot in plots:
        picture = painter.picture(plot) if painter else None
        pictures.append(picture if picture and not picture.stand_ins else _draw_here(plot, stand_ins))
    return pictures


def _draw_here(plot: Plot, stand_ins: dict[str, str]) -> Picture:
    from q2_batchcorrect.report.pictures import draw

    return draw(plot, stand_ins)


def _warm_up() -> None:
    from q2_batchcorrect.report.pictures import warm_up

    warm_up()


def _draw_apart(plots: Sequence[Plot], processes: int) -> list[Picture]:
    from q2_batchcorrect.report.pictures import draw_apart

    return draw_apart(plots, processes)

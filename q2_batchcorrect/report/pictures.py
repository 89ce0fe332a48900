"""Draw a plot: as PNG and PDF, and for the page with its points' names and any text that only a browser can draw."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from q2_batchcorrect.parallel.blas import blas_threads
from q2_batchcorrect.parallel.processes import in_processes
from q2_batchcorrect.report import fonts, png
from q2_batchcorrect.report.drawn import Lettering, Picture
from q2_batchcorrect.report.hover import spots
from q2_batchcorrect.report.parts import Plot

_DPI = 150
_MOST_PROCESSES = 4
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's $x$ is text.
    "text.usetex": False,
    "axes.titley": 1.0,  # Spares measuring every tick to place a title.
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.facecolor": "white",
    "savefig.dpi": _DPI,
    "savefig.bbox": None,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Journals ask for embedded fonts.
}


def draw_apart(plots: Sequence[Plot], processes: int) -> list[Picture]:
    """Each with stand-ins of its own."""
    with blas_threads(1):  # Its threads may not survive a fork.
        return in_processes(lambda plot: draw(plot, {}), plots, min(processes, _MOST_PROCESSES))


def warm_up() -> None:
    """Load what a first plot would, once for all processes."""
    draw(Plot("empty", lambda figure: figure.subplots(), ""), {})


def draw(plot: Plot, stand_ins: dict[str, str]) -> Picture:
    """`stand_ins` is added to, so that a label has the same one in every figure of a report."""
    with matplotlib.rc_context(_STYLE | {"font.family": [fonts.plain_family(), fonts.USUAL]}):
        figure = _filled(plot)
        text = fonts.characters(figure)
        if fonts.is_plain(text):
            return _picture(figure)
    families, lacking = fonts.families_for(text)
    # Only outlines are sure to embed from a font of unknown make.
    embedding = {"pdf.fonttype": 3} if len(families) > 1 else {}
    with matplotlib.rc_context(_STYLE | {"font.family": families} | embedding):
        return _with_stand_ins(plot, lacking, stand_ins) if lacking else _picture(_filled(plot))


def _filled(plot: Plot) -> Figure:
    figure = Figure(layout="constrained", dpi=_DPI)
    FigureCanvasAgg(figure)
    plot.draw(figure)
    return figure


def _picture(figure: Figure) -> Picture:
    image = _png(figure)
    named, all_named = spots(figure)
    size = figure.canvas.get_width_height()
    pdf = io.BytesIO()
    figure.savefig(pdf, format="pdf")
    return Picture(image, pdf.getvalue(), image, size, named, all_named)


def _png(figure: Any) -> bytes:
    if figure.get_layout_engine():
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)  # A figure that has an engine is laid out again for each file.
    figure.canvas.draw()
    return png.encode(np.asarray(figure.canvas.buffer_rgba()), _DPI)


def _with_stand_ins(plot: Plot, lacking: set[str], stand_ins: dict[str, str]) -> Picture:
    """The files get numbers in place of empty boxes. The page leaves gaps, which the browser fills."""
    used = {}

    def stand_in(run: str) -> str:
        used[run] = stand_ins.setdefault(run, f"[{len(stand_ins) + 1}]")
        return used[run]

    for_files = _filled(plot)
    fonts.respell(for_files, lacking, stand_in)
    for_page = _filled(plot)
    gaps = fonts.respell(for_page, lacking, fonts.as_wide_as)
    for text in gaps:
        text.set_alpha(0)
    shown = _png(for_page)
    named, _ = spots(for_page)
    letterings = [_lettering(text, said, for_page) for text, said in gaps.items() if text.get_visible()]
    return replace(_picture(for_files), shown=shown, spots=named, letterings=letterings, stand_ins=used)


def _lettering(text: Text, said: str, figure: Figure) -> Lettering:
    box = text.get_window_extent()
    x, y = box.get_points().mean(axis=0)
    anchor = "middle"
    if text.get_rotation() == 0:
        edges = {"left": (box.x0, "start"), "right": (box.x1, "end")}
        x, anchor = edges.get(text.get_horizontalalignment(), (x, anchor))
    size = float(text.get_fontsize()) * _DPI / 72
    return Lettering(round(x), round(figure.bbox.height - y), anchor, -text.get_rotation(), round(size, 1), said)

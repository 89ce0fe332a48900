"""Save a report as one self-contained page, with its numbers and figures beside it."""

import base64
import numbers
import warnings
from pathlib import Path

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from q2_batchcorrect.io.folders import output_folder
from q2_batchcorrect.io.output import write_frame
from q2_batchcorrect.report.parts import Numbers, Page, Plot
from q2_batchcorrect.spec.version import __version__

_STYLE = {
    "text.parse_math": False,  # A user's $x$ is text.
    "text.usetex": False,
    "axes.titley": 1.0,  # Spares measuring every tick to place a title.
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.dpi": 150,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Journals ask for embedded fonts.
}


def save_report(report: Page, folder: Path, overwrite: bool) -> None:
    with output_folder(folder, overwrite, expected=["index.html"]) as new:
        write_report(report, new)


def write_report(report: Page, folder: Path) -> None:
    parts = [part for section in report.sections for part in section.parts]
    write_frame(report.metrics, folder / "metrics.tsv")
    for table in (part for part in parts if isinstance(part, Numbers)):
        write_frame(table.frame, folder / f"{table.name}.tsv")
    images = {part.name: _save_plot(part, folder) for part in parts if isinstance(part, Plot)}
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
    pages.filters.update(cell=_cell, shown=_shown, kind=lambda part: type(part).__name__)
    page = pages.get_template("page.html").render(report=report, images=images, version=__version__)
    (folder / "index.html").write_text(page, encoding="utf-8")


def _save_plot(plot: Plot, folder: Path) -> str:
    """Returns the PNG in base 64."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(layout="constrained", dpi=150)
        plot.draw(figure)
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)  # A figure that has an engine is drawn twice for each file.
        figure.savefig(folder / f"{plot.name}.png", pil_kwargs={"compress_level": 3})
        figure.savefig(folder / f"{plot.name}.pdf")
    return base64.b64encode((folder / f"{plot.name}.png").read_bytes()).decode()


def _shown(table: Numbers) -> pd.DataFrame:
    frame = table.frame.head(table.most_rows).iloc[:, :40]
    return frame.reset_index(allow_duplicates=True) if frame.index.name is not None else frame


def _cell(value: object) -> str:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        return str(value)
    number = float(value)
    if pd.isna(number):
        return "n/a"
    return f"{number:,.0f}" if number.is_integer() or abs(number) >= 1000 else f"{number:.3g}"

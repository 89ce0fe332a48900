"""Save a report as one self-contained page, with its numbers and figures beside it."""

import numbers
import re
import tempfile
from functools import cache
from pathlib import Path

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from q2_batchcorrect.io.folders import output_folder
from q2_batchcorrect.io.output import write_frame
from q2_batchcorrect.report import downloads
from q2_batchcorrect.report.drawn import Picture
from q2_batchcorrect.report.hover import Spot
from q2_batchcorrect.report.painter import draw_all
from q2_batchcorrect.report.parts import Numbers, Page, Plot
from q2_batchcorrect.spec.version import __version__

_MOST_COLUMNS = 40
# Messages put backticks around the name of an action or option. Those in a quoted label are the user's.
_CODE = re.compile(r"(?<![\w`])(?<!&#39;)`([a-z-][\w .=()-]*)`(?![\w`])")


def save_report(report: Page, folder: Path, overwrite: bool) -> None:
    with output_folder(folder, overwrite, expected=["index.html"]) as new:
        write_report(report, new)


def write_report(report: Page, folder: Path) -> None:
    template = _template()  # While the plots may still be being drawn.
    write_frame(report.metrics, folder / "metrics.tsv")
    parts = [part for section in report.sections for part in section.parts]
    plots = [part for part in parts if isinstance(part, Plot)]
    drawn = {plot.name: picture for plot, picture in zip(plots, draw_all(plots), strict=True)}
    links = {}
    for part in parts:
        if isinstance(part, Numbers):
            write_frame(part.frame, folder / f"{part.name}.tsv")
            links["Numbers", part.name] = downloads.table_links(folder / f"{part.name}.tsv")
        elif isinstance(part, Plot):
            links["Plot", part.name] = _write_picture(drawn[part.name], part.name, folder)
    metrics = downloads.table_links(folder / "metrics.tsv", "metrics.tsv")
    page = template.render(report=report, pictures=drawn, links=links, metrics=metrics, version=__version__)
    (folder / "index.html").write_text(page, encoding="utf-8")


def framed(report: Page) -> str:
    """The page in a frame of its own, so that neither it nor a notebook restyles the other."""
    with tempfile.TemporaryDirectory() as folder:
        write_report(report, Path(folder))
        page = Path(folder, "index.html").read_text(encoding="utf-8")
    # Without a base of its own, a link to a section would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        f'<iframe title="{escape(report.title)}" sandbox="allow-downloads" srcdoc="{escape(page)}" '
        'style="width: 100%; height: 42rem; border: 1px solid #d5dae0; resize: vertical"></iframe>'
    )


def _write_picture(picture: Picture, name: str, folder: Path) -> list[downloads.Link]:
    links = []
    for ending, content in (("png", picture.png), ("pdf", picture.pdf)):
        (folder / f"{name}.{ending}").write_bytes(content)
        links.append(downloads.held(ending.upper(), f"{name}.{ending}", content))
    return links


@cache
def _template() -> jinja2.Template:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
    pages.filters.update(
        cell=_cell, shown=_shown, prose=_prose, circles=_circles, kind=lambda part: type(part).__name__
    )
    pages.globals.update(data_address=downloads.data_address)
    return pages.get_template("page.html")


def _prose(text: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


def _circles(spots: list[Spot]) -> Markup:
    """A template's own loop is several times slower, and a page may have 100,000."""
    names = {name: str(escape(name)) for name in {spot.name for spot in spots}}
    return Markup(
        "".join(f'<circle cx="{x}" cy="{y}" r="6"><title>{names[name]}</title></circle>' for x, y, name in spots)
    )


def _shown(table: Numbers, noun: str) -> pd.DataFrame:
    frame = table.frame.head(table.most_rows).iloc[:, :_MOST_COLUMNS]
    if frame.index.name == "feature-id":  # The file keeps this heading, which QIIME 2 knows.
        frame = frame.rename_axis(f"{noun}-id")
    return frame.reset_index(allow_duplicates=True) if frame.index.name is not None else frame


def _cell(value: object) -> str:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        return str(value)
    number = float(value)
    if pd.isna(number):
        return "n/a"
    return f"{number:,.0f}" if number.is_integer() or abs(number) >= 1000 else f"{number:.3g}"

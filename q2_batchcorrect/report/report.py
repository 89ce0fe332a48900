"""A verdict with its evidence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from q2_batchcorrect.parallel.blas import blas_threads
from q2_batchcorrect.report.origin import Origin
from q2_batchcorrect.report.parts import Page


class Report(Page):
    """`.passed`, `.verdict` (a sentence), `.metrics` (a tidy DataFrame) and `.save(folder)`."""

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> Path:
        """Write index.html, the numbers as TSV and the figures as PNG and PDF. Returns the page's path."""
        from q2_batchcorrect.report.html import save_report  # It loads Jinja.

        save_report(self, Path(folder), overwrite)
        return Path(folder, "index.html")

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from q2_batchcorrect.report.html import framed

        return framed(self)


def with_origin(result: Any, origin: Origin) -> Any:
    """Any action's result. If it is a report or has one, that says what it was made from."""
    if isinstance(result, Report):
        return replace(result, origin=origin.counting(result.noun))
    if hasattr(result, "make_report"):
        return replace(result, make_report=partial(_made_with_origin, result.make_report, origin))
    return result


def _made_with_origin(make_report: Callable[[], Report], origin: Origin) -> Report:
    with blas_threads(1):  # As in every action. This report is made after its action has returned.
        return with_origin(make_report(), origin)

"""A verdict with its evidence."""

from os import PathLike
from pathlib import Path

from q2_batchcorrect.report.parts import Page


class Report(Page):
    """`.passed`, `.verdict` (a sentence), `.metrics` (a tidy DataFrame) and `.save(folder)`."""

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> Path:
        """Write index.html, the numbers as TSV and the figures as PNG and PDF. Returns the page's path."""
        from q2_batchcorrect.report.html import save_report  # It loads matplotlib.

        save_report(self, Path(folder), overwrite)
        return Path(folder, "index.html")

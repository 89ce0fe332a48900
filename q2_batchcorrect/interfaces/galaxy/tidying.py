"""Rewrite metadata so that Galaxy can list its columns."""

import csv
from pathlib import Path

from q2_batchcorrect.errors import counted
from q2_batchcorrect.interfaces.galaxy.form import Dataset, named_file

TOOL = "tidy_metadata"


def tidy_metadata(dataset: Dataset, out: Path) -> str:
    """Tabs between the cells, and the header on the first line. No column moves, except into an empty margin."""
    from q2_batchcorrect.io.cells import as_text, read_text
    from q2_batchcorrect.io.grid import open_grid

    with open_grid(named_file(dataset, "metadata")) as grid:
        # Galaxy splits at every tab and line end, even within quotes.
        header = [" ".join(heading.split()) for heading in grid.header]
        rows = [header, *(row.cells for row in grid.rows)]
    out.mkdir()
    with open(out / "metadata.tsv", "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerows([as_text(read_text(cell)) for cell in cells] for cells in rows)
    numbered = ", ".join(f"{number}: {heading}" for number, heading in enumerate(header, start=1))
    return f"{counted(len(rows) - 1, 'row')}, with the columns {numbered}."

"""Write tables and a correction's account of itself."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from q2_batchcorrect.data.results import Result
from q2_batchcorrect.io.cells import as_text, number_cells, quoted, read_text
from q2_batchcorrect.spec.ports import ID_HEADINGS, Port


def write_rows(path: Path, header: Iterable[str], rows: Iterable[tuple[str, np.ndarray, Sequence[str]]]) -> None:
    """A table of numbers as TSV. Each row is an ID, its numbers, and any text to follow them."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(quoted, header)) + "\n")
        for name, numbers, texts in rows:
            file.write("\t".join([quoted(name), number_cells(numbers), *map(quoted, texts)]) + "\n")


def write_numbers(frame: pd.DataFrame, corner: str, path: Path) -> None:
    rows = zip(map(str, frame.index), frame.to_numpy(), repeat(()))
    write_rows(path, [corner, *map(str, frame.columns)], rows)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """As TSV, with the index if it has a name."""
    frame = frame.reset_index() if frame.index.name is not None else frame.copy()
    for place, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe = column.astype(object).map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
            frame.isetitem(place, safe)
    frame.rename(columns=lambda name: as_text(str(name))).to_csv(path, sep="\t", index=False, lineterminator="\n")


def write_sample_sheet(sheet: pd.DataFrame, path: Path) -> None:
    """In Illumina's sections, each line as wide as the table."""
    above = [["[Header]"], ["Project Name", "Simulated study"], [], ["[Data]"]]
    lines = [",".join(cells + [""] * (sheet.shape[1] - len(cells))) + "\n" for cells in above]
    path.write_text("".join(lines) + sheet.to_csv(index=False, lineterminator="\n"), encoding="utf-8")


def read_frame(path: Path) -> pd.DataFrame:
    """What `write_frame` wrote, indexed by its first column."""
    frame = pd.read_csv(path, sep="\t", converters={0: read_text}, keep_default_na=False)
    return frame.set_index(frame.columns[0])


def keyed_table(result: object, port: Port) -> pd.DataFrame:
    """An output by sample or by feature, with its IDs under the heading that makes it QIIME 2 metadata."""
    frame = getattr(result, port.name)
    return frame.set_axis(frame.index.map(str).rename(ID_HEADINGS[port.kind]), axis=0)


def read_keyed_table(path: Path) -> pd.DataFrame:
    """As `read_frame`, but only an empty cell is missing."""
    frame = pd.read_csv(path, sep="\t", converters={0: read_text}, keep_default_na=False, na_values=[""])
    frame = frame.set_index(frame.columns[0]).rename(columns=read_text)
    for name in frame.select_dtypes(object):
        frame[name] = frame[name].map(lambda cell: read_text(str(cell)), na_action="ignore")
    return frame


def write_account(result: Result, folder: Path) -> None:
    """What a correction did: to each feature, to each sample, and in words."""
    write_frame(result.status, folder / "status.tsv")
    write_frame(result.samples, folder / "samples.tsv")
    (folder / "notes.txt").write_text("\n".join(result.notes) + "\n", encoding="utf-8")

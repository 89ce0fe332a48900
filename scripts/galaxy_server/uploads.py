"""Files as people have them, uploaded with Auto-detect."""

import io
import zipfile
from collections.abc import Callable
from functools import partial

from scripts.galaxy_server.user import DATA, Dataset, User


def tests(user: User) -> dict[str, Callable[[], None]]:
    found = (wide_csv_and_semicolons, margins, mothur, taken_for_intervals)
    return {f"upload {test.__name__}": partial(test, user) for test in found}


def wide_csv_and_semicolons(user: User) -> None:
    history = user.new_history("wide")
    rows = _samples_in_rows()
    rows[0][1:] = [f"k__Bacteria|{'p__Firmicutes|' * 22}{name}" for name in rows[0][1:]]  # Galaxy sniffs only 10 kB.
    files = {"wide.csv": _text(rows, ","), "semicolons.csv": (DATA / "semicolons.csv").read_text()}
    table, metadata = user.upload(history, files)
    assert (table["extension"], metadata["extension"]) == ("txt", "txt"), "These no longer test a wrong guess."
    form = user.form(history, "correct", table=table, metadata=metadata)
    assert table["id"] in _offered(form["table"])
    assert "tidy-metadata" in form["metadata"]["error"]

    tidy = user.run(history, "tidy_metadata", metadata=metadata)["tidy_metadata"]
    outputs = _correct(user, history, table, tidy)
    assert outputs["report"]["misc_info"].strip().startswith("The correction worked")
    _download_report(user, outputs["report"])

    form = user.form(history, "apply", table=outputs["model"], metadata=tidy, model=outputs["model"])
    assert "Pick a FeatureTable[Frequency]" in form["table"]["error"] and not form["model"]["error"]
    applied = user.run(history, "apply", table=table, metadata=tidy, model=outputs["model"])
    assert user.download(applied["corrected_table"]) == user.download(outputs["corrected_table"])


def margins(user: User) -> None:
    history = user.new_history("margins")
    metadata = [["", *row[:3]] for row in _rows("metadata.tsv")]
    table = [["", *row] for row in _rows("table.tsv")]
    outputs = _correct(user, history, *user.upload(history, {"t.csv": _text(table, ";"), "m.tsv": _text(metadata)}))
    assert b"Batch: batch (2 groups)" in user.download(outputs["notes"])


def mothur(user: User) -> None:
    history = user.new_history("mothur")
    header, *rows = _samples_in_rows()
    count = str(len(header) - 1)
    shared = [["label", "Group", "numOtus", *header[1:]], *(["0.03", row[0], count, *row[1:]] for row in rows)]
    table, metadata = user.upload(history, {"final.shared": _text(shared), "m.tsv": _text(_rows("metadata.tsv"))})
    assert table["extension"] == "mothur.shared", table["extension"]
    _correct(user, history, table, metadata)


def taken_for_intervals(user: User) -> None:
    """With the IDs in the metadata's last column, too."""
    history = user.new_history("intervals")
    table = _rows("table.tsv")
    table[0][0] = "#OTU ID"
    metadata = [[*row[1:3], row[0]] for row in _rows("metadata.tsv")]
    uploaded = user.upload(history, {"table.tsv": _text(table), "metadata.tsv": _text(metadata)})
    assert uploaded[0]["extension"] == "interval", uploaded[0]["extension"]
    _correct(user, history, *uploaded)


def _correct(user: User, history: str, table: Dataset, metadata: Dataset) -> dict[str, Dataset]:
    """The columns are picked by the names that the form shows."""
    form = user.form(history, "correct", table=table, metadata=metadata)
    assert table["id"] in _offered(form["table"]) and metadata["id"] in _offered(form["metadata"])
    numbers = {label.partition(": ")[2]: number for label, number, _ in form["batch_column"]["options"]}
    columns = {"batch_column": numbers["batch"], "variable_of_interest": numbers["group"]}
    outputs = user.run(history, "correct", table=table, metadata=metadata, **columns)
    assert outputs["corrected_table"]["extension"] == "tabular"
    assert b"The correction worked" in user.download(outputs["report"], preview="true")
    return outputs


def _download_report(user: User, report: Dataset) -> None:
    assert b"Bray-Curtis" in user.download(report, filename="metrics.tsv")
    with zipfile.ZipFile(io.BytesIO(user.download(report, to_ext="html"))) as archive:
        starts = {name.rpartition(".")[2]: archive.read(name)[:4] for name in archive.namelist()}
    assert (starts["png"], starts["pdf"]) == (b"\x89PNG", b"%PDF")


def _offered(field: dict) -> set[str]:
    return {option["id"] for option in field["options"]["hda"]}


def _rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (DATA / name).read_text().splitlines()]


def _samples_in_rows() -> list[list[str]]:
    header, *rows = map(list, zip(*_rows("table.tsv"), strict=True))
    return [["sample-id", *header[1:]], *rows]


def _text(rows: list[list[str]], separator: str = "\t") -> str:
    return "".join(separator.join(row) + "\n" for row in rows)

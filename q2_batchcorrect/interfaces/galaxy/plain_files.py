"""Run a Galaxy job as the plain command would, and pack the outputs that are artifacts."""

import csv
from itertools import chain
from pathlib import Path
from typing import Any

from q2_batchcorrect.interfaces.galaxy import archives
from q2_batchcorrect.interfaces.galaxy.form import Datasets, named_file
from q2_batchcorrect.interfaces.job import run_job
from q2_batchcorrect.spec.ports import BY_SAMPLE, Action, Port


def run_plain(action: Action, options: dict[str, Any], inputs: Datasets, out: Path) -> str:
    """Returns the notes, and then any verdict."""
    paths: dict[str, Any] = {}
    for port in action.inputs:
        files = [named_file(dataset, port.name, number) for number, dataset in enumerate(inputs.get(port.name, []))]
        if files:
            paths[port.name] = files if port.is_list else files[0]
    said = run_job(action, paths, options, out, overwrite=False).rpartition("\nWrote ")[0]
    for port in action.outputs:
        if port.name == "corrected_table":
            _write_as(inputs["table"][0].datatype, paths["table"], port, out)
        elif contents := _contents(port, out):
            name = {"model": "model.qza", "report": "report.qzv"}.get(port.kind, f"{port.name}.qza")
            archives.write_archive(contents, out / name)
    return said


def _contents(port: Port, out: Path) -> archives.Contents | None:
    if port.kind == "model":
        return archives.model(out / "model")
    if port.kind == "report":
        return archives.visualization(out / "report")
    if port.kind == "distance_matrix":
        return archives.distances(out / "distances.tsv")
    if port.is_keyed:
        parent = "SampleData" if port.kind == BY_SAMPLE else "FeatureData"
        return archives.keyed_table(out / f"{port.name}.tsv", f"{parent}[{port.type_name}]")
    return None


def _write_as(datatype: str, original: Path, port: Port, out: Path) -> None:
    """The corrected table, in the input's datatype if that is an artifact, BIOM or CSV, and otherwise with tabs."""
    target = out / "table.data"
    tsv = out / "table.tsv"
    if datatype == "qza":
        archives.write_archive(archives.table_like(original, out, percentiles=port.kind == "percentiles"), target)
    elif datatype == "csv":
        tabs_to_commas(tsv, target)
    else:
        (out / "table.biom" if datatype.startswith("biom") else tsv).rename(target)


def tabs_to_commas(tsv: Path, target: Path) -> None:
    """Only a line that needs quotes is split into cells, since that is slow for a wide table."""
    with open(tsv, encoding="utf-8", newline="") as lines, open(target, "w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, lineterminator="\n")
        for line in lines:
            if '"' in line or "," in line:
                writer.writerow(next(csv.reader(chain([line], lines), delimiter="\t")))
            else:
                copy.write(line.replace("\t", ","))

"""Run an action from files to files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from q2_batchcorrect import api
from q2_batchcorrect.data.marks import known_corrected
from q2_batchcorrect.data.results import RatioResult, Result
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.interfaces.drawing import drawing_for
from q2_batchcorrect.interfaces.inputs import Paths, read_inputs
from q2_batchcorrect.io.bismark import BismarkTable
from q2_batchcorrect.io.cells import as_text
from q2_batchcorrect.io.folders import output_folder
from q2_batchcorrect.io.history import is_corrected_file
from q2_batchcorrect.io.model import write_model
from q2_batchcorrect.io.output import keyed_table, write_account, write_frame, write_numbers, write_sample_sheet
from q2_batchcorrect.io.tables import TableFile
from q2_batchcorrect.report.origin import inputs_named
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.limits import LIMITS
from q2_batchcorrect.spec.ports import Action, Port

_METHODS = "methods.txt"
_FILES = {
    "report": ["report/index.html"],
    "model": ["model/model.json", "model/arrays.npz"],
    "status": ["status.tsv", "samples.tsv", "notes.txt"],
}


def run_job(action: Action, paths: Paths, options: dict[str, Any], folder: Path, overwrite: bool) -> str:
    """Returns what to tell the user."""
    checked = action.options(**options)  # A mistyped option should not wait for a large file.
    given: list[Path] = []
    for path in paths.values():
        given += path if isinstance(path, list) else [path]
    expected = [name for port in action.outputs for name in _files(port)]
    if any(port.name.startswith("corrected_") or port.is_keyed for port in action.outputs):
        expected.append(_METHODS)
    with drawing_for(action, options.get("threads")), output_folder(folder, overwrite, given, expected) as new:
        inputs = read_inputs(action, paths, checked, new.with_name("inputs"), new / "table.tsv")
        names = {name: path.name for name, path in paths.items() if isinstance(path, Path)}
        with inputs_named(names), known_corrected(action.needs_raw_table and is_corrected_file(paths["table"])):
            result = api.FUNCTIONS[action.name](**inputs.values, **options)
        if isinstance(result, Result):
            result = replace(result, notes=(*result.notes, *_respelling_notes(result)))
        said = [] if isinstance(result, Report) else list(result.notes)
        for port in action.outputs:
            said += _write(port, result, inputs.layout, new)
        if isinstance(result, Result) and isinstance(coverage := inputs.values.get("coverage"), BismarkTable):
            coverage.save(new / "coverage.tsv")  # The corrected reads mean nothing without it.
        if hasattr(result, "methods"):
            (new / _METHODS).write_text(result.methods + "\n", encoding="utf-8")
        written = sorted(f"{path.name}/index.html" if path.name == "report" else path.name for path in new.iterdir())
    return "\n".join([*said, f"Wrote {', '.join(written)} in {folder}"])


def _files(port: Port) -> list[str]:
    ending = "txt" if port.kind == "ordination" else "tsv"
    return _FILES.get(port.kind, [f"{port.name.removeprefix('corrected_')}.{ending}"])


def _respelling_notes(result: Result) -> list[str]:
    ids = pd.Index([*result.samples.index, *result.status.index]).map(str)
    changed = [name for name in ids if as_text(name) != name]
    if not changed:
        return []
    return [
        f"In the written files, {counted(len(changed), 'ID')} gained a leading ', so that a spreadsheet does not run "
        f"it as a formula: {listed(changed, 3)}. This program removes it again; other tools will not match it."
    ]


def _write(port: Port, result: Any, layout: TableFile | None, folder: Path) -> list[str]:
    """Returns anything to tell the user."""
    path = folder / _files(port)[0]
    path.parent.mkdir(exist_ok=True)
    if port.kind == "report":
        from q2_batchcorrect.report.html import write_report

        report = getattr(result, "report", result)
        write_report(report, path.parent)
        return [report.verdict]
    if port.kind == "model":
        write_model(getattr(result, "model", result), path.parent)
    elif port.is_keyed:
        write_frame(keyed_table(result, port), path)
    elif port.kind == "ordination":
        getattr(result, port.name).write(str(path))
    elif port.kind == "distance_matrix":
        write_numbers(result.distances, "", path)
    elif port.kind == "status":
        write_account(result, folder)
    elif port.kind == "simulated_table":
        for name in ("table", "batch_free_table", "methylated", "coverage"):
            if getattr(result, name) is not None:
                write_numbers(getattr(result, name).T, "feature-id", folder / f"{name.replace('_', '-')}.tsv")
        if result.sample_sheet is not None:
            write_sample_sheet(result.sample_sheet, folder / "sample-sheet.csv")
    elif port.kind.startswith("simulated"):
        write_frame(getattr(result, port.name), path)
    else:
        _write_table(result, layout, folder)
    return []


def _write_table(result: Result, layout: TableFile | None, folder: Path) -> None:
    table = result.table  # A methylation table is written as it is made.
    if layout is None:
        return
    layout.write(table, folder, "table")
    most_cells, _ = LIMITS["cells in a dense table"]
    if isinstance(result, RatioResult) and len(layout.row_ids) * len(layout.column_ids) <= most_cells:
        ratios = result.log_ratios if layout.samples_in_rows else result.log_ratios.T
        write_numbers(ratios.round(6), layout.corner, folder / "log-ratios.tsv")

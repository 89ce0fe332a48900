"""What the Galaxy tools run. Options arrive as a JSON file, so no text of a user's meets a shell.

Outputs are left in `out/` under fixed names. If every input is a QIIME 2 artifact the plugin runs, and
provenance is kept; otherwise the plain command does, and the outputs that must be artifacts are imported.
"""

import argparse
import csv
import json
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.interfaces.command import run_for_user
from q2_batchcorrect.interfaces.galaxy.form import Inputs, read_form
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import Action

OUT = Path("out")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=ACTIONS)
    parser.add_argument("form", type=Path, help="The tool form's values, as JSON.")
    parser.add_argument("--input", nargs=3, action="append", default=[], metavar=("NAME", "PATH", "DATATYPE"))
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    inputs: Inputs = {}
    for name, path, datatype in given.input:
        inputs.setdefault(name, []).append((Path(path), datatype))
    return run_for_user(partial(_run, ACTIONS[given.action], json.loads(given.form.read_text()), inputs, given.threads))


def _run(action: Action, form: dict[str, Any], inputs: Inputs, threads: int) -> str:
    main = inputs.get("table") or inputs.get("distances")
    if main and main == inputs["metadata"]:
        raise InputError("The table and the metadata are the same dataset. Pick each in its own field.")
    options = read_form(action, form | form.get("advanced", {}) | {"threads": threads}, inputs)
    data = [datatype for name, datasets in inputs.items() if name != "metadata" for _, datatype in datasets]
    if main and set(data) == {"qza"} and not options.get("metric"):
        said = _run_plugin(action, options, inputs)
    else:
        said = _run_plain(action, options, inputs)
    if (OUT / "report").exists():
        shutil.copy(OUT / "report/index.html", OUT / "report.html")
    return said


def _run_plugin(action: Action, options: dict[str, Any], inputs: Inputs) -> str:
    plugin_action, arguments = _actions()[action.name], {}
    for port in (port for port in action.inputs if port.name in inputs and port.kind != "metadata" and port.in_qiime):
        artifacts = [_load(path) for path, _ in inputs[port.name]]
        arguments[port.name] = artifacts if port.kind == "distances" else artifacts[0]
        expected = plugin_action.signature.inputs[port.name].qiime_type
        if arguments[port.name] not in expected:
            raise InputError(f"The {port.name} is a {artifacts[0].type}, but this tool takes {expected}.")
    arguments["metadata"] = _qiime_metadata(inputs["metadata"][0][0], arguments[action.inputs[0].name], options)
    OUT.mkdir()
    for port, output in zip(action.outputs, plugin_action(**arguments, **options), strict=True):
        if port.kind in ("report", "status", "ordination"):
            output.export_data(OUT / "report" if port.kind == "report" else OUT)
        saved = output.save(str(OUT / port.name))
        Path(saved).rename(OUT / "table.data" if port.name == "corrected_table" else saved)
        if port.kind == "ordination":
            (OUT / "ordination.txt").rename(OUT / f"{port.name}.txt")
        if port.kind == "distance_matrix":
            output.export_data(OUT)
            (OUT / "distance-matrix.tsv").rename(OUT / "distances.tsv")
    return "Done."


def _qiime_metadata(path: Path, artifact: Any, options: dict[str, Any]) -> Any:
    """Through our own reader, so that a file means the same with an artifact as with a plain table."""
    import qiime2

    from q2_batchcorrect.design.columns import label_text
    from q2_batchcorrect.io.metadata import read_metadata

    frame = read_metadata(path, _sample_ids(artifact)).rename_axis("sample-id")
    numbers = set(options.get("covariates", ())) - set(options.get("categorical_covariates", ()))
    frame = frame.loc[:, (frame.columns != "") & ~frame.columns.duplicated(keep=False)]
    for name in frame.select_dtypes(exclude="number"):
        column = frame[name].astype(object)
        is_number = name in numbers and all(isinstance(value, float) for value in column)
        frame[name] = column.astype(float) if is_number else column.map(label_text, na_action="ignore").astype(object)
    try:
        return qiime2.Metadata(frame)
    except ValueError as error:
        raise InputError(f"QIIME 2 cannot take this metadata: {error}") from None


def _sample_ids(artifact: Any) -> Any:
    import skbio

    from q2_batchcorrect.interfaces.qiime.methylation import AnyTable

    if str(artifact.type) == "DistanceMatrix":
        return artifact.view(skbio.DistanceMatrix).ids
    table = artifact.view(AnyTable).table
    return table.labels if hasattr(table, "labels") else table.ids()


def _run_plain(action: Action, options: dict[str, Any], inputs: Inputs) -> str:
    from q2_batchcorrect.interfaces.job import run_job

    kinds = {port.name: port.kind for port in action.inputs}
    paths: dict[str, Any] = {}
    for name, datasets in inputs.items():
        files = [_plain_file(*dataset, Path("in", f"{name}-{number}"), name) for number, dataset in enumerate(datasets)]
        paths[name] = files if kinds[name] == "distances" else files[0]
    said = run_job(action, paths, options, OUT, overwrite=False).rpartition("\nWrote ")[0]
    if (OUT / "model").exists():
        _imported("BatchModel", OUT / "model").save(str(OUT / "model.qza"))
    if (OUT / "report").exists():
        _actions()["view_report"](_imported("SavedReport", OUT / "report")).visualization.save(str(OUT / "report.qzv"))
    if action.outputs[0].kind == "distance_matrix":
        _imported("DistanceMatrix", OUT / "distances.tsv").save(str(OUT / "corrected_distances.qza"))
    if action.outputs[0].name == "corrected_table":
        _write_as(*inputs["table"][0], percentiles=action.outputs[0].kind == "percentiles")
    return said


def _actions() -> Any:
    """Loading QIIME 2 takes longer than most corrections, so only the jobs that need it do."""
    from qiime2.sdk import PluginManager

    return PluginManager().plugins["batchcorrect"].actions


def _imported(semantic_type: Any, path: Path) -> Any:
    import qiime2

    return qiime2.Artifact.import_data(semantic_type, path)


def _load(path: Path) -> Any:
    import qiime2

    try:
        return qiime2.Artifact.load(str(path))
    except (ValueError, TypeError) as error:
        raise InputError(f"An input is not an artifact that this QIIME 2 can read: {error}") from None


def _plain_file(path: Path, datatype: str, folder: Path, name: str) -> Path:
    """Under a name that says what it is, since that is what messages show."""
    folder.mkdir(parents=True)
    link = (
        folder
        / f"{name}.{'biom' if datatype.startswith('biom') else datatype if datatype in ('csv', 'qza') else 'tsv'}"
    )
    link.symlink_to(path.resolve())
    return link


def _write_as(original: Path, datatype: str, percentiles: bool) -> None:
    """The corrected table, in the datatype that the input had."""
    target, tsv, biom = OUT / "table.data", OUT / "table.tsv", OUT / "table.biom"
    if datatype == "qza":
        semantic_type = "FeatureTable[PercentileNormalized]" if percentiles else _load(original).type
        Path(_imported(semantic_type, biom if biom.exists() else tsv).save(str(target))).rename(target)
    elif datatype == "csv":
        with open(tsv, encoding="utf-8", newline="") as source, open(target, "w", encoding="utf-8", newline="") as copy:
            csv.writer(copy, lineterminator="\n").writerows(csv.reader(source, delimiter="\t"))
    else:
        (biom if datatype.startswith("biom") else tsv).rename(target)


if __name__ == "__main__":
    sys.exit(main())

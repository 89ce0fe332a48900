"""What the Galaxy tools run. Options arrive as a JSON file, so no text of a user's meets a shell.

Outputs are left in `out/` under fixed names. If every input is a QIIME 2 artifact the plugin runs, and
provenance is kept; otherwise the plain command does, and the outputs that must be artifacts are imported.
"""

import argparse
import csv
import json
import shutil
import sys
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.interfaces.command import run_for_user
from q2_batchcorrect.interfaces.galaxy import bismark
from q2_batchcorrect.interfaces.galaxy.form import Dataset, Datasets, read_form
from q2_batchcorrect.report.origin import inputs_named
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import Action, Port

if TYPE_CHECKING:
    import qiime2

OUT = Path("out")
_ENDINGS = {"biom1": "biom", "biom2": "biom", "csv": "csv", "qza": "qza"}  # By Galaxy's datatype.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=[*ACTIONS, bismark.TOOL])
    parser.add_argument("form", type=Path, help="The tool form's values, as JSON; or the list of Bismark files.")
    parser.add_argument("--input", nargs=3, action="append", default=[], metavar=("NAME", "PATH", "DATATYPE"))
    parser.add_argument("--names", type=Path, help="A line for each input: its name, a space, and its dataset's.")
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    if given.action == bismark.TOOL:
        return run_for_user(partial(bismark.merge_collection, given.form, OUT))
    inputs: Datasets = {}
    for name, path, datatype in given.input:
        inputs.setdefault(name, []).append(Dataset(Path(path), datatype))
    form = json.loads(given.form.read_text())
    with inputs_named(_dataset_names(given.names) if given.names else {}):
        return run_for_user(partial(_run, ACTIONS[given.action], form, inputs, given.threads))


def _dataset_names(path: Path) -> dict[str, str]:
    lines = (line.strip().partition(" ") for line in path.read_text(encoding="utf-8").splitlines())
    return {name: dataset for name, _, dataset in lines if dataset}


def _run(action: Action, form: dict[str, Any], inputs: Datasets, threads: int) -> str:
    table = inputs.get("table") or inputs.get("distances")
    if table and table == inputs["metadata"]:
        raise InputError("The table and the metadata are the same dataset. Pick each in its own field.")
    options = read_form(action, form | form.get("advanced", {}) | {"threads": threads}, inputs)
    datatypes = {dataset.datatype for name in inputs if name != "metadata" for dataset in inputs[name]}
    if table and datatypes == {"qza"} and not options.get("metric"):
        said = _run_plugin(action, options, inputs)
    else:
        said = _run_plain(action, options, inputs)
    if (OUT / "report").exists():
        shutil.copy(OUT / "report/index.html", OUT / "report.html")
    return said


def _run_plugin(action: Action, options: dict[str, Any], inputs: Datasets) -> str:
    plugin_action = _actions()[action.name]
    arguments = {}
    for port in action.inputs:
        if port.name not in inputs or port.kind == "metadata" or not port.in_qiime:
            continue
        artifacts = [_load(dataset.path) for dataset in inputs[port.name]]
        arguments[port.name] = artifacts if port.is_list else artifacts[0]
        expected = plugin_action.signature.inputs[port.name].qiime_type
        if arguments[port.name] not in expected:
            raise InputError(f"The {port.name} is a {artifacts[0].type}, but this tool takes {expected}.")
    arguments["metadata"] = _qiime_metadata(inputs["metadata"][0].path, arguments[action.inputs[0].name], options)
    OUT.mkdir()
    for port, output in zip(action.outputs, plugin_action(**arguments, **options), strict=True):
        _save(output, port)
    return "Done."


def _save(output: "qiime2.sdk.Result", port: Port) -> None:
    """As an artifact, and also as the plain files that the tool shows."""
    saved = Path(output.save(str(OUT / port.name)))
    if port.name == "corrected_table":
        saved.rename(OUT / "table.data")
    elif port.kind == "report":
        output.export_data(OUT / "report")
    elif port.kind == "status":
        output.export_data(OUT)
    elif port.is_keyed:
        output.export_data(OUT)
        (OUT / "values.tsv").rename(OUT / f"{port.name}.tsv")
    elif port.kind == "ordination":
        output.export_data(OUT)
        (OUT / "ordination.txt").rename(OUT / f"{port.name}.txt")
    elif port.kind == "distance_matrix":
        output.export_data(OUT)
        (OUT / "distance-matrix.tsv").rename(OUT / "distances.tsv")


def _qiime_metadata(path: Path, artifact: "qiime2.Artifact", options: dict[str, Any]) -> "qiime2.Metadata":
    """Through our own reader, so that a file means the same with an artifact as with a plain table."""
    import qiime2

    from q2_batchcorrect.design.labels import label_text
    from q2_batchcorrect.io.metadata import read_metadata

    frame = read_metadata(path, _sample_ids(artifact)).rename_axis("sample-id")
    numbers = set(options.get("covariates", ())) - set(options.get("categorical_covariates", ()))
    frame = frame.loc[:, (frame.columns != "") & ~frame.columns.duplicated(keep=False)]
    for name in frame.select_dtypes(exclude="number"):
        column = frame[name].astype(object)
        if name in numbers and all(isinstance(value, float) for value in column):
            frame[name] = column.astype(float)
        else:
            frame[name] = column.map(label_text, na_action="ignore").astype(object)
    try:
        return qiime2.Metadata(frame)
    except ValueError as error:
        raise InputError(f"QIIME 2 cannot take this metadata: {error}") from None


def _sample_ids(artifact: "qiime2.Artifact") -> Collection[str]:
    import skbio

    from q2_batchcorrect.interfaces.qiime.table_view import TableView

    if str(artifact.type) == "DistanceMatrix":
        return artifact.view(skbio.DistanceMatrix).ids
    table = artifact.view(TableView).table
    return table.labels if hasattr(table, "labels") else table.ids()


def _run_plain(action: Action, options: dict[str, Any], inputs: Datasets) -> str:
    from q2_batchcorrect.interfaces.job import run_job

    paths = {}
    for port in action.inputs:
        files = [_plain_file(dataset, port.name, number) for number, dataset in enumerate(inputs.get(port.name, []))]
        if files:
            paths[port.name] = files if port.is_list else files[0]
    said = run_job(action, paths, options, OUT, overwrite=False).rpartition("\nWrote ")[0]
    if (OUT / "model").exists():
        _imported("BatchModel", OUT / "model").save(str(OUT / "model.qza"))
    if (OUT / "report").exists():
        _actions()["view_report"](_imported("SavedReport", OUT / "report")).visualization.save(str(OUT / "report.qzv"))
    for port in action.outputs:
        artifact = str(OUT / f"{port.name}.qza")
        if port.kind == "distance_matrix":
            _imported("DistanceMatrix", OUT / "distances.tsv").save(artifact)
        elif port.is_keyed:
            semantic_type = _actions()[action.name].signature.outputs[port.name].qiime_type
            _imported(semantic_type, OUT / f"{port.name}.tsv").save(artifact)
        elif port.name == "corrected_table":
            _write_as(inputs["table"][0], percentiles=port.kind == "percentiles")
    return said


def _actions() -> Any:
    """Loading QIIME 2 takes longer than most corrections, so only the jobs that need it do."""
    from qiime2.sdk import PluginManager

    return PluginManager().plugins["batchcorrect"].actions


def _imported(semantic_type: object, path: Path) -> "qiime2.Artifact":
    import qiime2

    return qiime2.Artifact.import_data(semantic_type, path)


def _load(path: Path) -> "qiime2.Artifact":
    import qiime2

    try:
        return qiime2.Artifact.load(str(path))
    except (ValueError, TypeError) as error:
        raise InputError(f"An input is not an artifact that this QIIME 2 can read: {error}") from None


def _plain_file(dataset: Dataset, name: str, number: int) -> Path:
    """Under a name that says what it is, since that is what messages show."""
    link = Path("in", f"{name}-{number}", f"{name}.{_ENDINGS.get(dataset.datatype, 'tsv')}")
    link.parent.mkdir(parents=True)
    link.symlink_to(dataset.path.resolve())
    return link


def _write_as(original: Dataset, percentiles: bool) -> None:
    """The corrected table, in the datatype that the input had."""
    target = OUT / "table.data"
    tsv, biom = OUT / "table.tsv", OUT / "table.biom"
    if original.datatype == "qza":
        semantic_type = "FeatureTable[PercentileNormalized]" if percentiles else _load(original.path).type
        artifact = _imported(semantic_type, biom if biom.exists() else tsv)
        Path(artifact.save(str(target))).rename(target)  # Saving adds .qza to the name.
    elif original.datatype == "csv":
        with open(tsv, encoding="utf-8", newline="") as source, open(target, "w", encoding="utf-8", newline="") as copy:
            csv.writer(copy, lineterminator="\n").writerows(csv.reader(source, delimiter="\t"))
    else:
        (biom if original.datatype.startswith("biom") else tsv).rename(target)


if __name__ == "__main__":
    sys.exit(main())

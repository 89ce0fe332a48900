"""Run a Galaxy job through the QIIME 2 plugin, which keeps provenance. Only this module needs QIIME 2."""

import warnings
from collections.abc import Collection
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import qiime2
import skbio
from qiime2.sdk import PluginManager

from q2_batchcorrect.design.labels import label_text
from q2_batchcorrect.errors import DesignWarning, InputError
from q2_batchcorrect.interfaces.drawing import drawing_for
from q2_batchcorrect.interfaces.galaxy.form import Datasets, named_file
from q2_batchcorrect.interfaces.qiime.table_view import TableView
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.spec.ports import Action, Port


def run_plugin(action: Action, options: dict[str, Any], inputs: Datasets, out: Path) -> str:
    """Returns what the plugin printed: the notes, and then any verdict."""
    plugin_action = PluginManager().plugins["batchcorrect"].actions[action.name]
    arguments = {}
    for port in action.inputs:
        if port.name not in inputs or port.kind == "metadata" or not port.in_qiime:
            continue
        artifacts = [_load(dataset.path) for dataset in inputs[port.name]]
        arguments[port.name] = artifacts if port.is_list else artifacts[0]
        expected = plugin_action.signature.inputs[port.name].qiime_type
        if arguments[port.name] not in expected:
            raise InputError(f"The {port.name} is a {artifacts[0].type}, but this tool takes {expected}.")
    metadata = named_file(inputs["metadata"][0], "metadata")
    arguments["metadata"] = _qiime_metadata(metadata, arguments[action.inputs[0].name], options)
    with drawing_for(action, options.get("threads")), redirect_stdout(StringIO()) as printed, warnings.catch_warnings():
        warnings.simplefilter("ignore", DesignWarning)  # They are among the notes.
        outputs = plugin_action(**arguments, **options)
    out.mkdir(exist_ok=True)
    for port in action.outputs:
        _save(getattr(outputs, "visualization" if port.kind == "report" else port.name), port, out)
    return printed.getvalue().strip()


def _save(output: qiime2.sdk.Result, port: Port, out: Path) -> None:
    """As an artifact, and also as the plain files that the tool shows."""
    saved = Path(output.save(str(out / port.name)))
    if port.name == "corrected_table":
        saved.rename(out / "table.data")
    elif port.kind == "report":
        output.export_data(out / "report")
    elif port.kind == "status":
        output.export_data(out)
    elif port.is_keyed:
        output.export_data(out)
        (out / "values.tsv").rename(out / f"{port.name}.tsv")
    elif port.kind == "ordination":
        output.export_data(out)
        (out / "ordination.txt").rename(out / f"{port.name}.txt")
    elif port.kind == "distance_matrix":
        output.export_data(out)
        (out / "distance-matrix.tsv").rename(out / "distances.tsv")


def _qiime_metadata(path: Path, artifact: qiime2.Artifact, options: dict[str, Any]) -> qiime2.Metadata:
    """Through our own reader, so that a file means the same with an artifact as with a plain table."""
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


def _sample_ids(artifact: qiime2.Artifact) -> Collection[str]:
    if str(artifact.type) == "DistanceMatrix":
        return artifact.view(skbio.DistanceMatrix).ids
    table = artifact.view(TableView).table
    return table.labels if hasattr(table, "labels") else table.ids()


def _load(path: Path) -> qiime2.Artifact:
    try:
        return qiime2.Artifact.load(str(path))
    except (ValueError, TypeError) as error:
        raise InputError(f"An input is not an artifact that this QIIME 2 can read: {error}") from None

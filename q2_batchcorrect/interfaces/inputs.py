"""Read an action's inputs from files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import biom

from q2_batchcorrect.data.recognising import plainly_betas
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io import artifacts, extras
from q2_batchcorrect.io.biom_files import is_biom
from q2_batchcorrect.io.bismark import read_bismark
from q2_batchcorrect.io.bismark.names import is_bismark_file
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.model import load_model
from q2_batchcorrect.io.probes import ProbeFile
from q2_batchcorrect.io.tables import TableFile, read_table
from q2_batchcorrect.spec.declaring import Options
from q2_batchcorrect.spec.ports import ABUNDANCES, Action

Paths = dict[str, Any]  # By input: a path, or several for a port that takes a list.


@dataclass(frozen=True)
class Inputs:
    values: dict[str, Any]
    layout: TableFile | None = None  # Of the table, if that holds abundances.


def read_inputs(action: Action, paths: Paths, options: Options, scratch: Path, output: Path) -> Inputs:
    """Artifacts are unpacked in `scratch`. A methylation table will be written to `output` as it is corrected."""
    kinds = {port.name: port.kind for port in action.inputs}
    scale = getattr(options, "scale", None)
    if not scale and "table" in paths and artifacts.is_artifact(paths["table"]):
        scale = artifacts.SCALES.get(artifacts.semantic_type(paths["table"]))
    paths = {name: _unpacked(given, kinds[name], scratch / name) for name, given in paths.items()}
    if "metadata" not in paths:
        return Inputs({name: _read_by_heading(path) for name, path in paths.items()})

    main = action.inputs[0]
    path = paths.pop(main.name)
    metadata_path = paths.pop("metadata")
    layout = None
    known: dict[str, Any] = {}  # The other inputs that decide how the table is read, or that come with it.
    if "model" in paths:
        known["model"] = load_model(paths.pop("model"))
    needs_probes = action.is_for_methylation or "coverage" in paths or ("model" in known and known["model"].probes)
    table: Any
    if main.kind == "distance_matrix" and not getattr(options, "metric", None):
        table = extras.read_distances(path)
        labels = set(table.index)
        metadata = read_metadata(metadata_path, labels)
    elif path.is_dir():
        _require_takes_folder(action, path, paths)
        methylated, coverage = read_bismark(path)
        labels = methylated.labels
        metadata = read_metadata(metadata_path, labels)
        table = replace(methylated, destination=output)
        known["coverage"] = coverage.oriented(metadata.index)
    elif is_bismark_file(path):
        raise InputError(f"{path.name} is one sample's Bismark file. Give the folder that holds all samples' files.")
    elif main.kind == "methylated" and "coverage" not in paths:
        raise InputError(f"{action.command} needs the coverage too. Name its file after the metadata.")
    elif needs_probes or _is_read_in_blocks(path, scale):
        if is_biom(path):
            raise InputError(
                "A BIOM table holds abundances, but the action, the scale, the coverage or the model is for "
                "methylation. Use `correct` without those."
            )
        table = ProbeFile(path, scale, output)
        labels = table.labels
        metadata = read_metadata(metadata_path, labels)
    else:
        file = read_table(path)
        labels = file.labels
        metadata = read_metadata(metadata_path, labels)
        layout = file.oriented(metadata.index, metadata.columns)
        table = layout.to_biom()

    readers: dict[str, Callable[[Any], object]] = {
        "any_table": _read_probes
        if layout is None
        else lambda path: read_table(path).oriented(metadata.index).to_biom(),
        "coverage": ProbeFile,
        "phylogeny": extras.read_phylogeny,
        "taxonomy": lambda path: extras.read_taxonomy(path, labels),
        "distances": lambda paths: [extras.read_distances(path) for path in paths],
    }
    others = {name: readers[kinds[name]](given) for name, given in paths.items()}
    return Inputs({main.name: table, "metadata": metadata, **known, **others}, layout)


def _require_takes_folder(action: Action, folder: Path, others: Paths) -> None:
    if not any(port.kind == "coverage" for port in action.inputs):
        raise InputError(
            f"{folder} is a folder, and {action.command} takes one table. For a folder of Bismark files, use `correct`."
        )
    if "coverage" in others:
        raise InputError(f"The folder {folder} is read as Bismark files, which hold their coverage. Give no other.")


def _read_probes(path: Path) -> object:
    return read_bismark(path).methylated if path.is_dir() else ProbeFile(path)


def _unpacked(given: Path | list[Path], port_kind: str, folder: Path) -> Any:
    if isinstance(given, list):
        return [_unpacked(path, port_kind, folder / str(number)) for number, path in enumerate(given)]
    return artifacts.unpack(given, port_kind, folder) if artifacts.is_artifact(given) else given


def _read_by_heading(path: Path) -> biom.Table:
    """With no metadata to name the samples, only the first heading can say that they are rows."""
    file = read_table(path)
    return replace(file, samples_in_rows=file.headed_by_samples).to_biom()


def _is_read_in_blocks(path: Path, scale: str | None) -> bool:
    """Methylation may be too large to hold. A doubtful table is read whole, and then judged as one from Python is."""
    if scale:
        return scale != ABUNDANCES
    if is_biom(path):
        return False
    try:
        file = ProbeFile(path)
        return plainly_betas(file.first_block.values, [*file.first_block.ids, *file.sample_ids])
    except InputError:  # The reader of abundances has its own messages.
        return False

"""Read an action's inputs from files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from q2_batchcorrect.data.recognising import plainly_betas
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io import artifacts, extras
from q2_batchcorrect.io.biom_files import is_biom
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.model import load_model
from q2_batchcorrect.io.probes import ProbeFile
from q2_batchcorrect.io.tables import TableFile, read_table
from q2_batchcorrect.spec.ports import ABUNDANCES, Action


@dataclass(frozen=True)
class Inputs:
    values: dict[str, Any]
    layout: TableFile | None = None  # Of the table, if that holds abundances.


def read_inputs(action: Action, paths: dict[str, Any], options: dict[str, Any], scratch: Path, output: Path) -> Inputs:
    """Artifacts are unpacked in `scratch`. A methylation table will be written to `output` as it is corrected."""
    kinds = {port.name: port.kind for port in action.inputs}
    scale = options.get("scale")
    if "table" in paths and artifacts.is_artifact(paths["table"]):
        scale = scale or artifacts.SCALES.get(artifacts.semantic_type(paths["table"]))
    paths = {name: _unpacked(given, kinds[name], scratch / name) for name, given in paths.items()}
    if "metadata" not in paths:
        files = {name: read_table(path) for name, path in paths.items()}
        return Inputs(
            {name: replace(file, samples_in_rows=file.headed_by_samples).to_biom() for name, file in files.items()}
        )

    main = action.inputs[0]
    path, layout = paths[main.name], None
    if main.kind == "distance_matrix" and not options.get("metric"):
        (table,) = extras.read_distances([path])
        metadata = read_metadata(paths["metadata"], labels := set(table.index))
    elif main.kind in ("betas", "methylated") or "coverage" in paths or _is_methylation(path, scale):
        if is_biom(path):
            raise InputError("A BIOM table holds abundances, but this one was given as methylation. Use `correct`.")
        table = ProbeFile(path, scale, output)
        metadata = read_metadata(paths["metadata"], labels := table.labels)
    else:
        layout = read_table(path)
        metadata = read_metadata(paths["metadata"], labels := layout.labels)
        layout = layout.oriented(metadata.index, metadata.columns)
        table = layout.to_biom()
    readers = _readers(labels, metadata, holds_abundances=layout is not None)
    others = {name: readers[kinds[name]](given) for name, given in paths.items() if name not in (main.name, "metadata")}
    return Inputs({main.name: table, "metadata": metadata} | others, layout)


def _unpacked(given: Any, kind: str, folder: Path) -> Any:
    if isinstance(given, list):
        return [_unpacked(path, kind, folder / str(number)) for number, path in enumerate(given)]
    return artifacts.unpack(given, kind, folder) if artifacts.is_artifact(given) else given


def _is_methylation(path: Path, scale: str | None) -> bool:
    """If so, it is read in blocks. A doubtful table is read whole, and then judged as one from Python is."""
    if scale or is_biom(path):
        return scale not in (None, ABUNDANCES)
    try:
        file = ProbeFile(path)
        return plainly_betas(file.first_block.values, [*file.first_block.ids, *file.sample_ids])
    except InputError:  # The reader of abundances has its own messages.
        return False


def _readers(labels: set[str], metadata: pd.DataFrame, holds_abundances: bool) -> dict[str, Callable[[Any], Any]]:
    def abundances(path: Path) -> Any:
        return read_table(path).oriented(metadata.index).to_biom()

    return {
        "any_table": abundances if holds_abundances else ProbeFile,
        "coverage": ProbeFile,
        "model": load_model,
        "phylogeny": extras.read_phylogeny,
        "taxonomy": lambda path: extras.read_taxonomy(path, labels),
        "distances": extras.read_distances,
    }

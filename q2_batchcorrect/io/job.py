"""Run an action from files to files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from q2_batchcorrect import api
from q2_batchcorrect.actions import Action, Port
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io import extras
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.model import load_model
from q2_batchcorrect.io.output import output_folder, refuse_overwriting, write_account, write_frame, write_numbers
from q2_batchcorrect.io.probes import ProbeFile
from q2_batchcorrect.io.tables import TableFile, is_biom, read_table
from q2_batchcorrect.limits import LIMITS
from q2_batchcorrect.methylation.probes import looks_like_betas
from q2_batchcorrect.report.page import Report
from q2_batchcorrect.result import RatioResult


def run_job(action: Action, paths: dict[str, Any], options: dict[str, Any], folder: Path, overwrite: bool) -> str:
    """Returns what to tell the user."""
    # Neither a mistyped option nor a taken folder should wait for a large file.
    action.options(**options)
    refuse_overwriting(folder, () if overwrite else map(_main_file, action.outputs))
    with output_folder(folder, overwrite) as scratch:
        inputs, layout = _read_inputs(action, paths, options, scratch)
        result = getattr(api, action.name)(**inputs, **options)
        said = [] if isinstance(result, Report) else list(result.notes)
        for port in action.outputs:
            said += _write(port, result, layout, scratch)
        written = sorted(
            f"{path.name}/index.html" if path.name == "report" else path.name for path in scratch.iterdir()
        )
    return "\n".join([*said, f"Wrote {', '.join(written)} in {folder}"])


def _main_file(port: Port) -> str:
    return port.kind if port.kind in ("report", "model") else f"{port.name.removeprefix('corrected_')}.tsv"


def _read_inputs(
    action: Action, paths: dict[str, Any], options: dict[str, Any], folder: Path
) -> tuple[dict[str, Any], TableFile | None]:
    """The action's inputs, and the layout of its table if that holds abundances."""
    if action.inputs[0].kind == "distance_matrix":
        return _read_for_distances(paths, options), None
    if "table" not in paths:
        templates = {name: read_table(path) for name, path in paths.items()}
        return {
            name: replace(file, samples_in_rows=file.headed_by_samples).to_biom() for name, file in templates.items()
        }, None
    kind, layout = action.inputs[0].kind, None
    named = kind in ("betas", "methylated") or "coverage" in paths or "scale" in options
    if named or _holds_betas(paths["table"]):
        table = ProbeFile(paths["table"], destination=folder / "table.tsv")
        metadata = read_metadata(paths["metadata"], labels := table.labels)
    else:
        layout = read_table(paths["table"])
        metadata = read_metadata(paths["metadata"], labels := layout.labels)
        layout = layout.oriented(metadata.index, metadata.columns)
        table = layout.to_biom()
    readers: dict[str, Any] = {
        "any_table": ProbeFile if layout is None else lambda path: read_table(path).oriented(metadata.index).to_biom(),
        "coverage": ProbeFile,
        "model": load_model,
        "phylogeny": extras.read_phylogeny,
        "taxonomy": lambda path: extras.read_taxonomy(path, labels),
        "distances": extras.read_distances,
    }
    inputs = {"table": table, "metadata": metadata}
    others = [port for port in action.inputs if port.name in paths and port.name not in inputs]
    return inputs | {port.name: readers[port.kind](paths[port.name]) for port in others}, layout


def _read_for_distances(paths: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    inputs = {"phylogeny": extras.read_phylogeny(paths["phylogeny"])} if "phylogeny" in paths else {}
    if options.get("metric") is None:
        (distances,) = extras.read_distances([paths["distances"]])
        return inputs | {"distances": distances, "metadata": read_metadata(paths["metadata"], distances.index)}
    file = read_table(paths["distances"])
    metadata = read_metadata(paths["metadata"], file.labels)
    return inputs | {"distances": file.oriented(metadata.index, metadata.columns).to_biom(), "metadata": metadata}


def _holds_betas(path: Path) -> bool:
    try:
        return not is_biom(path) and looks_like_betas(ProbeFile(path).first_block.values)
    except InputError:  # The reader of abundances knows more layouts, and has its own messages.
        return False


def _write(port: Port, result: Any, layout: TableFile | None, folder: Path) -> list[str]:
    """Returns anything to tell the user."""
    if port.kind == "report":
        report = getattr(result, "report", result)
        report.save(folder / "report")
        return [report.verdict]
    if port.kind == "model":
        getattr(result, "model", result).save(folder / "model")
    elif port.kind == "ordination":
        getattr(result, port.name).write(str(folder / f"{port.name}.txt"))
    elif port.kind == "distance_matrix":
        write_numbers(result.distances, "", folder / _main_file(port))
    elif port.kind == "status":
        write_account(result, folder)
    elif port.kind == "simulated_table":
        for name in ("table", "batch_free_table", "methylated", "coverage"):
            if getattr(result, name) is not None:
                write_numbers(getattr(result, name).T, "feature-id", folder / f"{name.replace('_', '-')}.tsv")
    elif port.kind.startswith("simulated"):
        write_frame(getattr(result, port.name), folder / _main_file(port))
    elif layout is not None:  # A methylation table was written as it was corrected.
        layout.write(result.table, folder, "table")
        if (
            isinstance(result, RatioResult)
            and len(layout.row_ids) * len(layout.column_ids) <= LIMITS["cells in a dense table"][0]
        ):
            ratios = result.log_ratios if layout.samples_in_rows else result.log_ratios.T
            write_numbers(ratios.round(6), layout.corner, folder / "log-ratios.tsv")
    return []

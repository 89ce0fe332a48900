"""Store a model as versioned JSON and plain arrays. docs/model-format.md describes the format."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.model import Step
from q2_batchcorrect.data.methylation.model import ProbeColumn, ProbeMaps
from q2_batchcorrect.data.specimens import Specimens
from q2_batchcorrect.data.training import Mix, Training
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.count_steps import COUNT_STEPS
from q2_batchcorrect.io.folders import output_folder
from q2_batchcorrect.io.probe_maps import assemble_maps, map_arrays, map_settings, read_map_arrays
from q2_batchcorrect.io.stored import MISMATCH, Arrays, require

FORMAT = "q2-batchcorrect model"
VERSION = 2
_SETTINGS = ("method", "zeros", "random_seed", "exclude_column", "exclude_values", "notes")
_CONTROL_SETTINGS = ("exclude_kinds", "contaminants", "later_contaminants")  # A model may lack these.
METHYLATION = "correct_methylation"  # A model's method. That of abundances is "correct".


@dataclass(frozen=True, repr=False)
class BatchModel:
    """What `fit` learned, for `apply` and `extend`."""

    feature_ids: pd.Index
    mean_shares: np.ndarray
    steps: list[Step]
    zeros: str
    random_seed: int
    exclude_column: str | None
    exclude_values: list[str] | None
    notes: list[str]
    training: Training
    method: str = "correct"
    specimens: Specimens | None = None  # If it was fitted with a replicate_column.
    exclude_kinds: list[str] | None = None
    contaminants: dict[str, str] = field(default_factory=dict)  # The evidence for each. None is in `feature_ids`.
    later_contaminants: dict[str, dict[str, str]] = field(default_factory=dict)  # For each batch added since.
    probes: ProbeMaps | None = None  # A model of methylation has these, and neither steps nor mean shares.

    @property
    def columns(self) -> Sequence[Step | ProbeColumn]:
        """Each has a `column`, its `batches` and its `reference_batches`."""
        return self.steps if self.probes is None else self.probes.columns

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write model.json and arrays.npz."""
        with output_folder(Path(folder), overwrite) as new:
            write_model(self, new)

    @staticmethod
    def load(folder: str | PathLike[str]) -> "BatchModel":
        return load_model(Path(folder))

    def __repr__(self) -> str:
        columns = ", ".join(f"{len(step.batches)} batches of {step.column}" for step in self.columns)
        return f"<BatchModel: {len(self.feature_ids)} features, {columns}>"


def write_model(model: BatchModel, folder: Path) -> None:
    arrays = {"mean_shares": model.mean_shares} if model.probes is None else map_arrays(model.probes)
    for number, step in enumerate(model.steps):
        arrays |= {f"{number}.{name}": array for name, array in COUNT_STEPS.arrays(step).items()}
    content = {name: getattr(model, name) for name in _SETTINGS + _CONTROL_SETTINGS}
    if model.probes is not None:
        content["probes"] = map_settings(model.probes)
    if model.specimens is not None:
        content["specimens"] = model.specimens.labels
        arrays |= {"specimen_profiles": model.specimens.profiles, "specimen_runs": model.specimens.runs}
    content |= {"training": asdict(model.training), "steps": [*map(COUNT_STEPS.settings, model.steps)]}
    content |= {"arrays_checksum": _arrays_checksum(arrays), "feature_ids": [*model.feature_ids]}
    description = {"format": FORMAT, "version": VERSION, "checksum": _checksum(content), "model": content}
    (folder / "model.json").write_text(json.dumps(description, indent=1), encoding="utf-8")
    save = np.savez_compressed if model.probes is None else np.savez  # Estimates hardly compress, and may be many.
    save(folder / "arrays.npz", **arrays)


def load_model(folder: Path) -> BatchModel:
    folder = folder.parent if folder.name == "model.json" else folder
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder} is no model: it holds no model.json. Give the folder that `fit`, `correct` or `extend` wrote."
        )
    try:
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        require(description["format"] == FORMAT, "it is not in this format")
        if description["version"] > VERSION:
            raise InputError(
                f"The model is in format version {description['version']}, but this q2-batchcorrect reads versions "
                f"up to {VERSION}. Upgrade q2-batchcorrect."
            )
        content = description["model"]
        require(description["checksum"] == _checksum(content), "model.json has been altered")
        read_arrays = read_map_arrays if content.get("method") == METHYLATION else _read_arrays
        arrays = read_arrays(folder / "arrays.npz")
        if description["version"] == 1:
            content, arrays = _from_version_1(content, arrays)
        model = _assemble(content, arrays)
        require(content["arrays_checksum"] == _arrays_checksum(arrays), MISMATCH)
        return model
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"The model is damaged ({error}). Restore it from a copy, or fit it again.") from None


def _read_arrays(path: Path) -> Arrays:
    with open(path, "rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
    require(all(np.isfinite(array).all() for array in arrays.values()), "an array is not finite")
    return arrays


def _from_version_1(content: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """It has maps whatever its `zeros`, and neither a baseline nor depths, so it corrects as it always did."""
    unmarked = np.zeros(len(content["feature_ids"]), bool)
    arrays = arrays | {f"{number}.uneven": unmarked for number in range(len(content["steps"]))}
    first = content["steps"][0]
    columns = [step["column"] for step in content["steps"]]
    mixes = [
        _mix_from_version_1(coding, first["n_samples"])
        for coding in first["codings"]
        if coding["centres"] and coding["name"] not in columns
    ]
    training = {"n_samples": None, "covariates": mixes}
    return content | {"method": "correct", "training": training, "arrays_checksum": _arrays_checksum(arrays)}, arrays


def _mix_from_version_1(coding: dict[str, Any], n_samples: int) -> dict[str, Any]:
    mix = {"name": coding["name"], "n_samples": n_samples}
    if coding["known_levels"] is None:
        return mix | {"mean": coding["centres"][0], "deviation": coding["scale"]}
    shares = dict(zip(coding["column_levels"], coding["centres"], strict=True))
    others = [level for level in coding["known_levels"] if level not in shares]
    shares |= dict.fromkeys(others, (1 - sum(shares.values())) / len(others))
    return mix | {"counts": {level: round(share * n_samples) for level, share in shares.items()}}


def _assemble(content: dict[str, Any], arrays: Arrays) -> BatchModel:
    ids = pd.Index(content["feature_ids"], dtype=object)
    mixes = [Mix(**mix) for mix in content["training"]["covariates"]]
    training = Training(**content["training"] | {"covariates": mixes})
    names = [*_SETTINGS, *(name for name in _CONTROL_SETTINGS if name in content)]
    recorded = {name: content[name] for name in names}
    if content["method"] == METHYLATION:
        probes = assemble_maps(content["probes"], arrays, len(ids))
        return BatchModel(ids, np.empty(0), [], training=training, probes=probes, **recorded)
    require(content["method"] == "correct", "its method is unknown")
    require(arrays["mean_shares"].shape == (len(ids),), MISMATCH)
    steps = []
    for number, settings in enumerate(content["steps"]):
        prefix = f"{number}."
        step_arrays = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        steps.append(COUNT_STEPS.assemble(settings, step_arrays))
        COUNT_STEPS.check(steps[-1], len(ids))
    specimens = None
    if "specimens" in content:
        specimens = Specimens(content["specimens"], arrays["specimen_profiles"], arrays["specimen_runs"])
        require(specimens.profiles.shape == (len(specimens.labels), len(ids)), MISMATCH)
    return BatchModel(ids, arrays["mean_shares"], steps, training=training, specimens=specimens, **recorded)


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def _arrays_checksum(arrays: Arrays) -> int:
    """Ties arrays.npz to its model.json."""
    return _checksum({name: zlib.crc32(np.ascontiguousarray(array).data) for name, array in arrays.items()})

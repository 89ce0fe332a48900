"""Store a model as versioned JSON and plain arrays. docs/correct.md describes the format."""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.model import Baseline, Coding, Depths, Detection, Maps, Step, Target
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.folders import output_folder
from q2_batchcorrect.spec.limits import N_LEVELS

FORMAT = "q2-batchcorrect model"
VERSION = 2
_SETTINGS = ("method", "zeros", "random_seed", "exclude_column", "exclude_values", "notes")
_STEP_SETTINGS = ("column", "batches", "reference_batches", "n_samples")
_MISMATCH = "the arrays belong to another model"

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, repr=False)
class BatchModel:
    """What `fit` learned, for `apply`."""

    feature_ids: pd.Index
    mean_shares: np.ndarray
    steps: list[Step]
    zeros: str
    random_seed: int
    exclude_column: str | None
    exclude_values: list[str] | None
    notes: list[str]
    method: str = "correct"

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write model.json and arrays.npz."""
        with output_folder(Path(folder), overwrite) as new:
            write_model(self, new)

    @staticmethod
    def load(folder: str | PathLike[str]) -> "BatchModel":
        return load_model(Path(folder))

    def __repr__(self) -> str:
        columns = ", ".join(f"{len(step.batches)} batches of {step.column}" for step in self.steps)
        return f"<BatchModel: {len(self.feature_ids)} features, {columns}>"


def write_model(model: BatchModel, folder: Path) -> None:
    arrays = {"mean_shares": model.mean_shares}
    steps = []
    for number, step in enumerate(model.steps):
        arrays |= {f"{number}.{name}": array for name, array in _step_arrays(step).items()}
        settings = {name: getattr(step, name) for name in _STEP_SETTINGS}
        steps.append(settings | {"codings": [asdict(coding) for coding in step.codings]})
    content = {name: getattr(model, name) for name in _SETTINGS}
    content |= {"steps": steps, "arrays_checksum": _arrays_checksum(arrays), "feature_ids": [*model.feature_ids]}
    description = {"format": FORMAT, "version": VERSION, "checksum": _checksum(content), "model": content}
    (folder / "model.json").write_text(json.dumps(description, indent=1), encoding="utf-8")
    np.savez_compressed(folder / "arrays.npz", **arrays)


def load_model(folder: Path) -> BatchModel:
    folder = folder.parent if folder.name == "model.json" else folder
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder} is no model: it holds no model.json. Give the folder that `fit` or `correct` wrote."
        )
    try:
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        _require(description["format"] == FORMAT, "it is not in this format")
        if description["version"] > VERSION:
            raise InputError(
                f"The model is in format version {description['version']}, but this q2-batchcorrect reads versions "
                f"up to {VERSION}. Upgrade q2-batchcorrect."
            )
        content = description["model"]
        _require(description["checksum"] == _checksum(content), "model.json has been altered")
        with open(folder / "arrays.npz", "rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        if description["version"] == 1:
            content, arrays = _from_version_1(content, arrays)
        model = _assemble(content, arrays)
        _require(content["arrays_checksum"] == _arrays_checksum(arrays), _MISMATCH)
        return model
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"The model is damaged ({error}). Restore it from a copy, or fit it again.") from None


def _from_version_1(content: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """It has maps whatever its `zeros`, and neither a baseline nor depths, so it corrects as it always did."""
    unmarked = np.zeros(len(content["feature_ids"]), bool)
    arrays = arrays | {f"{number}.uneven": unmarked for number in range(len(content["steps"]))}
    return content | {"method": "correct", "arrays_checksum": _arrays_checksum(arrays)}, arrays


def _step_arrays(step: Step) -> Arrays:
    arrays = {"log_bias": step.log_bias, "uneven": step.uneven}
    if step.baseline:
        arrays |= vars(step.baseline)
    if step.depths:
        arrays |= vars(step.depths)
    if step.detection:
        arrays |= {"case_mix": step.detection.case_mix, **vars(step.detection.target), **vars(step.detection.maps)}
    return arrays


def _assemble(content: dict[str, Any], arrays: Arrays) -> BatchModel:
    ids = pd.Index(content["feature_ids"], dtype=object)
    _require(all(np.isfinite(array).all() for array in arrays.values()), "an array is not finite")
    _require(arrays["mean_shares"].shape == (len(ids),), _MISMATCH)
    steps = []
    for number, settings in enumerate(content["steps"]):
        prefix = f"{number}."
        step_arrays = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        steps.append(_assemble_step(settings, step_arrays))
        _check_step(steps[-1], len(ids))
    return BatchModel(ids, arrays["mean_shares"], steps, **{name: content[name] for name in _SETTINGS})


def _assemble_step(settings: dict[str, Any], arrays: Arrays) -> Step:
    def fields_of(part: type) -> Arrays:
        return {field.name: arrays[field.name] for field in fields(part)}

    detection = None
    if "case_mix" in arrays:
        detection = Detection(arrays["case_mix"], Target(**fields_of(Target)), Maps(**fields_of(Maps)))
    return Step(
        **{name: settings[name] for name in _STEP_SETTINGS},
        codings=[Coding(**coding) for coding in settings["codings"]],
        log_bias=arrays["log_bias"],
        uneven=arrays["uneven"],
        baseline=Baseline(**fields_of(Baseline)) if "means" in arrays else None,
        detection=detection,
        depths=Depths(**fields_of(Depths)) if "reads" in arrays else None,
    )


def _check_step(step: Step, n_features: int) -> None:
    """Kernels do not check bounds, so every shape and index that they are given is checked here."""
    n_batches = len(step.batches)
    _require(step.log_bias.shape == (n_batches, n_features), _MISMATCH)
    if not step.detection:
        return
    target = step.detection.target
    maps = step.detection.maps
    n_columns = sum(len(coding.centres) for coding in step.codings)
    shapes = [
        (target.presence_intercepts, (n_features,)),
        (target.quantiles, (n_features, N_LEVELS)),
        (target.misfit, (n_features, N_LEVELS)),
        (target.presence_slopes, (n_features, n_columns)),
        (target.abundance_slopes, (n_features, n_columns)),
        (step.detection.case_mix, (max(len(step.detection.case_mix), 1), n_columns)),
        (maps.weights, (n_batches, n_features)),
        (maps.index, (n_batches, n_features)),
        (maps.starts, (maps.cuts.size + 1,)),
        (maps.knots, (maps.starts[-1:].sum(), 2)),
    ]
    _require(all(array.shape == shape for array, shape in shapes), _MISMATCH)
    _require(maps.index.dtype == maps.starts.dtype == np.int64, "an index is not whole")
    _require((maps.index < len(maps.cuts)).all(), "a map is out of range")
    _require((np.diff(maps.starts, prepend=0) >= 0).all(), "a map is out of range")
    _require((np.diff(target.quantiles) > -1e-9).all(), "quantiles are out of order")


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def _arrays_checksum(arrays: Arrays) -> int:
    """Ties arrays.npz to its model.json."""
    return _checksum({name: zlib.crc32(array.tobytes()) for name, array in arrays.items()})


def _require(condition: bool | np.bool_, fault: str) -> None:
    if not condition:
        raise ValueError(fault)

"""Store the steps of a correction of abundances."""

from dataclasses import asdict
from typing import Any

import numpy as np

from q2_batchcorrect.data.counts.model import Baseline, Coding, Depths, Detection, Maps, Step, Target
from q2_batchcorrect.io.stored import MISMATCH, Arrays, StepFormat, from_arrays, require
from q2_batchcorrect.spec.limits import N_LEVELS

_STEP_SETTINGS = ("column", "batches", "reference_batches", "n_samples")


def step_settings(step: Step) -> dict[str, Any]:
    settings = {name: getattr(step, name) for name in _STEP_SETTINGS}
    return settings | {"codings": [asdict(coding) for coding in step.codings]}


def step_arrays(step: Step) -> Arrays:
    arrays = {"log_bias": step.log_bias, "uneven": step.uneven}
    if step.baseline:
        arrays |= vars(step.baseline)
    if step.depths:
        arrays |= vars(step.depths)
    if step.detection:
        arrays |= {"case_mix": step.detection.case_mix, **vars(step.detection.target), **vars(step.detection.maps)}
    return arrays


def assemble_step(settings: dict[str, Any], arrays: Arrays) -> Step:
    detection = None
    if "case_mix" in arrays:
        detection = Detection(arrays["case_mix"], from_arrays(Target, arrays), from_arrays(Maps, arrays))
    return Step(
        **{name: settings[name] for name in _STEP_SETTINGS},
        codings=[Coding(**coding) for coding in settings["codings"]],
        log_bias=arrays["log_bias"],
        uneven=arrays["uneven"],
        baseline=from_arrays(Baseline, arrays) if "means" in arrays else None,
        detection=detection,
        depths=from_arrays(Depths, arrays) if "reads" in arrays else None,
    )


def check_step(step: Step, n_features: int) -> None:
    """Kernels do not check bounds, so every shape and index that they are given is checked here."""
    n_batches = len(step.batches)
    require(step.log_bias.shape == (n_batches, n_features), MISMATCH)
    n_columns = sum(len(coding.centres) for coding in step.codings)
    require(not step.baseline or step.baseline.slopes.shape == (n_features, n_columns), MISMATCH)
    if not step.detection:
        return
    target = step.detection.target
    maps = step.detection.maps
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
    require(all(array.shape == shape for array, shape in shapes), MISMATCH)
    require(maps.index.dtype == maps.starts.dtype == np.int64, "an index is not whole")
    require((maps.index < len(maps.cuts)).all(), "a map is out of range")
    require((np.diff(maps.starts, prepend=0) >= 0).all(), "a map is out of range")
    require((np.diff(target.quantiles) > -1e-9).all(), "quantiles are out of order")


COUNT_STEPS = StepFormat(step_settings, step_arrays, assemble_step, check_step)

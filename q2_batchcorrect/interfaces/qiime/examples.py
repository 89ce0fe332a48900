"""A usage example for each action. They run as tests, and `--example-data` writes their inputs."""

import tempfile
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import qiime2

import q2_batchcorrect
from q2_batchcorrect.interfaces.qiime.wrappers import output_name
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.options import OptionalBatchOptions
from q2_batchcorrect.spec.ports import Action
from q2_batchcorrect.spec.signatures import EXAMPLE_DESIGN, example_options


@cache
def _study() -> "q2_batchcorrect.Simulated":
    return q2_batchcorrect.simulate(**ACTIONS["simulate"].example)


def _counts() -> qiime2.Artifact:
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", _study().table)


def _corrected() -> qiime2.Artifact:
    result = q2_batchcorrect.conqur(_study().table, _study().metadata, **EXAMPLE_DESIGN)
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", result.table)


def _distances() -> qiime2.Artifact:
    from scipy.spatial.distance import pdist
    from skbio import DistanceMatrix

    table = _study().table
    return qiime2.Artifact.import_data("DistanceMatrix", DistanceMatrix(pdist(table, "braycurtis"), table.index))


def _metadata() -> qiime2.Metadata:
    return qiime2.Metadata(_study().metadata)


def _model() -> qiime2.Artifact:
    model = q2_batchcorrect.fit(_study().table, _study().metadata, **EXAMPLE_DESIGN)
    return qiime2.Artifact.import_data("BatchModel", model)


def _next_run(name: str) -> Callable[[], Any]:
    """The table or the metadata of a run that the model has not seen, or the model of the runs before it."""

    def make() -> Any:
        study = q2_batchcorrect.simulate(n_samples=120, n_features=40)
        is_new = (study.metadata["batch"] == "run2") & (np.arange(120) >= 60)
        metadata = study.metadata.assign(batch=study.metadata["batch"].mask(is_new, "run3"))
        if name == "metadata":
            return qiime2.Metadata(metadata[is_new])
        if name == "table":
            return qiime2.Artifact.import_data("FeatureTable[Frequency]", study.table[is_new])
        model = q2_batchcorrect.fit(study.table[~is_new], metadata, **EXAMPLE_DESIGN)
        return qiime2.Artifact.import_data("BatchModel", model)

    return make


def _report() -> qiime2.Artifact:
    with tempfile.TemporaryDirectory() as folder:
        q2_batchcorrect.check(_study().table, _study().metadata, **EXAMPLE_DESIGN).save(folder)
        return qiime2.Artifact.import_data("SavedReport", folder)


@cache
def _reads() -> "q2_batchcorrect.Simulated":
    return q2_batchcorrect.simulate(scenario="methylation", **ACTIONS["simulate"].example)


def _methylation(content: str, name: str) -> Callable[[], qiime2.Artifact]:
    return lambda: qiime2.Artifact.import_data(f"MethylationTable[{content}]", getattr(_reads(), name))


_METHYLATION_INPUTS = {
    "betas": _methylation("Beta", "table"),
    "methylated": _methylation("Methylated", "methylated"),
    "coverage": _methylation("Coverage", "coverage"),
    "metadata": lambda: qiime2.Metadata(_reads().metadata),
}
_INPUTS = {
    "table": _counts,
    "corrected_table": _corrected,
    "metadata": _metadata,
    "model": _model,
    "distances": _distances,
}


def examples_for(action: Action) -> dict[str, Callable[[Any], None]]:
    def example(use: Any) -> None:
        inputs = {}
        for port in action.inputs:
            if not port.optional:
                make = _METHYLATION_INPUTS[port.kind] if action.is_for_methylation else _INPUTS[port.name]
                if action.name == "extend":
                    make = _next_run(port.name)
                start = use.init_metadata if port.kind == "metadata" else use.init_artifact
                inputs[port.name] = start(port.name, make)
        if issubclass(action.options, OptionalBatchOptions):
            use.comment("In this simulated study, `batch` is the sequencing run and `group` is the biology.")
        use.action(
            use.UsageAction("batchcorrect", action.name),
            use.UsageInputs(**inputs | example_options(action)),
            use.UsageOutputNames(**{name: f"{action.name}_{name}" for name in map(output_name, action.outputs)}),
        )

    return {action.name: example}


def view_report_example(use: Any) -> None:
    inputs = use.UsageInputs(report=use.init_artifact("report", _report))
    use.action(use.UsageAction("batchcorrect", "view_report"), inputs, use.UsageOutputNames(visualization="page"))

"""The Galaxy workflows."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from q2_batchcorrect.interfaces.galaxy.tidying import TOOL as TIDY
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.version import __version__
from scripts import galaxy_tidying
from scripts.galaxy_forms import PROMINENT, is_prominent, options_of
from scripts.galaxy_outputs import outputs_of
from scripts.galaxy_tools import tool_id

_CONNECTED = {"__class__": "ConnectedValue"}
_DATASETS = ("table", "metadata")
_NUMBER = "Its column in the metadata, counting from the first that is not empty as 1."


class Input(NamedTuple):
    label: str
    help: str


@dataclass(frozen=True)
class Workflow:
    title: str
    annotation: str
    inputs: dict[str, Input]  # By the tools' field.
    actions: tuple[str, ...]  # Each gets the uncorrected table.
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # By action.
    tidies_metadata: bool = True


WORKFLOWS = {
    "check-correct-audit": Workflow(
        "Check, correct and audit batch effects",
        "Asks whether there is a batch effect, removes it, and tests that no biology was invented.",
        {
            "table": Input("Table", "Counts or relative abundances of all batches."),
            "metadata": Input("Metadata", "A row for each sample, with a header."),
            "batch_column": Input("Batch column", "Its number in the metadata, counting the sample IDs as column 1."),
            "variable_of_interest": Input(
                "Variable of interest", "The number of the metadata column with the biology to keep."
            ),
        },
        ("check", "correct", "audit"),
        tidies_metadata=False,
    ),
    "meta-analysis": Workflow(
        "Meta-analysis of microbiome studies",
        "Checks the merged studies, corrects the table and the Bray-Curtis distances for plots, and tests each "
        "feature within studies on the uncorrected table.",
        {
            "table": Input("Table", "Counts or relative abundances of all studies, merged."),
            "metadata": Input("Metadata", "A row for each sample: text with any separator, or Excel."),
            "batch_column": Input("Study column", _NUMBER),
            "variable_of_interest": Input("Variable of interest", _NUMBER),
        },
        ("check", "correct", "correct_distances", "differential"),
        {"correct_distances": {"metric": "Bray-Curtis"}},
    ),
    "array-study": Workflow(
        "Methylation array study",
        "Checks the beta values, corrects them for plots and prediction, and tests each probe within batches on the "
        "uncorrected values.",
        {
            "table": Input("Beta values", "Normalised beta values of all batches."),
            "metadata": Input("Sample sheet", "Illumina's sample sheet, or any table with a row for each sample."),
            "batch_column": Input("Batch column", f"The plate or the chip. {_NUMBER}"),
            "variable_of_interest": Input("Variable of interest", _NUMBER),
        },
        ("check", "correct", "differential"),
        {name: {"scale": "beta"} for name in ("check", "correct", "differential")},
    ),
}


def _input_step(name: str, described: Input, row: int) -> dict[str, Any]:
    state = {"optional": False} if name in _DATASETS else {"optional": False, "parameter_type": "integer"}
    return {
        "type": "data_input" if name in _DATASETS else "parameter_input",
        "label": described.label,
        "annotation": described.help,
        "tool_state": json.dumps(state),
        "input_connections": {},
        "position": {"left": 0, "top": 150 * row},
    }


def _tool_step(name: str, title: str, form: dict[str, Any], connections: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "tool",
        "label": name,
        "annotation": title,
        "tool_id": tool_id(name),
        "tool_version": f"{__version__}+galaxy0",
        "tool_state": json.dumps(form | dict.fromkeys(connections, _CONNECTED)),
        "input_connections": connections,
    }


def _action_step(name: str, settings: dict[str, Any], sources: dict[str, Any], row: int) -> dict[str, Any]:
    """Galaxy wants a value for every field."""
    action = ACTIONS[name]
    values: dict[str, Any] = {port.name: None for port in action.inputs}
    values |= {option.name: None if option.required else option.default for option in options_of(action)} | settings
    prominent = PROMINENT | {port.name for port in action.inputs if is_prominent(port)}
    form = {key: value for key, value in values.items() if key in prominent}
    form["advanced"] = {key: value for key, value in values.items() if key not in prominent}
    connections = {action.inputs[0].name if key == "table" else key: source for key, source in sources.items()}
    outputs = [{"output_name": output.name, "label": f"{name}: {output.label}"} for output in outputs_of(action)]
    step = _tool_step(name, action.title, form, connections)
    return step | {"workflow_outputs": outputs, "position": {"left": 700, "top": 480 * row}}


def _text(workflow: Workflow) -> str:
    steps = [_input_step(name, described, row) for row, (name, described) in enumerate(workflow.inputs.items())]
    sources = {name: {"id": number, "output_name": "output"} for number, name in enumerate(workflow.inputs)}
    if workflow.tidies_metadata:
        tidy = _tool_step(TIDY, galaxy_tidying.TITLE, {}, {"metadata": sources["metadata"]})
        sources["metadata"] = {"id": len(steps), "output_name": "tidy_metadata"}
        steps.append(tidy | {"position": {"left": 330, "top": 150}})
    for row, name in enumerate(workflow.actions):
        steps.append(_action_step(name, workflow.settings.get(name, {}), sources, row))
    described = {
        "a_galaxy_workflow": "true",
        "format-version": "0.1",
        "name": workflow.title,
        "annotation": workflow.annotation,
        "license": "BSD-3-Clause",
        "steps": {str(number): step | {"id": number} for number, step in enumerate(steps)},
    }
    return json.dumps(described, indent=2) + "\n"


def files() -> dict[str, str]:
    return {f"{name}.ga": _text(workflow) for name, workflow in WORKFLOWS.items()}

"""The Galaxy workflow: check, correct, audit."""

import json
from typing import Any

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.version import __version__
from scripts.galaxy_tools import PROMINENT, SET_BY_GALAXY, outputs_of, tool_id

INPUTS = {
    "table": ("Table", "Counts or relative abundances of all batches."),
    "metadata": ("Metadata", "A row for each sample, with a header."),
    "batch_column": ("Batch column", "Its number in the metadata, counting the sample IDs as column 1."),
    "variable_of_interest": ("Variable of interest", "The number of the metadata column with the biology to keep."),
}


def _form(name: str) -> dict[str, Any]:
    """Galaxy wants a value for every field."""
    action = ACTIONS[name]
    values: dict[str, Any] = {port.name: None for port in action.inputs}
    values |= {each.name: each.default for each in describe(action.options) if each.name not in SET_BY_GALAXY}
    form = {field: value for field, value in values.items() if field in PROMINENT}
    advanced = {field: value for field, value in values.items() if field not in PROMINENT and field not in INPUTS}
    return form | {"advanced": advanced} | {field: {"__class__": "ConnectedValue"} for field in INPUTS}


def text() -> str:
    steps: list[dict[str, Any]] = []
    for name, (label, help) in INPUTS.items():
        is_data = name in ("table", "metadata")
        state = {"optional": False} | ({} if is_data else {"parameter_type": "integer"})
        kind = "data_input" if is_data else "parameter_input"
        steps.append(
            {"type": kind, "label": label, "annotation": help, "tool_state": json.dumps(state), "input_connections": {}}
        )
    for name in ("check", "correct", "audit"):
        step = {"type": "tool", "label": name, "annotation": ACTIONS[name].title, "tool_id": tool_id(name)}
        steps.append(
            step
            | {
                "tool_version": f"{__version__}+galaxy0",
                "tool_state": json.dumps(_form(name)),
                "input_connections": {
                    field: {"id": number, "output_name": "output"} for number, field in enumerate(INPUTS)
                },
                "workflow_outputs": [
                    {"output_name": output, "label": f"{name}: {label}"}
                    for output, _, _, label in outputs_of(ACTIONS[name])
                ],
            }
        )
    for number, step in enumerate(steps):
        is_tool = step["type"] == "tool"
        step |= {
            "id": number,
            "position": {"left": 400 * is_tool, "top": 420 * (number - 4) if is_tool else 150 * number},
        }
    workflow = {
        "a_galaxy_workflow": "true",
        "format-version": "0.1",
        "name": "Check, correct and audit batch effects",
        "annotation": "Asks whether there is a batch effect, removes it, and tests that no biology was invented.",
        "license": "BSD-3-Clause",
        "steps": {str(number): step for number, step in enumerate(steps)},
    }
    return json.dumps(workflow, indent=2) + "\n"

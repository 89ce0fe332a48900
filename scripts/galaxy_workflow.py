"""The Galaxy workflow: check, correct, audit."""

import json
from typing import Any

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.version import __version__
from scripts.galaxy_forms import PROMINENT, options_of
from scripts.galaxy_tools import outputs_of, tool_id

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
    values |= {option.name: option.default for option in options_of(action)}
    form = {field: value for field, value in values.items() if field in PROMINENT}
    advanced = {field: value for field, value in values.items() if field not in PROMINENT and field not in INPUTS}
    return form | {"advanced": advanced} | {field: {"__class__": "ConnectedValue"} for field in INPUTS}


def _input_step(name: str, row: int) -> dict[str, Any]:
    label, help = INPUTS[name]
    is_dataset = name in ("table", "metadata")
    state = {"optional": False} if is_dataset else {"optional": False, "parameter_type": "integer"}
    return {
        "type": "data_input" if is_dataset else "parameter_input",
        "label": label,
        "annotation": help,
        "tool_state": json.dumps(state),
        "input_connections": {},
        "id": row,
        "position": {"left": 0, "top": 150 * row},
    }


def _tool_step(name: str, row: int) -> dict[str, Any]:
    outputs = outputs_of(ACTIONS[name])
    return {
        "type": "tool",
        "label": name,
        "annotation": ACTIONS[name].title,
        "tool_id": tool_id(name),
        "tool_version": f"{__version__}+galaxy0",
        "tool_state": json.dumps(_form(name)),
        "input_connections": {field: {"id": number, "output_name": "output"} for number, field in enumerate(INPUTS)},
        "workflow_outputs": [{"output_name": output.name, "label": f"{name}: {output.label}"} for output in outputs],
        "id": len(INPUTS) + row,
        "position": {"left": 400, "top": 420 * row},
    }


def text() -> str:
    steps = [_input_step(name, row) for row, name in enumerate(INPUTS)]
    steps += [_tool_step(name, row) for row, name in enumerate(("check", "correct", "audit"))]
    workflow = {
        "a_galaxy_workflow": "true",
        "format-version": "0.1",
        "name": "Check, correct and audit batch effects",
        "annotation": "Asks whether there is a batch effect, removes it, and tests that no biology was invented.",
        "license": "BSD-3-Clause",
        "steps": {str(number): step for number, step in enumerate(steps)},
    }
    return json.dumps(workflow, indent=2) + "\n"

"""A Galaxy form's values as an action's options."""

from pathlib import Path
from typing import Any

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.options import DesignOptions
from q2_batchcorrect.spec.ports import Action

Inputs = dict[str, list[tuple[Path, str]]]  # Each dataset's path and Galaxy datatype.


def read_form(action: Action, form: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    """Galaxy gives a column by its number, and a list as lines of text."""
    from q2_batchcorrect.io.grid import open_grid

    header: list[str] = []
    margin = 0  # Galaxy counts the empty columns on the left too.
    if "metadata" in inputs:
        with open_grid(inputs["metadata"][0][0]) as grid:
            header, margin = grid.header, grid.margin
        if grid.lacks_corner and issubclass(action.options, DesignOptions):
            raise InputError(
                "The metadata has no heading above the sample IDs, so Galaxy lists each column under the next one's "
                "name. Start its first line with 'sample-id' and a separator."
            )
    # A list of columns loses the order in which they were picked, so the first covariate has its own field.
    form = form | {"covariates": _given(form.get("variable_of_interest")) + _given(form.get("covariates"))}
    options = {}
    for each in describe(action.options):
        value = form.get(each.name)
        items = _given(value.splitlines() if isinstance(value, str) and each.kind is list else value)
        items = [int(number) - margin for number in items] if each.names_columns else items
        if each.names_columns and not all(1 < number <= len(header) for number in items):
            field = each.name.replace("_", " ")
            raise InputError(f"The metadata's first column holds the sample IDs. Pick another for the {field}.")
        items = [header[number - 1] for number in items] if each.names_columns else items
        if items:
            options[each.name] = items if each.kind is list else each.parsed(str(items[0]))
    return options


def _given(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item not in (None, "")]

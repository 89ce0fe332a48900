"""A Galaxy form's values as an action's options."""

from pathlib import Path
from typing import Any, NamedTuple

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.ports import Action


class Dataset(NamedTuple):
    path: Path
    datatype: str  # Galaxy's.


Datasets = dict[str, list[Dataset]]  # By input.


def read_form(action: Action, form: dict[str, Any], inputs: Datasets) -> dict[str, Any]:
    """Galaxy gives a column by its number, and a list as lines of text."""
    # A list of columns loses the order in which they were picked, so the first covariate has its own field.
    form = form | {"covariates": _given(form.get("variable_of_interest")) + _given(form.get("covariates"))}
    options = {}
    for option in describe(action.options):
        value = form.get(option.name)
        items = _given(value.splitlines() if isinstance(value, str) and option.kind is list else value)
        if not items:
            continue
        if option.names_columns:
            items = _headings(inputs["metadata"][0].path, items, option.name.replace("_", " "))
        options[option.name] = items if option.kind is list else option.parsed(str(items[0]))
    return options


def _headings(metadata: Path, numbers: list[int | str], field: str) -> list[str]:
    from q2_batchcorrect.io.grid import open_grid

    with open_grid(metadata) as grid:
        if grid.lacks_corner:
            raise InputError(
                "The metadata has no heading above the sample IDs, so Galaxy lists each column under the next one's "
                "name. Start its first line with 'sample-id' and a separator."
            )
        places = [int(number) - 1 - grid.margin for number in numbers]  # Galaxy counts empty columns too.
        if not all(0 < place < len(grid.header) for place in places):
            raise InputError(f"The metadata's first column holds the sample IDs. Pick another for the {field}.")
        return [grid.header[place] for place in places]


def _given(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item not in (None, "")]

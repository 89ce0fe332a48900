"""A Galaxy form's values as an action's options, and its datasets as files."""

import csv
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.ports import Action

TIDY_ADVICE = "Run 'batchcorrect tidy-metadata' on it, and pick the result as the metadata."
# By Galaxy's datatype. Any other is text, whose separator the reader finds.
_ENDINGS = {"biom1": "biom", "biom2": "biom", "csv": "csv", "qza": "qza", "xlsx": "xlsx"}
# The options whose columns group or describe samples, and what a message calls each.
_NEVER_IDS = {"batch_column": "batch column", "other_batch_columns": "batch column", "covariates": "biology"}


class Dataset(NamedTuple):
    path: Path
    datatype: str  # Galaxy's.


Datasets = dict[str, list[Dataset]]  # By input.


def named_file(dataset: Dataset, name: str, number: int = 0) -> Path:
    """Under a name that says what it is, since that is what readers go by and messages show."""
    link = Path("in", f"{name}-{number}", f"{name}.{_ENDINGS.get(dataset.datatype, 'tsv')}")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(dataset.path.resolve())
    return link


def read_form(action: Action, form: dict[str, Any], inputs: Datasets) -> dict[str, Any]:
    """Galaxy gives a column by its number, and a list as lines of text."""
    # A list of columns loses the order in which they were picked, so the first covariate has its own field.
    covariates = _given(form.get("variable_of_interest")) + _given(form.get("covariates"))
    form = form | {"covariates": list(dict.fromkeys(map(str, covariates)))}
    options = {}
    for option in describe(action.options):
        value = form.get(option.name)
        items = _given(value.splitlines() if isinstance(value, str) and option.kind is list else value)
        if not items:
            continue
        if option.names_columns:
            items = _headings(inputs["metadata"][0], items, option.name)
        options[option.name] = items if option.kind is list else option.parsed(str(items[0]))
    return options


def _headings(metadata: Dataset, numbers: list[int | str], option: str) -> list[str]:
    from q2_batchcorrect.io.grid import open_grid

    with open_grid(named_file(metadata, "metadata")) as grid:
        rows = [row.cells for row in grid.rows]
    if grid.lacks_corner:
        raise InputError(
            "The metadata has no heading above the sample IDs, so Galaxy lists each column under the next one's "
            f"name. {TIDY_ADVICE}"
        )
    if not _is_split_alike(metadata, grid.header, grid.margin):
        raise InputError(f"Galaxy does not split the metadata at its separator, so its list is wrong. {TIDY_ADVICE}")
    headings = []
    for number in numbers:
        place = int(number) - 1 - grid.margin  # Galaxy counts empty columns too.
        if not 0 <= place < len(grid.header):
            raise InputError(f"The metadata's column {number} is empty. Pick another.")
        if option in _NEVER_IDS and _holds_ids([cells[place] for cells in rows], option):
            raise InputError(
                f"The metadata's column {number}, '{grid.header[place]}', names each sample. "
                f"Pick another for the {_NEVER_IDS[option]}."
            )
        headings.append(grid.header[place])
    return headings


def _is_split_alike(metadata: Dataset, header: list[str], margin: int) -> bool:
    """Galaxy may take a file of semicolons and decimal commas for CSV."""
    with open(metadata.path, encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(file, delimiter="," if metadata.datatype.endswith("csv") else "\t")
        try:
            return any(
                [cell.strip() for cell in islice(cells, margin, margin + len(header))] == header for cells in lines
            )
        except csv.Error:
            return False


def _holds_ids(cells: list[str], option: str) -> bool:
    """The IDs need not come first."""
    from q2_batchcorrect.io.cells import is_number

    cells = [cell for cell in cells if cell.strip()]
    could_be_measured = option == "covariates" and any(map(is_number, cells))  # Weights may all differ too.
    return len(cells) > 2 and len(set(cells)) == len(cells) and not could_be_measured


def _given(value: Any) -> list[Any]:
    """Metadata is read without the spaces around its cells, so typed text is too."""
    items = value if isinstance(value, list) else [value]
    stripped = [item.strip() if isinstance(item, str) else item for item in items]
    return [item for item in stripped if item not in (None, "")]

"""Read a whole metadata table, whose columns nobody has vouched for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from q2_batchcorrect.design.columns import is_blank, read_covariate, read_labels
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.stats.variables import Variable

_MOST_CODES = 24  # Whole numbers with so few values are taken for groups, as plates 1 to 12 are.
_SMALLEST_SERIAL = 100_000  # So are larger ones, such as chip numbers and dates.
_SAMPLES_PER_CODE = 4
_SAMPLES_PER_GROUP = 2


@dataclass(frozen=True)
class Column:
    variable: Variable  # For the samples that have a value.
    known: np.ndarray

    @property
    def name(self) -> str:
        return self.variable.name

    def filled(self) -> Variable:
        """For every sample. A gap is the mean or the first group, so a model needs `gaps` beside it.

        A survey has no batch to say what to expect there, and being recorded may itself be what explains the table.
        """
        own = self.variable
        values = np.full(len(self.known), own.values.mean() if own.is_numeric else 0)
        values[self.known] = own.values
        return Variable(own.name, values, own.levels)

    def gaps(self) -> list[Variable]:
        """An indicator of the samples without a value, if there are any."""
        return [] if self.known.all() else [Variable(self.name, 1.0 * self.known)]


def read_every_column(metadata: pd.DataFrame, named: tuple[Variable, ...] = ()) -> tuple[list[Column], dict[str, str]]:
    """The columns that can explain anything, and why each other cannot. Those `named` are read already."""
    ready = {variable.name.casefold(): variable for variable in named}
    columns = []
    skipped = {}
    for place, name in enumerate(map(str, metadata.columns)):
        if is_blank(metadata.iloc[:, place]).all():
            skipped[name] = "It is empty."
            continue
        try:
            variable = ready.get(name.casefold()) or _read(metadata.iloc[:, [place]], name)
        except InputError as error:
            skipped[name] = str(error)
            continue
        known = variable.known
        if variable.is_constant:
            skipped[name] = "It has one value."
        elif len(variable.levels or ()) * _SAMPLES_PER_GROUP > known.sum():
            skipped[name] = "Most samples have a value of their own."
        else:
            columns.append(Column(variable.take(known), known))
    return columns, skipped


def _read(metadata: pd.DataFrame, name: str) -> Variable:
    variable = read_covariate(metadata, name)
    known = variable.known
    values = variable.values[known]
    if not variable.is_numeric or (values % 1).any():
        return variable
    count = len(np.unique(values))
    repeats = count * _SAMPLES_PER_CODE <= len(values)
    are_codes = repeats and (count <= _MOST_CODES or values.min() >= _SMALLEST_SERIAL)
    return read_labels(metadata.iloc[known], name).spread_over(known) if are_codes else variable

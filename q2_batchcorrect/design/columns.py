"""Read metadata columns as labels or as numbers."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.stats.variables import Variable, from_labels

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{{4}})|(19|20)\d{{6}}"
    rf"|\d\d?[-/ ]{_MONTH}[-/ ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t]00:00(:00)?)?"
)
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?e\+\d\d")
_LONG_ID, _KEPT_DIGITS = re.compile(r"\d{11,}"), 6  # A spreadsheet shows such an ID with at most this many digits.


class Spelled(float):
    """A number from a file that would not be written back the same way. As a label it keeps its spelling."""

    text: str

    def __new__(cls, number: float, text: str = "") -> "Spelled":
        self = super().__new__(cls, number)
        self.text = text
        return self


def level_named(variable: Variable, label: str, option: str) -> int:
    """The level that a user named in an option."""
    levels = variable.levels or ()
    place = find_label(label_text(label), levels, variable.from_numbers)
    if place is None:
        raise InputError(f"{option} '{label}' is not in column '{variable.name}'. Choose from {listed(levels, 40)}.")
    return place


def find_label(label: str, levels: Sequence[str], by_value: bool) -> int | None:
    """`by_value` is for labels that were read as numbers, as QIIME 2 reads digits: then '0', '00' and '0.0' are one."""
    levels = [label_text(level) for level in levels]
    if label in levels:
        return levels.index(label)
    numbers = pd.to_numeric(pd.Series([label, *levels]), errors="coerce").to_numpy()
    equal = np.flatnonzero(numbers[1:] == numbers[0])
    return int(equal[0]) if by_value and len(equal) == 1 else None


def read_labels(metadata: pd.DataFrame, name: str) -> Variable:
    """A column whose values name groups, whatever its type."""
    column = _complete_column(metadata, name)
    is_numeric = pd.api.types.is_numeric_dtype(column)
    codes, found = pd.factorize(column.map(label_text) if column.dtype == object else column)
    variable = from_labels(name, np.array([label_text(value) for value in found], dtype=object)[codes], is_numeric)
    refuse_respellings(name, variable.levels or ())
    _refuse_rounded_ids(name, variable.levels or (), pd.api.types.is_float_dtype(column))
    return variable


def read_batch(metadata: pd.DataFrame, name: str) -> Variable:
    column = _as_numbers(_complete_column(metadata, name))
    if pd.api.types.is_float_dtype(column) and (column % 1 != 0).any():
        raise InputError(
            f"Batch column '{name}' is continuous ({listed(column[column % 1 != 0].unique(), 3)}), but a batch is a "
            "group of samples. Give a column of labels. If these numbers are labels, mark the column "
            "`categorical` in a `#q2:types` row under the metadata's header (in Python, make it text)."
        )
    return read_labels(metadata, name)


def _refuse_rounded_ids(name: str, levels: tuple[str, ...], were_floats: bool) -> None:
    rounded = [label for label in levels if _ROUNDED_ID.fullmatch(label.casefold())]
    long = [label for label in levels if _LONG_ID.fullmatch(label)]
    if all(len(label.rstrip("0")) <= _KEPT_DIGITS for label in long):
        rounded += long
    rounded += [label for label in long if were_floats and int(label) > 2**53]
    if rounded:
        raise InputError(
            f"Column '{name}' holds {listed(rounded)}: a spreadsheet has rounded long IDs, so different ones may "
            "now look alike. Export the column again from its source, as text."
        )


def _as_numbers(column: pd.Series) -> pd.Series:
    is_floats = column.dtype == object and all(isinstance(value, float) for value in column)
    return column.astype(float) if is_floats else column


def read_covariate(metadata: pd.DataFrame, name: str, categorical: bool = False) -> Variable:
    column = _as_numbers(_complete_column(metadata, name))
    if categorical or pd.api.types.is_bool_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return read_labels(metadata, name)
    if pd.api.types.is_numeric_dtype(column):
        return Variable(name, column.to_numpy(float))
    variable = read_labels(metadata, name)
    if len(variable.sizes) <= 10:
        return variable
    levels = pd.Series(variable.levels)
    is_number = pd.to_numeric(levels.str.replace(",", "."), errors="coerce").notna()
    if is_number.sum() > 10 and is_number.mean() > 0.5:
        text = f", but also {listed(levels[~is_number])}" if not is_number.all() else ", stored as text"
        raise InputError(
            f"Covariate '{name}' holds {is_number.sum()} different numbers{text}. Make every value a plain "
            "number, or name the column in categorical_covariates if the numbers are codes."
        )
    return variable


def marked(metadata: pd.DataFrame, name: str, values: list[str], strict: bool = True) -> np.ndarray:
    """The samples that have one of `values`, in any letter case. If `strict`, each value must occur."""
    labels = find_column(metadata, name).astype(object).map(label_text)
    folded, values = labels.str.casefold(), [label_text(value) for value in values]
    unknown = [value for value in values if not (folded == value.casefold()).any()]
    if unknown and strict:
        raise InputError(f"Column '{name}' has no {listed(unknown)}. Its values are {listed(labels.unique(), 20)}.")
    return folded.isin([value.casefold() for value in values]).to_numpy()


def has_column(metadata: pd.DataFrame, name: str) -> bool:
    return name.casefold() in (str(column).casefold() for column in metadata.columns)


def find_column(metadata: pd.DataFrame, name: str) -> pd.Series:
    names = [str(column) for column in metadata.columns]
    alike = [column for column in names if column.casefold() == name.casefold()]
    name = alike[0] if len(alike) == 1 else name
    if names.count(name) > 1:
        raise InputError(f"The metadata has {names.count(name)} columns named '{name}'. Rename all but one.")
    if name not in names:
        folded = {column.casefold(): column for column in names}
        close = difflib.get_close_matches(name.casefold(), folded, n=1)
        guess = f" Did you mean '{folded[close[0]]}'?" if close else ""
        raise InputError(f"The metadata has no column '{name}'.{guess} Its columns are {listed(names, 30)}.")
    return metadata.iloc[:, names.index(name)]


def is_blank(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_float_dtype(column):
        return ~np.isfinite(column.astype(float).to_numpy())
    codes, found = pd.factorize(column.to_numpy())
    return np.array([not str(value).strip() for value in found] + [True])[codes]


def label_text(value: object) -> str:
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    text = value.text if isinstance(value, Spelled) else f"{value:.0f}" if is_whole else str(value)
    return unicodedata.normalize("NFC", text.strip())


def refuse_respellings(name: str, levels: tuple[str, ...]) -> None:
    """Two spellings of one label would otherwise be corrected as two groups."""
    spellings, days = defaultdict(list), defaultdict(list)
    for label in levels:
        spellings["".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".,;")].append(label)
    for label, shape, day in _date_readings(levels):
        days[day].append((label, shape))
    # Written the same way, 03/04/2024 and 04/03/2024 are two days.
    dates = [[label for label, _ in alike] for alike in days.values() if len({shape for _, shape in alike}) > 1]
    for alike in [*spellings.values(), *dates]:
        if len(alike) > 1:
            raise InputError(
                f"Column '{name}' holds {listed(dict.fromkeys(alike))}, which look like one label spelled in "
                "different ways. Spell it one way or, if they do differ, give them clearly different names."
            )


def _date_readings(levels: tuple[str, ...]) -> list[tuple[str, str, pd.Timestamp]]:
    """Each day that a label could mean, with the label's way of writing it."""
    from dateutil import parser

    readings = []
    for label in filter(lambda label: _DATE.fullmatch(label.casefold()), levels):
        parts = re.findall(r"\d+|[a-z]+|.", label.casefold())
        for day_first in {False, len(parts[0]) < 4}:
            try:
                day = parser.parse(label, dayfirst=day_first)
            except ValueError:
                continue
            # Swapping day and month leaves the sorted parts as they were; any other respelling does not.
            readings.append((label, " ".join(sorted(parts)), day))
    return readings


def _complete_column(metadata: pd.DataFrame, name: str) -> pd.Series:
    column = find_column(metadata, name)
    blank = is_blank(column)
    if blank.any():
        raise InputError(
            f"Column '{name}' has no value for {counted(blank.sum(), 'sample')}: {listed(column.index[blank])}. "
            "Fill in the values, or filter those samples out of the table."
        )
    return column

"""Read metadata columns as labels or as numbers."""

import difflib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from q2_batchcorrect.design.labels import label_text, refuse_respellings, refuse_rounded_ids, says_missing
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.stats.variables import Variable, from_labels

_MOST_CODES = 10  # A column of text with more different numbers than this was meant to be numeric.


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
    return _as_labels(_complete_column(metadata, name), name)


def _as_labels(column: pd.Series, name: str) -> Variable:
    is_numeric = pd.api.types.is_numeric_dtype(column)
    # Objects that are not all text may be equal and yet be spelled differently, as 1 and True are.
    is_mixed = column.dtype == object and pd.api.types.infer_dtype(column) != "string"
    codes, found = pd.factorize(column.map(label_text) if is_mixed else column)
    labels = np.array([label_text(value) for value in found], dtype=object)
    variable = from_labels(name, labels[codes], is_numeric)
    refuse_respellings(name, variable.levels or ())
    refuse_rounded_ids(name, variable.levels or (), pd.api.types.is_float_dtype(column))
    return variable


def read_batch(metadata: pd.DataFrame, name: str) -> Variable:
    given = _complete_column(metadata, name)
    column = _as_numbers(given)
    if pd.api.types.is_float_dtype(column) and (column % 1 != 0).any():
        raise InputError(
            f"Batch column '{name}' is continuous ({listed(column[column % 1 != 0].unique(), 3)}), but a batch is a "
            "group of samples. Give a column of labels. If these numbers are labels, mark the column "
            "`categorical` in a `#q2:types` row under the metadata's header (in Python, make it text)."
        )
    return _as_labels(given, name)


def _as_numbers(column: pd.Series) -> pd.Series:
    """A column that keeps its numbers' spellings is one of objects."""
    is_floats = column.dtype == object and all(isinstance(value, float) for value in column)
    return column.astype(float) if is_floats else column


def read_covariate(metadata: pd.DataFrame, name: str, categorical: bool = False) -> Variable:
    """An empty cell is a gap. So is a word for "missing" among numbers; among labels it may be a group."""
    column = find_column(metadata, name)
    known = ~is_blank(column)
    if not known.any():
        raise InputError(f"Covariate '{name}' has no value for any sample. Fill it in, or leave it out.")
    numbers = None if categorical else numbers_among_words(column)
    if numbers is not None:
        words = sorted(set(map(label_text, column[is_missing_word(column)])))
        return Variable(name, numbers, gap_words=tuple(words))
    variable = _read_complete_covariate(column if known.all() else column[known], name, categorical)
    return variable.spread_over(known)


def numbers_among_words(column: pd.Series) -> np.ndarray | None:
    """The numbers, with NaN for the rest, if only words for "missing" keep a column from being numeric."""
    words = is_missing_word(column)
    if not words.any() or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    rest = ~words & ~is_blank(column)
    numbers = pd.to_numeric(column.astype(object).where(rest), errors="coerce").to_numpy(float)
    return numbers if rest.any() and np.isfinite(numbers[rest]).all() else None


def _read_complete_covariate(given: pd.Series, name: str, categorical: bool) -> Variable:
    column = _as_numbers(given)
    if categorical or pd.api.types.is_bool_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return _as_labels(given, name)
    if pd.api.types.is_numeric_dtype(column):
        return Variable(name, column.to_numpy(float))
    variable = _as_labels(given, name)
    if len(variable.sizes) <= _MOST_CODES:
        return variable
    levels = pd.Series(variable.levels)
    is_number = pd.to_numeric(levels.str.replace(",", "."), errors="coerce").notna()
    if is_number.sum() > _MOST_CODES and is_number.mean() > 0.5:
        text = f", but also {listed(levels[~is_number])}" if not is_number.all() else ", stored as text"
        raise InputError(
            f"Covariate '{name}' holds {is_number.sum()} different numbers{text}. Make every value a plain "
            "number, or name the column in categorical_covariates if the numbers are codes."
        )
    return variable


def marked(metadata: pd.DataFrame, name: str, values: list[str], strict: bool = True) -> np.ndarray:
    """The samples that have one of `values`, in any letter case. If `strict`, each value must occur."""
    labels = find_column(metadata, name).astype(object).map(label_text)
    folded = labels.str.casefold()
    values = [label_text(value) for value in values]
    unknown = [value for value in values if not (folded == value.casefold()).any()]
    if unknown and strict:
        raise InputError(f"Column '{name}' has no {listed(unknown)}. Its values are {listed(labels.unique(), 20)}.")
    return folded.isin([value.casefold() for value in values]).to_numpy()


def has_column(metadata: pd.DataFrame, name: str) -> bool:
    return name.casefold() in (str(column).casefold() for column in metadata.columns)


def find_column(metadata: pd.DataFrame, name: str) -> pd.Series:
    names = [str(column) for column in metadata.columns]
    alike = [column for column in names if column.casefold() == name.casefold()]
    if len(alike) == 1:
        name = alike[0]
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
        return ~np.isfinite(column.to_numpy(float, na_value=np.nan))
    codes, found = pd.factorize(column.to_numpy())
    return np.array([not str(value).strip() for value in found] + [True])[codes]  # A missing value's code is -1.


def is_missing_word(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return np.zeros(len(column), bool)
    codes, found = pd.factorize(column.to_numpy())
    return np.array([*map(says_missing, found), False])[codes]


def _complete_column(metadata: pd.DataFrame, name: str) -> pd.Series:
    column = find_column(metadata, name)
    blank = is_blank(column)
    if blank.any():
        raise InputError(
            f"Column '{name}' has no value for {counted(blank.sum(), 'sample')}: {listed(column.index[blank])}. "
            "Fill in the values, or filter those samples out of the table."
        )
    return column

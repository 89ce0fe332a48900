"""A user's metadata, joined to a table by sample ID."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd

from q2_batchcorrect.design.columns import (
    find_column,
    has_column,
    is_blank,
    is_missing_word,
    marked,
    numbers_among_words,
)
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.spec.options import OptionalBatchOptions

_FILE_ENDINGS = re.compile(r"([._](profiled?|metaphlan\d?|bracken|kraken\d?|k?report|txt|tsv))+$")


class QiimeMetadata(Protocol):
    def to_dataframe(self) -> pd.DataFrame: ...


UserMetadata: TypeAlias = pd.DataFrame | QiimeMetadata


def text_ids(ids: Iterable[object]) -> pd.Index:
    return pd.Index([str(name) for name in ids], dtype=object)


def folded(name: object) -> str:
    """An ID as it is compared when letter case and outer spaces do not count."""
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def as_frame(metadata: UserMetadata) -> pd.DataFrame:
    if isinstance(metadata, pd.DataFrame):
        return metadata
    if not hasattr(metadata, "to_dataframe"):
        raise InputError(f"The metadata must be a DataFrame indexed by sample ID, not {type(metadata).__name__}.")
    frame = metadata.to_dataframe()
    # In QIIME 2, numbers are text only if the user declared them categorical.
    codes = [name for name, column in frame.select_dtypes(object).items() if _all_numbers(column)]
    return frame.astype(dict.fromkeys(codes, "category"))


def join_metadata(
    metadata: pd.DataFrame, sample_ids: pd.Index, feature_ids: pd.Index
) -> tuple[pd.DataFrame, list[str]]:
    """The metadata's rows for these samples, in their order, and any note. Rows for other samples are ignored."""
    ids = text_ids(metadata.index)
    if ids.has_duplicates:
        repeated = listed(ids[ids.duplicated()].unique())
        raise InputError(f"The metadata repeats the sample IDs {repeated}. Keep one row for each.")
    exact_rows = ids.get_indexer(sample_ids)
    loose = np.flatnonzero(exact_rows < 0)
    if not len(loose):
        return metadata.iloc[exact_rows].set_axis(sample_ids, axis=0), []

    rows = np.where(exact_rows < 0, _rows_in_any_case(ids, sample_ids), exact_rows)
    missing = sample_ids[rows < 0]
    if len(missing):
        if len(missing) < len(sample_ids):
            fix = _likely_cause(missing, ids) or "Add them to the metadata, or filter them out of the table."
        elif feature_ids.isin(ids).mean() > 0.5:
            fix = "The table's columns match the metadata instead. Transpose it, so that samples are rows."
        else:
            fix = f"The metadata's IDs are {listed(ids, 3)}. {spelling_advice(missing, ids)}"
        raise InputError(f"The metadata lacks {counted(len(missing), 'sample')} of the table: {listed(missing)}. {fix}")
    example = f"'{sample_ids[loose[0]]}' with '{ids[rows[loose[0]]]}'"
    note = f"Matched {counted(len(loose), 'sample')} to the metadata despite letter case or spaces, as {example}."
    return metadata.iloc[rows].set_axis(sample_ids, axis=0), [note]


def excluded_samples(
    metadata: pd.DataFrame, column: str | None, values: list[str] | None, strict: bool = True
) -> tuple[np.ndarray, list[str]]:
    """Unless `strict`, the metadata need not have the column or the values that mark them."""
    if bool(column) != bool(values):
        raise InputError("Give exclude_column and exclude_values together: the column, and what marks a sample in it.")
    if not (column and values and (strict or has_column(metadata, column))):
        return np.zeros(len(metadata), bool), []
    excluded = marked(metadata, column, values, strict)
    if excluded.all():
        raise InputError(f"Every sample is excluded by '{column}', so none is left.")
    note = f"Left as they were: {counted(excluded.sum(), 'sample')}, {listed(metadata.index[excluded])}."
    return excluded, [note] if excluded.any() else []


def unusable_samples(metadata: pd.DataFrame, options: OptionalBatchOptions) -> tuple[np.ndarray, list[str]]:
    """The excluded samples, and those with no value in a column that the action needs."""
    left_out, notes = excluded_samples(metadata, options.exclude_column, options.exclude_values)
    if options.needed_columns and left_out.any():
        notes = [f"Excluded: {counted(left_out.sum(), 'sample')}, {listed(metadata.index[left_out])}."]
    for name in options.needed_columns:
        column = find_column(metadata, name)
        spelled = is_missing_word(column)
        missing = (is_blank(column) | spelled) & ~left_out
        left_out = left_out | missing
        if left_out.all():
            raise InputError(f"No sample is left once those with no value for '{name}' are set aside. Fill it in.")
        if missing.any():
            note = f"Left out, with no value for '{name}': {counted(missing.sum(), 'sample')}, "
            note += f"{listed(metadata.index[missing])}."
            if (spelled & missing).any():
                note += f" {listed(column[spelled].unique())} counts as no value. If it is a group, rename it."
            notes.append(note)
    return left_out, notes


def with_numbers_restored(metadata: UserMetadata, options: OptionalBatchOptions) -> pd.DataFrame:
    """Once the samples that say "missing" are left out, nothing would show that the rest of their column is numbers."""
    frame = as_frame(metadata).copy()
    for name in set(options.covariates or ()) - set(options.categorical_covariates or ()):
        column = find_column(frame, name)
        if (numbers := numbers_among_words(column)) is not None:
            frame[column.name] = numbers
    return frame


def spelling_advice(labels: Collection[str], sample_ids: Collection[str]) -> str:
    return _likely_cause(labels, sample_ids) or "Both must spell sample IDs alike."


def _rows_in_any_case(ids: pd.Index, sample_ids: pd.Index) -> np.ndarray:
    """-1 wherever letter case tells two samples apart, in the metadata or in the table."""
    known = ids.map(folded)
    wanted = sample_ids.map(folded)
    unambiguous = pd.Series(np.arange(len(ids)), known)[~known.duplicated(keep=False)]
    return np.where(wanted.duplicated(keep=False), -1, unambiguous.reindex(wanted, fill_value=-1))


def _likely_cause(labels: Collection[str], sample_ids: Collection[str]) -> str:
    """What R and spreadsheets do to IDs can merge two of them, so it is named and not undone."""
    causes = {
        "Letter case tells other samples apart": folded,
        "A spreadsheet drops leading zeros unless a column is text": lambda name: str(name).lstrip("0"),
        "R changes column names unless check.names=FALSE": lambda name: re.sub(r"\W", ".", str(name)).removeprefix("X"),
        "Tools that merge profiles name each sample after its file": lambda name: _FILE_ENDINGS.sub("", str(name)),
    }
    for cause, respell in causes.items():
        known = {respell(name): name for name in sample_ids}
        for label in labels:
            if respell(label) in known:
                return f"'{label}' may be the metadata's '{known[respell(label)]}'. {cause}. Spell them alike."
    return ""


def _all_numbers(column: pd.Series) -> bool:
    return bool(pd.to_numeric(column.dropna(), errors="coerce").notna().all())

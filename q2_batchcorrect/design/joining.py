"""A user's metadata, joined to a table by sample ID."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.design.columns import has_column, marked
from q2_batchcorrect.errors import InputError, counted, listed

_FILE_ENDINGS = re.compile(r"([._](profiled?|metaphlan\d?|bracken|kraken\d?|k?report|txt|tsv))+$")


def folded(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def as_frame(metadata: Any) -> pd.DataFrame:
    if hasattr(type(metadata), "to_dataframe"):  # qiime2.Metadata
        metadata = metadata.to_dataframe()
        # There, numbers are text only if the user declared them categorical.
        codes = [name for name, column in metadata.select_dtypes(object).items() if _all_numbers(column)]
        metadata = metadata.astype(dict.fromkeys(codes, "category"))
    if not isinstance(metadata, pd.DataFrame):
        raise InputError(f"The metadata must be a DataFrame indexed by sample ID, not {type(metadata).__name__}.")
    return metadata


def join_metadata(
    metadata: pd.DataFrame, sample_ids: pd.Index, feature_ids: pd.Index
) -> tuple[pd.DataFrame, list[str]]:
    """The metadata's rows for these samples, in their order, and any note. Rows for other samples are ignored."""
    ids = pd.Index([str(name) for name in metadata.index], dtype=object)
    if ids.has_duplicates:
        repeated = listed(ids[ids.duplicated()].unique())
        raise InputError(f"The metadata repeats the sample IDs {repeated}. Keep one row for each.")
    rows, notes = ids.get_indexer(sample_ids), []
    if (rows < 0).any():
        loose = np.flatnonzero(rows < 0)
        rows[loose] = _rows_in_any_case(ids, sample_ids)[loose]
        example = f"'{sample_ids[loose[0]]}' with '{ids[rows[loose[0]]]}'" if rows[loose[0]] >= 0 else ""
        notes = [
            f"Matched {counted(len(loose), 'sample')} to the metadata despite letter case or spaces, as {example}."
        ]
    if (rows < 0).any():
        missing = sample_ids[rows < 0]
        fix = _likely_cause(missing, ids) or "Add them to the metadata, or filter them out of the table."
        if len(missing) == len(rows):
            fix = f"The metadata's IDs are {listed(ids, 3)}. {spelling_advice(missing, ids)}"
            if feature_ids.isin(ids).mean() > 0.5:
                fix = "The table's columns match the metadata instead. Transpose it, so that samples are rows."
        raise InputError(f"The metadata lacks {counted(len(missing), 'sample')} of the table: {listed(missing)}. {fix}")
    return metadata.iloc[rows].set_axis(sample_ids, axis=0), notes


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
        raise InputError(f"Every sample is excluded by '{column}', so there is nothing to correct.")
    note = f"Left as they were: {counted(excluded.sum(), 'sample')}, {listed(metadata.index[excluded])}."
    return excluded, [note] if excluded.any() else []


def spelling_advice(labels: Iterable[str], sample_ids: Iterable[str]) -> str:
    return _likely_cause(labels, sample_ids) or "Both must spell sample IDs alike."


def _rows_in_any_case(ids: pd.Index, sample_ids: pd.Index) -> np.ndarray:
    """-1 wherever letter case tells two samples apart, in the metadata or in the table."""
    known, wanted = ids.map(folded), sample_ids.map(folded)
    rows = pd.Series(np.arange(len(ids)), known)[~known.duplicated(keep=False)].reindex(wanted, fill_value=-1)
    return np.where(wanted.duplicated(keep=False), -1, rows)


def _likely_cause(labels: Iterable[str], sample_ids: Iterable[str]) -> str:
    """What R and spreadsheets do to IDs can merge two of them, so it is named and not undone."""
    causes = {
        "Letter case tells other samples apart": folded,
        "A spreadsheet drops leading zeros unless a column is text": lambda name: str(name).lstrip("0"),
        "R changes column names unless check.names=FALSE": lambda name: re.sub(r"\W", ".", str(name)).removeprefix("X"),
        "Tools that merge profiles name each sample after its file": lambda name: _FILE_ENDINGS.sub("", str(name)),
    }
    labels, sample_ids = list(labels), list(sample_ids)
    for cause, respell in causes.items():
        known = {respell(name): name for name in sample_ids}
        for label in labels:
            if respell(label) in known:
                return f"'{label}' may be the metadata's '{known[respell(label)]}'. {cause}. Spell them alike."
    return ""


def _all_numbers(column: pd.Series) -> bool:
    return bool(pd.to_numeric(column.dropna(), errors="coerce").notna().all())

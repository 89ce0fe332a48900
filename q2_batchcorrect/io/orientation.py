"""Find a table's samples, from the IDs in the metadata."""

import logging
from collections.abc import Collection

import numpy as np

from q2_batchcorrect.design.joining import folded, spelling_advice
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.io.layout import FEATURE_HEADING, SAMPLE_HEADING


def samples_are_rows(name: str, corner: str, rows: list[str], columns: list[str], sample_ids: Collection[str]) -> bool:
    """The samples lie along whichever side the metadata names."""
    known = set(map(folded, sample_ids))
    row_share = np.mean([folded(label) in known for label in rows])
    column_share = np.mean([folded(label) in known for label in columns])
    if row_share == column_share == 0:
        raise InputError(
            f"{name} names none of the metadata's samples ({listed(sample_ids, 3)}). Its rows are {listed(rows, 3)} "
            f"and its columns {listed(columns, 3)}. {spelling_advice([*rows, *columns], sample_ids)}"
        )
    if row_share != column_share:
        return bool(row_share > column_share)
    if SAMPLE_HEADING.fullmatch(corner.casefold()):
        return True
    if FEATURE_HEADING.fullmatch(corner.casefold()):
        return False
    raise InputError(
        f"Both the rows and the columns of {name} look like sample IDs. "
        "Head its first column 'sample-id' or 'feature-id' to say what the rows are."
    )


def account_for_text(name: str, corner: str, headings: list[str], sample_ids: Collection[str]) -> None:
    """Say which columns are passed over, and never let one of them be a sample."""
    known = set(map(folded, sample_ids))
    samples = [heading for heading in (corner, *headings) if folded(heading) in known]
    if samples:
        raise InputError(
            f"In {name}, column {listed(samples)} is a sample, but does not read as measurements. "
            "Correct its cells, and put the feature IDs in the first column."
        )
    if headings:
        logging.getLogger(__name__).info("%s: taking %s as text, not as measurements.", name, listed(headings))

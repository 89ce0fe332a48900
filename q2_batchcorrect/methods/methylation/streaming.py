"""Send a table through a correction, block by block."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import MethylationStudy, ProbeTable
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.errors import counted
from q2_batchcorrect.parallel.blocks import stream
from q2_batchcorrect.spec.options import ThreadOptions

Corrector = Callable[[Probes], tuple[np.ndarray, np.ndarray]]  # New values, and each probe's detail.


@dataclass(frozen=True)
class _Piece:
    probes: Probes
    given: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.probes)


@dataclass(frozen=True)
class _Job:
    corrector: Callable[..., tuple[Any, ...]]
    columns: np.ndarray

    def __call__(self, piece: _Piece) -> tuple[Probes, np.ndarray, np.ndarray, list[Any]]:
        """The corrected probes, and each one's detail and largest shift, and whatever else the corrector gave."""
        probes = piece.probes
        raw = probes.samples(self.columns)
        corrected, details, *rest = self.corrector(raw, *piece.given)
        values = probes.values.copy()
        values[:, self.columns] = corrected
        shift = abs(corrected - raw.values)
        if raw.coverage is not None:
            shift = shift / raw.coverage.clip(1)
        return replace(probes, values=values, coverage=None), details, np.nan_to_num(shift).max(axis=1), rest


def correct_all(
    study: MethylationStudy, corrector: Corrector, options: ThreadOptions, blocks: Iterator[Probes] | None = None
) -> Result:
    return correct_table(study.table, corrector, options, study.notes, blocks)


def correct_table(
    table: ProbeTable,
    corrector: Callable[..., tuple[Any, ...]],
    options: ThreadOptions,
    notes: tuple[str, ...],
    blocks: Iterator[Probes] | None = None,
    given: Callable[[list[str]], Any] | None = None,
    keep: Callable[[list[str], Any], None] | None = None,
) -> Result:
    """Only a few blocks are in memory at a time, beside one row of status for each probe.

    With `given`, the corrector takes what that finds for a block's IDs too. With `keep`, it returns a third thing.
    """
    pieces = (_Piece(probes, (given(probes.ids),) if given else ()) for probes in blocks or table.blocks())
    job = _Job(corrector, table.columns)
    ids = []
    details = []
    shifts = []

    def corrected() -> Iterator[Probes]:
        for probes, detail, shift, rest in stream(job, pieces, options, "Correcting", table.n_probes):
            if keep:
                keep(probes.ids, *rest)
            ids.extend(probes.ids)
            details.append(detail)
            shifts.append(shift)
            yield probes

    output = table.source.collect(corrected())
    shift = np.concatenate(shifts)
    columns = {
        "outcome": np.array(["unchanged", "corrected"], object)[(shift > 0).astype(int)],
        "detail": np.concatenate(details),
        "zeros_filled": 0,
        "values_zeroed": 0,
        "largest_shift": shift.round(6),
    }
    status = pd.DataFrame(columns, pd.Index(ids, name="feature-id", dtype=object))
    missing = pd.DataFrame({"share_missing": np.isnan(table.logits).mean(axis=0)}, table.sample_ids.rename("sample-id"))
    if isinstance(output, pd.DataFrame):  # Its IDs may be numbers.
        status.index = output.columns.rename("feature-id")
        missing.index = output.index[table.columns].rename("sample-id")
    summary = (
        f"Corrected {(shift > 0).sum():,} of {counted(len(ids), 'probe')}. To test for differential methylation, "
        "run `differential` on the raw table."
    )
    return Result(output, status, missing, (*notes, summary))

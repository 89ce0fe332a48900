"""A learned correction of methylation: plain values, and one table of numbers with a row for each probe."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.model import Coding

N_MEASURES = 7  # The table's first columns, which `ProbeRows` names.
_MOST_BYTES_IN_MEMORY = 2**29
_CELLS_IN_PIECE = 2**20


class Outcome(IntEnum):
    """Stored models hold these numbers."""

    ABSENT = 0
    FITTED = 1
    GENOTYPE = 2
    CONSTANT = 3
    ONE_BATCH = 4
    TOO_FEW = 5


class _Measure:
    def __init__(self, place: int) -> None:
        self.place = place

    def __get__(self, rows: "ProbeRows", owner: type) -> np.ndarray:
        return rows.table[:, self.place]


@dataclass(frozen=True)
class ProbeRows:
    """Views of a float32 table: the measures, the loadings, then a shift and a spread for each batch in turn."""

    table: np.ndarray
    n_loadings: int

    outcomes = _Measure(0)
    centres = _Measure(1)  # The target's mean logit or, for reads, the logit of its mean.
    variances = _Measure(2)  # Of the logit, in the target.
    overdispersions = _Measure(3)  # For reads: one over (the target's precision + 1).
    # The rest serve to measure a new batch.
    noise = _Measure(4)  # The variance that neither batches nor loadings explain.
    effect_variances = _Measure(5)  # Of a batch's shift.
    distances = _Measure(6)  # The mean size of a residual from batches and covariates.

    @classmethod
    def empty(cls, n_probes: int, n_loadings: int, n_levels: int) -> "ProbeRows":
        """Probes that the model lacks."""
        return cls(new_table((n_probes, N_MEASURES + n_loadings + 2 * n_levels)), n_loadings)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def loadings(self) -> np.ndarray:
        """On the covariates' columns, and then on factors of unrecorded biology."""
        return self.table[:, N_MEASURES : N_MEASURES + self.n_loadings]

    @property
    def shifts(self) -> np.ndarray:
        """Probes by levels: a batch's centre less the target's. A sample's batches add up."""
        return self.table[:, N_MEASURES + self.n_loadings :: 2]

    @property
    def spreads(self) -> np.ndarray:
        """Likewise, the log of a batch's standard deviation over the target's."""
        return self.table[:, N_MEASURES + self.n_loadings + 1 :: 2]

    def take(self, places: np.ndarray, n_more_levels: int = 0) -> "ProbeRows":
        """A place of -1 gives a probe that the model lacks. Further levels have no effect yet."""
        rows = ProbeRows.empty(len(places), self.n_loadings, self.shifts.shape[1] + n_more_levels)
        rows.table[places >= 0, : self.table.shape[1]] = self.table[places[places >= 0]]
        return rows

    def widened(self, n_more_levels: int) -> "ProbeRows":
        rows = ProbeRows.empty(len(self), self.n_loadings, self.shifts.shape[1] + n_more_levels)
        rows.table[:, : self.table.shape[1]] = self.table
        return rows

    def pieces(self) -> Iterator[slice]:
        step = max(1, _CELLS_IN_PIECE // self.table.shape[1])
        return (slice(first, first + step) for first in range(0, len(self), step))


@dataclass(frozen=True)
class ProbeColumn:
    column: str
    batches: list[str]
    reference_batches: list[str]
    places: list[int]  # Each batch's level in the rows.


@dataclass(frozen=True)
class ProbeMaps:
    holds: str  # Betas, on any scale, or reads.
    columns: list[ProbeColumn]
    codings: list[Coding]
    n_samples: int  # In the target.
    # How far training samples differ, batches aside: in what moves all probes, and along each loading.
    pattern_deviations: list[float]
    score_deviations: list[float]
    spread_variance: float  # Of a batch's effect on a typical probe's spread.
    sample_distances: list[float]  # Of the training samples from the target's centre.
    rows: ProbeRows = field(repr=False)


class RowCollector:
    """Gathers the rows of a stream of blocks."""

    rows: ProbeRows

    def __init__(self, n_probes: int) -> None:
        self.n_probes = n_probes
        self.ids: list[str] = []

    def add(self, ids: list[str], rows: ProbeRows) -> None:
        if not self.ids:
            self.rows = ProbeRows.empty(self.n_probes, rows.n_loadings, rows.shifts.shape[1])
        self.rows.table[len(self.ids) : len(self.ids) + len(ids)] = rows.table
        self.ids += ids

    def of(self, ids: list[str]) -> ProbeRows:
        return self.rows.take(pd.Index(self.ids, dtype=object).get_indexer(ids))


def new_table(shape: tuple[int, ...]) -> np.ndarray:
    """Zeros. A large table lies in a nameless temporary file, so the system need not keep it in memory."""
    if math.prod(shape) * np.dtype(np.float32).itemsize <= _MOST_BYTES_IN_MEMORY:
        return np.zeros(shape, np.float32)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.float32, "w+", shape=shape))

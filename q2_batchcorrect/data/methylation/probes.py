"""Blocks of probes, where they come from, and the scales that their values are on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from q2_batchcorrect.data.ids import require_numeric, sorted_ids
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.stats.keys import id_keys

BLOCK_CELLS = 2**17
EDGE = 1e-4  # Exact 0 and 1 are fitted as this far inside.
_DECIMALS = 8
_LARGEST_LOGIT = 18  # Its beta still differs from 1 at that many decimals.


@dataclass(frozen=True)
class Probes:
    """Probes by samples. NaN is missing."""

    ids: list[str]
    values: np.ndarray
    coverage: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def samples(self, columns: np.ndarray) -> "Probes":
        coverage = None if self.coverage is None else self.coverage.take(columns, axis=1)
        return Probes(self.ids, self.values.take(columns, axis=1), coverage)

    def take(self, rows: np.ndarray) -> "Probes":
        coverage = None if self.coverage is None else self.coverage[rows]
        return Probes([self.ids[row] for row in rows], self.values[rows], coverage)

    def blocks(self) -> Iterator["Probes"]:
        step = max(1, BLOCK_CELLS // self.values.shape[1])
        for first in range(0, len(self), step):
            rows = slice(first, first + step)
            yield Probes(self.ids[rows], self.values[rows], None if self.coverage is None else self.coverage[rows])

    def logits(self, scale: str) -> np.ndarray:
        """Natural-log M-values. Reads get half a read each way."""
        if scale == "m-values":
            return self.values * np.log(2)
        if self.coverage is not None:
            reads = np.where(self.coverage > 0, self.coverage, np.nan)
            return np.log((self.values + 0.5) / (reads - self.values + 0.5))
        betas = self.values / 100 if scale == "percent" else self.values
        betas = np.where(betas == 0, EDGE, np.where(betas == 1, 1 - EDGE, betas))
        return np.log(betas / (1 - betas))

    def check(self, scale: str, sample_ids: list[str]) -> None:
        values, coverage = self.values, self.coverage

        def refuse(faulty: np.ndarray, fault: str) -> None:
            if faulty.any():
                probe, sample = np.unravel_index(faulty.argmax(), faulty.shape)
                cell = f"Probe '{self.ids[probe]}' in sample '{sample_ids[sample]}' is {values[probe, sample]:g}"
                reads = "" if coverage is None else f" of {coverage[probe, sample]:g} reads"
                raise InputError(f"{cell}{reads}. {fault}")

        refuse(np.isinf(values), "Make infinite values missing, or give beta values.")
        if coverage is not None:
            no_counts = (values % 1 > 0) | (coverage % 1 > 0) | (values < 0) | (coverage < 0)
            refuse(no_counts, "Both tables must hold whole numbers of reads.")
            refuse(
                values > coverage, "Methylated reads cannot exceed the coverage. Check that the tables are not swapped."
            )
        elif scale != "m-values":
            refuse(values < 0, "That is no beta value. If these are M-values, set scale to 'm-values'.")
            likely = "percentages, set scale to 'percent'; if methylated reads, give their coverage too"
            refuse(values > (100 if scale == "percent" else 1), f"That is too large. If these are {likely}.")


def from_logits(logits: np.ndarray, scale: str) -> np.ndarray:
    """Rounded, and never exactly 0 or 1."""
    if scale == "m-values":
        return np.round(logits / np.log(2), _DECIMALS)
    betas = 1 / (1 + np.exp(-logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)))
    return np.round(100 * betas if scale == "percent" else betas, _DECIMALS)


class Source(Protocol):
    """A methylation table that can be read more than once."""

    @property
    def scale(self) -> str | None:
        """If the table itself says."""

    def oriented(self, known_samples: pd.Index) -> "Source":
        """With its samples on the side that has these IDs."""

    @property
    def sample_ids(self) -> list[str]: ...

    def blocks(self) -> Iterator[Probes]: ...

    def draw(self, most: int, seed: int) -> tuple[Probes, int]:
        """At most `most` probes, chosen and sorted by ID, and how many there are in all."""

    def collect(self, blocks: Iterable[Probes]) -> Any:
        """A table of this one's form, from blocks in this one's order."""


@dataclass(frozen=True)
class FrameSource:
    """A DataFrame with samples in rows."""

    frame: pd.DataFrame
    scale: str | None = None

    def __post_init__(self) -> None:
        require_numeric(self.frame)

    def oriented(self, known_samples: pd.Index) -> "FrameSource":
        return self

    @property
    def sample_ids(self) -> list[str]:
        return [str(name) for name in self.frame.index]

    def blocks(self) -> Iterator[Probes]:
        step = max(1, BLOCK_CELLS // len(self.frame))
        return (self._probes(slice(first, first + step)) for first in range(0, self.frame.shape[1], step))

    def draw(self, most: int, seed: int) -> tuple[Probes, int]:
        ids, order = sorted_ids(self.frame.columns, "probe")
        if len(ids) > most:
            drawn = np.argsort(id_keys(ids, seed, "probes"))[:most]
            order = order[np.sort(drawn)]
        return self._probes(order), len(ids)

    def collect(self, blocks: Iterable[Probes]) -> pd.DataFrame:
        values = np.vstack([block.values for block in blocks]).T
        whole = all(map(pd.api.types.is_integer_dtype, set(self.frame.dtypes))) and (values % 1 == 0).all()
        return pd.DataFrame(values.astype(np.int64) if whole else values, self.frame.index, self.frame.columns)

    def _probes(self, columns: slice | np.ndarray) -> Probes:
        part = self.frame.iloc[:, columns]
        return Probes([str(name) for name in part.columns], np.array(part.astype(float).to_numpy().T, order="C"))


def with_coverage(methylated: Probes, coverage: Probes | None, columns: np.ndarray) -> Probes:
    """`columns` puts the coverage's samples in the table's order."""
    if coverage is None or coverage.ids != methylated.ids:
        raise InputError("The table and the coverage must list the same sites in the same order. Export them together.")
    return replace(methylated, coverage=coverage.values.take(columns, axis=1))

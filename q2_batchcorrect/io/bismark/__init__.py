"""A folder of Bismark's files, one for each sample, as the two tables that the actions take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.io.bismark.merging import COVERAGE, METHYLATED, MergedReads
from q2_batchcorrect.io.bismark.names import possible_names, sample_files, sample_ids
from q2_batchcorrect.io.output import write_rows
from q2_batchcorrect.io.probes import ProbeFile
from q2_batchcorrect.spec.ports import READS


@dataclass(frozen=True)
class BismarkTable:
    """The methylated reads, or the coverage, at every site that any sample covers. It is read in blocks."""

    merged: MergedReads
    layer: int
    sample_ids: list[str]
    destination: Path | None = None  # Where `collect` writes. Without one it gives a DataFrame.
    scale: str = READS

    @property
    def labels(self) -> set[str]:
        """Every name by which the metadata may know a sample."""
        return {name for path in self.merged.paths for name in possible_names(path)}

    def oriented(self, known_samples: Iterable[str]) -> "BismarkTable":
        return replace(self, sample_ids=sample_ids(self.merged.paths, known_samples))

    def blocks(self) -> Iterator[Probes]:
        return self.merged.blocks(self.layer)

    def draw(self, most: int, seed: int) -> tuple[Probes, int]:
        return self.merged.draw(self.layer, most, seed), len(self.merged)

    def collect(self, blocks: Iterable[Probes]) -> pd.DataFrame | ProbeFile:
        if self.destination is None:
            return self._frame(blocks)
        return self._write(blocks, self.destination)

    def to_frame(self) -> pd.DataFrame:
        """The whole table in memory, with samples in rows."""
        return self._frame(self.blocks())

    def save(self, path: str | PathLike[str]) -> None:
        """As TSV, with sites in rows."""
        self._write(self.blocks(), Path(path))

    def _frame(self, blocks: Iterable[Probes]) -> pd.DataFrame:
        ids = []
        values = []
        for block in blocks:
            ids += block.ids
            values.append(block.values.astype(np.int32))
        return pd.DataFrame(np.vstack(values).T, self.sample_ids, ids)

    def _write(self, blocks: Iterable[Probes], path: Path) -> ProbeFile:
        rows = (row for block in blocks for row in zip(block.ids, block.values, repeat(())))
        write_rows(path, ["site", *self.sample_ids], rows)
        return ProbeFile(path, READS)


class BismarkReads(NamedTuple):
    methylated: BismarkTable
    coverage: BismarkTable


def read_bismark(folder: str | PathLike[str]) -> BismarkReads:
    """Read a folder of Bismark coverage files or CpG reports, one for each sample.

    Give `.methylated` to an action as its table, and `.coverage` as its coverage. Both are kept in a temporary file,
    and have `.to_frame()` and `.save(path)`. A site is named like 'chr1:10469', and has a coverage of 0 in a sample
    that lacks it. A sample is named after its file, less the endings that Bismark and Trim Galore add.
    """
    paths = sample_files(Path(folder))
    ids = sample_ids(paths)
    merged = MergedReads(paths)
    return BismarkReads(BismarkTable(merged, METHYLATED, ids), BismarkTable(merged, COVERAGE, ids))

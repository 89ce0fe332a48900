"""A methylation table in a file, read and written a block at a time."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, repeat
from pathlib import Path

import numpy as np
import pandas as pd

from q2_batchcorrect.data.methylation.probes import BLOCK_CELLS, FrameSource, Probes, Source
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.cells import NumberReader
from q2_batchcorrect.io.grid import open_grid
from q2_batchcorrect.io.layout import Layout, Record
from q2_batchcorrect.io.orientation import account_for_text, samples_are_rows
from q2_batchcorrect.io.output import write_rows
from q2_batchcorrect.stats.keys import id_keys


@dataclass(frozen=True)
class ProbeFile:
    """Probes in rows, as minfi and sesame write them. A file the other way round is read whole."""

    path: Path
    scale: str | None = None
    destination: Path | None = None  # Where `collect` writes.

    @cached_property
    def layout(self) -> Layout:
        with open_grid(self.path) as grid:
            layout = Layout.of(grid)
        if not layout.number_headings:
            raise InputError(f"{self.path.name} has no numbers under its header.")
        return layout

    @cached_property
    def sample_ids(self) -> list[str]:
        return self.layout.number_headings

    @cached_property
    def first_block(self) -> Probes:
        return next(self.blocks())

    @property
    def labels(self) -> set[str]:
        return {*self.sample_ids, *self.first_block.ids}

    def oriented(self, known_samples: pd.Index) -> Source:
        layout = self.layout
        turned = samples_are_rows(layout.name, layout.corner, self.first_block.ids, self.sample_ids, known_samples)
        passed_over = layout.text_headings + layout.stray_headings
        account_for_text(layout.name, layout.corner, passed_over, () if turned else known_samples)
        return _TurnedFile(self.to_frame().T, self.scale, self) if turned else self

    def to_frame(self) -> pd.DataFrame:
        """The file's columns as rows."""
        blocks = list(self.blocks())
        ids = [name for block in blocks for name in block.ids]
        return pd.DataFrame(np.vstack([block.values for block in blocks]).T, self.sample_ids, ids)

    def blocks(self) -> Iterator[Probes]:
        reader = NumberReader(self.path.name)
        rows = ((row.name, reader.row(row.numbers, row.line, self.sample_ids)) for row in self._records())
        while block := list(islice(rows, max(1, BLOCK_CELLS // len(self.sample_ids)))):
            yield Probes([name for name, _ in block], np.array([values for _, values in block]))
        reader.finish()

    def draw(self, most: int, seed: int) -> tuple[Probes, int]:
        """Only the rows that may be drawn are turned into numbers."""
        reader = NumberReader(self.path.name)
        seen = set()
        kept: list[tuple[int, str, np.ndarray]] = []  # A heap by negated key, so that the largest key is on top.
        for line, name, _, cells in self._records():
            if not name:
                raise InputError(f"{self.path.name}, line {line}: no probe ID. Add one.")
            if name in seen:
                raise InputError(f"{self.path.name}, line {line}: probe '{name}' is there twice. Merge or rename them.")
            seen.add(name)
            priority = -id_keys([name], seed, "probes").item()
            if len(kept) < most:
                heapq.heappush(kept, (priority, name, reader.row(cells, line, self.sample_ids)))
            elif priority > kept[0][0]:
                heapq.heapreplace(kept, (priority, name, reader.row(cells, line, self.sample_ids)))
        rows = {name: values for _, name, values in kept}
        ids = sorted(rows)
        return Probes(ids, np.array([rows[name] for name in ids])), len(seen)

    def collect(self, blocks: Iterable[Probes]) -> "ProbeFile":
        assert self.destination is not None
        layout = self.layout
        texts = (row.texts for row in self._records()) if layout.text_places else repeat([])
        rows = (row for block in blocks for row in zip(block.ids, block.values, texts, strict=False))
        write_rows(self.destination, [layout.corner, *self.sample_ids, *layout.text_headings], rows)
        return replace(self, path=self.destination, destination=None)

    def _records(self) -> Iterator[Record]:
        """Turn each into numbers before taking the next: holding a block's cells as text is much slower."""
        with open_grid(self.path, whole_rows=True) as grid:
            yield from self.layout.records(grid.rows)


@dataclass(frozen=True)
class _TurnedFile(FrameSource):
    """A file with samples in rows, which is written back that way round."""

    file: ProbeFile | None = None

    def collect(self, blocks: Iterable[Probes]) -> ProbeFile:
        assert self.file is not None
        return self.file.collect([Probes(self.sample_ids, super().collect(blocks).to_numpy(float))])

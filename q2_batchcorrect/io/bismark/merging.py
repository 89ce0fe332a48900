"""Bismark's files, merged by site in a temporary file. Memory holds the list of sites and one sample at a time."""

import re
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from q2_batchcorrect.data.methylation.probes import BLOCK_CELLS, Probes
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.bismark.lines import POSITION_BITS, read_sites
from q2_batchcorrect.spec.limits import LIMITS
from q2_batchcorrect.stats.keys import id_keys

METHYLATED, COVERAGE = 0, 1  # The layers.
_COUNT = np.dtype(np.int32)
_BLOCKS_AT_ONCE = 32  # Each read from the disk is of one sample, so a block alone would make it very short.
_NAMES_AT_ONCE = 2**16
_POSITIONS = 2**POSITION_BITS - 1


class MergedReads:
    """Sites are in the order of the genome, whatever the files' order.

    A site's key holds its chromosome's number in the high bits, and its position in the low ones.
    """

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._drawn: dict[tuple[int, int], np.ndarray] = {}
        genome = _Genome()
        keys = np.empty(0, np.int64)
        with tempfile.TemporaryFile() as parsed:
            for path in paths:
                sample = genome.read(path)
                np.save(parsed, sample)
                keys = _union(keys, sample[0])
                _require_few(len(keys), f"The files up to {path.name} list")
            self._chromosomes = list(genome.numbers)
            order = np.argsort(genome.ranks()[keys >> POSITION_BITS], kind="stable")
            self._keys = keys[order]
            parsed.seek(0)
            for _ in paths:
                sample = np.load(parsed)
                layers = np.zeros((2, len(keys)), _COUNT)
                layers[:, np.searchsorted(keys, sample[0])] = sample[1:]
                self._file.write(layers.take(order, axis=1).tobytes())

    def __len__(self) -> int:
        return len(self._keys)

    def blocks(self, layer: int) -> Iterator[Probes]:
        for first, counts in self._stripes(layer):
            ids = self._names(self._keys[first : first + len(counts)])
            for block in Probes(ids, counts).blocks():
                yield Probes(block.ids, np.array(block.values, float, order="C"))

    def draw(self, layer: int, most: int, seed: int) -> Probes:
        """The sites that would be drawn from the same table in any other form."""
        if (most, seed) not in self._drawn:
            parts = np.split(self._keys, range(_NAMES_AT_ONCE, len(self), _NAMES_AT_ONCE))
            priorities = np.concatenate([id_keys(self._names(part), seed, "probes") for part in parts])
            self._drawn[most, seed] = np.sort(np.argsort(priorities)[:most])
        rows = self._drawn[most, seed]
        values = np.vstack(
            [
                counts[rows[(rows >= first) & (rows < first + len(counts))] - first]
                for first, counts in self._stripes(layer)
            ]
        )
        ids = self._names(self._keys[rows])
        return Probes(sorted(ids), np.array(values[np.argsort(np.array(ids, object))], float, order="C"))

    def _stripes(self, layer: int) -> Iterator[tuple[int, np.ndarray]]:
        """Each one's first row, and its sites by samples."""
        step = _BLOCKS_AT_ONCE * max(1, BLOCK_CELLS // len(self.paths))
        for first in range(0, len(self), step):
            counts = np.empty((len(self.paths), min(step, len(self) - first)), _COUNT)
            for sample, row in enumerate(counts):
                self._file.seek(((2 * sample + layer) * len(self) + first) * _COUNT.itemsize)
                row[:] = np.frombuffer(self._file.read(row.nbytes), _COUNT)
            yield first, counts.T

    def _names(self, keys: np.ndarray) -> list[str]:
        return _site_names(keys, self._chromosomes)


class _Genome:
    """What the files so far have in common."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}  # By chromosome.
        self._spellings: dict[str, tuple[str, Path]] = {}
        self._spans: tuple[set[int], Path] | None = None

    def read(self, path: Path) -> np.ndarray:
        """Three rows, sorted by the first: keys, methylated reads and coverage."""
        parts = []
        spans: set[int] = set()
        count = 0
        for sites in read_sites(path):
            numbers = np.array(
                [self._number(name.strip(' "'), path) for name in sites.chromosomes.categories], np.int64
            )
            keys = numbers[sites.chromosomes.codes] << POSITION_BITS | sites.starts
            parts.append(np.array([keys, sites.methylated, sites.coverage]))
            spans |= sites.spans
            count += len(keys)
            _require_few(count, f"{path.name} lists")
        if not count:
            raise InputError(f"{path.name} has no read at any site. Take it out of the folder.")
        self._require_same_spans(spans, path)
        sample = np.hstack(parts)
        sample = sample.take(np.argsort(sample[0], kind="stable"), axis=1)
        repeated = sample[0, 1:][np.diff(sample[0]) == 0]
        if len(repeated):
            site = _site_names(repeated[:1], list(self.numbers))[0]
            raise InputError(f"{path.name} lists the site {site} twice. Add up its reads, on one line.")
        return sample

    def ranks(self) -> np.ndarray:
        """Each chromosome's place, with chr2 before chr10."""

        def natural(name: str) -> tuple[list[str | int], str]:
            parts = re.split(r"(\d+)", name)
            return [int(part) if place % 2 else part for place, part in enumerate(parts)], name

        return np.argsort([self.numbers[name] for name in sorted(self.numbers, key=natural)])

    def _number(self, name: str, path: Path) -> int:
        spelling, first_path = self._spellings.setdefault(name.casefold().removeprefix("chr"), (name, path))
        if spelling != name:
            raise InputError(
                f"{first_path.name} has the chromosome '{spelling}', and {path.name} '{name}'. Align all samples to "
                "one genome, and name its chromosomes alike."
            )
        return self.numbers.setdefault(name, len(self.numbers))

    def _require_same_spans(self, spans: set[int], path: Path) -> None:
        self._spans = self._spans or (spans, path)
        first_spans, first_path = self._spans
        if (spans == {0}) != (first_spans == {0}):
            raise InputError(
                f"In only one of {first_path.name} and {path.name} does a site end where it starts, so their positions "
                "do not match. Make all files alike: all or none with --zero_based, and with --merge_CpG."
            )


def _site_names(keys: np.ndarray, chromosomes: list[str]) -> list[str]:
    sites = zip((keys >> POSITION_BITS).tolist(), (keys & _POSITIONS).tolist(), strict=True)
    return [f"{chromosomes[number]}:{position}" for number, position in sites]


def _union(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Both are sorted, which a stable sort makes use of and `np.union1d` does not."""
    both = np.sort(np.concatenate([first, second]), kind="stable")
    return both[np.r_[True, both[1:] != both[:-1]]]


def _require_few(count: int, subject: str) -> None:
    most, _ = LIMITS["features"]
    if count > most:
        raise InputError(
            f"{subject} more than the limit of {most:,} sites. Keep the sites with enough reads "
            "(bismark2bedGraph --cutoff), or take a few chromosomes at a time."
        )

"""Run a function over blocks of features, on threads or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from tqdm import tqdm

from q2_batchcorrect.parallel.cluster import cluster
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.spec.options import ThreadOptions

Output = TypeVar("Output")

_MOST_CELLS = 2**20  # In one dense block.
_MOST_FEATURES = 256
_FEWEST_BLOCKS = 8


@dataclass(frozen=True)
class Block:
    """Some features' non-zero cells, as the arrays of a compressed sparse column matrix."""

    features: slice
    n_samples: int
    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, values: sparse.csc_matrix, first: int = 0, last: int | None = None) -> "Block":
        starts = values.indptr[first : None if last is None else last + 1].astype(np.int64)
        cells, features = slice(starts[0], starts[-1]), slice(first, first + len(starts) - 1)
        return cls(
            features, values.shape[0], starts - starts[0], values.indices[cells].astype(np.int64), values.data[cells]
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def matrix(self) -> sparse.csc_matrix:
        return sparse.csc_matrix((self.values, self.rows, self.starts), (self.n_samples, len(self)))

    def dense(self, values: np.ndarray | None = None) -> np.ndarray:
        """Features by samples, of the block's values or of others for the same cells."""
        dense = np.zeros((len(self), self.n_samples))
        dense[np.repeat(np.arange(len(self)), np.diff(self.starts)), self.rows] = (
            self.values if values is None else values
        )
        return dense


def block_width(n_samples: int, n_features: int) -> int:
    return max(1, min(_MOST_CELLS // n_samples, _MOST_FEATURES, -(-n_features // _FEWEST_BLOCKS)))


def even_draw(n_samples: int, n_features: int) -> slice:
    """Evenly spaced features, few enough to hold dense: all of them, in a table of ordinary size."""
    return slice(None, None, -(-n_features // max(500, 4 * _MOST_CELLS // n_samples)))


def split(values: sparse.csc_matrix) -> Iterator[Block]:
    n_samples, n_features = values.shape
    width = block_width(n_samples, n_features)
    for first in range(0, n_features, width):
        yield Block.of(values, first, first + width)


def to_columns(dense: np.ndarray) -> sparse.csc_matrix:
    """A features-by-samples array as the engine's samples-by-features matrix."""
    cells = np.flatnonzero(dense != 0)
    starts = np.searchsorted(cells, np.arange(len(dense) + 1) * dense.shape[1])
    return sparse.csc_matrix((dense.ravel()[cells], cells % dense.shape[1], starts), dense.shape[::-1])


def map_blocks(
    function: Callable[[Block], Output], values: sparse.csc_matrix, options: ThreadOptions, doing: str
) -> list[Output]:
    """`function` of each block of the table, in order."""
    return list(stream(function, split(values), options, doing, total=values.shape[1]))


def stream(
    function: Callable[[Any], Output], pieces: Iterable[Any], options: ThreadOptions, doing: str, total: int | None
) -> Iterator[Output]:
    """`function` of each piece, in order, reading only a few pieces ahead. Progress counts their lengths."""
    pending: deque[tuple[Any, int]] = deque()
    workers = (
        _threads(function, thread_count(options)) if options.scheduler is None else cluster(function, options.scheduler)
    )
    with workers as (submit, count), progress_bar(doing, total, " features") as progress:

        def oldest() -> Output:
            future, size = pending.popleft()
            output = future.result()
            progress.update(size)
            return output

        try:
            for piece in pieces:
                pending.append((submit(piece), len(piece)))
                if len(pending) > 4 * count:
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            for future, _ in pending:
                future.cancel()


@contextmanager
def _threads(function: Callable[[Any], Any], count: int) -> Iterator[tuple[Callable[[Any], Any], int]]:
    with ThreadPoolExecutor(count) as pool:
        yield lambda piece: pool.submit(function, piece), count


def progress_bar(doing: str, total: int | None, unit: str) -> tqdm:
    """Shown only once the work has proved long."""
    return tqdm(desc=doing, total=total, unit=unit, delay=3, mininterval=1, leave=False)

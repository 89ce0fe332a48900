"""Run a function over blocks of features, on threads or on a cluster."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from tqdm import tqdm

from q2_batchcorrect.parallel.cluster import cluster
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.solvers.inputs import Cells
from q2_batchcorrect.spec.options import ThreadOptions

Output = TypeVar("Output")

_MOST_CELLS = 2**20  # In one dense block.
_MOST_FEATURES = 256
_FEWEST_BLOCKS = 8
_DRAWN_CELLS = 4 * _MOST_CELLS
_FEWEST_DRAWN = 500
_AHEAD = 4  # Pieces that wait for each worker.
_NO_BARS = threading.Event()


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
        cells = slice(starts[0], starts[-1])
        features = slice(first, first + len(starts) - 1)
        rows = values.indices[cells].astype(np.int64)
        return cls(features, values.shape[0], starts - starts[0], rows, values.data[cells])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def cells(self, values: np.ndarray | None = None) -> Cells:
        """For a kernel: the block's values, or others for the same cells."""
        return Cells(self.starts, self.rows, self.values if values is None else values)

    def matrix(self, values: np.ndarray | None = None) -> sparse.csc_matrix:
        """Samples by features."""
        return sparse.csc_matrix((self.cells(values).values, self.rows, self.starts), (self.n_samples, len(self)))

    def dense(self, values: np.ndarray | None = None) -> np.ndarray:
        """Features by samples."""
        dense = np.zeros((len(self), self.n_samples))
        dense[self.cell_features(), self.rows] = self.cells(values).values
        return dense

    def cell_features(self) -> np.ndarray:
        """Each cell's feature, counting from the block's first."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def cell_groups(self, groups: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
        """For `groups` of samples: each cell's place in a table of features by groups, and that table's cell counts."""
        places = np.repeat(np.arange(len(self)) * n_groups, np.diff(self.starts)) + groups[self.rows]
        return places, np.bincount(places, minlength=len(self) * n_groups).reshape(len(self), n_groups)


def block_width(n_samples: int, n_features: int) -> int:
    return max(1, min(_MOST_CELLS // n_samples, _MOST_FEATURES, math.ceil(n_features / _FEWEST_BLOCKS)))


def evenly_spaced(length: int, most: int) -> slice:
    """At most `most` of `length` things."""
    return slice(None, None, math.ceil(length / most))


def even_draw(n_samples: int, n_features: int) -> slice:
    """Evenly spaced features, few enough to hold dense: all of them, in a table of ordinary size."""
    return evenly_spaced(n_features, max(_FEWEST_DRAWN, _DRAWN_CELLS // n_samples))


def split(values: sparse.csc_matrix) -> Iterator[Block]:
    n_samples, n_features = values.shape
    width = block_width(n_samples, n_features)
    for first in range(0, n_features, width):
        yield Block.of(values, first, first + width)


def split_sparingly(values: sparse.csc_matrix) -> Iterator[Block]:
    """As few blocks as memory allows, for a step so quick that each block's overhead would show."""
    width = max(1, _MOST_CELLS // values.shape[0])
    for first in range(0, values.shape[1], width):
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


def map_to_table(
    function: Callable[[Block], tuple[sparse.csc_matrix, np.ndarray]],
    values: sparse.csc_matrix,
    options: ThreadOptions,
    doing: str,
) -> tuple[sparse.csc_matrix, np.ndarray]:
    """For a `function` that gives a block's new columns and an outcome for each. Both come back joined."""
    pieces, outcomes = zip(*map_blocks(function, values, options, doing), strict=True)
    return sparse.hstack(pieces, format="csc"), np.concatenate(outcomes)


def stream(
    function: Callable[[Any], Output], pieces: Iterable[Any], options: ThreadOptions, doing: str, total: int | None
) -> Iterator[Output]:
    """`function` of each piece, in order, reading only a few pieces ahead. Progress counts their lengths."""
    pending: deque[tuple[Any, int]] = deque()
    if options.scheduler is None:
        workers = _threads(function, thread_count(options))
    else:
        workers = cluster(function, options.scheduler)
    with workers as (submit, n_workers), progress_bar(doing, total, " features") as progress:

        def oldest() -> Output:
            future, size = pending.popleft()
            output = future.result()
            progress.update(size)
            return output

        try:
            for piece in pieces:
                pending.append((submit(piece), len(piece)))
                if len(pending) > _AHEAD * n_workers:
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            for future, _ in pending:
                future.cancel()


@contextmanager
def _threads(function: Callable[[Any], Any], count: int) -> Iterator[tuple[Callable[[Any], Any], int]]:
    """What submits a piece, and how many workers take them."""
    if count == 1:  # Handing each piece to another thread shows in a small table's time.
        yield lambda piece: _done(function(piece)), 0
        return
    with ThreadPoolExecutor(count) as pool:
        yield lambda piece: pool.submit(function, piece), count


def _done(output: Output) -> Future[Output]:
    future: Future[Output] = Future()
    future.set_result(output)
    return future


class _Bar(tqdm):
    monitor_interval = 0  # The monitor is a thread that outlives the bar, and would rule out forking.


def progress_bar(doing: str, total: int | None, unit: str) -> tqdm:
    """Shown only once the work has proved long."""
    return _Bar(
        desc=doing, total=total, unit=unit, delay=3, mininterval=1, miniters=1, leave=False, disable=_NO_BARS.is_set()
    )


@contextmanager
def progress_hidden() -> Iterator[None]:
    _NO_BARS.set()
    try:
        yield
    finally:
        _NO_BARS.clear()

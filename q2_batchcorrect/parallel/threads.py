"""Share the steps that need the whole table, and so stay on this machine, among its threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy import sparse

from q2_batchcorrect.spec.options import ThreadOptions

Piece = TypeVar("Piece")
Output = TypeVar("Output")
RowStep = Callable[[sparse.spmatrix, slice], sparse.spmatrix]  # Gets a copy of some rows, and which they are.

_CELLS_AT_ONCE = 2**19
_MOST_PARTS = 8  # Of a table's rows, unless there are more threads. Taking each costs a pass over the whole table.


def thread_count(options: ThreadOptions) -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return options.threads or available or 1


def in_threads(function: Callable[[Piece], Output], pieces: Iterable[Piece], threads: int) -> list[Output]:
    """For a few large pieces of work that stay on this machine."""
    pieces = list(pieces)
    if min(threads, len(pieces)) < 2:
        return list(map(function, pieces))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, pieces))


def map_samples(function: RowStep, values: sparse.spmatrix, options: ThreadOptions) -> sparse.csc_matrix:
    """For a step that treats each sample by itself."""
    threads = thread_count(options)
    parts = min(values.nnz // _CELLS_AT_ONCE, max(threads, _MOST_PARTS), values.shape[0])
    if parts < 2:
        return function(values.tocsc(copy=True), slice(None)).tocsc()
    slices = [slice(*pair) for pair in pairwise(np.arange(parts + 1) * values.shape[0] // parts)]
    pieces = in_threads(lambda rows: function(values[rows], rows).tocsc(), slices, threads)
    return _stacked(pieces, threads)


def _stacked(pieces: list[sparse.csc_matrix], threads: int) -> sparse.csc_matrix:
    """One above another. `sparse.vstack` would copy them twice, on one thread."""
    sizes = np.array([np.diff(piece.indptr) for piece in pieces], np.int64)
    starts = np.r_[0, np.cumsum(sizes.sum(axis=0))]
    offsets = starts[:-1] + np.cumsum(sizes, axis=0) - sizes  # Where each piece's cells start in each column.
    first_rows = np.cumsum([0, *(piece.shape[0] for piece in pieces)])
    values = np.empty(starts[-1])
    rows = np.empty(starts[-1], np.int32)

    def place(number: int) -> None:
        piece = pieces[number]
        cells = np.repeat(offsets[number] - piece.indptr[:-1], sizes[number]) + np.arange(piece.nnz)
        values[cells] = piece.data
        rows[cells] = piece.indices + first_rows[number]

    in_threads(place, range(len(pieces)), threads)
    return sparse.csc_matrix((values, rows, starts), (first_rows[-1], sizes.shape[1]))


def column_ranges(starts: np.ndarray, cells: int | None = None) -> list[slice]:
    """Runs of columns with about as many stored cells each. They do not depend on the number of threads."""
    cuts = np.searchsorted(starts[:-1], np.arange(0, starts[-1], cells or _CELLS_AT_ONCE))
    return [slice(*pair) for pair in pairwise(np.unique([0, *cuts, len(starts) - 1]))]


def reordered(values: sparse.csc_matrix, rows: np.ndarray, columns: np.ndarray, threads: int) -> sparse.csc_matrix:
    """Every row, in the order of `rows`, and the chosen columns. It is made in pieces, so only one copy is whole."""
    starts = np.r_[0, np.cumsum(np.diff(values.indptr)[columns])]
    data = np.empty(starts[-1], values.dtype)
    indices = np.empty(starts[-1], np.int32)

    def place(part: slice) -> None:
        piece = values[:, columns[part]].tocsr()[rows].tocsc()
        cells = slice(starts[part.start], starts[part.stop])
        data[cells] = piece.data
        indices[cells] = piece.indices

    in_threads(place, column_ranges(starts), threads)
    return sparse.csc_matrix((data, indices, starts), (len(rows), len(columns)))

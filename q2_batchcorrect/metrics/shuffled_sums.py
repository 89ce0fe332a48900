"""The sum of squares that a term explains under each of many shuffles, in several matrices of inner products.

Every route gives the same sums, in single precision. They differ in what their time grows with.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from q2_batchcorrect.metrics.traces import Matrices, trace_cost, traces
from q2_batchcorrect.parallel.threads import in_threads
from q2_batchcorrect.solvers.pairs import LANES, between_group_sums, between_group_sums_of_one
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.variables import Variable

_PRODUCT_COLUMNS = 2048  # Shuffled model columns in one matrix product.
# Measured: the time of `between_group_sums`, in products of one matrix with a column.
_ALL_PAIRS_COST = 130
_LEAST_COST = 5
_ONE_MATRIX_COST = 2.5  # And that of `between_group_sums_of_one`.
_FEW_MATRICES = 4  # So few leave most lanes empty, and are faster one by one.
_PRODUCTS_PER_GIVEN = 3  # In `_through_groups`.
_WHITENING_COST = 12  # Of a pair of columns in `_spanned`, for each sample, against a pair of samples in a product.
_NO_LENGTH = 1e-9


def shuffled_sums(
    inners: Matrices,
    term: Variable,
    basis: np.ndarray,
    fixed: np.ndarray,
    sources: np.ndarray,
    threads: int,
) -> np.ndarray:
    """Matrices by shuffles: what the shuffled `basis` explains, once made orthonormal to `fixed` again.

    `basis` is what `term` adds to `fixed`, whose first column is the intercept.
    """
    given = fixed[:, 1:]
    if _cost_through_groups(term, given.shape[1], sources, len(inners)) < _cost_by_columns(basis, len(inners)):
        return _through_groups(inners, term.values, basis, given, sources, threads)
    if not given.size and _are_permutations(sources):
        return _along(inners, basis, sources, threads)
    sums = []
    for some in _in_steps(sources, basis):
        rows = _shuffled(basis, some)
        sums.append(_spanned(inners, rows - _projected(rows, fixed), threads))
    return np.hstack(sums)


def shuffle_cost(term: Variable, given: Sequence[Variable], sources: np.ndarray) -> float:
    """The most time that one shuffle takes, in products of a matrix with a column."""
    n_given = sum(each.matrix().shape[1] for each in given)
    return min(term.matrix().shape[1], _cost_through_groups(term, n_given, sources, LANES))


def _cost_by_columns(basis: np.ndarray, n_matrices: int) -> float:
    length, degrees = basis.shape
    return trace_cost(degrees, n_matrices) + _WHITENING_COST * degrees**2 / length / n_matrices


def _cost_through_groups(term: Variable, n_given: int, sources: np.ndarray, n_matrices: int) -> float:
    if term.is_numeric or (n_given and not _are_permutations(sources)):
        return np.inf
    if n_matrices <= _FEW_MATRICES:
        return _ONE_MATRIX_COST + _PRODUCTS_PER_GIVEN * n_given
    paired = np.sum((term.sizes / len(term.values)) ** 2)  # The share of all pairs that lie within a group.
    return (_LEAST_COST + _ALL_PAIRS_COST * paired) / min(n_matrices, LANES) + _PRODUCTS_PER_GIVEN * n_given


def _are_permutations(sources: np.ndarray) -> bool:
    """They are not where all of a subject's samples take one sample's value."""
    taken = np.zeros(sources.shape, bool)
    np.put_along_axis(taken, sources, True, axis=1)
    return bool(taken.all())


def _through_groups(
    inners: Matrices, groups: np.ndarray, basis: np.ndarray, given: np.ndarray, sources: np.ndarray, threads: int
) -> np.ndarray:
    """In a time that does not grow with the number of groups.

    The basis spans the groups, plus what the given columns add to them, less the given columns. A permutation keeps
    that so. What the unshuffled given columns add to the shuffled basis then completes the whole model.
    """
    singles = np.array(inners, np.float32)
    tasks = np.array_split(sources, min(threads, len(sources)))
    sums = np.hstack(in_threads(partial(_between_groups, singles, groups), tasks, threads))
    if not given.size:
        return sums
    means = np.array([np.bincount(groups, column) / np.bincount(groups) for column in given.T]).T
    sums += _along(singles, orthonormal_basis(given - means[groups]), sources, threads)
    sums -= _along(singles, given, sources, threads)
    added = []
    for some in _in_steps(sources, given):
        # Shuffling the few given columns back, and their projection forth, spares shuffling the whole basis.
        projected = _projected(_shuffled(given, np.argsort(some, axis=1)), basis)
        added.append(_spanned(singles, given.T - np.take_along_axis(projected, some[:, None], axis=2), threads))
    return sums + np.hstack(added) - traces(singles, given.T[None])


def _between_groups(inners: np.ndarray, groups: np.ndarray, sources: np.ndarray) -> np.ndarray:
    if len(inners) <= _FEW_MATRICES:
        labellings = np.ascontiguousarray(groups.astype(np.int32)[sources].T)
        return np.array([between_group_sums_of_one(inner, labellings, int(groups.max()) + 1) for inner in inners])
    labels = groups.astype(np.min_scalar_type(groups.max()))[sources]  # Small numbers sort faster.
    members = np.argsort(labels, axis=1, kind="stable").astype(np.uint32)
    sizes = np.array([np.bincount(row, minlength=groups.max() + 1) for row in labels])
    by_sample = np.ascontiguousarray(labels.T, np.uint32)
    parts = [inners[first : first + LANES] for first in range(0, len(inners), LANES)]
    return np.vstack([between_group_sums(part, by_sample, members, sizes).T[: len(part)] for part in parts])


def _in_steps(sources: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    step = max(1, _PRODUCT_COLUMNS // max(columns.shape[1], 1))
    return [sources[first : first + step] for first in range(0, len(sources), step)]


def _shuffled(columns: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Shuffles by columns by samples."""
    return np.ascontiguousarray(columns.T.take(sources, axis=1).transpose(1, 0, 2))


def _projected(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return (rows.reshape(-1, len(basis)) @ basis @ basis.T).reshape(rows.shape)


def _along(inners: Matrices, basis: np.ndarray, sources: np.ndarray, threads: int) -> np.ndarray:
    """For permutations, which leave a basis orthonormal."""
    if not basis.size:
        return np.zeros((len(inners), len(sources)))
    single = basis.astype(np.float32)
    return np.hstack([traces(inners, _shuffled(single, some), threads) for some in _in_steps(sources, basis)])


def _spanned(inners: Matrices, rows: np.ndarray, threads: int) -> np.ndarray:
    """What each shuffle's rows explain together."""
    values, vectors = np.linalg.eigh(rows @ rows.transpose(0, 2, 1))
    whitening = vectors.transpose(0, 2, 1) / np.sqrt(np.where(values > _NO_LENGTH, values, np.inf))[:, :, None]
    return traces(inners, whitening @ rows if rows.shape[1] > 1 else whitening * rows, threads)

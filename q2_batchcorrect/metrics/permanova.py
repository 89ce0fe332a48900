"""PERMANOVA (Anderson 2001; McArdle and Anderson 2001), dispersion (Anderson 2006) and PCoA."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, eigh
from scipy.sparse.linalg import eigsh

from q2_batchcorrect.parallel.threads import in_threads
from q2_batchcorrect.solvers.pairs import between_group_sums
from q2_batchcorrect.stats.bases import added_basis, orthonormal_basis
from q2_batchcorrect.stats.variables import Variable

_PRODUCT_COLUMNS = 1024  # Shuffled model columns in one matrix product.
# A shuffled statistic within this share of the observed one ties with it.
_SINGLE_PRECISION_TIE = 1e-5
_DOUBLE_PRECISION_TIE = 1e-9


@dataclass(frozen=True)
class Permanova:
    r2: float
    pseudo_f: float
    p_value: float
    chance: float  # The mean R2 of the shuffled term.
    room: float = 1  # The share of the variation that the given terms leave.


def gower(distances: np.ndarray) -> np.ndarray:
    """The centred inner products that a square distance matrix implies."""
    inner = distances * distances
    inner *= -0.5
    return _centred(inner)


def _centred(inner: np.ndarray) -> np.ndarray:
    """In place."""
    means = inner.mean(axis=0)
    inner -= means
    inner -= (means - means.mean())[:, None]
    return inner


def r_squared(distances: np.ndarray, columns: np.ndarray) -> float:
    """The share of the variation in a square distance matrix that model columns explain."""
    squares = distances * distances
    basis = orthonormal_basis(columns - columns.mean(axis=0))
    return -len(squares) * _explained(squares, basis) / (squares.sum() or np.nan)


def permanova(
    inners: Sequence[np.ndarray], term: Variable, sources: np.ndarray, given: Sequence[Variable] = (), threads: int = 1
) -> list[Permanova]:
    """Test what `term` adds to the `given` terms, in each of several matrices, under the shuffles in `sources`.

    With G the inner products and B an orthonormal basis of what `term` adds, its sum of squares is trace(B' G B).
    R2 is that over trace(G), and the pseudo-F is its mean square over the residual's.

    With other terms given, what is shuffled is the part of `term` that they do not explain (Smith's scheme).
    Samples with no value of `term` are left out, and `sources` must leave them in place.
    """
    columns = np.hstack([np.ones((len(term.values), 1)), *(variable.matrix() for variable in given)])
    if term.n_gaps:
        rows = np.flatnonzero(term.known)
        inners = [_centred(inner[np.ix_(rows, rows)]) for inner in inners]
        sources = np.searchsorted(rows, sources[:, rows])
        columns = columns[rows]
        term = term.take(rows)
    length = len(term.values)
    fixed = orthonormal_basis(columns)
    basis = added_basis(term.matrix(), fixed)
    degrees = basis.shape[1]
    spare = length - fixed.shape[1] - degrees
    if not degrees or spare < 1:
        return [Permanova(np.nan, np.nan, np.nan, np.nan)] * len(inners)
    sources = np.vstack([np.arange(length), sources])  # The first row repeats the data, with the same rounding.
    singles = [inner.astype(np.float32) for inner in inners]
    if given or term.is_numeric:
        shuffled = _shuffled_sums(singles, basis, fixed, sources)
    else:
        labels = np.ascontiguousarray(term.values.astype(np.int32)[sources].T)
        shuffled = np.array(
            in_threads(lambda single: between_group_sums(single, labels, len(term.sizes)), singles, threads)
        )
    results = []
    for inner, sums in zip(inners, shuffled, strict=True):
        total = np.trace(inner) or np.nan
        explained = _explained(inner, basis)
        residual = max(total - explained - _explained(inner, fixed), 1e-15 * total)
        pseudo_f = explained / degrees / (residual / spare)
        p_value = np.mean(sums >= sums[0] - _SINGLE_PRECISION_TIE * abs(sums[0]))
        chance = sums[1:].mean() / total
        results.append(Permanova(explained / total, pseudo_f, p_value, chance, room=(explained + residual) / total))
    return results


def dispersion(inner: np.ndarray, groups: np.ndarray, sources: np.ndarray) -> tuple[float, float]:
    """The F statistic and p-value for groups differing in their samples' distances to their own centroid."""
    n_groups = groups.max() + 1
    averaging = np.eye(n_groups)[groups] / np.bincount(groups)
    with_centroid = (inner @ averaging)[np.arange(len(groups)), groups]
    spread = np.sqrt(abs(np.diag(inner) - 2 * with_centroid + (with_centroid @ averaging)[groups]))
    spread -= spread.mean()

    labellings = np.vstack([groups, groups[sources]])  # The first is the observed one.
    cells = (labellings + n_groups * np.arange(len(labellings))[:, None]).ravel()
    sums = np.bincount(cells, np.tile(spread, len(labellings)), n_groups * len(labellings))
    sizes = np.bincount(cells, minlength=len(sums))
    between = (sums**2 / sizes.clip(1)).reshape(-1, n_groups).sum(axis=1)
    within = spread @ spread - between[0]
    with np.errstate(all="ignore"):
        statistic = between[0] / (n_groups - 1) / (within / (len(groups) - n_groups))
    return float(statistic), float(np.mean(between >= between[0] * (1 - _DOUBLE_PRECISION_TIE)))


def principal_coordinates(inner: np.ndarray, count: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes, and the share of the variation on each."""
    iterating_pays = len(inner) > 20 * count + 200
    if iterating_pays and inner.any():
        values, vectors = eigsh(inner, count, which="LA", v0=np.random.default_rng(0).random(len(inner)), tol=1e-9)
    else:
        values, vectors = eigh(inner, subset_by_index=[len(inner) - count, len(inner) - 1])
    values, vectors = values[::-1].clip(0), vectors[:, ::-1]
    vectors *= np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(count)])
    return vectors * np.sqrt(values), values / (np.trace(inner) or 1)


def _explained(inner: np.ndarray, basis: np.ndarray) -> float:
    return float(np.sum(basis * (inner @ basis)))


def _shuffled_sums(inners: list[np.ndarray], basis: np.ndarray, fixed: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Matrices by shuffles: what the shuffled basis explains, once made orthonormal to `fixed` again."""
    length, width = basis.shape
    step = max(1, _PRODUCT_COLUMNS // width)
    sums = []
    for first in range(0, len(sources), step):
        rows = basis.T[:, sources[first : first + step]].transpose(1, 0, 2).reshape(-1, length)
        rows = (rows - (rows @ fixed) @ fixed.T).reshape(-1, width, length)
        values, vectors = np.linalg.eigh(rows @ rows.transpose(0, 2, 1))
        whitening = vectors.transpose(0, 2, 1) / np.sqrt(np.where(values > 1e-9, values, np.inf))[:, :, None]
        flat = (whitening @ rows).reshape(-1, length).astype(np.float32)
        sums.append([_quadratic_forms(inner, flat).reshape(-1, width).sum(axis=1) for inner in inners])
    return np.hstack(sums)


def _quadratic_forms(inner: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """x' A x for each row x. One triangle of a symmetric matrix holds it all, at half the work."""
    return np.einsum("ij,ij->i", blas.strmm(2, inner.T, rows.T).T - rows * np.diag(inner), rows, dtype=float)

"""PERMANOVA (Anderson 2001; McArdle and Anderson 2001), dispersion (Anderson 2006) and PCoA."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh

from q2_batchcorrect.metrics.shuffled_sums import shuffled_sums
from q2_batchcorrect.stats.bases import added_basis, orthonormal_basis
from q2_batchcorrect.stats.variables import Variable

# A shuffled statistic within this share of the observed one ties with it.
_SINGLE_PRECISION_TIE = 1e-5
_DOUBLE_PRECISION_TIE = 1e-9
_ROUNDING = 1e-11
_FEW_COLUMNS = 8  # A product with so few takes no longer than reading the matrix.


@dataclass(frozen=True)
class Permanova:
    r2: float
    pseudo_f: float
    p_value: float
    chance: float  # The mean R2 of the shuffled term.
    room: float = 1  # The share of the variation that the given terms leave.
    permutations: int = 0


def gower(distances: np.ndarray) -> np.ndarray:
    """The centred inner products that a square distance matrix implies."""
    return gower_in_place(distances.astype(np.result_type(distances, 0.5)))


def gower_in_place(distances: np.ndarray) -> np.ndarray:
    distances *= distances
    distances *= -0.5
    return _centred(distances)


def _centred(inner: np.ndarray) -> np.ndarray:
    """In place."""
    means = inner.mean(axis=0)
    inner -= means
    inner -= (means - means.mean())[:, None]
    return inner


def r_squared(distances: np.ndarray, columns: np.ndarray) -> float:
    """The share of the variation in a square distance matrix that model columns explain."""
    return share_explained(distances, projection_on(columns))


def projection_on(columns: np.ndarray) -> np.ndarray:
    basis = orthonormal_basis(columns - columns.mean(axis=0))
    return basis @ basis.T


def share_explained(distances: np.ndarray, projection: np.ndarray) -> float:
    """`r_squared`, for one model that meets many matrices."""
    squares = distances * distances
    return -len(squares) * float(np.vdot(squares, projection)) / (squares.sum() or np.nan)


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
    shuffled = shuffled_sums(inners, term, basis, fixed, sources, threads)
    by_term = _explained(inners, basis)
    by_given = _explained(inners, fixed[:, 1:])  # The matrices are centred, so the intercept explains nothing.
    results = []
    for inner, sums, explained, taken in zip(inners, shuffled, by_term, by_given, strict=True):
        total = np.trace(inner) or np.nan
        residual = max(total - explained - taken, 1e-15 * total)
        pseudo_f = explained / degrees / (residual / spare)
        p_value = np.mean(sums >= sums[0] - _SINGLE_PRECISION_TIE * abs(sums[0]))
        chance = sums[1:].mean() / total
        room = (explained + residual) / total
        results.append(Permanova(explained / total, pseudo_f, p_value, chance, room, len(sums) - 1))
    return results


def dispersion(inners: Sequence[np.ndarray], groups: np.ndarray, sources: np.ndarray) -> list[tuple[float, float]]:
    """For each matrix, the F statistic and p-value for groups differing in their distances to their own centroid."""
    length = len(groups)
    n_groups = groups.max() + 1
    samples = np.arange(length)
    averaging = sparse.csr_matrix((1 / np.bincount(groups)[groups], (groups, samples)))
    spreads = np.empty((length, len(inners)))
    for place, inner in enumerate(inners):
        with_centroid = (averaging @ inner)[groups, samples]
        spreads[:, place] = np.sqrt(abs(np.diag(inner) - 2 * with_centroid + (averaging @ with_centroid)[groups]))
    spreads -= spreads.mean(axis=0)

    labellings = np.vstack([groups, groups[sources]])  # The first is the observed one.
    count = len(labellings)
    cells = (labellings + n_groups * np.arange(count)[:, None]).T.ravel()  # A cell is one labelling's group.
    membership = sparse.csc_matrix(
        (np.ones(len(cells)), cells, count * np.arange(length + 1)), (count * n_groups, length)
    )
    sizes = np.bincount(cells, minlength=count * n_groups).clip(1)
    between = ((membership @ spreads) ** 2 / sizes[:, None]).reshape(count, n_groups, -1).sum(axis=1)
    within = (spreads**2).sum(axis=0) - between[0]
    with np.errstate(all="ignore"):
        statistics = between[0] / (n_groups - 1) / (within / (length - n_groups))
    p_values = np.mean(between >= between[0] * (1 - _DOUBLE_PRECISION_TIE), axis=0)
    return list(zip(statistics.tolist(), p_values.tolist(), strict=True))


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


def first_alike(inners: Sequence[np.ndarray]) -> list[int]:
    """For each matrix, the first of which it is a multiple. Their tests are the same."""
    probe = np.random.default_rng(0).normal(size=len(inners[0]))
    marks = [inner @ probe / (np.trace(inner) or 1) for inner in inners]
    firsts = []
    for place, mark in enumerate(marks):
        alike = (earlier for earlier in range(place) if abs(marks[earlier] - mark).max() <= _ROUNDING * abs(mark).max())
        firsts.append(next(alike, place))
    return firsts


def _explained(inners: Sequence[np.ndarray], basis: np.ndarray) -> list[float]:
    if not basis.size:
        return [0.0] * len(inners)
    if len(inners) == 1 or basis.shape[1] <= _FEW_COLUMNS:
        return [float(np.sum(basis * (inner @ basis))) for inner in inners]
    projection = basis @ basis.T  # One product serves every matrix.
    return [float(np.vdot(inner, projection)) for inner in inners]

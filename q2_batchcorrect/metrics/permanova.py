"""PERMANOVA (Anderson 2001; McArdle and Anderson 2001), dispersion (Anderson 2006) and PCoA."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, eigh
from scipy.sparse.linalg import eigsh

from q2_batchcorrect.parallel.threads import in_threads
from q2_batchcorrect.solvers.pairs import between_group_sums
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.variables import Variable

_PRODUCT_COLUMNS = 1024  # Shuffled model columns in one matrix product.


@dataclass(frozen=True)
class Permanova:
    r2: float
    pseudo_f: float
    p_value: float
    chance: float  # The mean R2 of the shuffled term.


def gower(distances: np.ndarray) -> np.ndarray:
    """The centred inner products that a square distance matrix implies."""
    inner = distances * distances
    inner *= -0.5
    means = inner.mean(axis=0)
    inner -= means
    inner -= (means - means.mean())[:, None]
    return inner


def r_squared(distances: np.ndarray, columns: np.ndarray) -> float:
    """The share of the variation in a square distance matrix that model columns explain."""
    squares = distances * distances
    return (
        -len(squares)
        * _explained(squares, orthonormal_basis(columns - columns.mean(axis=0)))
        / (squares.sum() or np.nan)
    )


def permanova(
    inners: Sequence[np.ndarray], term: Variable, sources: np.ndarray, given: Sequence[Variable] = (), threads: int = 1
) -> list[Permanova]:
    """Test what `term` adds to the `given` terms, in each of several matrices, under the shuffles in `sources`.

    With other terms given, what is shuffled is the part of `term` that they do not explain (Smith's scheme).
    """
    length = len(term.values)
    fixed = orthonormal_basis(np.hstack([np.ones((length, 1)), *(each.matrix() for each in given)]))
    columns = term.matrix()
    basis = orthonormal_basis(columns - fixed @ (fixed.T @ columns))
    spare = length - fixed.shape[1] - basis.shape[1]
    if not basis.shape[1] or spare < 1:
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
        total, own = np.trace(inner) or np.nan, _explained(inner, basis)
        left = max(total - own - _explained(inner, fixed), 1e-15 * total)
        p_value = np.mean(sums >= sums[0] - 1e-5 * abs(sums[0]))
        results.append(Permanova(own / total, own / basis.shape[1] / (left / spare), p_value, sums[1:].mean() / total))
    return results


def dispersion(inner: np.ndarray, groups: np.ndarray, sources: np.ndarray) -> tuple[float, float]:
    """The F statistic and p-value for groups differing in their samples' distances to their own centroid."""
    indicators = np.eye(groups.max() + 1)[groups] / np.bincount(groups)
    to_centroid = (inner @ indicators)[np.arange(len(groups)), groups]
    spread = np.sqrt(abs(np.diag(inner) - 2 * to_centroid + (to_centroid @ indicators)[groups]))
    spread -= spread.mean()
    count = groups.max() + 1
    cells = (np.vstack([groups, groups[sources]]) + count * np.arange(len(sources) + 1)[:, None]).ravel()
    sums, sizes = (
        np.bincount(cells, each, count * (len(sources) + 1)) for each in (np.tile(spread, len(sources) + 1), None)
    )
    between = (sums**2 / sizes.clip(1)).reshape(-1, count).sum(axis=1)
    with np.errstate(all="ignore"):
        statistic = between[0] / groups.max() / ((spread @ spread - between[0]) / (len(groups) - groups.max() - 1))
    return float(statistic), float(np.mean(between >= between[0] * (1 - 1e-9)))


def principal_coordinates(inner: np.ndarray, count: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes, and the share of the variation on each."""
    if len(inner) > 20 * count + 200 and inner.any():
        values, vectors = eigsh(inner, count, which="LA", v0=np.random.default_rng(0).random(len(inner)), tol=1e-9)
    else:
        values, vectors = eigh(inner, subset_by_index=[len(inner) - count, len(inner) - 1])
    values, vectors = values[::-1].clip(0), vectors[:, ::-1]
    vectors *= np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(count)])
    return vectors * np.sqrt(values), values / (np.trace(inner) or 1)


def _explained(inner: np.ndarray, basis: np.ndarray) -> float:
    return float(np.sum(basis * (inner @ basis)))


def _shuffled_sums(inners: list[np.ndarray], basis: np.ndarray, fixed: np.ndarray, sources: np.ndarray) -> np.ndarray:
    length, width = basis.shape
    step, sums = max(1, _PRODUCT_COLUMNS // width), []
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

"""Find replicates whose samples are plainly different specimens.

Two samples' likeness is the cosine between their departures from their own batches' centres, which no shift of a
batch can change. It needs only inner products, so it serves tables and distances alike.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from q2_batchcorrect.design.links import NO_SPECIMEN, Links
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.stats.variables import Variable

Products = Callable[[np.ndarray], np.ndarray]  # From rows to their inner products, around any origin.

_PARTNERS = 3  # Each sample is compared with this many others of its specimen.
_FEWEST_STRANGERS = 4  # Specimens in a batch, for its centre to be known,
_MOST_STRANGERS = 40  # and enough of them.
_CENTRAL = 0.35  # Of the usual squared departure. A pool of specimens lies this near the centre, and has no direction.
_ABOVE_CHANCE = 2  # Standard deviations of strangers' likeness,
_ALIKE = 0.5  # or a likeness that is enough in any case.
_BELOW_USUAL = 3  # The same deviations, by which a swap falls short of true replicates.
_FEWEST_TRUE = 1 / 3  # Of the pairs. With fewer above chance, those may be luck.
_MAD_TO_SD = 1.4826


def without_swaps(links: Links, columns: tuple[Variable, ...], sample_ids: pd.Index, products: Products) -> Links:
    """The links that can be trusted, with cautions that name the rest."""
    cautions = []
    idle = links.idle(columns)
    if idle:
        cautions.append(
            f"In '{links.name}', {counted(len(idle), 'specimen')} ({listed(idle)}) did not help to measure the batch "
            "effect: a replicate must have samples in two or more batches. Check the spelling of those names."
        )
    swapped = find_swaps(products, links.specimens, links.batches(columns[0]), links.n_samples)
    if swapped.any():
        ids = sample_ids.append(links.mocks.index)[swapped]
        cautions.append(
            f"Samples {listed(ids)} are unlike the others with their '{links.name}' ({listed(links.named(swapped))}), "
            "so they were not used as replicates. Check them for a swap or a wrong label."
        )
    return replace(links.without(swapped), cautions=(*links.cautions, *cautions))


def find_swaps(products: Products, specimens: np.ndarray, batch: np.ndarray, n_samples: int) -> np.ndarray:
    """A mask of the rows outside their specimen's one largest set of matching samples.

    Rows from `n_samples` on are mocks, which do not count towards a batch's centre.
    """
    specimens = np.where(batch < 0, NO_SPECIMEN, specimens)
    pairs = _pairs(specimens)
    swapped = np.zeros(len(specimens), bool)
    if not len(pairs):
        return swapped
    likeness, chance = _likeness(products, pairs, specimens, batch, n_samples)
    matches = np.ones(len(pairs), bool)
    has_mock = pairs.max(axis=1) >= n_samples
    for kind in (has_mock, ~has_mock):
        judged = kind & ~np.isnan(likeness)
        matches[judged] = _match(likeness[judged], chance[judged])
    graph = sparse.csr_matrix((np.ones(matches.sum()), tuple(pairs[matches].T)), (len(specimens),) * 2)
    sets = connected_components(graph, directed=False)[1]
    for specimen in np.unique(specimens[pairs[~matches, 0]]):
        rows = np.flatnonzero(specimens == specimen)
        sizes = np.bincount(sets)[sets[rows]]
        is_largest = sizes == sizes.max()
        swapped[rows] = ~is_largest | (is_largest.sum() > sizes.max())
    return swapped


def _pairs(specimens: np.ndarray) -> np.ndarray:
    pairs = set()
    for specimen, rows in pd.Series(specimens).groupby(specimens).indices.items():
        if specimen != NO_SPECIMEN:
            for step in range(1, min(len(rows), _PARTNERS + 1)):
                pairs |= {(min(pair), max(pair)) for pair in zip(rows, np.roll(rows, step), strict=True)}
    return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)


def _match(likeness: np.ndarray, chance: np.ndarray) -> np.ndarray:
    is_alike = likeness > np.minimum(_ABOVE_CHANCE * chance, _ALIKE)
    if not is_alike.any() or is_alike.mean() < _FEWEST_TRUE:
        return is_alike
    usual = np.median(likeness[is_alike])
    return likeness > np.minimum(usual / 2, np.maximum(usual - _BELOW_USUAL * chance, chance))


def _likeness(
    products: Products, pairs: np.ndarray, specimens: np.ndarray, batch: np.ndarray, n_samples: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's, or NaN if it cannot be judged, and the standard deviation of strangers' in the same batches."""
    identities = np.where(specimens == NO_SPECIMEN, -1 - np.arange(len(specimens)), specimens)
    distinct = pd.DataFrame({"batch": batch, "identity": identities})[:n_samples].drop_duplicates()
    strangers = {code: rows[:_MOST_STRANGERS].to_numpy() for code, rows in distinct.groupby("batch").groups.items()}
    by_batches = defaultdict(list)
    for number, pair in enumerate(pairs):
        by_batches[tuple(batch[pair])].append(number)

    likeness = np.full(len(pairs), np.nan)
    chance = np.full(len(pairs), np.nan)
    for (first, second), numbers in by_batches.items():
        if min(len(strangers[first]), len(strangers[second])) < _FEWEST_STRANGERS:
            continue
        rows = np.unique(np.r_[strangers[first], strangers[second], pairs[numbers].ravel()])
        here = np.searchsorted(rows, strangers[first])
        there = np.searchsorted(rows, strangers[second])
        in_centre = (batch[rows, None] == batch[rows]) & np.isin(np.arange(len(rows)), np.r_[here, there])
        centring = np.eye(len(rows)) - in_centre / in_centre.sum(axis=1, keepdims=True)
        centred = centring @ products(rows) @ centring.T
        squares = np.diag(centred).clip(1e-12)
        cosines = centred / np.sqrt(np.outer(squares, squares))
        unrelated = cosines[np.ix_(here, there)][identities[rows[here], None] != identities[rows[there]]]
        chance[numbers] = _MAD_TO_SD * np.median(abs(unrelated - np.median(unrelated)))
        ends = np.searchsorted(rows, pairs[numbers])
        is_central = squares[ends].min(axis=1) < _CENTRAL * min(np.median(squares[here]), np.median(squares[there]))
        likeness[numbers] = np.where(is_central, np.nan, cosines[ends[:, 0], ends[:, 1]])
    return likeness, chance

"""Move each batch's centre to the common one, in the space that the distances span (compare Shi et al. 2020).

With Z the batch indicators and X the samples' unknown coordinates, the shifts are Z A X for a matrix of weights A.
Each row of A sums to zero, so products with X follow from the squared distances alone: X X' A' = -D A' / 2, up to
terms that cancel. No eigendecomposition is needed, and distances within a batch do not change.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.distances import DistanceStudy, row_blocks
from q2_batchcorrect.design.batches import crossed_columns
from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.links import Links
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.repeats import subject_links
from q2_batchcorrect.errors import DesignError, counted
from q2_batchcorrect.inference.bridged_shifts import bridged
from q2_batchcorrect.spec.corrections import CorrectDistancesOptions
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.shuffles import shuffles
from q2_batchcorrect.stats.variables import Variable

_SHUFFLES = 199  # A covariate is protected if none explains as much. Protecting noise would turn it into a finding.
_NO_MOCKS = "Excluded samples do not count as replicates here: a mock's distances do not shift as a specimen's do."
_COLUMNS_AT_ONCE = 1024
_TIE = 1e-9  # A shuffle that comes this near has only rearranged the same labels.


@dataclass(frozen=True)
class Shifted:
    matrix: np.ndarray  # In the source's order.
    columns: list[Variable]
    notes: list[str]
    unlinked: np.ndarray  # The weights, before any replicates were heard.


@dataclass(frozen=True)
class _Batches:
    """Least squares on the levels of the batch columns."""

    indicators: sparse.csr_matrix  # Z: samples by levels.
    weights: np.ndarray  # (Z'Z)^+ Z': levels by samples.

    @classmethod
    def of(cls, columns: list[Variable]) -> "_Batches":
        indicators = sparse.hstack([Design(column).indicators.T for column in columns], format="csr")
        inverse = np.linalg.pinv((indicators.T @ indicators).toarray(), rcond=1e-10, hermitian=True)
        return cls(indicators, inverse @ indicators.T)

    def within(self, columns: np.ndarray) -> np.ndarray:
        return columns - self.indicators @ (self.weights @ columns)


def shift_batches(study: DistanceStudy, options: CorrectDistancesOptions) -> Shifted:
    """With C the covariates and W their part within batches, A = (Z'Z)^+ Z' (I - C diag(protected) W^+)."""
    whole = study.design.without_mocks
    try:
        whole.require_correctable(study.sample_ids)
    except DesignError as error:  # With its mocks, the design was accepted.
        raise DesignError(f"{error} {_NO_MOCKS}") from None
    columns, notes = crossed_columns(whole, study.sample_ids)
    if whole.roles.links is not None and study.n_excluded:
        notes.append(_NO_MOCKS)
    design = whole.estimable
    study = replace(study, design=design)
    batches = _Batches.of(columns)
    protected = _protected_shares(study, batches, options)
    within = batches.within(design.matrix)
    weights = batches.weights - (batches.weights @ design.matrix * protected) @ np.linalg.pinv(within)

    target = np.ones(len(study.rows), bool)
    if options.reference_batch is not None:
        target = design.batch.values == level_named(design.batch, options.reference_batch, "reference_batch")
    unlinked = bridged(study, batches.indicators, weights, subject_links(whole))
    weights = _linked(study, columns, batches.indicators, unlinked, design.roles.links, target)

    matrix, lifted = _shifted(study, batches.indicators, weights)
    for index, covariate in enumerate(design.covariates):
        share = protected[design.owners == index].max(initial=0)
        reason = f"{share:.0%} of its estimated effect was protected" if share else "it shows no effect within batches"
        notes.append(f"Covariate '{covariate.name}': {reason}.")
    if lifted:
        notes.append(
            f"This distance is not Euclidean, so {counted(lifted, 'pair')} of samples from different batches came "
            "out at zero or less. The smallest distances were raised above zero, in their order."
        )
    return Shifted(matrix, columns, notes, unlinked)


def held_out_matrix(study: DistanceStudy, shifted: Shifted) -> np.ndarray:
    """The new distances, with each replicate moved as it would have been had the fit not taken it for one."""
    links = study.design.without_mocks.roles.links
    assert links is not None
    indicators = _Batches.of(shifted.columns).indicators
    folds = links.folds(tuple(shifted.columns))
    rest = ~np.any([np.zeros(len(study.rows), bool), *folds], axis=0)
    fits = [links, *map(links.without, folds)]
    weights = np.vstack([_linked(study, shifted.columns, indicators, shifted.unlinked, each) for each in fits])
    members = sparse.hstack([indicators.multiply(rows[:, None]) for rows in (rest, *folds)], format="csr")
    return _shifted(study, members, weights)[0]


def _linked(
    study: DistanceStudy,
    columns: list[Variable],
    indicators: sparse.csr_matrix,
    weights: np.ndarray,
    links: Links | None,
    target: np.ndarray | slice = slice(None),
) -> np.ndarray:
    """The final weights: mended by any replicates, and with each level's effect taken around the target's mean."""
    weights = weights.copy()
    if links is not None:
        weights = bridged(study, indicators, weights, np.max([links.spanning(column) for column in columns], axis=0))
    weights[: len(columns[0].sizes)] -= np.asarray(indicators[target].mean(axis=0)) @ weights
    # Every level's weights then sum to zero, without changing any sample's shift.
    return weights - weights.mean(axis=1, keepdims=True)


def _protected_shares(study: DistanceStudy, batches: _Batches, options: CorrectDistancesOptions) -> np.ndarray:
    """For each covariate column, 1 - chance / real: the share of its effect that shuffles do not reproduce."""
    design = study.design
    families = design.families[design.owners]
    shares = np.ones(len(families))
    if options.always_protects:
        return shares
    rng = np.random.default_rng(options.random_seed)
    for family in np.unique(families):
        in_family = families == family
        explained = _explained_by_shuffles(study, batches, in_family, rng)
        real, chance = explained[0], explained[1:]
        is_real = real > max(chance.max() * (1 + _TIE), 0)
        shares[in_family] = np.clip(1 - chance.mean() / real, 0, 1) if is_real else 0
    return shares


def _explained_by_shuffles(
    study: DistanceStudy, batches: _Batches, tested: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The sum of squares that the tested columns explain beyond the rest: as they are, and then in each shuffle.

    For an orthonormal basis Q of their own part, that is trace(Q' X X' Q).
    """
    design = study.design
    columns = design.matrix[:, tested]
    others = orthonormal_basis(batches.within(design.matrix)[:, ~tested])
    labels = np.unique(columns, axis=0, return_inverse=True)[1].ravel()
    orders = [np.arange(len(labels))]
    known = np.any([design.covariates[owner].known for owner in design.owners[tested]], axis=0)
    orders.extend(shuffles(labels, _SHUFFLES, rng, design.roles.subject_codes, design.batch.values, known))

    explained = []
    step = max(1, _COLUMNS_AT_ONCE // columns.shape[1])
    for first in range(0, len(orders), step):
        bases = []
        for order in orders[first : first + step]:
            shuffled = batches.within(columns[order])
            bases.append(orthonormal_basis(shuffled - others @ (others.T @ shuffled)))
        stacked = np.hstack(bases)
        by_column = (stacked * study.products(stacked)[study.rows]).sum(axis=0)
        ends = np.cumsum([basis.shape[1] for basis in bases])
        explained += [part.sum() for part in np.split(by_column, ends[:-1])]
    return np.array(explained)


def _shifted(study: DistanceStudy, indicators: sparse.csr_matrix, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """The new distances, and how many pairs had to be lifted above zero. Excluded samples do not move.

    With s = Z A X the shifts and p[i, j] = (x[i] - s[i] / 2) . s[j],

        new[i, j]^2 = old[i, j]^2 - 2 (p[i, i] + p[j, j] - p[i, j] - p[j, i])
    """
    length = len(study.matrix)
    n_used = len(study.rows)
    places = sparse.csr_matrix((np.ones(n_used), (study.rows, np.arange(n_used))), (length, n_used))
    members = (places @ indicators).tocsr()
    products = study.products(weights.T)
    pulls = products - members @ (weights @ products[study.rows]) / 2  # p = pulls @ members.T
    diagonal = np.asarray(members.multiply(pulls).sum(axis=1)).ravel()
    groups = np.unique(members.toarray(), axis=0, return_inverse=True)[1].ravel()  # Samples that move together.

    squares = np.empty((length, length))
    below_zero = []
    for rows in row_blocks(length):
        # Sums of two terms are the same either way round, so the result is exactly symmetric.
        mirrored = (study.matrix[rows] + study.matrix[:, rows].T) / 2
        change = (diagonal[rows, None] + diagonal) - (members[rows] @ pulls.T + (members @ pulls[rows].T).T)
        apart = groups[rows, None] != groups
        squares[rows] = mirrored**2 - 2 * change * apart
        below_zero.append(squares[rows][apart & (squares[rows] <= 0)])
    negatives = np.concatenate(below_zero)
    return _lifted_roots(squares, groups, negatives), len(negatives) // 2


def _lifted_roots(squares: np.ndarray, groups: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """In place. Between groups, a square d below the knee k becomes k^2 / (2 k - d).

    That is positive, rising, and smooth at the knee, which is the negative squares' root mean square.
    """
    knee = max(np.sqrt((negatives**2).sum() / max(len(negatives), 1)), 1e-12 * squares[0].max())
    for rows in row_blocks(len(squares)):
        block = squares[rows]
        low = (block < knee) & (groups[rows, None] != groups)
        block[low] = knee**2 / (2 * knee - block[low])
        np.sqrt(block, out=block)
    np.fill_diagonal(squares, 0)
    return squares

"""Move each batch's centre to the common one, in the space that the distances span (compare Shi et al. 2020).

With Z the batch indicators and X the samples' unknown coordinates, the shifts are Z A X for a matrix of weights A.
Each row of A sums to zero, so products with X follow from the squared distances alone: X X' A' = -D A' / 2, up to
terms that cancel. No eigendecomposition is needed, and distances within a batch do not change.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.distances import DistanceStudy, row_blocks
from q2_batchcorrect.design.batches import crossed_columns
from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import counted
from q2_batchcorrect.spec.corrections import CorrectDistancesOptions
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.shuffles import shuffles
from q2_batchcorrect.stats.variables import Variable

_SHUFFLES = 199  # A covariate is protected if none explains as much. Protecting noise would turn it into a finding.
_COLUMNS_AT_ONCE = 1024


@dataclass(frozen=True)
class Shifted:
    matrix: np.ndarray  # In the source's order.
    columns: list[Variable]
    notes: list[str]


def shift_batches(study: DistanceStudy, options: CorrectDistancesOptions) -> Shifted:
    design = study.design
    columns, notes = crossed_columns(design, study.sample_ids)
    indicators = sparse.hstack([Design(column).indicators.T for column in columns], format="csr")
    # Weights that give each level's effect, around the mean of the target.
    weights = np.linalg.pinv((indicators.T @ indicators).toarray(), rcond=1e-10, hermitian=True) @ indicators.T
    within = design.matrix - indicators @ (weights @ design.matrix)
    kept = _protected_shares(study, within, indicators, weights, options)
    weights = weights - (weights @ design.matrix * kept) @ np.linalg.pinv(within)
    target = np.ones(len(study.rows), bool)
    if options.reference_batch is not None:
        target = design.batch.values == level_named(design.batch, options.reference_batch, "reference_batch")
    first_levels = len(columns[0].sizes)
    weights[:first_levels] -= np.asarray(indicators[target].mean(axis=0)) @ weights
    # Every level's weights then sum to zero, without changing any sample's shift.
    weights -= weights.mean(axis=1, keepdims=True)

    matrix, lifted = _shifted(study, indicators, weights)
    for index, covariate in enumerate(design.covariates):
        share = kept[design.owners == index].max(initial=0)
        reason = f"{share:.0%} of its estimated effect was protected" if share else "it shows no effect within batches"
        notes.append(f"Covariate '{covariate.name}': {reason}.")
    if lifted:
        notes.append(
            f"This distance is not Euclidean, so {counted(lifted, 'pair')} of samples from different batches came "
            "out at zero or less. The smallest distances were raised above zero, in their order."
        )
    return Shifted(matrix, columns, notes)


def _products(study: DistanceStudy, columns: np.ndarray) -> np.ndarray:
    """For every sample of the matrix, its inner products with these sums of the study's samples."""
    spread = np.zeros((len(study.matrix), columns.shape[1]))
    spread[study.rows] = columns
    return np.vstack([study.matrix[rows] ** 2 @ spread for rows in row_blocks(len(spread))]) / -2


def _protected_shares(
    study: DistanceStudy,
    within: np.ndarray,
    indicators: sparse.csr_matrix,
    weights: np.ndarray,
    options: CorrectDistancesOptions,
) -> np.ndarray:
    """For each covariate column, the share of its effect that shuffles within batches do not reproduce."""
    design, kept = study.design, np.ones(within.shape[1])
    subjects = design.roles.subject_codes
    families, rng = design.families[design.owners], np.random.default_rng(options.random_seed)
    for family in () if options.always_protects else np.unique(families):
        own, others = families == family, orthonormal_basis(within[:, families != family])
        values = np.unique(design.matrix[:, own], axis=0, return_inverse=True)[1].ravel()
        sources = [np.arange(len(values)), *shuffles(values, _SHUFFLES, rng, subjects, design.batch.values)]
        explained, step = [], max(1, _COLUMNS_AT_ONCE // own.sum())
        for first in range(0, len(sources), step):
            bases = []
            for source in sources[first : first + step]:
                shuffled = design.matrix[source][:, own]
                shuffled = shuffled - indicators @ (weights @ shuffled)
                bases.append(orthonormal_basis(shuffled - others @ (others.T @ shuffled)))
            sums = (np.hstack(bases) * _products(study, np.hstack(bases))[study.rows]).sum(axis=0)
            explained += [part.sum() for part in np.split(sums, np.cumsum([each.shape[1] for each in bases])[:-1])]
        real, chance = explained[0], np.array(explained[1:])
        is_real = real > max(chance.max() * (1 + 1e-9), 0)
        kept[own] = np.clip(1 - chance.mean() / real, 0, 1) if is_real else 0
    return kept


def _shifted(study: DistanceStudy, indicators: sparse.csr_matrix, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """The new distances, and how many pairs had to be lifted above zero. Excluded samples do not move."""
    length = len(study.matrix)
    places = sparse.csr_matrix(
        (np.ones(len(study.rows)), (study.rows, np.arange(len(study.rows)))), (length, len(study.rows))
    )
    members, products = (places @ indicators).tocsr(), _products(study, weights.T)
    pulls = products - members @ (weights @ products[study.rows]) / 2
    own = np.asarray(members.multiply(pulls).sum(axis=1)).ravel()
    cells = np.unique(members.toarray(), axis=0, return_inverse=True)[1].ravel()
    squares, below = np.empty((length, length)), []
    for rows in row_blocks(length):
        # Sums of two terms are the same either way round, so the result is exactly symmetric.
        mirrored = (study.matrix[rows] + study.matrix[:, rows].T) / 2
        change = (own[rows, None] + own) - (members[rows] @ pulls.T + (members @ pulls[rows].T).T)
        apart = cells[rows, None] != cells
        squares[rows] = block = mirrored**2 - 2 * change * apart
        below.append(block[apart & (block <= 0)])
    below = np.concatenate(below)
    knee = max(np.sqrt((below**2).sum() / max(len(below), 1)), 1e-12 * squares[0].max())
    for rows in row_blocks(length):
        block = squares[rows]
        low = (block < knee) & (cells[rows, None] != cells)
        block[low] = knee**2 / (2 * knee - block[low])  # Positive, rising, and smooth at the knee.
        np.sqrt(block, out=block)
    np.fill_diagonal(squares, 0)
    return squares, len(below) // 2

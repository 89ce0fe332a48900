"""Samples of one subject or specimen are alike, so their differences show a batch effect with less noise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from q2_batchcorrect.methods.methylation.correct.layout import Layout, less
from q2_batchcorrect.stats.bases import orthonormal_basis

_MOST_SHARED = 0.95
_FEWEST_SPARE = 1
_NO_OVERLAP = 1e-6


def whitener(values: np.ndarray, layout: Layout, groupings: Sequence[np.ndarray]) -> sparse.csr_matrix | None:
    """The inverse square root of the samples' correlations, which are taken to be the same for all probes.

    `groupings` hold a code for each sample, or -1, with subjects before specimens.
    """
    n_samples = len(layout.levels)
    correlations = sparse.csr_matrix((n_samples, n_samples))
    for codes in groupings:
        members = _members(codes)
        correlations = correlations.maximum(_shared_variance(values, layout, members) * (members @ members.T))
    correlations = correlations.maximum(sparse.identity(n_samples)).tocsr()
    if correlations.count_nonzero() == n_samples:
        return None
    cliques = connected_components(correlations, directed=False)[1]
    groups = list(pd.Series(cliques).groupby(cliques).indices.values())
    blocks = []
    for rows in groups:
        variances, axes = np.linalg.eigh(correlations[rows][:, rows].toarray())
        blocks.append(axes / np.sqrt(variances.clip(1 - _MOST_SHARED)) @ axes.T)
    order = np.argsort(np.concatenate(groups))
    return sparse.block_diag(blocks, format="csr")[order][:, order]


def _members(codes: np.ndarray) -> sparse.csr_matrix:
    """Samples by groups. A sample without a code is a group by itself."""
    rows = np.arange(len(codes))
    groups = pd.factorize(np.where(codes < 0, -1 - rows, codes))[0]
    return sparse.csr_matrix((np.ones(len(codes)), (rows, groups)))


def _shared_variance(values: np.ndarray, layout: Layout, members: sparse.csr_matrix) -> float:
    """The share of the variance that a group's samples have in common, by Henderson's third method."""
    sizes = np.asarray(members.sum(axis=0)).T

    def within(columns: np.ndarray) -> np.ndarray:
        return columns - members @ (members.T @ columns / sizes)

    basis = orthonormal_basis(within(layout.everything).round(12))
    spare = members.shape[0] - members.shape[1] - basis.shape[1]
    unexplained = members.shape[0] - ((members.T @ layout.basis) ** 2).sum()
    if spare < _FEWEST_SPARE or unexplained < _NO_OVERLAP:
        return 0.0
    squares = (layout.residuals(values) ** 2).sum(axis=1).clip(1e-12)
    own = np.mean((less(within(values.T), basis) ** 2).sum(axis=0) / squares) / spare
    shared = max(1 - own * layout.spare, 0) / unexplained
    return float(min(shared / (shared + own), _MOST_SHARED))

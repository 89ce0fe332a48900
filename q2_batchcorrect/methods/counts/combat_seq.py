"""ComBat-seq (Zhang, Parmigiani and Johnson 2020): negative binomial regression, then quantile matching."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.closing import keep_totals, select, widen
from q2_batchcorrect.methods.shared.protection import covariates_in_models, is_blind, name_covariates
from q2_batchcorrect.parallel.blocks import Block, map_blocks, to_columns
from q2_batchcorrect.solvers.negative_binomial import adjusted_profile, fit_all_counts, match_counts
from q2_batchcorrect.spec.options import MethodRunOptions
from q2_batchcorrect.stats.shares import sample_totals

# As in edgeR: a batch's common dispersion is at most 4, a feature's is within 64-fold of that,
# and a feature with under five reads in a batch takes the common one.
_COMMON_GRID, _OWN_GRID, _FEWEST_READS = np.linspace(2, -10, 7), np.linspace(6, -6, 11), 5
_FEATURES_FOR_COMMON = 200


@dataclass(frozen=True)
class _Adjuster:
    design: Design
    offset: np.ndarray
    wanted: np.ndarray
    common: np.ndarray
    blind: bool  # Every sample of a batch is matched at that batch's mean covariates.

    def __call__(self, block: Block) -> tuple[sparse.csc_matrix, np.ndarray]:
        counts, wanted, batch = block.dense(), self.wanted[block.features], self.design.batch
        dispersions = np.tile(self.common, (len(block), 1))
        for level, rows in enumerate(self.design.members):
            some, profile = self.profile(counts, wanted, rows, self.common[level] * 2**_OWN_GRID)
            some &= ~wanted.any(axis=1) | self.can_estimate(rows)
            dispersions[some, level] *= 2 ** _peak(_OWN_GRID, profile[some])
        covariates = np.array(self.design.matrix.T, order="C")
        intercepts, means, converged = fit_all_counts(
            counts, self.offset, batch.values, covariates, wanted, dispersions
        )
        if self.blind:
            logs = (np.log(means.clip(1e-300)) - self.offset).T
            means = np.exp((logs - self.design.within_batches(logs)).T + self.offset)
        effects = intercepts - (intercepts @ batch.sizes / batch.sizes.sum())[:, None]
        features, rows = cells = np.nonzero((counts > 1) & converged[:, None])
        own = features, batch.values[rows]
        free = means[cells] * np.exp(-effects[own]), dispersions.mean(axis=1)[features]
        matched = 1 + match_counts(counts[cells], means[cells], dispersions[own], *free, 0.0, 1e-4)
        counts[cells] = np.where(np.isnan(matched), counts[cells], matched)
        return to_columns(counts), converged

    def can_estimate(self, rows: np.ndarray) -> bool:
        columns = np.c_[np.ones(len(rows)), self.design.matrix[rows]]
        return len(rows) > columns.shape[1] == np.linalg.matrix_rank(columns)

    def profile(
        self, counts: np.ndarray, wanted: np.ndarray, rows: np.ndarray, grid: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The features with enough reads in this batch, and every feature's profile likelihood there."""
        own, covariates = counts.take(rows, axis=1), np.array(self.design.matrix[rows].T, order="C")
        profile = adjusted_profile(own, self.offset[rows], covariates, wanted & self.can_estimate(rows), grid)
        return own.sum(axis=1) >= _FEWEST_READS, profile


def correct(study: CountStudy, options: MethodRunOptions) -> Corrected:
    table, design = study.table, study.design
    shared = study.batch_profiles.getnnz(axis=0) == len(design.batch_labels)
    counts, used = table.values[:, shared], covariates_in_models(table.values, design, options)
    details = np.where(shared, "negative binomial model with " + name_covariates(design, used), "absent from a batch")
    if not shared.any():
        return Corrected(table.values, details)
    wanted = np.array(used[shared][:, design.owners], order="C")
    adjuster = _Adjuster(
        design, np.log(sample_totals(counts).clip(1)), wanted, np.ones(len(design.batch_labels)), is_blind(options)
    )
    step = -(-counts.shape[1] // _FEATURES_FOR_COMMON)
    for level, rows in enumerate(design.members):
        some, profile = adjuster.profile(counts[:, ::step].T.toarray(), wanted[::step], rows, 2**_COMMON_GRID)
        adjuster.common[level] = 2 ** _peak(_COMMON_GRID, profile[some].sum(axis=0, keepdims=True))[0]

    pieces, converged = zip(*map_blocks(adjuster, counts, options, "ComBat-seq"), strict=True)
    details[np.flatnonzero(shared)[~np.concatenate(converged)]] = "the regression did not converge"
    everyone = np.ones(len(table.totals), bool)
    values = (widen(sparse.hstack(pieces), shared) + select(table.values, everyone, ~shared)).tocsc()
    values.data = values.data.clip(max=table.totals.max())
    return Corrected(values if options.as_published else keep_totals(table, values, shared, options), details)


def _peak(grid: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Where the spline through each row is highest. The grid falls."""
    fine = np.linspace(grid[-1], grid[0], 1201)
    return fine[(profiles @ CubicSpline(grid[::-1], np.eye(len(grid))[::-1])(fine).T).argmax(axis=1)]

"""ComBat-seq (Zhang, Parmigiani and Johnson 2020): negative binomial regression, then quantile matching."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.closing import keep_totals
from q2_batchcorrect.methods.counts.selecting import select, widen
from q2_batchcorrect.methods.shared.protection import covariates_in_models, is_blind, name_covariates, regressors_for
from q2_batchcorrect.parallel.blocks import Block, evenly_spaced, map_to_table, to_columns
from q2_batchcorrect.solvers.count_matching import NegativeBinomials, match_counts
from q2_batchcorrect.solvers.inputs import Regressors
from q2_batchcorrect.solvers.negative_binomial import adjusted_profile, fit_all_counts
from q2_batchcorrect.spec.options import MethodRunOptions
from q2_batchcorrect.stats.shares import sample_totals

# Powers of two. As in edgeR, a batch's common dispersion is at most 4, and a feature's is within 64-fold of that.
_COMMON_GRID = np.linspace(2, -10, 7)
_FEATURE_GRID = np.linspace(6, -6, 11)
_SPLINE_POINTS = 1201
_FEWEST_READS = 5  # A feature with fewer in a batch takes the common dispersion.
_FEATURES_FOR_COMMON = 200
_EDGE = 1e-4  # As in sva, a count whose level is nearer to 1 than this is left alone.


@dataclass(frozen=True)
class _Adjuster:
    """Matches each count above 1 to a negative binomial with the batches' mean intercept and mean dispersion."""

    design: Design
    offset: np.ndarray
    regressors: Regressors
    common: np.ndarray  # Each batch's dispersion.
    blind: bool  # Every sample of a batch is matched at that batch's mean covariates.

    def __call__(self, block: Block) -> tuple[sparse.csc_matrix, np.ndarray]:
        counts = block.dense()
        regressors = self.regressors.for_features(block.features)
        dispersions = self._dispersions(counts, regressors.wanted)
        intercepts, means, converged = fit_all_counts(counts, self.offset, regressors, dispersions)
        if self.blind:
            logs = (np.log(means.clip(1e-300)) - self.offset).T
            means = np.exp((logs - self.design.within_batches(logs)).T + self.offset)
        sizes = self.design.batch.sizes
        effects = intercepts - (intercepts @ sizes / sizes.sum())[:, None]

        cells = np.nonzero((counts > 1) & converged[:, None])
        features, rows = cells
        batch = self.design.batch.values[rows]
        fitted = NegativeBinomials(means[cells], dispersions[features, batch])
        free = NegativeBinomials(fitted.means * np.exp(-effects[features, batch]), dispersions.mean(axis=1)[features])
        matched = 1 + match_counts(counts[cells], fitted, free, within=0.0, edge=_EDGE)
        counts[cells] = np.where(np.isnan(matched), counts[cells], matched)
        return to_columns(counts), converged

    def with_common_dispersions(self, counts: sparse.csc_matrix) -> "_Adjuster":
        drawn = evenly_spaced(counts.shape[1], _FEATURES_FOR_COMMON)
        dense = counts[:, drawn].T.toarray()
        common = []
        for rows in self.design.members:
            deep, profile = self._profile(dense, self.regressors.wanted[drawn], rows, 2**_COMMON_GRID)
            common.append(2 ** _peak(_COMMON_GRID, profile[deep].sum(axis=0, keepdims=True))[0])
        return replace(self, common=np.array(common))

    def _dispersions(self, counts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Features by batches."""
        dispersions = np.tile(self.common, (len(counts), 1))
        for level, rows in enumerate(self.design.members):
            deep, profile = self._profile(counts, wanted, rows, self.common[level] * 2**_FEATURE_GRID)
            estimated = deep & (~wanted.any(axis=1) | self._can_estimate(rows))
            dispersions[estimated, level] *= 2 ** _peak(_FEATURE_GRID, profile[estimated])
        return dispersions

    def _can_estimate(self, rows: np.ndarray) -> bool:
        columns = np.c_[np.ones(len(rows)), self.design.matrix[rows][:, self._recorded(rows)]]
        return len(rows) > columns.shape[1] == np.linalg.matrix_rank(columns)

    def _recorded(self, rows: np.ndarray) -> np.ndarray:
        """The columns of the covariates that any of these samples has. The rest must not cost a batch its model."""
        return np.array([covariate.known[rows].any() for covariate in self.design.covariates], bool)[self.design.owners]

    def _profile(
        self, counts: np.ndarray, wanted: np.ndarray, rows: np.ndarray, grid: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The features with enough reads in this batch, and every feature's profile likelihood there."""
        counts = counts.take(rows, axis=1)
        covariates = self.regressors.covariates.take(rows, axis=1)
        estimable = self._recorded(rows) & self._can_estimate(rows)
        one_batch = Regressors(np.zeros(len(rows), np.int64), covariates, wanted & estimable)
        return counts.sum(axis=1) >= _FEWEST_READS, adjusted_profile(counts, self.offset[rows], one_batch, grid)


def correct(study: CountStudy, options: MethodRunOptions) -> Corrected:
    table, design = study.table, study.design
    n_batches = len(design.batch_labels)
    shared = study.batch_profiles.getnnz(axis=0) == n_batches
    used = covariates_in_models(table.values, design, options)
    details = np.where(shared, "negative binomial model with " + name_covariates(design, used), "absent from a batch")
    if not shared.any():
        return Corrected(table.values, details)
    counts = table.values[:, shared]
    offset = np.log(sample_totals(counts).clip(1))
    adjuster = _Adjuster(design, offset, regressors_for(design, used[shared]), np.ones(n_batches), is_blind(options))

    adjusted, converged = map_to_table(adjuster.with_common_dispersions(counts), counts, options, "ComBat-seq")
    details[np.flatnonzero(shared)[~converged]] = "the regression did not converge"
    values = (widen(adjusted, shared) + select(table.values, features=~shared)).tocsc()
    values.data = values.data.clip(max=table.totals.max())
    return Corrected(values if options.as_published else keep_totals(table, values, shared, options), details)


def _peak(grid: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Where the spline through each row is highest. The grid falls."""
    fine = np.linspace(grid[-1], grid[0], _SPLINE_POINTS)
    interpolation = CubicSpline(grid[::-1], np.eye(len(grid))[::-1])(fine)
    return fine[(profiles @ interpolation.T).argmax(axis=1)]

"""NB-CQR (Park and Park 2025): a negative binomial adjustment of the non-zeros, then composite ConQuR."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.reference import choose_reference
from q2_batchcorrect.methods.counts.closing import keep_totals
from q2_batchcorrect.methods.counts.conqur.strategy import Strategy
from q2_batchcorrect.methods.counts.conqur.whole_table import TableCorrector
from q2_batchcorrect.methods.shared.protection import covariates_in_models, regressors_for
from q2_batchcorrect.parallel.blocks import Block, map_blocks
from q2_batchcorrect.solvers.count_matching import NegativeBinomials, match_counts
from q2_batchcorrect.solvers.inputs import Regressors
from q2_batchcorrect.solvers.negative_binomial import fit_non_zeros
from q2_batchcorrect.spec.count_methods import NbCqrOptions

_FEWEST_FOR_DISPERSION = 3
_EDGE = 1e-9  # A count whose level is nearer to 1 than this is only rescaled.
BY_BATCH, SHARED, TOO_FEW, FAILED = range(4)  # What became of a feature's dispersions.
_WORDINGS = (
    "negative binomial step",
    "negative binomial step with one dispersion for all batches, since theirs did not converge",
    "no negative binomial step (too few non-zero samples)",
    "no negative binomial step (it did not converge)",
)


@dataclass(frozen=True)
class _Adjuster:
    """The paper's equations 1 to 4: log mean = batch intercept + covariates + log depth, with a dispersion by batch.

    Each non-zero is matched, at the middle of its mass, to the batches' mean intercept and mean dispersion.
    """

    regressors: Regressors
    matched_covariates: np.ndarray  # Samples by columns. A sample is matched at its own, or at its batch's mean.
    depths: np.ndarray

    def __call__(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The block's new values, and each feature's outcome."""
        n_batches = self.regressors.batch.max() + 1
        _, sizes = block.cell_groups(self.regressors.batch, n_batches)
        coefficients, dispersions, outcomes = self._fit(block, sizes)
        intercepts, slopes = coefficients[:, :n_batches], coefficients[:, n_batches:]
        mean_intercept = (intercepts * sizes).sum(axis=1) / sizes.sum(axis=1).clip(1)
        mean_dispersion = (dispersions * (sizes > 0)).sum(axis=1) / (sizes > 0).sum(axis=1).clip(1)

        feature = block.cell_features()
        cells = np.flatnonzero(outcomes[feature] <= SHARED)
        feature = feature[cells]
        rows = block.rows[cells]
        batch = self.regressors.batch[rows]
        scale = self.depths[rows] * np.exp((slopes[feature] * self.matched_covariates[rows]).sum(axis=1))
        fitted = NegativeBinomials(scale * np.exp(intercepts[feature, batch]), dispersions[feature, batch])
        free = NegativeBinomials(scale * np.exp(mean_intercept[feature]), mean_dispersion[feature])
        values = block.values.copy()
        matched = match_counts(values[cells], fitted, free, within=0.5, edge=_EDGE)
        matched = np.where(np.isnan(matched), np.round(values[cells] * free.means / fitted.means), matched)
        values[cells] = matched.clip(1, self.depths[rows])
        return values, outcomes

    def _fit(self, block: Block, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Coefficients, dispersions and outcomes. `sizes` are the non-zeros of each feature in each batch."""
        regressors = self.regressors.for_features(block.features)
        n_batches = sizes.shape[1]
        n_coefficients = n_batches + len(regressors.covariates)
        coefficients = np.zeros((len(block), n_coefficients))
        dispersions = np.ones(sizes.shape)
        outcomes = np.where(sizes.sum(axis=1) > n_coefficients + 1, FAILED, TOO_FEW)
        # A batch with almost no non-zeros shares the dispersion of the batch with most.
        by_batch = np.where(sizes >= _FEWEST_FOR_DISPERSION, np.arange(n_batches), sizes.argmax(axis=1)[:, None])
        log_depths = np.log(self.depths)
        for outcome, sharing in ((BY_BATCH, by_batch), (SHARED, np.zeros_like(by_batch))):
            usable = outcomes == FAILED
            coefficients[usable] = 0
            fit_non_zeros(block.cells(), log_depths, regressors, sharing, usable, coefficients, dispersions)
            outcomes[usable] = outcome
        return coefficients, dispersions, outcomes


def correct(study: CountStudy, options: NbCqrOptions) -> Corrected:
    table, design = study.table, study.design
    matched_at = design.matrix if options.as_published else design.matrix - design.within_batches(design.matrix)
    regressors = regressors_for(design, covariates_in_models(table.values, design, options))
    pieces = map_blocks(_Adjuster(regressors, matched_at, table.totals), table.values, options, "Negative binomial")
    values, outcomes = map(np.concatenate, zip(*pieces, strict=True))
    adjusted = sparse.csc_matrix((values, table.values.indices, table.values.indptr), table.values.shape)
    if not options.as_published:
        moved = None
        if options.reference_batch is not None:
            moved = design.batch.values != choose_reference(design, table.values, options)[0]
        adjusted = keep_totals(table, adjusted, outcomes <= SHARED, options, moved)

    second = replace(study, table=replace(table, values=adjusted))
    reference, note = choose_reference(design, adjusted, options, default_rule="kruskal-wallis")
    corrected = TableCorrector.prepare(second, options).run(Strategy("composite"), reference)
    corrected.values.data = corrected.values.data.clip(max=table.totals.max())
    details = np.array(_WORDINGS, object)[outcomes] + "; " + corrected.details
    return Corrected(corrected.values, details, (note, *corrected.notes), reference=design.batch_labels[reference])

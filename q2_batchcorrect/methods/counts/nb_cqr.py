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
from q2_batchcorrect.methods.shared.protection import covariates_in_models
from q2_batchcorrect.parallel.blocks import Block, map_blocks
from q2_batchcorrect.solvers.negative_binomial import fit_non_zeros, match_counts
from q2_batchcorrect.spec.count_methods import NbCqrOptions

_FEWEST_FOR_DISPERSION = 3
OWN, SHARED, TOO_FEW, FAILED = range(4)
_WORDINGS = (
    "negative binomial step",
    "negative binomial step with one dispersion for all batches, since theirs did not converge",
    "no negative binomial step (too few non-zero samples)",
    "no negative binomial step (it did not converge)",
)


@dataclass(frozen=True)
class _Adjuster:
    """Equations 1 to 4."""

    batch: np.ndarray
    covariates: np.ndarray  # Samples by columns.
    matched_covariates: np.ndarray  # Those that a sample is matched at: its own, or its batch's mean.
    wanted: np.ndarray
    depths: np.ndarray

    def __call__(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        n_batches, batch = self.batch.max() + 1, self.batch[block.rows]
        feature = np.repeat(np.arange(len(block)), np.diff(block.starts))
        sizes = np.bincount(feature * n_batches + batch, minlength=len(block) * n_batches).reshape(-1, n_batches)
        outcomes = np.where(sizes.sum(axis=1) > n_batches + self.covariates.shape[1] + 1, FAILED, TOO_FEW)
        coefficients, dispersions = np.zeros((len(block), n_batches + self.covariates.shape[1])), np.ones(sizes.shape)
        # A batch with almost no non-zeros shares the dispersion of the batch with most.
        own = np.where(sizes >= _FEWEST_FOR_DISPERSION, np.arange(n_batches), sizes.argmax(axis=1)[:, None])
        given = (
            block.starts,
            block.rows,
            block.values,
            np.log(self.depths),
            self.batch,
            np.array(self.covariates.T, order="C"),
        )
        for outcome, sharing in ((OWN, own), (SHARED, np.zeros_like(own))):
            usable = outcomes == FAILED
            coefficients[usable] = 0
            fit_non_zeros(*given, self.wanted[block.features], sharing, usable, coefficients, dispersions)
            outcomes[usable] = outcome

        cells, values = np.flatnonzero(outcomes[feature] <= SHARED), block.values.copy()
        feature, batch, rows = feature[cells], batch[cells], block.rows[cells]
        intercepts, slopes = coefficients[:, :n_batches], coefficients[:, n_batches:]
        baseline = (intercepts * sizes).sum(axis=1) / sizes.sum(axis=1).clip(1)
        mean_dispersion = (dispersions * (sizes > 0)).sum(axis=1) / (sizes > 0).sum(axis=1).clip(1)
        scale = self.depths[rows] * np.exp((slopes[feature] * self.matched_covariates[rows]).sum(axis=1))
        means, new_means = scale * np.exp(intercepts[feature, batch]), scale * np.exp(baseline[feature])
        matched = match_counts(
            values[cells], means, dispersions[feature, batch], new_means, mean_dispersion[feature], 0.5, 1e-9
        )
        matched = np.where(np.isnan(matched), np.round(values[cells] * new_means / means), matched)
        values[cells] = matched.clip(1, self.depths[rows])
        return values, outcomes


def correct(study: CountStudy, options: NbCqrOptions) -> Corrected:
    table, design = study.table, study.design
    matched_at = design.matrix if options.as_published else design.matrix - design.within_batches(design.matrix)
    wanted = np.array(covariates_in_models(table.values, design, options)[:, design.owners], order="C")
    adjuster = _Adjuster(design.batch.values, design.matrix, matched_at, wanted, table.totals)
    values, outcomes = map(
        np.concatenate, zip(*map_blocks(adjuster, table.values, options, "Negative binomial"), strict=True)
    )
    adjusted = sparse.csc_matrix((values, table.values.indices, table.values.indptr), table.values.shape)
    if not options.as_published:
        named = (
            -1 if options.reference_batch is None else choose_reference(study.design, study.table.values, options)[0]
        )
        adjusted = keep_totals(table, adjusted, outcomes <= SHARED, options, moved=design.batch.values != named)

    second = replace(study, table=replace(table, values=adjusted))
    reference, note = choose_reference(second.design, second.table.values, options, default_rule="kruskal-wallis")
    corrected = TableCorrector.prepare(second, options).run(Strategy("composite"), reference)
    corrected.values.data = corrected.values.data.clip(max=table.totals.max())
    details = np.array(_WORDINGS, object)[outcomes] + "; " + corrected.details
    return Corrected(corrected.values, details, (note, *corrected.notes))

"""Learn priors from the drawn probes, and with them fit each block of probes."""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.data.methylation.model import Outcome, ProbeRows
from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.errors import DesignError
from q2_batchcorrect.methods.methylation.correct.effects import Effects
from q2_batchcorrect.methods.methylation.correct.layout import Layout, further_basis, weighted_means
from q2_batchcorrect.methods.methylation.correct.repeats import whitener
from q2_batchcorrect.methods.methylation.correct.responses import Response, off_the_tangent, overdispersions
from q2_batchcorrect.methods.methylation.correct.spreads import Distances, Spreads
from q2_batchcorrect.methods.methylation.correct.trace import Trace
from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.spec.corrections import FitOptions
from q2_batchcorrect.spec.methylation_methods import ProbeOptions
from q2_batchcorrect.stats.keys import id_keys

NEGLIGIBLE = 0.01  # A logit's shift, or a log spread. It moves no beta by more than 0.0025.
_MOST_TEACHING = 6000
_FEWEST_VALUES = 4
_NO_VARIATION = 1e-12


@dataclass(frozen=True)
class Fitter:
    scale: str
    genotypes: ProbeModel
    plain: Layout  # Without factors.
    means: Effects
    trace: Trace
    reference: np.ndarray | None  # The reference samples' share of each level.
    scores: np.ndarray  # Samples by covariate columns and factors: what a later sample's biology is measured along.
    spreads: Spreads | None  # Few reads say too little about a site's spread.

    @classmethod
    def of(cls, study: MethylationStudy, options: FitOptions, reference_rows: np.ndarray | None) -> "Fitter":
        table = study.table
        plain = Layout.of(study.design, options.always_protects)
        if plain.spare < 1:
            raise DesignError(
                "The batches and covariates together account for every sample, so a batch effect cannot be told from "
                "noise. Leave out a batch column or a covariate."
            )
        genotypes = ProbeModel.of(study, ProbeOptions(batch_column=options.batch_column, as_published=True))
        response = Response.of(table.drawn, table.scale)
        usable = np.flatnonzero(_outcomes(table.drawn, response, plain, genotypes) == Outcome.FITTED)
        if not len(usable):
            raise DesignError("No probe varies and has values in several batches, so no batch effect can be measured.")
        keys = id_keys(table.feature_ids[usable], table.seed, "teaching")
        response = response.take(usable[np.sort(np.argsort(keys)[:_MOST_TEACHING])])

        roles = study.design.roles
        specimens = None if roles.links is None else roles.links.specimens
        groupings = [codes for codes in (roles.subject_codes, specimens) if codes is not None]
        filled = plain.filled(response.values, response.weights)
        means = Effects.fit(*response, replace(plain, whitener=whitener(filled, plain, groupings)))
        factors = further_basis(plain.biology_basis, means.layout.factors) * np.sqrt(len(plain.levels))
        reference = None if reference_rows is None else plain.levels[reference_rows].mean(axis=0)
        scores = np.c_[plain.covariates, factors]
        spreads = Spreads.fit(response, means, plain) if table.coverage is None else None
        return cls(table.scale, genotypes, plain, means, Trace.of(plain), reference, scores, spreads)

    def __call__(self, probes: Probes) -> ProbeRows:
        response = Response.of(probes, self.scale)
        values, weights, centres = response
        levels = self.plain.levels
        filled = self.means.layout.filled(values, weights)
        posterior = self.means(filled, weights, centres)
        shifts = posterior.effects * self.trace.share_to_remove(filled, posterior.effects)[:, None]
        free = filled - posterior.effects @ levels.T
        means = free.mean(axis=1)
        variances = weighted_means((values - posterior.effects @ levels.T - means[:, None]) ** 2, weights)

        rows = ProbeRows.empty(len(probes), self.scores.shape[1], levels.shape[1])
        rows.outcomes[:] = _outcomes(probes, response, self.plain, self.genotypes)
        rows.loadings[:] = free @ np.linalg.pinv(self.scores).T
        rows.noise[:] = posterior.noise if self.means.layout.whitener is None else self._noise(filled)
        rows.effect_variances[:] = self.means.effect_variances(posterior)
        spreads = np.zeros(shifts.shape)
        if self.spreads is not None:
            distances = Distances.of(filled, weights, posterior.effects, self.plain)
            spreads = self.spreads(distances, centres, variances)
            rows.distances[:] = distances.usual
        if probes.coverage is None:
            centres = centres + means
        else:
            shifts = off_the_tangent(shifts, centres, np.nan_to_num(probes.coverage) @ levels)
            rows.overdispersions[:] = overdispersions(variances, centres, probes.coverage, weights)
        if self.reference is not None:
            centres = centres + shifts @ self.reference
            variances = variances * np.exp(2 * spreads @ self.reference)
            shifts = self._from_reference(shifts)
            spreads = self._from_reference(spreads)
        rows.centres[:] = centres
        rows.variances[:] = variances
        is_fitted = (rows.outcomes == Outcome.FITTED)[:, None]
        rows.shifts[:] = noticeable(shifts) * is_fitted
        rows.spreads[:] = noticeable(spreads) * is_fitted
        return rows

    def _noise(self, filled: np.ndarray) -> np.ndarray:
        return (self.means.layout.residuals(filled) ** 2).sum(axis=1) / max(self.means.layout.spare, 1)

    def _from_reference(self, effects: np.ndarray) -> np.ndarray:
        return effects - np.outer(effects @ self.reference, self.plain.column_of_level == 0)


def noticeable(effects: np.ndarray) -> np.ndarray:
    return effects * (abs(effects).max(axis=1, keepdims=True) > NEGLIGIBLE)


def _outcomes(probes: Probes, response: Response, layout: Layout, genotypes: ProbeModel) -> np.ndarray:
    known = response.weights > 0
    outcomes = np.full(len(probes), Outcome.FITTED)
    outcomes[genotypes.clustered(probes.logits(genotypes.scale))] = Outcome.GENOTYPE
    centred = response.values - weighted_means(response.values, response.weights)[:, None]
    outcomes[weighted_means(centred**2, response.weights) < _NO_VARIATION] = Outcome.CONSTANT
    n_levels = (known @ layout.levels > 0).sum(axis=1)
    n_columns = layout.column_of_level.max() + 1
    if layout.levels.shape[1] > n_columns:  # `validate` may train on one batch, which is then the target.
        outcomes[n_levels <= n_columns] = Outcome.ONE_BATCH
    outcomes[known.sum(axis=1) < _FEWEST_VALUES] = Outcome.TOO_FEW
    return outcomes

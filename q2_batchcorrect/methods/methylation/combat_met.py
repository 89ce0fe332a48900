"""ComBat-met (Wang 2025): beta regression, then quantile matching to the batch-free fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.beta_model import BetaFit
from q2_batchcorrect.methods.methylation.columns import Crossing
from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.solvers.beta_matching import MOST_LOGIT, match_betas
from q2_batchcorrect.solvers.beta_regression import BetaData
from q2_batchcorrect.spec.methylation_methods import CombatMetOptions
from q2_batchcorrect.stats.keys import id_keys

MOST_DONORS = 1000
_UNDERFLOW = -745  # The log of the least positive double.


@dataclass(frozen=True)
class Donors:
    """The probes whose batch effects the others borrow.

    A probe's shift in a batch becomes the donors' mean, each weighted by the likelihood of the probe's values there
    under the donor's fit.
    """

    ids: np.ndarray
    fit: BetaFit
    incomplete: np.ndarray  # Donors by strata.
    terms: np.ndarray  # 3 by donors by strata: a stratum's sufficient statistics times these is its log-likelihood.

    def shrink(self, ids: list[str], fit: BetaFit, sums: np.ndarray, strata: Strata, model: ProbeModel) -> BetaFit:
        shifts = fit.shifts.copy()
        precision_shifts = fit.precision_shifts.copy()
        barred = (np.array(ids)[:, None] == self.ids) | (self.fit.obstacles != "")
        for batch in range(shifts.shape[1]):
            if batch == model.reference:
                continue
            in_batch = strata.batch == batch
            logs = sum(sums[:, part, in_batch] @ terms[:, in_batch].T for part, terms in enumerate(self.terms))
            logs = np.where(barred, -np.inf, logs)
            if model.as_published:  # The R package has no fit for a donor's missing value, and drops that donor.
                logs[:, self.incomplete[:, in_batch].any(axis=1)] = -np.inf
            # The R package multiplies densities, and a probe keeps its own estimate where they all underflow.
            shrunk = logs.max(axis=1) > (_UNDERFLOW if model.as_published else -np.inf)
            weights = special.softmax(logs[shrunk], axis=1)
            shifts[shrunk, batch] = weights @ self.fit.shifts[:, batch]
            precision_shifts[shrunk, batch] = weights @ self.fit.precision_shifts[:, batch]
        return replace(fit, shifts=shifts, precision_shifts=precision_shifts)


@dataclass(frozen=True)
class Corrector:
    model: ProbeModel
    strata: Strata
    donors: Donors | None = None

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        raw = probes.logits(self.model.scale)
        screened = self.model.screened(raw)
        logits, used, removed, _ = screened
        fit, sums = self.fit(logits, used)
        name = "beta regression"
        if self.donors is not None:
            fit = self.donors.shrink(probes.ids, fit, sums, self.strata, self.model)
            name += ", shrunk"
        moved, details = self.model.finish(name, raw, used, screened.or_else(fit.obstacles))
        match_betas(logits, fit.matching(self.strata, self.model.blind, moved, removed))
        return np.where(moved & np.isfinite(logits), from_logits(logits, self.model.scale), probes.values), details

    def fit(self, logits: np.ndarray, used: np.ndarray) -> tuple[BetaFit, np.ndarray]:
        """The fit, and its sufficient statistics: a stratum's samples enter only through their sums."""
        ordered = logits.take(self.strata.rows, axis=1)
        known = ~np.isnan(ordered)
        ordered = np.where(known, ordered.clip(-MOST_LOGIT, MOST_LOGIT), 0)
        log_rest = -np.log(1 + np.exp(ordered)) * known
        parts = known.astype(float), ordered + log_rest, log_rest  # 1, log y and log(1 - y).
        sums = np.stack([np.add.reduceat(part, self.strata.starts[:-1], axis=1) for part in parts], axis=1)
        return BetaFit.of(self.model, logits, used, BetaData(sums, are_reads=False), self.strata), sums


def prepare(study: MethylationStudy, options: CombatMetOptions) -> Corrector:
    strata = Strata.find(study.design.batch.values, study.design.matrix)
    corrector = Corrector(ProbeModel.of(study, options, Crossing.of(study.design)), strata)
    if not options.shrink:
        return corrector
    ids = np.array(study.table.drawn.ids)
    chosen = np.sort(np.argsort(id_keys(ids, options.random_seed, "donors"))[:MOST_DONORS])
    logits, used, _, _ = corrector.model.screened(study.table.logits[chosen])
    fit, sums = corrector.fit(logits, used)
    a, b = fit.shapes(strata)
    terms = np.array([-special.betaln(a, b), a - 1, b - 1])
    return replace(corrector, donors=Donors(ids[chosen], fit, incomplete=sums[:, 0] < strata.sizes, terms=terms))

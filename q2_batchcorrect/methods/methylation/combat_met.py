"""ComBat-met (Wang 2025): beta regression, then quantile matching to the batch-free fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.beta_model import BetaFit
from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.solvers.beta_matching import match_betas
from q2_batchcorrect.spec.methylation_methods import CombatMetOptions
from q2_batchcorrect.stats.keys import id_keys

MOST_DONORS = 1000


@dataclass(frozen=True)
class Donors:
    """The probes whose batch effects the others borrow, each by how well its fit explains them."""

    ids: np.ndarray
    fit: BetaFit
    incomplete: np.ndarray  # Donors by kinds.
    terms: np.ndarray  # 3 by donors by kinds: a row of sufficient statistics times these is a log-likelihood.

    def shrink(self, ids: list[str], fit: BetaFit, rows: np.ndarray, kinds: Kinds, model: ProbeModel) -> BetaFit:
        shifts, precision_shifts = fit.shifts.copy(), fit.precision_shifts.copy()
        barred = (np.array(ids)[:, None] == self.ids) | (self.fit.obstacles != "")
        for batch in (batch for batch in range(shifts.shape[1]) if batch != model.reference):
            own = kinds.batch == batch
            logs = np.where(barred, -np.inf, sum(rows[:, part, own] @ self.terms[part][:, own].T for part in range(3)))
            if model.as_published:  # The R package has no fit for a donor's missing value, and drops that donor.
                logs[:, self.incomplete[:, own].any(axis=1)] = -np.inf
            # The R package multiplies densities, and a probe keeps its own estimate where they all underflow.
            some = logs.max(axis=1) > (-745 if model.as_published else -np.inf)
            weights = special.softmax(logs[some], axis=1)
            shifts[some, batch] = weights @ self.fit.shifts[:, batch]
            precision_shifts[some, batch] = weights @ self.fit.precision_shifts[:, batch]
        return replace(fit, shifts=shifts, precision_shifts=precision_shifts)


@dataclass(frozen=True)
class Corrector:
    model: ProbeModel
    kinds: Kinds
    donors: Donors | None = None

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        logits, kinds = probes.logits(self.model.scale), self.kinds
        used, removed = self.model.screen(logits)
        fit, rows = self.fit(logits, used)
        if self.donors is not None:
            fit = self.donors.shrink(probes.ids, fit, rows, kinds, self.model)
        moved, details = self.model.finish(
            "beta regression" + ", shrunk" * bool(self.donors), logits, used, fit.obstacles
        )
        free = fit.shapes(kinds, self.model.blind, fit.shifts * removed[:, None], fit.precision_shifts)
        match_betas(logits, moved, kinds.of_sample, fit.shapes(kinds, self.model.blind), free)
        return np.where(moved & np.isfinite(logits), from_logits(logits, self.model.scale), probes.values), details

    def fit(self, logits: np.ndarray, used: np.ndarray) -> tuple[BetaFit, np.ndarray]:
        """The fit, and its sufficient statistics: samples of one kind enter only through their sums."""
        ordered = logits.take(self.kinds.rows, axis=1)
        known = ~np.isnan(ordered)
        ordered = np.where(known, ordered.clip(-30, 30), 0)
        log_rest = -np.log(1 + np.exp(ordered)) * known
        sums = [
            np.add.reduceat(each, self.kinds.starts[:-1], axis=1)
            for each in (1.0 * known, ordered + log_rest, log_rest)
        ]
        rows, design = np.stack(sums, axis=1), self.model.design
        prior = np.zeros((2, 2 * len(design.batch_labels) + design.matrix.shape[1]))
        return BetaFit.of(self.model, logits, used, rows, self.kinds, prior), rows


def prepare(study: MethylationStudy, options: CombatMetOptions) -> Corrector:
    corrector = Corrector(ProbeModel.of(study, options), Kinds.find(study.design.batch.values, study.design.matrix))
    if not options.shrink:
        return corrector
    ids = np.array(study.table.drawn.ids)
    chosen = np.sort(np.argsort(id_keys(ids, options.random_seed, "donors"))[:MOST_DONORS])
    logits = study.table.logits[chosen]
    fit, rows = corrector.fit(logits, corrector.model.screen(logits)[0])
    a, b = fit.shapes(corrector.kinds)
    return replace(
        corrector,
        donors=Donors(
            ids[chosen], fit, rows[:, 0] < corrector.kinds.sizes, np.array([-special.betaln(a, b), a - 1, b - 1])
        ),
    )

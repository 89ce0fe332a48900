"""ComBat-biseq (Wang 2025): beta-binomial regression of methylated reads, then quantile matching."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.methylation.beta_model import BetaFit
from q2_batchcorrect.methods.methylation.columns import Crossing
from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.solvers.beta_matching import MOST_LOGIT, Betas, Matching, match_reads
from q2_batchcorrect.solvers.beta_regression import BetaData, NormalPrior
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.spec.methylation_methods import ProbeOptions
from q2_batchcorrect.spec.ports import READS
from q2_batchcorrect.stats.keys import id_keys

# With few reads a batch is often wholly methylated, or shows no overdispersion. Its estimate then runs to
# infinity and drags the pooled target along, so the default has these weak normal priors.
_LOGIT_SPREAD = 5.0
_TYPICAL_LOG_PRECISION = 3.0
_LOG_PRECISION_SPREAD = 1.5


@dataclass(frozen=True)
class Corrector:
    model: ProbeModel
    strata: Strata
    sample_keys: np.ndarray
    seed: int

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        assert probes.coverage is not None
        logits = probes.logits(READS)
        used, removed = self.model.screen.by_column(logits)
        fit = self._fit(logits, used, probes.values, probes.coverage - probes.values)
        moved, details = self.model.finish("beta-binomial regression", logits, used, fit.obstacles)
        matching = self._matching(fit, moved, removed)
        keys = CellKeys(self.sample_keys, id_keys(probes.ids, self.seed, "feature"))
        values = probes.values.copy()
        match_reads(values, probes.coverage, matching, self.model.as_published, keys)
        return values, details

    def _matching(self, fit: BetaFit, moved: np.ndarray, removed: np.ndarray) -> Matching:
        crossing = self.model.crossing
        if crossing is None:
            return fit.matching(self.strata, self.model.blind, moved, removed[:, 0])
        # The crossed columns are added last, since a blind map knows a sample's position though not its covariates.
        uncrossed = replace(fit, slopes=fit.slopes * (crossing.owners < 0))
        matching = uncrossed.matching(self.strata, self.model.blind, moved, removed[:, 0])
        before = crossing.shifts(fit.slopes, self.strata.columns, np.ones_like(removed[:, 1:]))
        after = crossing.shifts(fit.slopes, self.strata.columns, 1 - removed[:, 1:])
        return matching._replace(old=_shifted(matching.old, before), new=_shifted(matching.new, after))

    def _fit(self, logits: np.ndarray, used: np.ndarray, methylated: np.ndarray, unmethylated: np.ndarray) -> BetaFit:
        covered = ~np.isnan(logits)
        data = BetaData(np.nan_to_num(np.stack([covered, methylated, unmethylated], axis=1)), are_reads=True)
        model = self.model
        if model.crossing is not None:
            used = model.crossing.terms(used)
            model = replace(model, design=model.crossing.joint)
        prior = None if model.as_published else _weak_prior(model.design)
        fit = BetaFit.of(model, logits, used, data, self.strata, prior)
        has_both = (covered & (methylated > 0)).any(axis=1) & (covered & (unmethylated > 0)).any(axis=1)
        fit.obstacles[~has_both] = "every read is methylated, or none is"
        return fit


def _weak_prior(design: Design) -> NormalPrior:
    n_batches = len(design.batch_labels)
    counts = n_batches + design.matrix.shape[1], n_batches  # Of coefficients, and of precisions.
    return NormalPrior(
        centres=np.repeat([0, _TYPICAL_LOG_PRECISION], counts),
        precisions=np.repeat([_LOGIT_SPREAD**-2, _LOG_PRECISION_SPREAD**-2], counts),
    )


def _shifted(shapes: Betas, shifts: np.ndarray) -> Betas:
    """With these added to the logits of their means, and the same precisions."""
    a, b = shapes
    logits = (np.log(a / b) + shifts).clip(-MOST_LOGIT, MOST_LOGIT)
    return Betas(np.ascontiguousarray((a + b) * expit(logits)), np.ascontiguousarray((a + b) * expit(-logits)))


def prepare(study: MethylationStudy, options: ProbeOptions) -> Corrector:
    crossing = Crossing.of(study.design)
    design = study.design if crossing is None else crossing.joint
    strata = Strata.find(design.batch.values, design.matrix)
    sample_keys = id_keys(study.table.sample_ids, options.random_seed, "sample")
    return Corrector(ProbeModel.of(study, options, crossing), strata, sample_keys, options.random_seed)

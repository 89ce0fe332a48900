"""ComBat-biseq (Wang 2025): beta-binomial regression of methylated reads, then quantile matching."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.beta_model import BetaFit
from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.solvers.beta_matching import match_reads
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
        used, removed = self.model.screen(logits)
        fit = self._fit(logits, used, probes.values, probes.coverage - probes.values)
        moved, details = self.model.finish("beta-binomial regression", logits, used, fit.obstacles)
        matching = fit.matching(self.strata, self.model.blind, moved, removed)
        keys = CellKeys(self.sample_keys, id_keys(probes.ids, self.seed, "feature"))
        values = probes.values.copy()
        match_reads(values, probes.coverage, matching, self.model.as_published, keys)
        return values, details

    def _fit(self, logits: np.ndarray, used: np.ndarray, methylated: np.ndarray, unmethylated: np.ndarray) -> BetaFit:
        covered = ~np.isnan(logits)
        data = BetaData(np.nan_to_num(np.stack([covered, methylated, unmethylated], axis=1)), are_reads=True)
        prior = None if self.model.as_published else self._weak_prior()
        fit = BetaFit.of(self.model, logits, used, data, self.strata, prior)
        has_both = (covered & (methylated > 0)).any(axis=1) & (covered & (unmethylated > 0)).any(axis=1)
        fit.obstacles[~has_both] = "every read is methylated, or none is"
        return fit

    def _weak_prior(self) -> NormalPrior:
        n_batches = len(self.model.design.batch_labels)
        counts = n_batches + self.model.design.matrix.shape[1], n_batches  # Of coefficients, and of precisions.
        return NormalPrior(
            centres=np.repeat([0, _TYPICAL_LOG_PRECISION], counts),
            precisions=np.repeat([_LOGIT_SPREAD**-2, _LOG_PRECISION_SPREAD**-2], counts),
        )


def prepare(study: MethylationStudy, options: ProbeOptions) -> Corrector:
    strata = Strata.find(study.design.batch.values, study.design.matrix)
    sample_keys = id_keys(study.table.sample_ids, options.random_seed, "sample")
    return Corrector(ProbeModel.of(study, options), strata, sample_keys, options.random_seed)

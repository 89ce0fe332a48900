"""ComBat-biseq (Wang 2025): beta-binomial regression of methylated reads, then quantile matching."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.beta_model import BetaFit
from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.solvers.beta_matching import match_reads
from q2_batchcorrect.spec.methylation_methods import ProbeOptions
from q2_batchcorrect.spec.ports import READS
from q2_batchcorrect.stats.keys import id_keys

# With few reads a batch is often wholly methylated, or shows no overdispersion. Its estimate then runs to
# infinity and drags the pooled target along, so the default has these weak normal priors.
_LOGIT_SPREAD, _TYPICAL_LOG_PRECISION, _LOG_PRECISION_SPREAD = 5.0, 3.0, 1.5


@dataclass(frozen=True)
class Corrector:
    model: ProbeModel
    kinds: Kinds
    sample_keys: np.ndarray
    seed: int

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        assert probes.coverage is not None
        logits, kinds, values = probes.logits(READS), self.kinds, probes.values.copy()
        used, removed = self.model.screen(logits)
        fit = self.fit(probes, used)
        moved, details = self.model.finish("beta-binomial regression", logits, used, fit.obstacles)
        blind = self.model.blind
        shapes = fit.shapes(kinds, blind), fit.shapes(kinds, blind, fit.shifts * removed[:, None], fit.precision_shifts)
        keys = self.sample_keys, id_keys(probes.ids, self.seed, "feature")
        match_reads(values, probes.coverage, moved, kinds.of_sample, *shapes, self.model.as_published, *keys)
        return values, details

    def fit(self, probes: Probes, used: np.ndarray) -> BetaFit:
        logits, design = probes.logits(READS), self.model.design
        rows = np.nan_to_num(np.stack([~np.isnan(logits), probes.values, probes.coverage - probes.values], axis=1))
        count = len(design.batch_labels)
        means = [(0, _LOGIT_SPREAD**-2)] * (count + design.matrix.shape[1])
        prior = np.array(means + [(_TYPICAL_LOG_PRECISION, _LOG_PRECISION_SPREAD**-2)] * count).T.copy()
        fit = BetaFit.of(self.model, logits, used, rows, None, prior * (not self.model.as_published))
        fit.obstacles[(rows[:, 1:] * rows[:, :1]).sum(axis=2).min(axis=1) == 0] = "every read is methylated, or none is"
        return fit


def prepare(study: MethylationStudy, options: ProbeOptions) -> Corrector:
    kinds, seed = Kinds.find(study.design.batch.values, study.design.matrix), options.random_seed
    return Corrector(ProbeModel.of(study, options), kinds, id_keys(study.table.sample_ids, seed, "sample"), seed)

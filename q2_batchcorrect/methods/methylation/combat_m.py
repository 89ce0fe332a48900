"""ComBat on M-values."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.columns import Crossing
from q2_batchcorrect.methods.methylation.probe_model import ProbeModel
from q2_batchcorrect.methods.shared.linear_fit import LinearFit
from q2_batchcorrect.methods.shared.location_scale import Combat
from q2_batchcorrect.spec.methylation_methods import ProbeOptions


@dataclass(frozen=True)
class Corrector:
    model: ProbeModel
    combat: Combat

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        logits = probes.logits(self.model.scale)
        screened = self.model.screened(logits)
        adjusted, obstacles = self.combat.adjust(screened.logits, screened.used, screened.removed)
        moved, details = self.model.finish("ComBat on M-values", logits, screened.used, screened.or_else(obstacles))
        return np.where(moved, from_logits(adjusted, self.model.scale), probes.values), details


def prepare(study: MethylationStudy, options: ProbeOptions) -> Corrector:
    model = ProbeModel.of(study, options, Crossing.of(study.design))
    logits, used, _, _ = model.screened(study.table.logits)
    fit = LinearFit.of(logits, study.design, used)
    return Corrector(model, Combat.fit(fit, study.design, model.reference, model.mean_only, blind=model.blind))

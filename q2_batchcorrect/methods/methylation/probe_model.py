"""What the methylation methods share: screening, genotype probes, and the wording of the status."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.methylation.screening import Screen
from q2_batchcorrect.methods.shared.protection import is_blind, name_covariates
from q2_batchcorrect.spec.methylation_methods import ProbeOptions
from q2_batchcorrect.spec.ports import READS

CLUSTERS = "its values form clusters near 0, 0.5 and 1, as a genotype's do"
_ZONE_EDGES = np.log(np.array([0.2, 0.35, 0.65, 0.8]) / (1 - np.array([0.2, 0.35, 0.65, 0.8])))


@dataclass(frozen=True)
class ProbeModel:
    design: Design
    scale: str
    reference: int | None
    mean_only: bool
    as_published: bool
    blind: bool
    screen: Screen
    groups: sparse.csr_matrix  # Groups by samples: each batch, split by its categorical covariates.

    @classmethod
    def of(cls, study: MethylationStudy, options: ProbeOptions) -> "ProbeModel":
        design, label = study.design, options.reference_batch
        reference = None if label is None else level_named(design.batch, label, "reference_batch")
        labels = [each.values for each in (design.batch, *design.covariates) if not each.is_numeric]
        group = np.unique(np.column_stack(labels), axis=0, return_inverse=True)[1].ravel()
        groups = sparse.csr_matrix((np.ones(len(group)), (group, np.arange(len(group)))))
        screen = Screen.fit(study.table.logits, design, options)
        settings = options.mean_only, options.as_published, is_blind(options)
        return cls(design, study.table.scale, reference, *settings, screen, groups)

    def clustered(self, logits: np.ndarray) -> np.ndarray:
        """Probes in separate clusters that neither batch nor covariates explain. Few reads cluster by nature."""
        low, high = logits < _ZONE_EDGES[0], logits > _ZONE_EDGES[3]
        zones = low, (logits > _ZONE_EDGES[1]) & (logits < _ZONE_EDGES[2]), high
        counts, known = np.array([zone.sum(axis=1) for zone in zones]), (~np.isnan(logits)).sum(axis=1)
        found = (counts.sum(axis=0) >= 0.97 * known) & ((counts >= np.maximum(2, 0.05 * known)).sum(axis=0) > 1)
        found &= self.scale != READS
        found[found] = (np.sum([self.groups @ zone[found].T > 0 for zone in zones], axis=0) > 1).any(axis=0)
        return found

    def finish(
        self, name: str, logits: np.ndarray, used: np.ndarray, obstacles: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells to move, and each probe's detail."""
        target = (
            "pooled batches"
            if self.reference is None
            else f"reference batch '{self.design.batch_labels[self.reference]}'"
        )
        details = f"{name}{', mean only' * self.mean_only} with " + name_covariates(self.design, used) + f"; {target}"
        clustered, fitted = self.clustered(logits), obstacles == ""
        # Batches differ in genotype by chance, and that is no batch effect.
        details[clustered] = details[clustered] + f"; {CLUSTERS}" if self.as_published else f"left alone: {CLUSTERS}"
        details[~fitted] = obstacles[~fitted]
        fitted &= ~clustered | self.as_published
        wordings: dict[str, str] = {}  # One copy of each, since there may be a million rows.
        details[:] = [wordings.setdefault(detail, detail) for detail in details]
        return fitted[:, None] & ~np.isnan(logits) & (self.design.batch.values != self.reference), details

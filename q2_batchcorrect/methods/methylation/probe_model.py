"""What the methylation methods share: screening, genotype probes, and the wording of the status."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import listed
from q2_batchcorrect.methods.methylation.columns import Crossing
from q2_batchcorrect.methods.methylation.screening import Screen
from q2_batchcorrect.methods.shared.linear_fit import no_obstacles
from q2_batchcorrect.methods.shared.protection import is_blind, name_covariates
from q2_batchcorrect.methods.shared.strata import joint_groups
from q2_batchcorrect.spec.methylation_methods import ProbeOptions
from q2_batchcorrect.spec.ports import READS
from q2_batchcorrect.stats.variables import Variable

CLUSTERS = "its values form clusters near 0, 0.5 and 1, as a genotype's do"
_LOW_END, _MIDDLE_START, _MIDDLE_END, _HIGH_START = special.logit([0.2, 0.35, 0.65, 0.8])
_LEAST_IN_ZONES = 0.97  # Of a probe's values.
_LEAST_CLUSTER = 0.05  # Of a probe's values, and at least two.


class Screened(NamedTuple):
    """Probes as the model of a single batch column takes them."""

    logits: np.ndarray  # Without the shifts of any crossed columns.
    used: np.ndarray
    removed: np.ndarray
    obstacles: np.ndarray

    def or_else(self, obstacles: np.ndarray) -> np.ndarray:
        return np.where(self.obstacles == "", obstacles, self.obstacles)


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
    crossing: Crossing | None = None

    @classmethod
    def of(cls, study: MethylationStudy, options: ProbeOptions, crossing: Crossing | None = None) -> "ProbeModel":
        design = study.design
        label = options.reference_batch
        return cls(
            design=design,
            scale=study.table.scale,
            reference=None if label is None else level_named(design.batch, label, "reference_batch"),
            mean_only=options.mean_only,
            as_published=options.as_published,
            blind=is_blind(options),
            screen=Screen.fit(study.table.logits, design, options, crossing),
            groups=alike_groups(design.batch, design.covariates),
            crossing=crossing,
        )

    def screened(self, logits: np.ndarray) -> Screened:
        used, removed = self.screen.by_column(logits)
        if self.crossing is None:
            return Screened(logits, used, removed[:, 0], no_obstacles(len(logits)))
        uncrossed, obstacles = self.crossing.remove(logits, used, removed[:, 1:])
        return Screened(uncrossed, used, removed[:, 0], obstacles)

    def clustered(self, logits: np.ndarray) -> np.ndarray:
        """Probes in separate clusters that neither batch nor covariates explain."""
        if self.scale == READS:  # Few reads cluster by nature.
            return np.zeros(len(logits), bool)
        return genotype_like(logits, self.groups)

    def finish(
        self, name: str, logits: np.ndarray, used: np.ndarray, obstacles: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells to move, and each probe's detail."""
        if self.mean_only:
            name += ", mean only"
        target = "pooled batches"
        if self.reference is not None:
            target = f"reference batch '{self.design.batch_labels[self.reference]}'"
        if self.crossing is not None:
            target += f"; also corrected for {listed(self.crossing.names)}"
        details = f"{name} with " + name_covariates(self.design, used) + f"; {target}"
        fitted = obstacles == ""
        clustered = self.clustered(logits)
        if self.as_published:
            details[clustered] += f"; {CLUSTERS}"
            moved = fitted
        else:  # Batches differ in genotype by chance, and that is no batch effect.
            details[clustered] = f"left alone: {CLUSTERS}"
            moved = fitted & ~clustered
        details[~fitted] = obstacles[~fitted]
        wordings: dict[str, str] = {}  # One copy of each, since there may be a million rows.
        details[:] = [wordings.setdefault(detail, detail) for detail in details]
        return moved[:, None] & ~np.isnan(logits) & (self.design.batch.values != self.reference), details


def alike_groups(batch: Variable, covariates: tuple[Variable, ...]) -> sparse.csr_matrix:
    """Groups by samples: each batch, split by its categorical covariates."""
    group = joint_groups([variable.values for variable in (batch, *covariates) if not variable.is_numeric])
    return sparse.csr_matrix((np.ones(len(group)), (group, np.arange(len(group)))))


def genotype_like(logits: np.ndarray, groups: sparse.csr_matrix) -> np.ndarray:
    """Probes in separate clusters that the `groups` do not explain."""
    zones = logits < _LOW_END, (logits > _MIDDLE_START) & (logits < _MIDDLE_END), logits > _HIGH_START
    counts = np.array([zone.sum(axis=1) for zone in zones])
    known = (~np.isnan(logits)).sum(axis=1)
    n_clusters = (counts >= np.maximum(2, _LEAST_CLUSTER * known)).sum(axis=0)
    found = (counts.sum(axis=0) >= _LEAST_IN_ZONES * known) & (n_clusters > 1)
    zones_in_group = np.sum([groups @ zone[found].T > 0 for zone in zones], axis=0)
    found[found] = (zones_in_group > 1).any(axis=0)
    return found

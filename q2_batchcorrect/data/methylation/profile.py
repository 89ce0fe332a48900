"""A methylation table as reports see it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.metrics.distances import euclidean
from q2_batchcorrect.metrics.prediction import MOST_FOREST_FEATURES, Predictors
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.linear_model import fill_with_batch_means
from q2_batchcorrect.stats.variables import Variable

DISTANCE = "M-values"
_BINS = 50


@dataclass(frozen=True)
class BetaProfile:
    """Euclidean distance between M-values, so that PCoA is PCA and R2 is the share of variance."""

    probes: Probes
    scale: str

    judged: ClassVar[tuple[str, ...]] = (DISTANCE,)
    biology_distance: ClassVar[str] = DISTANCE
    identity_distance: ClassVar[str] = DISTANCE
    axis: ClassVar[str] = "PC"
    unit: ClassVar[str] = "Beta value"
    log_scale: ClassVar[bool] = False
    test: ClassVar[str] = "F-tests on M-values"

    @property
    def feature_ids(self) -> pd.Index:
        return pd.Index(self.probes.ids, dtype=object)

    @property
    def values(self) -> np.ndarray:
        return self.probes.values

    def sharing(self, design: Design) -> "BetaProfile":
        return self

    def keeps_presence(self, other: "BetaProfile") -> bool:
        return False

    def like(self, values: np.ndarray) -> "BetaProfile":
        return replace(self, probes=replace(self.probes, values=values))

    def take(self, rows: np.ndarray) -> "BetaProfile":
        return self if len(rows) == self.probes.values.shape[1] else replace(self, probes=self.probes.samples(rows))

    @cached_property
    def logits(self) -> np.ndarray:
        return self.probes.logits(self.scale)

    @cached_property
    def centred(self) -> np.ndarray:
        """Samples by probes. A missing value counts as its probe's mean."""
        means = np.nansum(self.logits, axis=1) / (~np.isnan(self.logits)).sum(axis=1).clip(1)
        return np.nan_to_num(self.logits.T - means)

    def distances(self, names: Sequence[str] = judged) -> dict[str, np.ndarray]:
        return dict.fromkeys(names, euclidean(self.centred @ self.centred.T))

    def mixing_space(self) -> tuple[np.ndarray, np.ndarray | None]:
        return self.distances()[DISTANCE], None

    def predictors(self) -> Predictors:
        step = math.ceil(len(self.probes) / MOST_FOREST_FEATURES)
        return Predictors.of(self.centred[:, ::step])

    def p_values(self, design: Design, options: ThreadOptions) -> np.ndarray:
        return design.tests.p_values(fill_with_batch_means(self.logits, design.batch.values).T)

    def feature(self, index: int) -> np.ndarray:
        return expit(self.logits[index])

    def change_to(self, other: "BetaProfile") -> np.ndarray:
        return np.nan_to_num(abs(expit(other.logits) - expit(self.logits))).mean(axis=1)

    def sample_measures(self) -> dict[str, np.ndarray]:
        known = (~np.isnan(self.logits)).sum(axis=0)
        return {"mean beta": np.nansum(expit(self.logits), axis=0) / known.clip(1), "probes measured": known}

    def losses_to(self, other: "BetaProfile") -> dict[str, int]:
        before, after = np.isnan(self.logits), np.isnan(other.logits)
        return {"missing values filled": int((before & ~after).sum()), "values lost": int((after & ~before).sum())}

    def densities(self, batch: Variable) -> pd.DataFrame:
        """A column for each batch."""
        betas = expit(self.logits)
        edges = np.linspace(0, 1, _BINS + 1)
        densities = []
        for level in range(len(batch.sizes)):
            counts = np.histogram(betas[:, batch.values == level], edges)[0]
            densities.append(_BINS * counts / max(counts.sum(), 1))
        midpoints = edges[1:] - 1 / (2 * _BINS)
        return pd.DataFrame(densities, batch.levels, midpoints).T

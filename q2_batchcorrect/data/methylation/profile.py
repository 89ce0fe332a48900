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
from q2_batchcorrect.data.paired import Coverage, Logs, Paired
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.metrics.distances import euclidean
from q2_batchcorrect.metrics.prediction import MOST_FOREST_FEATURES, Predictors
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.linear_model import fill_with_batch_means
from q2_batchcorrect.stats.variables import Variable

DISTANCE = "M-values"
_BINS = 50
_VALUES_KEPT = 0.95  # A correction has no reason to mask more than a few values.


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
        """An exact 0 or 1 has no logit. It counts as its probe's most extreme other value, and so as no outlier."""
        logits = self.probes.logits(self.scale)
        if not self._exact.any():
            return logits
        inner = np.where(self._exact, np.nan, logits)
        bounded = logits.clip(np.fmin.reduce(inner, axis=1)[:, None], np.fmax.reduce(inner, axis=1)[:, None])
        return np.where(np.isnan(bounded), logits, bounded)

    @cached_property
    def betas(self) -> np.ndarray:
        """As the table has them, with any exact 0 and 1."""
        if self.probes.coverage is not None:
            return self.values / np.where(self.probes.coverage > 0, self.probes.coverage, np.nan)
        if self.scale == "m-values":
            return expit(self.logits)
        return self.values / 100 if self.scale == "percent" else self.values

    @cached_property
    def _exact(self) -> np.ndarray:
        whole = {"beta": 1, "percent": 100}.get(self.scale)
        if whole is None:
            return np.zeros(self.values.shape, bool)
        return (self.values == 0) | (self.values == whole)

    def masked_alike(self, other: "BetaProfile") -> tuple["BetaProfile", "BetaProfile"]:
        """Tools treat an exact 0 or 1 each in their own way, so those are left out too."""
        unknown = np.isnan(self.logits) | self._exact
        if not unknown.any():
            return self, other
        return self.like(np.where(unknown, np.nan, self.values)), other.like(np.where(unknown, np.nan, other.values))

    def paired_with(self, other: "BetaProfile", design: Design) -> Paired:
        return Paired.of_dense(self._logs, other._logs, design.batch.values)

    @property
    def _logs(self) -> Logs:
        if self.probes.coverage is None:
            return Logs(self.logits.T, np.zeros(self.logits.T.shape, np.float32))
        noise = 1 / (self.values + 1) + 1 / (self.probes.coverage - self.values + 1)
        return Logs(self.logits.T, noise.T)

    def coverage_in(self, other: "BetaProfile", design: Design) -> Coverage:
        """Filling a missing value is imputation, which is stated but is no fault."""
        before = ~np.isnan(self.logits)
        after = ~np.isnan(other.logits)
        return Coverage(
            noun="measured value",
            before=int(before.sum()),
            lost=int((before & ~after).sum()),
            invented=int((after & ~before).sum()),
            fewest=_VALUES_KEPT * before.sum() + (after & ~before).sum(),
            most=np.inf,
            erased=np.flatnonzero(before.any(axis=1) & ~after.any(axis=1)),
            spread=np.empty(0, int),
        )

    @cached_property
    def centred(self) -> np.ndarray:
        """Samples by probes. A missing value counts as its probe's mean."""
        means = np.nansum(self.logits, axis=1) / (~np.isnan(self.logits)).sum(axis=1).clip(1)
        return np.nan_to_num(self.logits.T - means)

    def distances(self, names: Sequence[str] = judged) -> dict[str, np.ndarray]:
        """Over the probes that both samples have, scaled up to all. A filled value would draw samples together."""
        products = self.centred @ self.centred.T
        known = (~np.isnan(self.logits.T)).astype(float)
        if known.all():
            return dict.fromkeys(names, euclidean(products))
        squares = self.centred**2 @ known.T
        in_both = known @ known.T
        means = (squares + squares.T - 2 * products).clip(0) / in_both.clip(1)
        means[in_both == 0] = means[in_both > 0].mean() if in_both.any() else 0
        np.fill_diagonal(means, 0)
        return dict.fromkeys(names, np.sqrt(means * len(self.probes)))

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
        return {
            "missing values filled": int((before & ~after).sum()),
            "values lost": int((after & ~before).sum()),
            "samples emptied": int((after.all(axis=0) & ~before.all(axis=0)).sum()),
        }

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

"""A corrected table of log-ratios, and the raw table's log-ratios to set beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.paired import Logs, Paired
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.metrics.distances import euclidean
from q2_batchcorrect.metrics.prediction import MOST_FOREST_FEATURES, Predictors
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.variables import Variable

DISTANCE = "Aitchison"
_PSEUDOCOUNTS = (0.5, 1, 0.1, 0.01, 0.001)  # In units of the table's smallest value.
_BASES = {"2": np.log(2), "10": np.log(10)}
_SAME_BASE = 0.03
_CELLS_TRIED = 500_000


@dataclass(frozen=True)
class RatioProfile:
    values: np.ndarray  # Samples by features, each sample centred.
    feature_ids: pd.Index
    reads: np.ndarray  # The raw table's, for its counting noise.

    judged: ClassVar[tuple[str, ...]] = (DISTANCE,)
    biology_distance: ClassVar[str] = DISTANCE
    identity_distance: ClassVar[str] = DISTANCE
    axis: ClassVar[str] = "PC"
    unit: ClassVar[str] = "Centred log-ratio"
    log_scale: ClassVar[bool] = False
    test: ClassVar[str] = "F-tests on log-ratios"

    def like(self, values: np.ndarray) -> "RatioProfile":
        return replace(self, values=values)

    def take(self, rows: np.ndarray) -> "RatioProfile":
        return replace(self, values=self.values[rows], reads=self.reads[rows])

    def sharing(self, design: Design) -> "RatioProfile":
        return self

    def distances(self, names: Sequence[str] = judged) -> dict[str, np.ndarray]:
        centred = self.values - self.values.mean(axis=0)
        return dict.fromkeys(names, euclidean(centred @ centred.T))

    def mixing_space(self) -> tuple[np.ndarray, np.ndarray | None]:
        return self.distances()[DISTANCE], None

    def predictors(self) -> Predictors:
        most_varied = np.argsort(-self.values.var(axis=0), kind="stable")[:MOST_FOREST_FEATURES]
        return Predictors.of(self.values[:, np.sort(most_varied)])

    def p_values(self, design: Design, options: ThreadOptions) -> np.ndarray:
        return design.tests.p_values(self.values)

    def feature(self, index: int) -> np.ndarray:
        return self.values[:, index]

    def sample_measures(self) -> dict[str, np.ndarray]:
        return {"spread of log-ratios": self.values.std(axis=1)}

    def densities(self, batch: Variable) -> pd.DataFrame:
        return pd.DataFrame()

    def keeps_presence(self, other: "RatioProfile") -> bool:
        return False

    def change_to(self, other: "RatioProfile") -> np.ndarray:
        change = other.values - self.values
        return abs(change - change.mean(axis=0)).mean(axis=0)

    def losses_to(self, other: "RatioProfile") -> dict[str, int]:
        return {}

    def coverage_in(self, other: "RatioProfile", design: Design) -> None:
        return None

    def masked_alike(self, other: "RatioProfile") -> tuple["RatioProfile", "RatioProfile"]:
        return self, other

    def paired_with(self, other: "RatioProfile", design: Design) -> Paired:
        change = other.values - self.values
        before = Logs(self.values, 1 / (self.reads + 1))
        # A value that fell would have had fewer reads.
        after = Logs(other.values, 1 / (self.reads * np.exp((change - change.mean(axis=0)).clip(max=0)) + 1))
        return Paired.of_dense(before, after, design.batch.values, has_levels=False)


def ratio_profiles(table: Table, ratios: np.ndarray, design: Design) -> tuple[RatioProfile, RatioProfile, str]:
    """The raw and the corrected profile, and a note.

    Tools differ in their pseudocount and their logarithm, and do not record them. Both are read from the table:
    they are those under which it best agrees with the raw one within batches.
    """
    abundances = table.values.toarray()
    ratios = _centred(ratios)
    tried = slice(None, None, max(1, ratios.size // _CELLS_TRIED))
    after = design.within_batches(ratios[:, tried]).ravel()
    shares = abundances / abundances.sum(axis=1, keepdims=True)
    fits = []
    for name, values in (("values", abundances), ("proportions", shares)):
        for pseudocount in np.multiply(_PSEUDOCOUNTS, values[values > 0].min()):
            before = design.within_batches(_centred(np.log(values + pseudocount))[:, tried]).ravel()
            agreement = before @ after / (np.linalg.norm(before) or 1)
            fits.append((agreement, before @ after / (before @ before or 1), name, values, pseudocount))
    _, slope, name, values, pseudocount = max(fits, key=lambda fit: fit[0])
    note = (
        "The corrected table holds log-ratios. It is compared with the centred log-ratios of the raw "
        f"{name} plus {pseudocount:.3g}, which it follows most closely."
    )
    for base, factor in _BASES.items():
        if abs(slope * factor - 1) < _SAME_BASE:
            ratios = ratios * factor
            note += f" Its logarithms were taken to be to base {base}."
    reads = abundances if table.holds_counts else shares * table.typical_depth
    raw = RatioProfile(_centred(np.log(values + pseudocount)), table.feature_ids, reads)
    return raw, raw.like(ratios), note


def _centred(logs: np.ndarray) -> np.ndarray:
    return logs - logs.mean(axis=1, keepdims=True)

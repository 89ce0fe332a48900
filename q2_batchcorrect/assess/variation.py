"""How much of the variation between samples each batch column and each covariate explain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.data.distances import read_square
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.metrics.permanova import Permanova, dispersion, first_alike, gower_in_place, permanova
from q2_batchcorrect.metrics.shuffled_sums import shuffle_cost
from q2_batchcorrect.parallel.threads import in_threads
from q2_batchcorrect.stats.shuffles import is_constant_within
from q2_batchcorrect.stats.variables import Variable

_MEANINGS = {
    "Bray-Curtis": "abundant features",
    SHARED: "abundance of the features that the batches share",
    "Aitchison": "log-ratios",
    "Jaccard": "presence/absence",
    "M-values": "variance across probes",
    "Unweighted UniFrac": "presence/absence of lineages",
    "Weighted UniFrac": "abundant lineages",
}
_MOST_WORK = 3e10  # Multiplications in one adjusted test. Past it, the test takes fewer permutations.
_FEWEST_PERMUTATIONS = 199
_MANY_SAMPLES = 1000  # Past it, the tests that no verdict rests on take the fewest.

Key = tuple[str, str]  # A table and a distance.
Distances = dict[str, np.ndarray]


@dataclass(frozen=True)
class Variation:
    sampling: Sampling
    inners: dict[Key, np.ndarray]
    adjusted: dict[str, dict[Key, Permanova]]  # By variable, given the others unless they leave nothing to test.
    permutations: int
    threads: int

    @classmethod
    def measure(
        cls, distances: dict[str, Distances], sampling: Sampling, permutations: int, threads: int
    ) -> "Variation":
        """The distances are used up: they become the inner products, which halves a report's memory."""
        matrices = {(table, name): each for table, own in distances.items() for name, each in own.items()}
        inners = dict(zip(matrices, in_threads(gower_in_place, matrices.values(), threads), strict=True))
        untested = cls(sampling, inners, {}, permutations, threads)
        return replace(untested, adjusted={term.name: untested._adjusted(term) for term in untested._terms})

    @cached_property
    def alone(self) -> dict[str, dict[Key, Permanova]]:
        if len(self._terms) < 2:
            return self.adjusted
        return {term.name: self._test(term, self._permutations_alone) for term in self._terms}

    @cached_property
    def spread(self) -> dict[Key, tuple[float, float]]:
        batch = self.sampling.design.batch
        if batch.is_constant:
            return {}
        sources = self.sampling.shuffles(batch, self.permutations)
        return dict(zip(self.inners, dispersion([*self.inners.values()], batch.values, sources), strict=True))

    @property
    def notes(self) -> list[str]:
        counts = {name: max(test.permutations for test in tests.values()) for name, tests in self.adjusted.items()}
        fewer = {name: count for name, count in counts.items() if 0 < count < self.permutations}
        notes = [f"The adjusted test of '{name}' uses {count} permutations." for name, count in fewer.items()]
        if len(self._terms) > 1 and self._permutations_alone < self.permutations:
            notes.append(
                f"In metrics.tsv, the tests of each variable alone use {self._permutations_alone} permutations."
            )
        return notes

    @property
    def tables(self) -> list[str]:
        return list(dict.fromkeys(table for table, _ in self.inners))

    @property
    def distances(self) -> list[str]:
        return list(dict.fromkeys(name for _, name in self.inners))

    @property
    def shown(self) -> list[Variable]:
        """The batch, and the variable of interest."""
        return [self.sampling.design.batch, *self.sampling.design.covariates[:1]]

    def metrics(self) -> list[tuple[str, str, str, str, float]]:
        rows = []
        for prefix, tests in (("", self.alone), ("adjusted ", self.adjusted)):
            for variable, own in tests.items():
                for (table, name), test in own.items():
                    values = {"R2": test.r2, "pseudo-F": test.pseudo_f, "p": test.p_value, "chance R2": test.chance}
                    rows += [(table, variable, prefix + metric, name, value) for metric, value in values.items()]
        for (table, name), (statistic, p_value) in self.spread.items():
            batch = self.sampling.design.batch.name
            rows += [(table, batch, "dispersion F", name, statistic), (table, batch, "dispersion p", name, p_value)]
        return rows

    @property
    def batch_columns(self) -> list[Variable]:
        """Those that were measured: each has an entry in `adjusted`."""
        return [each for each in self.sampling.design.batch_columns if not each.is_constant]

    @property
    def _terms(self) -> list[Variable]:
        return [*self.batch_columns, *(each for each in self.sampling.design.covariates if not each.is_constant)]

    @property
    def _permutations_alone(self) -> int:
        is_large = len(self.sampling.rows) > _MANY_SAMPLES
        return min(self.permutations, _FEWEST_PERMUTATIONS) if is_large else self.permutations

    def _others(self, term: Variable) -> list[Variable]:
        """What a term is adjusted for. Runs within studies would leave nothing of the studies, so they are left out."""
        others = [each for each in self._terms if each is not term]
        batches = [each.name for each in self.batch_columns]
        if term.name not in batches:
            return others
        return [each for each in others if not (each.name in batches and is_constant_within(term.values, each.values))]

    def _adjusted(self, term: Variable) -> dict[Key, Permanova]:
        tests = self._test(term, self.permutations, self._others(term))
        return self._test(term, self.permutations) if np.isnan(next(iter(tests.values())).p_value) else tests

    def _test(self, term: Variable, count: int, given: Sequence[Variable] = ()) -> dict[Key, Permanova]:
        sources = self.sampling.shuffles(term, count)
        if given:
            affordable = int(_MOST_WORK / len(term.values) ** 2 / shuffle_cost(term, given, sources))
            sources = sources[: max(_FEWEST_PERMUTATIONS, affordable)]
        matrices = [*self.inners.values()]
        firsts = first_alike(matrices)
        distinct = sorted(set(firsts))
        tests = permanova([matrices[place] for place in distinct], term, sources, given, self.threads)
        return {key: tests[distinct.index(first)] for key, first in zip(self.inners, firsts, strict=True)}


def explained(distance: str) -> str:
    return f"{distance} ({_MEANINGS[distance]})" if distance in _MEANINGS else distance


def judged_distances(variation: Variation, core: tuple[str, ...]) -> list[str]:
    """Canberra and Manhattan are shown but not judged: they repeat Jaccard and Bray-Curtis."""
    return [name for name in variation.distances if name in core or name not in ("Canberra", "Manhattan")]


def own_distances(given: Any, ids: pd.Index) -> dict[str, np.ndarray]:
    """The user's distance matrices (scikit-bio's or DataFrames; one, a list or a dict) for these samples."""
    if not isinstance(given, dict):
        several = [] if given is None else given if isinstance(given, list | tuple) else [given]
        given = {f"Your distance {number}": each for number, each in enumerate(several, start=1)}
    matrices = {}
    for name, each in given.items():
        own_ids, matrix = read_square(each, str(name))
        missing = ids.difference(own_ids)
        if len(missing):
            raise InputError(
                f"{name} lacks {counted(len(missing), 'sample')} of the table: {listed(missing)}. "
                "Filter the table to the samples that the distances cover."
            )
        rows = own_ids.get_indexer(ids)
        matrices[str(name)] = matrix[np.ix_(rows, rows)].astype(float, copy=False)
    return matrices

"""How much of the variation between samples the batch and each covariate explain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.data.distances import read_square
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.metrics.permanova import Permanova, dispersion, gower, permanova, principal_coordinates
from q2_batchcorrect.parallel.threads import in_threads
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Numbers, Part, Plot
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
        return cls(sampling, {}, {}, permutations, threads).adding(distances)

    def adding(self, distances: dict[str, Distances]) -> "Variation":
        """With more tables, which meet the same permutations."""
        matrices = {(table, name): each for table, own in distances.items() for name, each in own.items()}
        inners, adjusted = dict(zip(matrices, in_threads(gower, matrices.values(), self.threads), strict=True)), {}
        for term in self._terms:
            tests = self._test(inners, term, [each for each in self._terms if each is not term])
            tests = self._test(inners, term) if np.isnan(next(iter(tests.values())).p_value) else tests
            adjusted[term.name] = self.adjusted.get(term.name, {}) | tests
        return replace(self, inners=self.inners | inners, adjusted=adjusted)

    @cached_property
    def alone(self) -> dict[str, dict[Key, Permanova]]:
        several = len(self._terms) > 1
        return {term.name: self._test(self.inners, term) for term in self._terms} if several else self.adjusted

    @cached_property
    def spread(self) -> dict[Key, tuple[float, float]]:
        batch = self.sampling.design.batch
        if batch.is_constant:
            return {}
        test = partial(dispersion, groups=batch.values, sources=self.sampling.shuffles(batch, self.permutations))
        return {key: test(inner) for key, inner in self.inners.items()}

    @property
    def notes(self) -> list[str]:
        counts = {term.name: self._affordable(term) for term in self._terms if len(self._terms) > 1}
        fewer = {name: count for name, count in counts.items() if count < self.permutations}
        return [f"The adjusted test of '{name}' uses {count} permutations." for name, count in fewer.items()]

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

    def summary(self) -> list[Part]:
        columns: dict[tuple[str, str], dict[str, float]] = {}
        for variable, tests in self.adjusted.items():
            for (table, name), test in tests.items():
                label = f" {table}" if len(self.tables) > 1 else ""
                own = {f"R2{label}": test.r2, f"p{label}": test.p_value, f"chance{label}": test.chance}
                own[f"R2 alone{label}"] = self.alone[variable][table, name].r2
                columns.setdefault((variable, name), {}).update(own)
        frame = pd.DataFrame([{"variable": key[0], "distance": key[1], **own} for key, own in columns.items()])
        shown = {each.name: self.adjusted[each.name] for each in self.shown if each.name in self.adjusted}
        panels = {name: self._by_distance(tests, "r2") for name, tests in shown.items()}
        chance = {name: self._by_distance(tests, "chance").iloc[:, -1] for name, tests in shown.items()}
        draw = partial(figures.bars, panels=panels, label="Share of variation explained (R2)", marks=chance)
        caption = "PERMANOVA of each variable, adjusted for the others. Chance is the R2 of shuffled labels."
        return [Plot("variation", draw, caption), Numbers("permanova", frame, caption, most_rows=21)] if panels else []

    def ordinations(self, axis: str) -> list[Part]:
        return [
            Plot(
                f"ordination-{number}",
                partial(self._draw_ordination, name=name, axis=axis),
                f"{explained(name)}. Ellipses hold 95% of a group.",
            )
            for number, name in enumerate((name for name in self.distances if name != SHARED), start=1)
        ]

    def _draw_ordination(self, figure: Any, name: str, axis: str) -> None:
        panels = {table: principal_coordinates(self.inners[table, name]) for table in self.tables}
        figures.ordination(figure, panels, self.shown, axis)

    @property
    def _terms(self) -> list[Variable]:
        return [each for each in (self.sampling.design.batch, *self.sampling.design.covariates) if not each.is_constant]

    def _affordable(self, term: Variable) -> int:
        return max(_FEWEST_PERMUTATIONS, int(_MOST_WORK / len(term.values) ** 2 / term.matrix().shape[1]))

    def _test(
        self, inners: dict[Key, np.ndarray], term: Variable, given: Sequence[Variable] = ()
    ) -> dict[Key, Permanova]:
        sources = self.sampling.shuffles(term, self.permutations)[: self._affordable(term) if given else None]
        return dict(zip(inners, permanova([*inners.values()], term, sources, given, self.threads), strict=True))

    def _by_distance(self, tests: dict[Key, Permanova], attribute: str) -> pd.DataFrame:
        values = [[getattr(tests[table, name], attribute) for table in self.tables] for name in self.distances]
        return pd.DataFrame(values, self.distances, self.tables)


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
        matrices[str(name)] = matrix[np.ix_(rows, rows)]
    return matrices

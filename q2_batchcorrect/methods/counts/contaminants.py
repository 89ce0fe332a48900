"""Correct a table around its likely contaminants.

A contaminant is added to a batch, where a bias multiplies. Evening it out would give it to the clean batches, and its
reads would distort every other feature's share. So a method never sees it, and it goes back with the share that it had.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.controls import Controls
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios
from q2_batchcorrect.methods.counts.selecting import select
from q2_batchcorrect.metrics.distances import PSEUDOCOUNT
from q2_batchcorrect.stats.shares import sample_totals

AnyCorrected = TypeVar("AnyCorrected", bound=Corrected | CorrectedRatios)

LIKELY_CONTAMINANT = "likely contaminant"


class Hold(NamedTuple):
    contaminants: dict[str, str]  # The evidence for each.
    samples: np.ndarray | None = None  # A mask, or None for all.

    def features(self, table: Table) -> np.ndarray:
        return table.feature_ids.isin(list(self.contaminants))


@dataclass(frozen=True)
class Held:
    """Some features of some samples, taken out of a table."""

    rest: Table
    reads: sparse.csc_matrix
    holds: Sequence[Hold]
    emptied: np.ndarray  # The samples that had nothing else.

    @classmethod
    def of(cls, table: Table, holds: Sequence[Hold]) -> "Held":
        holds = [hold for hold in holds if hold.features(table).any()]
        if not holds:
            return cls(table, sparse.csc_matrix(table.values.shape), holds, np.zeros(len(table.sample_ids), bool))
        rest = _without(table.values, table, holds)
        reads = (table.values - rest).tocsc()
        emptied = rest.getnnz(axis=1) == 0
        if emptied.any():  # No method takes an empty sample, so one read stands in until the sample goes back whole.
            rows = np.flatnonzero(emptied)
            commonest = np.full(len(rows), rest.getnnz(axis=0).argmax())
            read = 1.0 if table.holds_counts else np.median(table.totals) / table.typical_depth
            rest = rest + sparse.csc_matrix((np.full(len(rows), read), (rows, commonest)), rest.shape)
        return cls(replace(table, values=rest), reads, holds, emptied)

    def put_back(self, corrected: AnyCorrected) -> AnyCorrected:
        """`corrected` is of the rest."""
        if not self.holds:
            return corrected
        features = np.any([hold.features(self.rest) for hold in self.holds], axis=0)
        if isinstance(corrected, CorrectedRatios):
            log_ratios = partial(_log_ratios, corrected, self.reads, features)
            return cast(AnyCorrected, replace(corrected.then(self.put_back), log_ratios=log_ratios))
        if corrected.kept is not None:  # On a new scale, they cannot be left as they were.
            values = corrected.values[:, ~features[corrected.kept]]
            narrowed = replace(corrected, values=values, kept=corrected.kept & ~features)
            return cast(AnyCorrected, _named(narrowed, self.rest, self.holds, "left out"))
        whole = replace(corrected, values=self._with_reads(corrected.values))
        return cast(AnyCorrected, _named(whole, self.rest, self.holds, "it keeps its share of each sample"))

    def _with_reads(self, values: sparse.csc_matrix) -> sparse.csc_matrix:
        """A sample that was brought to another depth takes its held reads along."""
        factors = np.where(self.emptied, 1, sample_totals(values) / self.rest.totals)
        reads = self.reads.copy()
        reads.data *= np.where(np.isclose(factors, 1, rtol=1e-9), 1, factors)[reads.indices]
        if self.rest.holds_counts:
            reads.data = reads.data.round().clip(1)
        return (select(_without(values, self.rest, self.holds), ~self.emptied) + reads).tocsc()


def _without(values: sparse.csc_matrix, table: Table, holds: Sequence[Hold]) -> sparse.csc_matrix:
    for hold in holds:
        values = (values - select(values, hold.samples, hold.features(table))).tocsc()
    return values


def without_contaminants(study: CountStudy) -> CountStudy:
    if not study.controls.evidence:
        return study
    return replace(study, table=Held.of(study.table, [Hold(study.controls.contaminants)]).rest, controls=Controls())


def correct_study(correct: Callable[[CountStudy, Any], AnyCorrected], study: CountStudy, options: Any) -> AnyCorrected:
    """Run a method. As published it corrects contaminants too, and they are only named."""
    holds = [Hold(study.controls.contaminants)]

    def run(table: Table) -> AnyCorrected:
        return correct(replace(study, table=table, controls=Controls()), options)

    if not study.controls.evidence:
        return correct(study, options)
    if getattr(options, "as_published", False):
        return _named(run(study.table), study.table, holds, "as published, it is corrected too, which can spread it")
    held = Held.of(study.table, holds)
    return held.put_back(run(held.rest))


def _named(corrected: AnyCorrected, table: Table, holds: Sequence[Hold], fate: str) -> AnyCorrected:
    if isinstance(corrected, CorrectedRatios):
        return cast(AnyCorrected, corrected.then(partial(_named, table=table, holds=holds, fate=fate)))
    details = corrected.details.astype(object)
    for hold in holds:
        where = "" if hold.samples is None else " of that batch"
        for place in np.flatnonzero(hold.features(table)):
            details[place] = f"{LIKELY_CONTAMINANT}: {hold.contaminants[table.feature_ids[place]]}; {fate}{where}"
    return cast(AnyCorrected, replace(corrected, details=details))


def _log_ratios(corrected: CorrectedRatios, reads: sparse.csc_matrix, features: np.ndarray) -> np.ndarray:
    """The method gave these features the log-ratio of no reads."""
    ratios = corrected.log_ratios().copy(order="K")
    logs = np.log1p(reads[:, features].toarray() / PSEUDOCOUNT)
    ratios[:, features] += logs - logs.mean(axis=0) if corrected.centred else logs
    return ratios

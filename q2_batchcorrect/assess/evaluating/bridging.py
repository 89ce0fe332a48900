"""Judge a correction by its replicates, which tell a batch effect from a difference between the batches' specimens."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.judging import Judgement
from q2_batchcorrect.assess.evaluating.losses import judge_replicates
from q2_batchcorrect.design.links import NO_SPECIMEN
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import counted
from q2_batchcorrect.metrics.replicates import Crossing
from q2_batchcorrect.parallel.blocks import evenly_spaced
from q2_batchcorrect.report.parts import Finding

Change = tuple[np.ndarray, np.ndarray]  # Distances before and after.
# From rows to their change: by the distance that judges replicates, and that which judges batches.
Measure = Callable[[np.ndarray], tuple[Change, Change]]

_TOO_FEW = "too few real specimens link them to check that"
_MOST_SPECIMENS = 300
_MOST_OTHERS = 200
_LITTLE_LEFT = 0.1  # Of the difference between the corrected batches, the share that replicates may show too.


@dataclass(frozen=True)
class Bridging:
    replicates: Judgement
    is_settled: bool = False  # The replicates link every batch, and show no bias to speak of.
    bias_left: float = np.nan  # Of what they showed in the raw table.
    gap: str = ""  # A clause, if replicates informed the fit and show no fault, but do not settle it.

    @classmethod
    def of(cls, design: Design, measure: Measure, distance: str, is_held_out: bool) -> "Bridging":
        """If `is_held_out`, each specimen was corrected by a fit that did not take it for a replicate."""
        assert design.roles.links is not None
        found = cls._measured(design, measure, distance, is_held_out)
        return replace(found, replicates=replace(found.replicates, remark=" ".join(design.roles.links.cautions)))

    @classmethod
    def _measured(cls, design: Design, measure: Measure, distance: str, is_held_out: bool) -> "Bridging":
        whole = design
        design = design.without_mocks
        links = design.roles.links
        assert links is not None
        specimens = links.checkable(design.batch_columns) if is_held_out else links.spanning(design.batch)
        codes = np.unique(specimens[specimens != NO_SPECIMEN])
        if not len(codes):
            is_linked = len(whole.linked.batch.sizes) < len(design.batch.sizes)
            return cls(_unchecked(is_linked), gap=_TOO_FEW if is_linked and is_held_out else "")
        specimens = np.where(np.isin(specimens, codes[evenly_spaced(len(codes), _MOST_SPECIMENS)]), specimens, -1)
        others = np.flatnonzero(specimens == NO_SPECIMEN)
        if len(others) > _MOST_OTHERS:
            others = others[evenly_spaced(len(others), _MOST_OTHERS)]
        rows = np.union1d(np.flatnonzero(specimens != NO_SPECIMEN), others)
        for_replicates, for_batches = measure(rows)
        specimens = specimens[rows]
        judgement = judge_replicates(*for_replicates, specimens, design.batch.values[rows], distance)
        if is_held_out:
            judgement = _held_out(judgement, links.name, len(codes), distance)

        indicators = design.indicators.T.tocsr()[rows].toarray()
        repeats = np.flatnonzero(specimens != NO_SPECIMEN)
        crossing = Crossing.of(specimens[repeats], indicators[repeats])
        if not crossing.rank or not crossing.spare:
            return cls(judgement, gap=_TOO_FEW if is_held_out else "")
        before, after = (crossing.variances(each[np.ix_(repeats, repeats)] ** 2 / -2)[0] for each in for_batches)
        between = Crossing.of(np.zeros(len(rows)), indicators).variances(for_batches[1] ** 2 / -2)[0]
        is_small = after <= max((1 - thresholds.ABUNDANCE_REMOVED) * before, _LITTLE_LEFT * between)
        links_all = crossing.rank == len(design.batch.sizes) - 1
        bias_left = float(np.clip(after / before, 0, 1)) if before > 0 else np.nan
        agrees = bool(is_small and not judgement.harm)
        if agrees and (design.other_batches or not links_all):
            return cls(judgement, gap="the replicates agree, but do not speak for every batch")
        return cls(judgement, agrees, bias_left)

    def on_batches(self, batch: Judgement) -> Judgement:
        """Batches that hold different populations should still differ."""
        if batch.finding.passed or not (self.is_settled or self.gap):
            return batch
        if self.gap:
            doubt = f"the batches still differ, which may lie in their specimens, and {self.gap}"
            return replace(batch, finding=replace(batch.finding, passed=None), harm="", shortfall="", doubt=doubt)
        remark = (
            "The batches still differ, but replicates run in them do not, so that difference lies in the specimens "
            "and was rightly left."
        )
        finding = replace(
            batch.finding,
            passed=True,
            answer=f"{batch.finding.answer} {remark}",
            rule=f"{batch.finding.rule} Or else replicates have lost {thresholds.ABUNDANCE_REMOVED:.0%} of their "
            f"difference between batches, or show under {_LITTLE_LEFT:.0%} of the difference that is left.",
        )
        return replace(batch, finding=finding, value=1 - self.bias_left, harm="", shortfall="", remark=remark)

    def on_biology(self, biology: Judgement, design: Design) -> Judgement:
        """For distances. A covariate that the batches determine has no R2 of its own to compare."""
        if not design.covariates or design.covariates[0].name in {each.name for each in design.estimable.covariates}:
            return biology
        name = design.covariates[0].name
        rule = "The batches determine this covariate, so replicates left out of the fit must show no batch effect."
        if self.is_settled:
            answer = f"Only what replicates show too was removed, so the effect of '{name}' is left."
            return Judgement(Finding(biology.finding.question, True, answer, rule), np.nan)
        doubt = f"the batches determine '{name}', and the replicates do not show that only their effect was removed"
        answer = f"The effect of '{name}' cannot be told from that of the batches."
        return Judgement(Finding(biology.finding.question, None, answer, rule), np.nan, doubt=doubt)


def _held_out(judgement: Judgement, column: str, n_specimens: int, distance: str) -> Judgement:
    how = f"Each of the {counted(n_specimens, 'specimen')} was corrected by a fit that did not use it as a replicate."
    finding = replace(judgement.finding, answer=f"{judgement.finding.answer} {how}")
    row = ("corrected", column, "held-out replicate ratio", distance, judgement.value)
    return replace(judgement, finding=finding, rows=(row,))


def _unchecked(is_linked: bool) -> Judgement:
    answer = "No specimen was repeated in another batch."
    if is_linked:
        answer = "Each link rests on one specimen or on mocks, so no specimen could be left out of the fit to check it."
    return Judgement(Finding("Replicates still agree?", None, answer, "Needs replicates that link batches."), np.nan)

"""Does a classifier carry to a batch that it has never seen, and does the correction help it?"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.validating.carrying import (
    Carry,
    Effect,
    Evidence,
    count_informative,
    is_steady,
    overall_effect,
)
from q2_batchcorrect.assess.validating.held_out import (
    FOREST,
    LINEAR,
    MODELS,
    WITHIN,
    HeldOut,
    HoldOut,
    leave_batches_out,
)
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.errors import InputError, counted
from q2_batchcorrect.metrics.skill import CHANCE_AUC, Estimate
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.options import ReportOptions
from q2_batchcorrect.stats.variables import Variable

_TREES = (300, 1200, 4800)  # A close call gets the next size of forest.
_MOST_FOR_LARGEST = 3000  # Samples times batches. Past it, the largest forest takes too long.
_METRIC_PREFIXES = {FOREST: "", LINEAR: "linear "}
_CARRIES = {
    Carry.YES: "{who} carries to a new batch",
    Carry.PARTLY: "{who} carries to a new batch, but does worse there than within one",
    Carry.NO: "{who} does not carry to a new batch",
    Carry.UNKNOWN: "this study cannot tell whether {who} carries to a new batch",
}
_BOTH_CARRY = {
    Carry.YES: "both a random forest and a linear model carry to a new batch",
    Carry.PARTLY: "both a random forest and a linear model carry to a new batch, but do worse there than within one",
    Carry.NO: "neither a random forest nor a linear model carries to a new batch",
    Carry.UNKNOWN: "this study cannot tell whether a random forest or a linear model carries to a new batch",
}
_EFFECTS = {
    Effect.HELPS: "The correction helps prediction.",
    Effect.HURTS: "The correction hurts prediction.",
    Effect.TIES: "The correction makes little difference to prediction.",
    Effect.UNKNOWN: "This study cannot tell whether the correction helps or hurts.",
}

Row = tuple[str, str, str, str, float]


def validate(study: Study, options: ReportOptions, hold_out: HoldOut) -> Report:
    if not study.design.covariates:
        raise InputError("validate needs something to predict. Name it as the first of the covariates.")
    target = study.design.covariates[0]
    is_small = len(target.values) * len(study.design.batch_labels) <= _MOST_FOR_LARGEST
    for trees in _TREES if is_small else _TREES[:-1]:
        batches, skipped = leave_batches_out(study, options, hold_out, trees)
        if is_steady(batches, [Evidence.of(batches, LINEAR)]):
            break

    evidence = {model: Evidence.of(batches, model) for model in MODELS}
    scores = {model: _scores(batches, model) for model in MODELS}
    findings = [_carry_finding(model, evidence[model], scores[model], target) for model in MODELS]
    findings += [_effect_finding(model, evidence[model], scores[model], target) for model in MODELS]
    carries = any(each.carry in (Carry.YES, Carry.PARTLY) for each in evidence.values())
    passed = carries and overall_effect([*evidence.values()]) != Effect.HURTS
    rows = [row for model in MODELS for row in _metrics(model, evidence[model], scores[model], target)]
    notes = [*study.notes, *skipped]
    if any((FOREST, WITHIN) not in batch.predicted for batch in batches):
        notes.append("A batch with no score within it is too small to cross-validate.")
    verdict = f"{_headline(evidence, batches, target)} {_summary(scores, target)}"
    sections = [Section("Leave one batch out", _parts(scores, target, trees))]
    return Report(passed, verdict, ACTIONS["validate"].title, tidy(rows), findings, notes, sections)


def _metric(target: Variable) -> str:
    return "RMSE" if target.is_numeric else "AUC"


def _scores(batches: Sequence[HeldOut], model: str) -> pd.DataFrame:
    """Batches by tables."""
    scores = {
        batch.label: {table: predicted.score for (name, table), predicted in batch.predicted.items() if name == model}
        for batch in batches
    }
    return pd.DataFrame.from_dict(scores, orient="index").rename_axis("held-out batch")


def _headline(evidence: dict[str, Evidence], batches: Sequence[HeldOut], target: Variable) -> str:
    forest, linear = evidence[FOREST], evidence[LINEAR]
    if forest.is_too_small:
        return (
            f"Cannot tell: the study is too small to show whether '{target.name}' can be predicted in a new batch. "
            f"The held-out batches give {counted(count_informative(batches), 'independent comparison')}, and "
            f"{thresholds.FEWEST_PREDICTED} are needed."
        )
    if forest.carry == linear.carry:
        carrying = _BOTH_CARRY[forest.carry]
    else:
        carrying = "; ".join(_CARRIES[evidence[model].carry].format(who=f"a {model}") for model in MODELS)
    return f"For '{target.name}', {carrying}. {_EFFECTS[overall_effect([forest, linear])]}"


def _summary(scores: dict[str, pd.DataFrame], target: Variable) -> str:
    means = [
        f"{frame['corrected'].mean():.2f} corrected and {frame['raw'].mean():.2f} raw for the {model}"
        for model, frame in scores.items()
    ]
    return f"Mean {_metric(target)} on held-out batches is {', and '.join(means)}."


def _difference(estimate: Estimate, target: Variable) -> str:
    form = "+.1%" if target.is_numeric else "+.3f"
    return f"{estimate.value:{form}} (95% interval {estimate.low:{form}} to {estimate.high:{form}})"


def _limit(value: float, target: Variable) -> str:
    return f"{value:.0%}" if target.is_numeric else str(value)


def _carry_finding(model: str, evidence: Evidence, scores: pd.DataFrame, target: Variable) -> Finding:
    skill = evidence.corrected
    mean = scores["corrected"].mean()
    if target.is_numeric:
        answer = f"Held-out RMSE is {mean:.3g}. Its gain on guessing the mean is {_difference(skill, target)}."
    else:
        low, high = np.clip(CHANCE_AUC + np.array([skill.low, skill.high]), 0, 1)
        answer = f"Held-out AUC is {mean:.2f} (95% interval {low:.2f} to {high:.2f}), where chance gives {CHANCE_AUC}."
    if evidence.loss is not None:
        within = format(scores[WITHIN].mean(), ".3g" if target.is_numeric else ".2f")
        answer += f" Trained within the batch, it is {within}: an advantage of {_difference(evidence.loss, target)}."
    rule = (
        "Yes, if the interval lies above chance, on the corrected table. Otherwise no, if it ends less than "
        f"{_limit(thresholds.USEFUL_SKILL, target)} above chance, or if training within the batch is surely better."
    )
    passed = None if evidence.carry == Carry.UNKNOWN else evidence.carry != Carry.NO
    return Finding(
        f"Does a {model} carry to a new batch?", passed, f"{evidence.carry.value.capitalize()}. {answer}", rule
    )


def _effect_finding(model: str, evidence: Evidence, scores: pd.DataFrame, target: Variable) -> Finding:
    answer = (
        f"{evidence.effect.value.capitalize()}. Held-out {_metric(target)} is {scores['corrected'].mean():.3g} "
        f"corrected and {scores['raw'].mean():.3g} raw: a gain of {_difference(evidence.gain, target)}."
    )
    rule = (
        f"Helps or hurts, if the interval excludes zero and the difference is over "
        f"{_limit(thresholds.PREDICTION_MARGIN, target)}. Ties, if it lies within "
        f"{_limit(thresholds.PREDICTION_TIE, target)} of zero."
    )
    passed = None if evidence.effect == Effect.UNKNOWN else evidence.effect != Effect.HURTS
    return Finding(f"Is the {model} at least as good with the correction?", passed, answer, rule)


def _metrics(model: str, evidence: Evidence, scores: pd.DataFrame, target: Variable) -> list[Row]:
    prefix = _METRIC_PREFIXES[model]
    rows: list[Row] = []
    for column, values in scores.items():
        table, place = ("raw", "within-batch") if column == WITHIN else (str(column), "held-out")
        name = f"{place} {_metric(target)}"
        rows += [(table, str(label), prefix + name, "", value) for label, value in values.dropna().items()]
        rows.append((table, target.name, f"{prefix}mean {name}", "", values.mean()))
    estimates = [
        ("raw", "gain on chance", evidence.raw),
        ("corrected", "gain on chance", evidence.corrected),
        ("corrected", "gain on raw", evidence.gain),
        ("corrected", "within-batch advantage", evidence.loss),
    ]
    for table, name, estimate in estimates:
        if estimate is not None:
            ends = {"": estimate.value, " low": estimate.low, " high": estimate.high}
            rows += [(table, target.name, prefix + name + end, "", value) for end, value in ends.items()]
    return rows


def _parts(scores: dict[str, pd.DataFrame], target: Variable, trees: int) -> list[Part]:
    metric = _metric(target)
    marks = None if target.is_numeric else {model: pd.Series(CHANCE_AUC, scores[model].index) for model in MODELS}
    return [
        f"For each batch in turn, the correction and two models for '{target.name}' were fitted to the other batches: "
        f"a random forest of {trees:,} trees, and ridge regression. The batch was then corrected without its labels, "
        "and predicted. For comparison, each model was also cross-validated within the batch, on the raw table.",
        "The intervals are for the mean of these batches. A batch unlike any of them may do worse.",
        Plot("held-out", partial(figures.bars, panels=scores, label=metric, marks=marks), f"{metric} in each batch."),
        Numbers("held-out", scores[FOREST], f"The random forest's {metric} in each batch."),
        Numbers("held-out-linear", scores[LINEAR], f"The linear model's {metric} in each batch."),
    ]

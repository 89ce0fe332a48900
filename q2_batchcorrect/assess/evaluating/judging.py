"""The questions asked of a correction, and the verdict that follows."""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.nouns import FEATURES, Nouns
from q2_batchcorrect.assess.variation import Variation, explained
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import counted
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.metrics.permanova import Permanova
from q2_batchcorrect.report.parts import CANNOT_TELL, Finding
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.shuffles import is_constant_within

Row = tuple[str, str, str, str, float]  # Of a report's metrics.

DETECTION = (
    "The batches still differ in which features they detect, and so in richness, presence/absence and "
    "log-ratios. To ordinate or cluster by those, use correct_distances. For one table with "
    "detection evened out, use correct with zeros set to trim."
)


@dataclass(frozen=True)
class Judgement:
    finding: Finding
    value: float
    harm: str = ""  # A clause, if the table is worse than it was.
    shortfall: str = ""  # A clause, if it is better but not enough.
    remark: str = ""  # A sentence for the verdict, which does not decide it.
    subject: str = ""  # What was judged.
    cost: str = ""  # A clause, if the table is better but has lost something that matters.
    doubt: str = ""  # A clause, if the study cannot answer.
    rows: tuple[Row, ...] = ()


def share_removed(before: Permanova, after: Permanova, one_of_several: bool) -> float:
    """Of the batch R2 above chance; NaN if there was none to speak of.

    Removing another column's effect shrinks the whole, and would make this one's remainder seem larger. So one of
    several is measured against what the other terms leave, as if it were the study's only column.
    """
    if not before.p_value <= thresholds.EFFECT_P:
        return np.nan
    left = (after.r2 - after.chance) / (before.r2 - before.chance)
    return 1 - (left * before.room / after.room if one_of_several else left)


def judge_batch(variation: Variation, table: str, distances: list[str], presence_kept: bool = False) -> Judgement:
    """A table whose presence is untouched must be rid of the batch in abundance, and no worse by any distance."""
    names = [each.name for each in variation.batch_columns]
    columns = [_judge_column(variation, name, table, distances, presence_kept) for name in names]
    if len(columns) == 1:
        return columns[0]
    answer = " ".join(f"For '{name}': {each.finding.answer}" for name, each in zip(names, columns, strict=True))
    return replace(
        columns[0],
        finding=replace(columns[0].finding, passed=all(each.finding.passed for each in columns), answer=answer),
        value=min((each.value for each in columns if not np.isnan(each.value)), default=np.nan),
        harm="; ".join(each.harm for each in columns if each.harm),
        shortfall="; ".join(each.shortfall for each in columns if each.shortfall),
    )


def _judge_column(
    variation: Variation, column: str, table: str, distances: list[str], presence_kept: bool
) -> Judgement:
    tests = variation.adjusted[column]
    whose = f" of '{column}'" if len(variation.batch_columns) > 1 else ""
    pairs = {name: (tests["raw", name], tests[table, name]) for name in distances}
    judged = [SHARED] if presence_kept else [name for name in distances if name != SHARED]
    needed = thresholds.ABUNDANCE_REMOVED if presence_kept else thresholds.BATCH_REMOVED
    removed = {name: share_removed(*pairs[name], one_of_several=bool(whose)) for name in judged}
    real = [name for name, (_, after) in pairs.items() if after.p_value <= thresholds.EFFECT_P]
    grown = [name for name in real if pairs[name][1].r2 > thresholds.BATCH_WORSE * pairs[name][0].r2]
    if whose:  # One column's share grows when another's effect is removed, so it must grow against the noise too.
        grown = [name for name in grown if pairs[name][1].pseudo_f > thresholds.COLUMN_WORSE * pairs[name][0].pseudo_f]
    grown = [name for name in grown if name != SHARED or "Bray-Curtis" not in grown]
    # A remainder that is only suggestive still counts where most of the effect is left.
    suggestive = [name for name in judged if pairs[name][1].p_value <= thresholds.SIGNIFICANT]
    left = [name for name in suggestive if removed[name] < (needed if name in real else thresholds.MOSTLY_REMOVED)]
    changes = {name: f"{before.r2:.3f} to {after.r2:.3f}" for name, (before, after) in pairs.items()}
    finding = Finding(
        "Batch effect on abundance removed?" if presence_kept else "Batch effect removed?",
        not grown and not left,
        "Batch R2 went from " + "; ".join(f"{changes[name]} by {name}" for name in judged) + ".",
        f"By {explained(SHARED) if presence_kept else 'each distance'}, {needed:.0%} of the R2 above chance is gone, "
        f"or what is left has p > {thresholds.EFFECT_P} (p > {thresholds.SIGNIFICANT}, if over half is left). "
        f"Worse if it grew by over {thresholds.BATCH_WORSE - 1:.0%}."
        + (whose and " Each column is measured against the variation that the other variables leave."),
    )
    harm = "; by ".join(f"{explained(name)}, from R2 {changes[name]}" for name in grown)
    shortfall = "; by ".join(f"{explained(name)}, with {max(removed[name], 0):.0%} removed" for name in left)
    least = min((share for share in removed.values() if not np.isnan(share)), default=np.nan)
    return Judgement(
        finding,
        least,
        harm and f"the batch effect{whose} grew by {harm}",
        shortfall and f"a batch effect{whose} remains by {shortfall}",
        subject="the batch effect on abundance" if presence_kept else "the batch effect",
    )


def judge_detection(variation: Variation, table: str) -> Judgement:
    """For a table whose presence is untouched. It cannot change this, so it does not fail on it."""
    test = variation.adjusted[variation.sampling.design.batch.name][table, "Jaccard"]
    alike = not test.p_value <= thresholds.SIGNIFICANT
    answer = (
        f"Detection was not evened out. Batch explains {test.r2:.1%} of presence/absence, where chance gives "
        f"{test.chance:.1%}."
    )
    rule = f"Jaccard's batch R2 has p > {thresholds.SIGNIFICANT}. The verdict does not rest on this."
    return Judgement(
        Finding("Batches detect the same features?", alike, answer, rule), test.r2, remark="" if alike else DETECTION
    )


def judge_biology(variation: Variation, table: str, distance: str) -> Judgement:
    question = "Biology kept?"
    rule = f"Its R2 by {distance}, given the batch, is at least {thresholds.BIOLOGY_KEPT:.0%} of what it was."
    names = [each.name for each in variation.sampling.design.covariates if each.name in variation.adjusted]
    if not names:
        return Judgement(Finding(question, None, "No covariate was named, so this was not checked.", rule), np.nan)
    before, after = (variation.adjusted[names[0]][each, distance] for each in ("raw", table))
    ratio = np.nan_to_num(after.r2) / before.r2 if before.r2 > 0 else np.nan
    change = f"the R2 of '{names[0]}' went from {before.r2:.3f} to {after.r2:.3f}"
    if not before.p_value <= thresholds.SIGNIFICANT:
        appeared = " It shows one now: run `audit` before trusting that." * bool(
            after.p_value <= thresholds.SIGNIFICANT
        )
        answer = f"'{names[0]}' showed no effect to keep (p = {before.p_value:.2g}); {change}.{appeared}"
        return Judgement(Finding(question, None, answer, rule), ratio)
    kept = bool(ratio >= thresholds.BIOLOGY_KEPT)
    finding = Finding(question, kept, f"T{change[1:]} ({ratio:.0%} of what it was).", rule)
    return Judgement(finding, ratio, "" if kept else f"biology was lost ({change})")


def judge_samples(
    correlation: float, emptied: int, distance: str, limit: float = thresholds.DISTANCES_KEPT, nouns: Nouns = FEATURES
) -> Judgement:
    answer = f"Distances within batches correlate {correlation:.2f} with what they were."
    harm = "" if correlation >= limit else f"samples no longer resemble themselves ({correlation:.2f})"
    if emptied:
        answer, harm = f"{answer} Samples left with no {nouns.content}: {emptied}.", f"samples were emptied ({emptied})"
    rule = f"Spearman's correlation by {distance} is at least {limit}, and no sample is emptied."
    return Judgement(Finding("Samples still themselves?", not harm, answer, rule), correlation, harm)


def judge_size(design: Design) -> str:
    """A clause, if the study is too small for any test to show a fault."""
    n_samples = len(design.batch.values)
    subjects = design.roles.subjects
    fitted = np.hstack([np.ones((n_samples, 1)), design.matrix, *(each.matrix() for each in design.batch_columns)])
    spare = n_samples - orthonormal_basis(fitted).shape[1]
    is_by_subject = subjects is not None and is_constant_within(design.batch.values, subjects.values)
    if subjects is not None and is_by_subject and len(subjects.sizes) < thresholds.FEWEST_UNITS:
        return f"the study has only {counted(len(subjects.sizes), 'subject')}, too few to judge"
    if n_samples < thresholds.FEWEST_UNITS or spare < thresholds.FEWEST_SPARE:
        batches = counted(len(design.batch.sizes), "batch")
        return f"the study has only {counted(n_samples, 'sample')} in {batches}, too few to judge"
    return ""


def verdict(batch: Judgement, biology: Judgement, *others: Judgement, too_small: str = "") -> tuple[bool, str]:
    judgements = (batch, biology, *others)
    harms = "; ".join(each.harm for each in judgements if each.harm)
    costs = "; ".join(each.cost for each in judgements if each.cost)
    doubts = "; ".join(each.doubt for each in judgements if each.doubt)
    if too_small:
        signs = harms and f" There are signs of harm: {harms}."
        return False, f"{CANNOT_TELL} whether the correction worked: {too_small}.{signs}"
    if harms:
        return False, f"The corrected table is worse than the raw one: {harms}. Do not use it."
    rest = ("biology is kept, and " if biology.finding.passed else "and ") + "samples are still themselves."
    if doubts:
        sentence = f"{CANNOT_TELL} whether the correction worked: {doubts}."
    elif costs:
        sentence = f"The correction lost biology: {costs}." + (batch.shortfall and f" Also, {batch.shortfall}.")
    elif batch.shortfall:
        sentence = f"The correction is incomplete: {batch.shortfall}. Otherwise, {rest.removeprefix('and ')}"
    elif np.isnan(batch.value):
        sentence = f"The correction did no harm: there was {batch.subject.replace('the', 'no', 1)} to remove, {rest}"
    else:
        sentence = f"The correction worked: {batch.subject} is removed, {rest}"
    remarks = [each.remark for each in judgements if each.remark]
    return not (doubts or costs or batch.shortfall), " ".join([sentence, *remarks])

"""What a correction added or took away: detections, measured values, and the agreement of replicates."""

import numpy as np

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.judging import Judgement
from q2_batchcorrect.assess.nouns import Nouns
from q2_batchcorrect.data.paired import Coverage
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.metrics.identity import replicate_ratio
from q2_batchcorrect.report.parts import Finding

_WORTH_A_WORD = 0.01  # Of the raw table's.


def judge_coverage(coverage: Coverage, names: np.ndarray, nouns: Nouns) -> Judgement:
    noun = coverage.noun
    lost = coverage.lost / max(coverage.before, 1)
    invented = coverage.invented / max(coverage.before, 1)
    after = coverage.before - coverage.lost + coverage.invented
    changes = []
    if coverage.lost:
        changes.append(f"{coverage.lost:,} ({lost:.0%}) were lost")
    if coverage.invented:
        changes.append(f"{coverage.invented:,} ({invented:.0%}) were put where the raw table had none")
    answer = f"Of {counted(coverage.before, noun)}, {', and '.join(changes)}."
    remark = answer if max(lost, invented) >= _WORTH_A_WORD else ""
    for fate, features in (("Erased", coverage.erased), ("Put into a batch that never had them", coverage.spread)):
        if len(features):
            answer += f" {fate}: {counted(len(features), nouns.feature)} ({listed(names[features], 3)})."
    harm = ""
    if after < coverage.fewest:
        harm = f"{noun}s were lost ({lost:.0%} of them, more than the batches' differences account for)"
    elif after > coverage.most:
        harm = f"{noun}s were invented ({invented:.0%} more, beyond what any batch had)"
    rule = f"The table has about as many {noun}s as the worst batch would give it, or more, but no more than the best."
    return Judgement(Finding(f"Changes to {noun}s within bounds?", not harm, answer, rule), lost, harm, remark=remark)


def judge_replicates(
    before: np.ndarray, after: np.ndarray, specimens: np.ndarray, batch: np.ndarray, distance: str
) -> Judgement:
    """From the two tables' distances."""
    question = "Replicates still agree?"
    rule = (
        f"By {distance}, the distance between replicates in different batches, over that between other samples, "
        f"grows by at most {thresholds.REPLICATES_APART}."
    )
    raw = replicate_ratio(before, specimens, batch)
    corrected = replicate_ratio(after, specimens, batch)
    if np.isnan(raw):
        return Judgement(Finding(question, None, "No specimen was repeated in another batch.", rule), np.nan)
    change = f"from {raw:.2f} to {corrected:.2f} of that between other samples"
    harm = f"replicates were driven apart (their distance went {change})"
    passed = not corrected > raw + thresholds.REPLICATES_APART
    finding = Finding(question, passed, f"The distance between replicates went {change}.", rule)
    return Judgement(finding, corrected, "" if passed else harm)

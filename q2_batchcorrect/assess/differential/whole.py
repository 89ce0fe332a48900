"""The answers on the samples as a whole, for the top of the report."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.paragraph.wording import joined
from q2_batchcorrect.assess.thresholds import SIGNIFICANT
from q2_batchcorrect.inference.differential.answer import Answer
from q2_batchcorrect.inference.differential.community import PERMUTATIONS, Difference, differences
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.spec.citations import ANDERSON_2001

_MOST_CHANGES = 4  # In one sentence.


@dataclass(frozen=True)
class Whole:
    findings: list[Finding]
    metrics: list[tuple[str, str, str, str, float]]
    frame: pd.DataFrame
    method: str

    @classmethod
    def of(cls, answer: Answer, rows: np.ndarray) -> "Whole":
        seed = answer.options.random_seed
        community = answer.kind.community(answer.study, rows, seed)
        found = differences(community, answer.question, seed)
        name = answer.question.variable.name
        distance = community.distance

        overall = found[distance].test
        share = f"'{name}' explains {overall.r2:.1%} of the variation, where chance gives {overall.chance:.1%}"
        rule = f"PERMANOVA on {distance}, with {PERMUTATIONS} permutations{scheme(answer)}. {community.footing}"
        findings = [_finding(community.subject, found[distance], share, rule)]
        metrics = [
            ("raw", name, "PERMANOVA R2", distance, overall.r2),
            ("raw", name, "PERMANOVA p", distance, overall.p_value),
        ]
        table = [(distance, "", np.nan, overall.r2, overall.p_value)]
        for measure in community.measures:
            own = found[measure]
            findings.append(_finding(measure, own, _changes(own), "On the same samples and permutations."))
            metrics.append(("raw", name, f"{measure} p", "", own.test.p_value))
            for contrast, change in own.changes.items():
                metrics.append(("raw", contrast, f"{measure} difference", "", change))
                table.append((measure, contrast, change, own.test.r2, own.test.p_value))

        total = len(answer.question.batch)
        draw = f" on a random {len(rows):,} of the {total:,} samples" if len(rows) < total else ""
        method = (
            f"Overall differences were tested{draw} by PERMANOVA ({ANDERSON_2001.in_text}) on {distance}, and those in "
            f"{joined(list(community.measures))} by a linear model, each with the same adjustments and {PERMUTATIONS} "
            f"permutations{scheme(answer)}. {community.footing}"
        )
        frame = pd.DataFrame(table, columns=["measure", "contrast", "difference", "r2", "p_value"])
        return cls(findings, metrics, frame, method.strip())


def scheme(answer: Answer) -> str:
    """How labels are shuffled."""
    subjects = answer.question.design.roles.subjects
    within = " within batches" if answer.has_batches else ""
    return within + (f" (keeping each '{subjects.name}' together)" if subjects else "")


def _changes(difference: Difference) -> str:
    changes = [f"{change:+.3g} ({contrast})" for contrast, change in difference.changes.items()]
    if len(changes) > _MOST_CHANGES:
        return f"{len(changes)} contrasts, listed below, around a mean of {difference.mean:.3g}"
    return f"{joined(changes)}, around a mean of {difference.mean:.3g}"


def _finding(subject: str, difference: Difference, size: str, rule: str) -> Finding:
    """A large p-value does not show that there is no difference, so the answer is never a plain no."""
    question = f"Does {subject} differ?"
    p_value = difference.test.p_value
    if np.isnan(p_value) or np.isnan(difference.test.r2):
        return Finding(question, None, "It does not vary, or too few samples are left to test it.", rule)
    if p_value <= SIGNIFICANT:
        return Finding(question, True, f"{size}; p = {p_value:.2g}.", rule)
    return Finding(question, None, f"No difference was shown: {size}; p = {p_value:.2g}.", rule)

"""What was flagged and imputed in each probe, and the batches' scores that follow."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from q2_batchcorrect.data.results import Result
from q2_batchcorrect.errors import counted
from q2_batchcorrect.methods.methylation.beclear.contrasts import LEAST_DIFFERENCE
from q2_batchcorrect.stats.variables import Variable

NONE_FLAGGED = "no batch flagged"
_SCORE_STEPS = np.array([LEAST_DIFFERENCE, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
_SCORE_WEIGHTS = np.array([0, 1, 2, 4, 6, 8, 10, 12, 14, 16, 18])  # Below the first step, and from each on.
_MOST_NAMED = 12  # Batches in a note.


class Finding(NamedTuple):
    """One probe's. Batches are numbered through all batch columns."""

    detail: str
    n_imputed: int
    batches: np.ndarray  # Those flagged.
    differences: np.ndarray  # Theirs, in beta.


@dataclass(frozen=True)
class Flags:
    """Probes by batches."""

    flagged: np.ndarray
    differences: np.ndarray

    def findings(self, details: np.ndarray, n_imputed: np.ndarray) -> np.ndarray:
        """They travel through the stream in the place of plain details."""
        findings = np.empty(len(details), object)
        unflagged: dict[tuple[str, int], Finding] = {}  # One copy of each, since there may be a million rows.
        has_flag = self.flagged.any(axis=1)
        for probe, key in enumerate(zip(details, n_imputed.tolist(), strict=True)):
            if has_flag[probe]:
                batches = np.flatnonzero(self.flagged[probe])
                findings[probe] = Finding(*key, batches, self.differences[probe, batches])
                continue
            if key not in unflagged:
                unflagged[key] = Finding(*key, np.empty(0, int), np.empty(0))
            findings[probe] = unflagged[key]
        return findings


def score_weights(differences: np.ndarray) -> np.ndarray:
    """What a flagged pair adds to its batch's score, before that is divided by the number of probes.

    >>> score_weights(np.array([0.03, -0.07, 0.1, 0.35, 1.0])).tolist()
    [0, 1, 2, 6, 18]
    """
    return _SCORE_WEIGHTS[np.searchsorted(_SCORE_STEPS, abs(differences), side="right")]


def with_findings(result: Result, columns: list[Variable]) -> Result:
    """For a result whose details are findings: the flags in the status, the scores by sample, and notes of both."""
    findings: list[Finding] = result.status["detail"].tolist()
    names = [f"{column.name} '{label}'" for column in columns for label in column.levels or ()]
    n_imputed = np.array([finding.n_imputed for finding in findings])
    outcome = result.status["outcome"]
    status = result.status.assign(
        outcome=outcome.mask((outcome == "unchanged") & (n_imputed > 0), "imputed"),
        detail=[_worded(finding, names) for finding in findings],
        values_imputed=n_imputed,
    )

    batches = np.concatenate([finding.batches for finding in findings])
    weights = score_weights(np.concatenate([finding.differences for finding in findings]))
    counts = np.bincount(batches, minlength=len(names))
    scores = np.bincount(batches, weights, len(names)) / len(findings)
    samples = result.samples.copy()
    first = 0
    for column in columns:
        samples[f"{column.name}_score"] = scores[first + column.values]
        first += len(column.sizes)

    notes = [_scores_note(pd.DataFrame({"count": counts, "score": scores}, names))]
    if n_imputed.any():
        notes.append(f"Imputed {counted(n_imputed.sum(), 'value')}. A later test will take them for measurements.")
    *earlier, summary = result.notes
    return replace(result, status=status, samples=samples, notes=(*earlier, *notes, summary))


def _worded(finding: Finding, names: list[str]) -> str:
    if not len(finding.batches):
        return finding.detail
    pairs = zip(finding.batches.tolist(), finding.differences.tolist(), strict=True)
    return f"{finding.detail}; flagged: " + ", ".join(f"{names[batch]} ({size:+.3f})" for batch, size in pairs)


def _scores_note(batches: pd.DataFrame) -> str:
    flagged = batches[batches["count"] > 0].sort_values("score", ascending=False, kind="stable")
    if flagged.empty:
        return "No batch was flagged in any probe. Small batches and weak effects escape this test: run `check`."
    named = [f"{name} {score:.3f} ({counted(count, 'probe')})" for name, count, score in flagged.itertuples()]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"and {len(named) - _MOST_NAMED} more"]
    pairs = counted(flagged["count"].sum(), "probe-batch pair")
    return f"Flagged {pairs}, which the status names. Batch scores, highest first: {', '.join(named)}."

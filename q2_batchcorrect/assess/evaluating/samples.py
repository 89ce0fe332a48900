"""Whether each sample is still itself."""

from dataclasses import replace

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.fidelity import FEWEST_DEGREES, NAMED, Fidelity
from q2_batchcorrect.assess.evaluating.judging import Judgement
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.metrics.agreement import centred_in_groups, unit_rows
from q2_batchcorrect.stats.bases import orthonormal_basis

_MOST_SUSPECTS = 200  # Samples that are compared with every other.
_UNTRIMMED = 0.8
_ROUNDING = 1e-6


def sample_likeness(fidelity: Fidelity, ids: pd.Index) -> pd.DataFrame:
    """Each sample's correlation with its raw self, the least first. Zeros that came or went are counted apart."""
    paired = fidelity.paired
    before = _own_part(paired.before.values, fidelity)
    after = _own_part(paired.after.values, fidelity)
    n_measured = paired.measured.sum(axis=1)
    # The only sample of a batch has nothing of its own.
    is_judged = (n_measured >= FEWEST_DEGREES) & ((before**2).mean(axis=1) > _ROUNDING)
    before = unit_rows(before)
    after = unit_rows(after)
    likeness = np.where(is_judged, np.einsum("ij,ij->i", before, after), np.nan)
    suspects = np.argsort(likeness, kind="stable")[: min(_MOST_SUSPECTS, is_judged.sum())]
    closest = np.full(len(likeness), np.nan)
    closest[suspects] = (after[suspects] @ before.T).max(axis=1)
    typical = np.median(likeness[is_judged]) if is_judged.any() else np.nan

    lines = fidelity.lines
    variance = lines.squares_after.sum() / max(lines.degrees.sum(), 1)
    is_noisy = (lines.sample_cells >= FEWEST_DEGREES) & (lines.sample_added > variance)
    n_before = paired.in_before.sum(axis=1)
    retained = pd.Series(n_measured / n_before.clip(1))
    usually_retained = retained.groupby(fidelity.cells).transform("median")
    # Where a whole batch was trimmed, an unusual sample loses more than the rest by no fault of its own.
    is_stripped = (retained < thresholds.SAMPLE_RETAINED) & (usually_retained > _UNTRIMMED)
    is_lost = (
        (closest > likeness + thresholds.CLOSER_TO_ANOTHER)
        | (likeness < thresholds.SAMPLE_LIKENESS * typical)
        | (is_noisy & (likeness < thresholds.NOISY_SAMPLE_LIKENESS))
        | ((n_before >= FEWEST_DEGREES) & is_stripped.to_numpy())
    )
    columns = {"likeness": likeness, "share of values kept": retained.to_numpy(), "still itself": ~is_lost}
    return pd.DataFrame(columns, ids.rename("sample-id")).sort_values(["still itself", "likeness"], kind="stable")


def _own_part(values: np.ndarray, fidelity: Fidelity) -> np.ndarray:
    """What sets each sample apart from its batch and its covariates, in the cells that both tables measured."""
    weights = fidelity.paired.measured.astype(np.float32)
    design = fidelity.design
    covariates = orthonormal_basis(design.within_batches(design.matrix)).astype(np.float32)
    centred = centred_in_groups(values, weights, fidelity.cells)
    return (centred - covariates @ (covariates.T @ centred)) * weights


def judge_each_sample(likeness: pd.DataFrame, by_distances: Judgement) -> Judgement:
    """Adds to the judgement of the distances between samples."""
    lost = likeness.index[~likeness["still itself"]]
    harm = by_distances.harm
    if len(lost) and not harm:
        verb = "no longer resembles itself" if len(lost) == 1 else "no longer resemble themselves"
        harm = f"{counted(len(lost), 'sample')} {verb} ({listed(lost, NAMED)})"
    least = ", ".join(
        f"'{name}' ({value:.2f})" for name, value in likeness["likeness"].dropna().nsmallest(NAMED).items()
    )
    finding = replace(
        by_distances.finding,
        passed=not harm,
        answer=by_distances.finding.answer + (least and f" Least like their raw selves, by correlation: {least}."),
        rule=f"{by_distances.finding.rule} No sample is closer to another raw sample, or far from its own.",
    )
    rows = (("corrected", "", "samples no longer themselves", "", len(lost)),)
    return replace(by_distances, finding=finding, harm=harm, rows=rows)

"""Which batch the others are made to resemble."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.options import ReferenceRuleOptions
from q2_batchcorrect.stats.shares import sample_totals

_ALIKE = 0.05  # A Kruskal-Wallis p-value above this cannot tell a batch from the rest.


class _Candidate(NamedTuple):
    code: int
    p_value: float
    robust_cv: float


def choose_reference(
    design: Design, values: sparse.csc_matrix, options: ReferenceRuleOptions, default_rule: str = "largest"
) -> tuple[int, str]:
    """The reference batch's code, and a sentence that says why."""
    if options.reference_batch is not None:
        code = level_named(design.batch, options.reference_batch, "reference_batch")
        reason = "as given"
    elif (options.reference_rule or default_rule) == "largest":
        code = int(by_size(design, values)[0])
        reason = "chosen as the largest batch"
    else:
        code, reason = _most_typical(design, values)
    return code, f"Reference batch: '{design.batch_labels[code]}', {reason}."


def by_size(design: Design, values: sparse.csc_matrix) -> np.ndarray:
    """Batch codes, by samples and then by reads, largest first."""
    batch = design.batch
    return np.lexsort((-np.bincount(batch.values, sample_totals(values)), -batch.sizes))


def _most_typical(design: Design, values: sparse.csc_matrix) -> tuple[int, str]:
    """NB-CQR's rule: of the batches that are like the rest, the one with the lowest robust CV, MAD(x) / median(x).

    x is each sample's median non-zero value, which unlike its median cannot be zero.
    """
    from scipy import stats

    by_row = values.tocsr()
    row_of_value = np.repeat(np.arange(by_row.shape[0]), np.diff(by_row.indptr))
    medians = pd.Series(by_row.data).groupby(row_of_value).median().to_numpy()
    batch = design.batch
    candidates = []
    for code in by_size(design, values):
        if batch.sizes[code] < batch.sizes.mean() / 2:  # A tiny batch passes any test and looks steady by chance.
            continue
        inside, outside = medians[batch.values == code], medians[batch.values != code]
        p_value = stats.kruskal(inside, outside).pvalue if np.ptp(medians) and len(outside) else 1.0
        candidates.append(_Candidate(int(code), p_value, stats.median_abs_deviation(inside) / np.median(inside)))

    alike = [candidate for candidate in candidates if candidate.p_value > _ALIKE]
    best = min(alike or candidates, key=lambda candidate: candidate.robust_cv)
    if alike:
        among = f"the batches that a Kruskal-Wallis test cannot tell from the rest (p = {best.p_value:.2g})"
    else:
        among = "the batches, since a Kruskal-Wallis test tells each from the rest"
    return best.code, f"with the lowest robust CV ({best.robust_cv:.0%}) of {among}"

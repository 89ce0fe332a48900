"""Which batch the others are made to resemble."""

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.options import ReferenceRuleOptions
from q2_batchcorrect.stats.shares import sample_totals

_ALIKE = 0.05  # A Kruskal-Wallis p-value above this cannot tell a batch from the rest.


def choose_reference(
    design: Design, values: sparse.csc_matrix, options: ReferenceRuleOptions, default_rule: str = "largest"
) -> tuple[int, str]:
    """The reference batch's code, and a sentence that says why."""
    if options.reference_batch is not None:
        code, reason = level_named(design.batch, options.reference_batch, "reference_batch"), "as given"
    elif (options.reference_rule or default_rule) == "largest":
        code, reason = int(by_size(design, values)[0]), "chosen as the largest batch"
    else:
        code, reason = _most_typical(design, values)
    return code, f"Reference batch: '{design.batch_labels[code]}', {reason}."


def by_size(design: Design, values: sparse.csc_matrix) -> np.ndarray:
    """Batch codes, by samples and then by reads, largest first."""
    batch = design.batch
    return np.lexsort((-np.bincount(batch.values, sample_totals(values)), -batch.sizes))


def _most_typical(design: Design, values: sparse.csc_matrix) -> tuple[int, str]:
    """NB-CQR's rule, on each sample's median non-zero value, which cannot be zero."""
    from scipy import stats

    by_row, batch = values.tocsr(), design.batch
    medians = pd.Series(by_row.data).groupby(np.repeat(np.arange(by_row.shape[0]), np.diff(by_row.indptr))).median()
    medians = medians.to_numpy()
    rows = []
    # A tiny batch passes any test and looks steady by chance.
    for code in (code for code in by_size(design, values) if batch.sizes[code] >= batch.sizes.mean() / 2):
        own, rest = medians[batch.values == code], medians[batch.values != code]
        p_value = stats.kruskal(own, rest).pvalue if np.ptp(medians) and len(rest) else 1.0
        rows.append((code, p_value, stats.median_abs_deviation(own) / np.median(own)))
    alike = [row for row in rows if row[1] > _ALIKE]
    code, p_value, variation = min(alike or rows, key=lambda row: row[2])
    among = f"the batches that a Kruskal-Wallis test cannot tell from the rest (p = {p_value:.2g})"
    among = among if alike else "the batches, since a Kruskal-Wallis test tells each from the rest"
    return int(code), f"with the lowest robust CV ({variation:.0%}) of {among}"

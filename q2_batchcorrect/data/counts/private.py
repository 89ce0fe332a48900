"""Features that one batch alone detects."""

from collections.abc import Collection

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import counted, listed

_LEAST_PREVALENCE = 0.5  # In its own batch. Rarer features are missed elsewhere all the time.
_CHANCE = 0.05  # Of naming any feature, if detections fall on samples at random.


def private_features(table: Table, design: Design, profiles: sparse.csc_matrix, explained: Collection[str]) -> str:
    """A caution that names them, or nothing.

    `profiles` are the table's reads, batches by features. Features that blanks have `explained` are named elsewhere.
    """
    if design.batch.is_constant:
        return ""
    lone = np.flatnonzero((profiles.getnnz(axis=0) == 1) & ~table.feature_ids.isin(list(explained)))
    homes = profiles.indices[profiles.indptr[lone]]
    seen = table.values.getnnz(axis=0)[lone]
    sizes = design.batch.sizes[homes]
    log_chance = _log_choices(sizes, seen) - _log_choices(len(table.sample_ids), seen)
    is_unlikely = log_chance < np.log(_CHANCE / np.prod(profiles.shape))
    is_private = is_unlikely & (seen >= _LEAST_PREVALENCE * sizes)
    if not is_private.any():
        return ""
    order = np.argsort(-seen[is_private], kind="stable")
    names = table.feature_ids[lone[is_private][order]]
    batches = np.array(design.batch_labels)[np.unique(homes[is_private])]
    return (
        f"{counted(len(names), 'feature')} {'is' if len(names) == 1 else 'are'} common in one batch "
        f"({listed(batches, 4)}) and never seen in another: {listed(names, 3)}. Such a feature may be a contaminant, "
        "or come from a different processing. No other batch shows its true level."
    )


def _log_choices(size: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
    """The log of the number of ordered ways to choose."""
    return gammaln(size + 1) - gammaln(size - chosen + 1)

"""How much of an effect is kept, where replicates and not the batches' own mix of samples are the yardstick.

Whatever shift the corrected replicates still show between batches is an error of the correction. Taking it out gives
the effect as the replicates alone would have it.
"""

import numpy as np

from q2_batchcorrect.data.paired import Paired
from q2_batchcorrect.design.cautions import THIN_OVERLAP
from q2_batchcorrect.design.links import NO_SPECIMEN
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.metrics.effects import Share
from q2_batchcorrect.metrics.replicates import Crossing
from q2_batchcorrect.stats.bases import added_basis, orthonormal_basis

_NORMAL_95 = 1.96
_MEASURED = 0.5  # Of the replicates. They say little of a rarer feature.
_MOST_NOISE = 0.5  # Of the effect's sum of squares, for the replicates to show an effect at all.


def share_kept(paired: Paired, design: Design, members: np.ndarray) -> Share | None:
    """For the covariates of this mask. None if the replicates are not the better yardstick."""
    design = design.without_mocks
    links = design.roles.links
    is_tested = members[design.owners]
    tested = design.matrix[:, is_tested]
    others = np.c_[np.ones(len(tested)), design.matrix[:, ~is_tested]]
    if links is None or design.overlap(tested) >= THIN_OVERLAP or design.linked.overlap(tested) < THIN_OVERLAP:
        return None
    specimens = links.spanning(design.batch)
    rows = np.flatnonzero(specimens != NO_SPECIMEN)
    indicators = design.indicators.T.tocsr()
    crossing = Crossing.of(specimens[rows], indicators[rows].toarray())
    usable = paired.measured[rows].mean(axis=0) >= _MEASURED
    if not crossing.spare or not usable.any():
        return None
    values = paired.after.values[:, usable].astype(float)
    contrasts = added_basis(tested, orthonormal_basis(others)).T
    shifts = crossing.estimator @ values[rows]
    errors = ((crossing.within @ values[rows] - crossing.batches @ shifts) ** 2).sum(axis=0) / crossing.spare
    by_batch = contrasts @ indicators
    kept = contrasts @ values
    whole = kept - by_batch @ shifts
    noise = ((by_batch @ crossing.estimator) ** 2).sum() * errors
    squares = (whole**2).sum()
    if not noise.sum() < _MOST_NOISE * squares:
        return None
    # The correction may share the replicates' noise, or none of it, so the interval allows for both.
    estimate = (kept * whole).sum() / squares
    margin = _NORMAL_95 * np.sqrt((whole**2).sum(axis=0) @ noise / len(contrasts)) / squares
    return Share(estimate, estimate - margin, estimate / (1 - noise.sum() / squares) + margin)

"""Random-effects meta-analysis of the effects in several batches."""

from dataclasses import dataclass, fields

import numpy as np
from scipy import special

_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Pooled:
    """A value for each row. With one batch the estimate is that batch's, and heterogeneity is NaN."""

    estimate: np.ndarray
    standard_error: np.ndarray  # As if tau2 were known, which is metafor's default.
    tau2: np.ndarray  # The variance of the true effect between batches.
    i2: np.ndarray  # The percentage of the effects' variation that is more than noise.
    heterogeneity_p: np.ndarray  # Of Cochran's Q.
    batches: np.ndarray  # How many have an effect and a positive error.


def pool(effects: np.ndarray, errors: np.ndarray) -> Pooled:
    """Pool each row of two arrays of rows by batches, in which NaN is a gap. tau2 is by restricted likelihood.

    >>> pool(np.array([[1.0, 3.0, np.nan]]), np.array([[1.0, 1.0, np.nan]])).i2.round(6).tolist()
    [50.0]
    """
    step = max(1, _BLOCK_CELLS // max(1, effects.shape[1]))
    starts = range(0, max(1, len(effects)), step)
    blocks = [_pool_block(effects[first : first + step], errors[first : first + step]) for first in starts]
    return Pooled(*(np.concatenate([getattr(block, field.name) for block in blocks]) for field in fields(Pooled)))


def _pool_block(effects: np.ndarray, errors: np.ndarray) -> Pooled:
    from q2_batchcorrect.solvers.pooling import between_variances  # It loads Numba.

    known = np.isfinite(effects) & np.isfinite(errors) & (errors > 0)
    effects = np.ascontiguousarray(np.where(known, effects, 0), float)
    variances = np.ascontiguousarray(np.where(known, errors, np.inf), float) ** 2
    batches = known.sum(axis=1)
    degrees = np.where(batches > 1, batches - 1, np.nan)
    tau2 = between_variances(effects, variances)
    with np.errstate(divide="ignore", invalid="ignore"):
        fixed = 1 / variances
        fixed_total = fixed.sum(axis=1)
        fixed_mean = (fixed * effects).sum(axis=1) / fixed_total
        cochran = (fixed * (effects - fixed_mean[:, None]) ** 2).sum(axis=1)
        typical_variance = degrees / (fixed_total - (fixed**2).sum(axis=1) / fixed_total)
        weights = 1 / (variances + tau2[:, None])
        total = np.where(batches > 0, weights.sum(axis=1), np.nan)
        return Pooled(
            estimate=(weights * effects).sum(axis=1) / total,
            standard_error=total**-0.5,
            tau2=np.where(batches > 1, tau2, np.nan),
            i2=100 * tau2 / (tau2 + typical_variance),
            heterogeneity_p=np.where(batches > 1, special.chdtrc(degrees, cochran), np.nan),
            batches=batches,
        )

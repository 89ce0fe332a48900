"""Tell abundances from methylation by a table's values, where its user has not said which it holds."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.nesting import parents_of
from q2_batchcorrect.errors import InputError

_SLACK = 1.05  # Rounded shares may add up to a little more than the whole.
_MOST_ZEROS = 0.3  # Arrays give almost no exact zero, and most transformed abundances are zeros.
_CLOSED = 0.001  # Totals that differ by less than this share were made equal.
_HIGH_PERCENT = 80
_FEWEST_HIGH = 0.05  # Of the cells. Many sites are almost fully methylated.
_FEWEST_SITES = 20
_CHOICES = (
    "which with the option scale: 'abundances' for counts or relative abundances, or 'beta', 'percent' or "
    "'m-values' for methylation."
)


def plainly_betas(values: np.ndarray, ids: Sequence[str]) -> bool:
    """Between 0 and 1, like proportions, but summing to more than 1. `values` may be either way round."""
    known = np.nan_to_num(values)
    if not known.size or known.min() < 0 or known.max() > 1 or not (known % 1 > 0).any():
        return False
    zero_share = (values == 0).mean()
    if zero_share >= _MOST_ZEROS or parents_of(ids).max() >= 0:
        return False
    for axis in (0, 1):
        squares = (known**2).sum(axis=axis)
        could_be_proportions = known.sum(axis=axis).max() <= _SLACK
        could_be_filtered_hellinger = zero_share > 0 and squares.max() <= _SLACK
        if could_be_proportions or could_be_filtered_hellinger or _is_hellinger(squares):
            return False
    return True


def require_abundances(values: sparse.csc_matrix) -> None:
    """Refuse values (samples by features) that could be methylation, or abundances that were transformed."""
    totals = np.asarray(values.sum(axis=1)).ravel()
    largest = values.data.max(initial=0)
    is_closed = np.ptp(np.quantile(totals, [0.1, 0.9])) <= _CLOSED * np.median(totals)
    if largest > 100 or is_closed:
        return
    if (values.data % 1 == 0).all():
        if _spans_percentages(values):
            raise InputError(f"The table could hold counts, or methylation in whole percentages. Say {_CHOICES}")
    elif _is_hellinger(values.power(2).sum(axis=1)):
        raise InputError(
            "Each sample's squares add up to 1, so the table looks Hellinger-transformed. Give the abundances from "
            f"before that. If it is something else, say {_CHOICES}"
        )
    elif np.median(totals) > _SLACK * (1 if largest <= 1 else 100):
        doubt = "beta values" if largest <= 1 else "percent methylation"
        raise InputError(
            f"The table's values reach {largest:.3g}, and a typical sample adds up to {np.median(totals):.4g}. That "
            f"could be {doubt}, or abundances that were scaled or transformed. Say {_CHOICES}"
        )


def _is_hellinger(sums_of_squares: np.ndarray) -> bool:
    return np.allclose(sums_of_squares, 1, atol=0.01)


def _spans_percentages(values: sparse.csc_matrix) -> bool:
    """Many values just under 100 and none above it, in features that keep to their own level."""
    cells = values.shape[0] * values.shape[1]
    if (values.data >= _HIGH_PERCENT).sum() < _FEWEST_HIGH * cells or values.shape[1] < _FEWEST_SITES:
        return False
    means = np.asarray(values.mean(axis=0)).ravel()
    whole_variance = (values.data**2).sum() / cells - means.mean() ** 2
    return bool(means.var() > whole_variance / 2)

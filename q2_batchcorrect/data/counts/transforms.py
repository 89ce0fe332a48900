"""Recognise abundances that were transformed, by undoing each usual transform. Their ratios are no fold changes."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.stats.shares import sample_totals

_INVERSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log(1 + x)": np.expm1,
    "log2(1 + x)": lambda values: 2**values - 1,
    "log10(1 + x)": lambda values: 10**values - 1,
    "square root": np.square,
    "arcsine square root": lambda values: np.sin(values) ** 2,
}
_SAMPLES_SEEN = 200
_FEWEST_SAMPLES = 6  # Fewer totals could be equal by chance.
_EQUAL = 1e-4  # The range of the totals, as a share of their median, if they were made equal,
_UNEQUAL = 1e-2  # and if they were not.
_SMALL_COUNT = 50  # Rounding blurs larger ones.
_WHOLE = 0.01
_FEWEST_SMALL_COUNTS = 5  # Different ones.


def require_untransformed(values: sparse.csc_matrix) -> None:
    """`values` are samples by features."""
    if (values.data == 1).all():
        raise InputError("The table holds only 0 and 1. Give the abundances from which presence was taken.")
    if (values.data % 1 == 0).all():
        return
    seen = values[:_SAMPLES_SEEN]
    for name, inverse in _INVERSES.items():
        undone = seen.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            undone.data = inverse(seen.data)
            is_closed = seen.shape[0] >= _FEWEST_SAMPLES and _spread(undone) < _EQUAL and _spread(seen) > _UNEQUAL
        if is_closed or _are_counts(undone.data):
            raise InputError(
                f"The table looks transformed by {name}: undoing that gives {'equal totals' if is_closed else 'counts'}"
                ". Give the counts or relative abundances from before the transform."
            )


def _spread(values: sparse.csc_matrix) -> float:
    totals = sample_totals(values)
    return float(np.ptp(totals) / np.median(totals))


def _are_counts(values: np.ndarray) -> bool:
    small = values[values < _SMALL_COUNT]
    nearest = np.rint(small).clip(1)
    return len(np.unique(nearest)) >= _FEWEST_SMALL_COUNTS and bool((abs(small - nearest) < _WHOLE).all())

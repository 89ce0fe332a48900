"""The genomic inflation factor."""

import numpy as np
from scipy import special


def inflation_factor(p_values: np.ndarray) -> float:
    """The median test's chi-squared over what chance gives. NaN is left out.

    It is about 1 if few features differ, and larger if many do or if something that matters is not in the model.

    >>> round(inflation_factor(np.array([0.1, 0.5, np.nan, 0.9])), 6)
    1.0
    """
    tested = p_values[~np.isnan(p_values)]
    if not len(tested):
        return np.nan
    return float(special.chdtri(1, np.median(tested)) / special.chdtri(1, 0.5))

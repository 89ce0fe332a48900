"""The groups of arrays that several kernels take. Importing this loads no Numba."""

from typing import NamedTuple

import numpy as np


class Cells(NamedTuple):
    """A compressed sparse column matrix. Feature f has the cells from `starts[f]` up to `starts[f + 1]`."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray


class Regressors(NamedTuple):
    """Each feature's model: an intercept for each batch, and then a slope for each covariate column."""

    batch: np.ndarray  # Of each row.
    covariates: np.ndarray  # Columns by rows.
    wanted: np.ndarray  # Features by columns. A column that is not wanted gets a slope of zero.

    def for_features(self, features: np.ndarray | slice) -> "Regressors":
        return self._replace(wanted=np.ascontiguousarray(self.wanted[features]))


class CellKeys(NamedTuple):
    """A cell's random draw follows from its sample's key and its feature's."""

    samples: np.ndarray
    features: np.ndarray

    def for_features(self, features: np.ndarray | slice) -> "CellKeys":
        return self._replace(features=self.features[features])


class Comparison(NamedTuple):
    """A linear model with an intercept for each group, and equally correlated rows within each subject."""

    columns: np.ndarray  # Columns by rows, of about unit size. The tested ones are last.
    n_tested: int
    group: np.ndarray  # Of each row. A subject lies in one group.
    subject: np.ndarray  # Of each row.
    stratum: np.ndarray  # Of each subject. Those of a stratum are expected to vary alike.
    correlation: float

"""Take the factors, and any known batches, out of some features.

A fit that holds a covariate fixed keeps its chance differences while the noise around them goes, which makes them
look real. So a covariate is held fixed only as far as the table bears out its effect on the feature.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.inference.hidden.factors import batch_matrix
from q2_batchcorrect.inference.hidden.signals import row_squares, with_intercept
from q2_batchcorrect.stats.evidence import Mixture
from q2_batchcorrect.stats.shuffles import is_constant_within

_PRIOR_SAMPLES = 2  # A feature with few values is moved less, as if this many more samples showed no effect.
_RIDGE = 1e-10  # For a column that a feature's gaps leave empty.
_FEWEST_SPARE = 2


@dataclass(frozen=True)
class Removal:
    columns: np.ndarray  # An orthonormal basis for the intercept and what is unwanted, and then the covariates.
    n_unwanted: int  # With the intercept.
    families: np.ndarray  # For each of the covariates' columns. A family is tested together.
    subjects: np.ndarray | None
    evidence: Mixture | None = None  # With none, the covariates are held fixed for every feature.

    @classmethod
    def of(cls, design: Design, factors: np.ndarray) -> "Removal":
        unwanted = with_intercept(np.hstack([batch_matrix(design), factors]))
        covariates = design.matrix - design.matrix.mean(axis=0)
        columns = np.hstack([unwanted, covariates / np.linalg.norm(covariates, axis=0)])
        return cls(columns, unwanted.shape[1], design.families[design.owners], design.roles.subject_codes)

    @property
    def is_idle(self) -> bool:
        return self.n_unwanted == 1

    def by_evidence(self, values: np.ndarray) -> "Removal":
        """`values` are features that stand for the whole table."""
        if not len(self.families):
            return self
        parts = np.array_split(values, 1 + len(values) * self.columns.shape[1] ** 2 // 2**21)
        return replace(self, evidence=Mixture.fit(np.hstack([self._tests(part)[1] for part in parts])))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """What to subtract from features by samples, in which NaN is missing."""
        if len(self.families):
            effects, p_values = self._tests(values)
            if self.evidence is not None:
                places = np.unique(self.families, return_inverse=True)[1]
                effects = effects * self.evidence.probability(p_values)[places].T
            values = values - effects @ self.columns[:, self.n_unwanted :].T
        unwanted = self.columns[:, : self.n_unwanted]
        seen = ~np.isnan(values)
        penalties = np.outer(1 - seen.mean(axis=1), np.arange(self.n_unwanted) > 0) * _PRIOR_SAMPLES / len(unwanted)
        loadings = _least_squares(values, unwanted, penalties)[0]
        return loadings[:, 1:] @ unwanted[:, 1:].T

    def _tests(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariates' coefficients by feature, and p-values by family and feature, which are 1 if untested."""
        seen = ~np.isnan(values)
        coefficients, covariances = _least_squares(values, self.columns, np.zeros((len(values), self.columns.shape[1])))
        residuals = np.nan_to_num(values - coefficients @ self.columns.T)
        varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
        p_values = []
        for family in np.unique(self.families):
            own = self.n_unwanted + np.flatnonzero(self.families == family)
            weighted = np.linalg.solve(covariances[:, own[:, None], own], coefficients[:, own, None])[..., 0]
            added = (weighted * coefficients[:, own]).sum(axis=1).clip(0)
            variances, spare = self._noise(residuals, seen, own)
            with np.errstate(all="ignore"):
                tails = special.fdtrc(len(own), spare, added / len(own) / variances)
            p_values.append(np.where((spare >= _FEWEST_SPARE) & varies, np.nan_to_num(tails, nan=1), 1))
        return coefficients[:, self.n_unwanted :], np.array(p_values)

    def _noise(self, residuals: np.ndarray, seen: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's variance and its degrees. A subject counts once for a covariate that it keeps throughout."""
        subjects = self.subjects
        sizes = units = seen.sum(axis=1)
        if subjects is not None and all(is_constant_within(column, subjects) for column in self.columns.T[own]):
            order = np.argsort(subjects, kind="stable")
            starts = np.flatnonzero(np.diff(subjects[order], prepend=-1))
            residuals = np.add.reduceat(residuals[:, order], starts, axis=1)
            units = np.logical_or.reduceat(seen[:, order], starts, axis=1).sum(axis=1)
        spare = units - self.columns.shape[1]
        return row_squares(residuals) / spare.clip(1) * units / sizes.clip(1), spare


def _least_squares(values: np.ndarray, columns: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's coefficients on its own samples, and their covariances in units of its noise.

    `penalties` are rows by columns, and apply to the rows with gaps.
    """
    missing = np.isnan(values)
    gaps = np.flatnonzero(missing.any(axis=1))
    ridge = _RIDGE * np.eye(columns.shape[1])
    inverses = np.tile(np.linalg.inv(columns.T @ columns + ridge), (len(values), 1, 1))
    for row in gaps:
        own = columns[~missing[row]]
        inverses[row] = own.T @ own + ridge + np.diag(penalties[row])
    inverses[gaps] = np.linalg.inv(inverses[gaps])
    return np.einsum("ijk,ik->ij", inverses, np.where(missing, 0, values) @ columns), inverses

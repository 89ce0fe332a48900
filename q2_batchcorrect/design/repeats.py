"""Repeated measures: which of a subject's samples can be compared across batches, and how much repeats are worth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.design.links import NO_SPECIMEN, spanning
from q2_batchcorrect.design.model_matrix import Design

_UNCHANGED = 0.5  # Standard deviations. A subject's numeric covariate, such as age, may move this far.
_MOST_CORRELATION = 0.95


def subject_links(design: Design) -> np.ndarray:
    """Groups of samples from one subject, with the same covariates, in several batches. -1 for the rest.

    A specimen counts once, since its further runs are evidence of another kind.
    """
    subjects = design.roles.subject_codes
    if subjects is None:
        return np.full(len(design.batch.values), NO_SPECIMEN)
    columns = pd.DataFrame(design.matrix)
    by_subject = columns.groupby(subjects)
    has_changed = by_subject.transform("max") - by_subject.transform("min") > _UNCHANGED * columns.std(ddof=0)
    groups = np.unique(np.c_[subjects, columns.where(has_changed, 0)], axis=0, return_inverse=True)[1].ravel()
    if design.roles.replicates is not None:
        specimens = design.roles.replicates.values
        groups[pd.Index(specimens).duplicated() & (specimens != NO_SPECIMEN)] = NO_SPECIMEN
    return spanning(groups, design.batch.values)


@dataclass(frozen=True)
class Repeats:
    """The samples of one subject in one batch form a cell, and share a part of their variance."""

    cells: sparse.csr_matrix  # Cells by samples.
    shared: float  # Both are over the residual variance within batches.
    own: float

    @classmethod
    def of(cls, design: Design, values: np.ndarray) -> "Repeats | None":
        """By analysis of variance of `values` (samples by features). None if no subject is repeated in a batch."""
        subjects = design.roles.subject_codes
        if subjects is None:
            return None
        batch = design.batch.values
        n_samples = len(batch)
        n_batches = len(design.batch.sizes)
        cell = np.unique(subjects * n_batches + batch, return_inverse=True)[1]
        sizes = np.bincount(cell)
        if len(sizes) in (n_samples, n_batches):
            return None
        cells = sparse.csr_matrix((np.ones(n_samples), (cell, np.arange(n_samples))))
        within = design.within_batches(design.matrix)
        residuals = design.within_batches(values)
        residuals -= within @ np.linalg.lstsq(within, residuals, rcond=None)[0]
        residuals /= np.linalg.norm(residuals, axis=0) + 1e-12
        between = ((cells @ residuals) ** 2 / sizes[:, None]).sum() / ((residuals**2).sum() + 1e-12)
        # The residuals' squares sum to own * (samples - batches) + shared * room.
        room = n_samples - (sizes[cell] / design.batch.sizes[batch]).sum()
        spare = n_samples - n_batches
        own = np.clip((1 - between) * spare / (n_samples - len(sizes)), 1 - _MOST_CORRELATION, 1)
        return cls(cells, (1 - own) * spare / room, own)

    def inflation(self, columns: sparse.spmatrix) -> np.ndarray:
        """The variance of each weighted sum of samples (samples by sums), over what independent samples give."""
        in_cells = np.asarray((self.cells @ columns).power(2).sum(axis=0)).ravel()
        alone = np.asarray(columns.power(2).sum(axis=0)).ravel()
        return (self.own + self.shared * in_cells / (alone + 1e-12)).clip(1)

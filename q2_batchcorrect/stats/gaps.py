"""What to expect of a sample that lacks a covariate: that it is like the samples of its batch that have one.

A gap in the model columns is filled with

    its batch's mean + S[missing, known] S[known, known]^+ (the sample's known columns - their batch means)

where S is the columns' covariance within batches. So a filled value says nothing that the batch and the other
covariates do not. An effect is then measured only between samples that have a value, undiluted; it does not pass to a
related covariate; and what the batches determine among those samples, they still determine. No column marks the gaps,
since whole batches may lack a covariate. Such a batch is given the mean of the study.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from q2_batchcorrect.stats.variables import Variable

_FEWEST_SPARE = 10  # Degrees of freedom among the complete samples. With fewer, S would be noise, and is not used.
_RANK_TOLERANCE = 1e-10


def with_gaps_filled(
    covariates: Sequence[Variable], batch: np.ndarray, beside: Sequence[Variable] = ()
) -> tuple[Variable, ...]:
    """The covariates, those with gaps having their `filled` columns. The variables `beside` them help to predict."""
    variables = [replace(each, filled=None) for each in (*covariates, *beside)]
    pieces = [np.where(each.known[:, None], each.matrix(), np.nan) for each in variables]
    columns = np.hstack(pieces)
    filled = np.split(_filled(columns, batch), np.cumsum([piece.shape[1] for piece in pieces]), axis=1)
    return tuple(
        replace(each, filled=own) if each.n_gaps else each for each, own in zip(covariates, filled, strict=False)
    )


def _filled(columns: np.ndarray, batch: np.ndarray) -> np.ndarray:
    known = ~np.isnan(columns)
    overall = np.nansum(columns, axis=0) / known.sum(axis=0).clip(1)
    covariance = _covariance_within(columns, batch)
    patterns, pattern_of = np.unique(known, axis=0, return_inverse=True)

    @cache
    def weights(pattern: int) -> np.ndarray:
        return _predicting(covariance, patterns[pattern])

    filled = columns.copy()
    for level in np.unique(batch[~known.all(axis=1)]):
        rows = np.flatnonzero(batch == level)
        own_patterns = pattern_of.ravel()[rows]
        groups = [(own_patterns == pattern, weights(pattern)) for pattern in np.unique(own_patterns)]
        filled[rows] = np.where(known[rows], columns[rows], _expected(columns[rows], groups, overall))
    return filled


def _expected(columns: np.ndarray, groups: list[tuple[np.ndarray, np.ndarray]], overall: np.ndarray) -> np.ndarray:
    """For one batch. Each group is the samples with one pattern of gaps, and their weights.

    The batch's means are those which the filled columns then have. That is a linear equation.
    """
    seen = ~np.isnan(columns).all(axis=0)
    departures = np.nan_to_num(columns - overall)
    system = np.sum([rows.sum() * weights for rows, weights in groups], axis=0)
    sums = np.sum([weights @ departures[rows].sum(axis=0) for rows, weights in groups], axis=0)
    means = np.zeros(len(overall))
    means[seen] = np.linalg.lstsq(system[np.ix_(seen, seen)], sums[seen], rcond=_RANK_TOLERANCE)[0]
    expected = np.empty(columns.shape)
    for rows, weights in groups:
        expected[rows] = overall + means + (departures[rows] - means) @ weights.T
    return expected


def _predicting(covariance: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Columns by columns: the weights that give all of a sample's columns from its `known` ones."""
    weights = np.diag(known.astype(float))
    if known.any() and not known.all():
        inverse = np.linalg.pinv(covariance[np.ix_(known, known)], rcond=_RANK_TOLERANCE, hermitian=True)
        weights[np.ix_(~known, known)] = covariance[np.ix_(~known, known)] @ inverse
    return weights


def _covariance_within(columns: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Up to a factor, from the samples without gaps."""
    complete = ~np.isnan(columns).any(axis=1)
    width = columns.shape[1]
    if complete.sum() - len(np.unique(batch[complete])) - width < _FEWEST_SPARE:
        return np.zeros((width, width))
    frame = pd.DataFrame(columns[complete])
    within = (frame - frame.groupby(batch[complete]).transform("mean")).to_numpy()
    # Rounding in a column that the batches determine would otherwise be taken for a relation.
    within = within * (np.abs(within).max(axis=0) > _RANK_TOLERANCE)
    return within.T @ within

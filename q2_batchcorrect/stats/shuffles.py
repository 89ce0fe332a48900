"""Shuffles of a variable that respect repeated measures and batches."""

import numpy as np


def shuffles(
    values: np.ndarray,
    count: int,
    rng: np.random.Generator,
    subjects: np.ndarray | None = None,
    strata: np.ndarray | None = None,
    known: np.ndarray | None = None,
) -> np.ndarray:
    """`count` rows, each naming for every sample the sample whose value it takes.

    If each subject has one value, subjects trade values. Otherwise values are shuffled within each
    subject, and subjects with as many samples trade them all. Trades stay within `strata`; a
    subject belongs to the stratum of its first sample. Samples that are not `known` take no part.
    """
    if known is not None and not known.all():
        rows = np.flatnonzero(known)
        subjects, strata = (each if each is None else each[rows] for each in (subjects, strata))
        sources = np.tile(np.arange(len(values)), (count, 1))
        sources[:, rows] = rows[shuffles(values[rows], count, rng, subjects, strata)]
        return sources
    strata = np.zeros(len(values), int) if strata is None else strata
    if subjects is None:
        return _within(strata, count, rng)
    _, firsts, subjects, sizes = np.unique(subjects, return_index=True, return_inverse=True, return_counts=True)
    if is_constant_within(values, subjects):
        return firsts[_within(strata[firsts], count, rng)][:, subjects]
    donors = _within(_crossed(strata[firsts], sizes), count, rng)
    by_subject = np.argsort(subjects, kind="stable")
    starts = np.cumsum(sizes) - sizes
    visit = np.argsort(by_subject) - starts[subjects]
    traded = by_subject[starts[donors[:, subjects]] + visit]
    return np.take_along_axis(traded, _within(_crossed(subjects, strata), count, rng), axis=1)


def is_constant_within(values: np.ndarray, subjects: np.ndarray) -> bool:
    _, firsts, subjects = np.unique(subjects, return_index=True, return_inverse=True)
    return bool((values == values[firsts][subjects]).all())


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One code for each pair of codes."""
    return first * (second.max() + 1) + second


def _within(groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    sources = np.tile(np.arange(len(groups)), (count, 1))
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        sources[:, rows] = rng.permuted(sources[:, rows], axis=1)
    return sources

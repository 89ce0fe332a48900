"""Carry each value from its fitted distribution to the batch-free one, at the same quantile.

Samples with the same batch and covariates are of one *kind*, and share their fitted distributions.
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.draws import uniform
from q2_batchcorrect.solvers.logistic import expit

# A float's leading bits are a piecewise-linear logarithm: these make 64 bins for each doubling.
_BIN_SHIFT = 46
_FIRST_BIN = 1023 * 64
_N_BINS = 56 * 64


@helper
def _covariate_terms(fit: np.ndarray, columns: np.ndarray, kind: int, n_batches: int, terms: np.ndarray) -> None:
    for level in range(len(terms)):
        terms[level] = 0.0
    for j in range(len(fit) - n_batches):
        value = columns[j, kind]
        if value != 0.0:
            for level in range(len(terms)):
                terms[level] += value * fit[n_batches + j, level]


@helper
def _presence_term(presence: np.ndarray, columns: np.ndarray, kind: int) -> float:
    term = 0.0
    for j in range(len(columns)):
        term += presence[len(presence) - len(columns) + j] * columns[j, kind]
    return term


@helper
def _quantile_function(
    intercepts: np.ndarray, terms: np.ndarray, chance: float, window: float, in_logs: bool, quantiles: np.ndarray
) -> None:
    """Join the two parts: zeros first, then the fitted quantiles squeezed into what is left."""
    count = len(quantiles)
    zeros = count if window >= chance else min(count, int((1 - chance) * (count + 1)))
    for level in range(zeros):
        quantiles[level] = 0.0
    stretch = (count + 1) / chance
    for level in range(zeros, count):
        above = (level + 1) / (count + 1) - (1 - chance)
        nearest = min(max(int(np.ceil(max(above, window) * stretch - 1.5)), 0), count - 1)
        value = intercepts[nearest] + terms[nearest]
        value = np.exp(min(value, 0.0)) if in_logs else value
        value *= above / window if above < window else 1.0
        quantiles[level] = value if in_logs else np.ceil(value - 1)


@helper
def _matched_value(observed: float, source: np.ndarray, target: np.ndarray) -> float:
    """The mean target where the source equals `observed`; else the target where the source was last below it."""
    total, hits, slack = 0.0, 0, 1e-12 * observed
    for level in range(len(source)):
        hit = abs(source[level] - observed) <= slack
        total += target[level] if hit else 0.0
        hits += hit
    if hits:
        return total / hits
    level = len(source) - 1
    while level > 0 and source[level] >= observed:
        level -= 1
    return target[level]


@kernel
def match_each_sample(
    values: np.ndarray,
    usable: np.ndarray,
    presence: np.ndarray,
    abundance: np.ndarray,
    kind_batch: np.ndarray,
    kind_columns: np.ndarray,
    kind_starts: np.ndarray,
    kind_rows: np.ndarray,
    reference: int,
    window: float,
    in_logs: bool,
) -> None:
    """ConQuR's published matching, in place. Each sample has its own map, which is how covariates leak.

    `values` (features by samples) are counts, or proportions if the fit is `in_logs`. `window` is
    the width of the ramp up from zero, or 0 for none.
    """
    n_batches = presence.shape[1] - len(kind_columns)
    work = np.zeros((3, abundance.shape[2]))
    terms, source, target = work[0], work[1], work[2]
    for feature in range(len(values)):
        if not usable[feature]:
            continue
        fit, logits = abundance[feature], presence[feature]
        for kind in range(len(kind_batch)):
            batch, lift = kind_batch[kind], _presence_term(logits, kind_columns, kind)
            _covariate_terms(fit, kind_columns, kind, n_batches, terms)
            _quantile_function(fit[batch], terms, expit(logits[batch] + lift), window, in_logs, source)
            _quantile_function(fit[reference], terms, expit(logits[reference] + lift), window, in_logs, target)
            for place in range(kind_starts[kind], kind_starts[kind + 1]):
                row = kind_rows[place]
                values[feature, row] = _matched_value(values[feature, row], source, target)


@helper
def _add_atoms(
    intercepts: np.ndarray,
    terms: np.ndarray,
    mass: float,
    ceiling: float,
    atoms: np.ndarray,
    bins: np.ndarray,
) -> None:
    for level in range(len(atoms)):
        atoms[level] = min(max(np.exp(intercepts[level] + terms[level]), 1.0), ceiling)
    bits = atoms.view(np.uint64)
    for level in range(len(atoms)):
        bins[(bits[level] >> np.uint64(_BIN_SHIFT)) - np.uint64(_FIRST_BIN)] += mass


@helper
def _bin_of(value: float) -> float:
    """Where a value of 1 or more lies among the bins, with the fraction."""
    octave = np.floor(np.log2(value))
    return 64 * (octave + value / 2.0**octave - 1)


@helper
def _binned_quantile(below: np.ndarray, level: float) -> float:
    """`below` holds the mass below each bin, and then the whole mass."""
    mass = min(max(level, 1e-9), 1 - 1e-9) * below[-1]
    upper = np.searchsorted(below, mass)
    place = (upper - (below[upper] - mass) / (below[upper] - below[upper - 1])) / 64
    return 2.0 ** np.floor(place) * (1 + place - np.floor(place))


@kernel
def match_each_batch(
    values: np.ndarray,
    usable: np.ndarray,
    presence: np.ndarray,
    abundance: np.ndarray,
    kind_batch: np.ndarray,
    kind_columns: np.ndarray,
    kind_starts: np.ndarray,
    kind_rows: np.ndarray,
    reference: int,
    window: float,
    kind_votes: np.ndarray,
    ceiling: float,
    sample_keys: np.ndarray,
    feature_keys: np.ndarray,
) -> None:
    """The label-blind matching, in place: one map for each batch, through its samples' average distributions.

    `values` are 0, or untied and between 1 and `ceiling`; `abundance` fits their logs. Kinds are sorted
    by batch. Abundance is averaged over the kinds with `kind_votes`, a systematic sample of a large batch.
    """
    n_batches, n_bins = presence.shape[1] - len(kind_columns), min(int(_bin_of(ceiling)) + 3, _N_BINS)
    work, below = np.zeros((2, abundance.shape[2])), np.zeros((2, n_bins + 1))
    terms, atoms, source, target = work[0], work[1], below[0], below[1]
    for feature in range(len(values)):
        fit, logits, first = abundance[feature], presence[feature], 0
        sloped = False  # Without slopes, every kind of sample has the same quantiles.
        for j in range(n_batches, len(fit)):
            for level in range(len(terms)):
                sloped |= fit[j, level] != 0
        while usable[feature] and first < len(kind_batch):
            batch, last = kind_batch[first], first
            while last < len(kind_batch) and kind_batch[last] == batch:
                last += 1
            kinds, first = range(first, last), last
            if batch == reference:
                continue

            for place in range(n_bins + 1):
                source[place] = target[place] = 0.0
            size = seen = wanted = 0.0
            for kind in kinds:
                lift = _presence_term(logits, kind_columns, kind)
                chance, free = expit(logits[batch] + lift) + 1e-12, expit(logits[reference] + lift) + 1e-12
                members = kind_starts[kind + 1] - kind_starts[kind]
                size, seen, wanted = size + members, seen + members * chance, wanted + members * free
                if kind_votes[kind] if sloped else kind == kinds.start:
                    votes = kind_votes[kind] if sloped else 1.0
                    _covariate_terms(fit, kind_columns, kind, n_batches, terms)
                    _add_atoms(fit[batch], terms, votes * chance, ceiling, atoms, source[1:])
                    _add_atoms(fit[reference], terms, votes * free, ceiling, atoms, target[1:])
            for place in range(n_bins):
                source[place + 1] += source[place]
                target[place + 1] += target[place]

            seen, wanted, top = seen / size, wanted / size, _binned_quantile(source, 1.0)
            ramp = min(window, wanted)
            for place in range(kind_starts[kinds.start], kind_starts[kinds.stop]):
                row = kind_rows[place]
                value = values[feature, row]
                if value > 0:
                    position = _bin_of(value)
                    edge = int(position)
                    mass = source[edge] + (position - edge) * (source[edge + 1] - source[edge])
                    beyond = seen * (1 - mass / source[-1])
                else:
                    beyond = seen + (1 - seen) * uniform(sample_keys[row], feature_keys[feature])
                above = wanted - beyond  # How far this sample's level lies above the target's zeros.
                matched = _binned_quantile(target, max(above, ramp) / wanted) if above > 0 else 0.0
                matched *= above / ramp if 0 < above < ramp else 1.0
                # Past the last fitted level, keep the ratio: a bloom should stay a bloom.
                values[feature, row] = matched * max(1.0, value / top) if matched >= 1 - 1e-6 else 0.0

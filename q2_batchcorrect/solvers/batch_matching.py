"""ConQuR's label-blind matching: one map for each batch, through its samples' average distributions.

The *source* is the average of a batch's fitted distributions, and the *target* is that average had its samples been in
the reference batch. The non-zeros of each are held as a cumulative histogram: the mass below each bin, and then all.
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_helper, helper, inlined, kernel
from q2_batchcorrect.solvers.draws import uniform
from q2_batchcorrect.solvers.exponential import split_exp
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.solvers.special import expit
from q2_batchcorrect.solvers.two_part import TwoPartFits, abundance_terms, presence_term
from q2_batchcorrect.solvers.vectors import clip, count_below, fill

# The bins are equally wide between one power of two and the next.
_BINS_PER_OCTAVE = 64
_MOST_BINS = 56 * _BINS_PER_OCTAVE
_EDGE = 1e-9  # How near to 0 or 1 a level may come.
_LEAST_CHANCE = 1e-12
_LEAST_NON_ZERO = 1 - 1e-6  # One, but for rounding.


@borrowing_helper
def _find_bins(intercepts: np.ndarray, terms: np.ndarray, log_ceiling: float, bins: np.ndarray) -> None:
    """Fill `bins` with the bin of each fitted quantile."""
    for level in range(len(bins)):
        octave, factor = split_exp(clip(intercepts[level] + terms[level], 0.0, log_ceiling))
        bins[level] = _BINS_PER_OCTAVE * (octave + factor - 1)


@helper
def _bin_of(value: float) -> float:
    """Where a value of 1 or more lies among the bins, with the fraction."""
    octave = int(np.log2(value))
    return _BINS_PER_OCTAVE * (octave + value / (1 << octave) - 1)


@inlined
def _binned_level(below: np.ndarray, value: float) -> float:
    position = _bin_of(value)
    edge = int(position)
    return (below[edge] + (position - edge) * (below[edge + 1] - below[edge])) / below[-1]


@helper
def _binned_quantile(below: np.ndarray, level: float) -> float:
    mass = clip(level, _EDGE, 1 - _EDGE) * below[-1]
    upper = count_below(below, len(below), mass)
    place = (upper - (below[upper] - mass) / (below[upper] - below[upper - 1])) / _BINS_PER_OCTAVE
    octave = int(place)
    return (1 << octave) * (1 + place - octave)


@inlined
def _find_slopes(fit: np.ndarray, sloped: np.ndarray) -> None:
    """Fill `sloped` with whether each covariate column has a slope at any level."""
    n_batches = len(fit) - len(sloped)
    for j in range(len(sloped)):
        found = False
        for level in range(fit.shape[1]):
            found |= fit[n_batches + j, level] != 0
        sloped[j] = found


@inlined
def _first_alike(columns: np.ndarray, sloped: np.ndarray, stratum: int, kinds: np.ndarray, n_kinds: int) -> int:
    """The place among `kinds` of a stratum with the same fitted quantiles as this one, or else `n_kinds`."""
    for kind in range(n_kinds):
        j = 0
        while j < len(sloped) and not (sloped[j] and columns[j, kinds[kind]] != columns[j, stratum]):
            j += 1
        if j == len(sloped):
            return kind
    return n_kinds


@kernel
def match_each_batch(
    values: np.ndarray,
    fits: TwoPartFits,
    reference: int,
    window: float,
    votes: np.ndarray,
    ceiling: float,
    keys: CellKeys,
) -> None:
    """In place. `values` are 0, or untied and between 1 and `ceiling`, and the abundance fits are of their logs.

    Abundance is averaged over the strata with `votes`, a systematic sample of a large batch. `window` is the width
    of the ramp up from zero, or 0 for none.
    """
    usable, levels, coefficients = fits.abundance
    n_batches = fits.presence.shape[1] - len(fits.columns)
    n_bins = min(int(_bin_of(ceiling)) + 3, _MOST_BINS)
    log_ceiling = np.log(ceiling)
    terms = np.zeros(len(levels))
    source_bins = np.empty(len(levels), np.uint64)
    target_bins = np.empty(len(levels), np.uint64)
    source = np.zeros(n_bins + 1)
    target = np.zeros(n_bins + 1)
    sloped = np.empty(coefficients.shape[1] - n_batches, np.int64)  # Depth is a column of presence alone.
    kinds = np.empty(len(fits.batch), np.int64)  # Strata that stand for all those with the same fitted quantiles.
    source_mass = np.zeros(len(fits.batch))
    target_mass = np.zeros(len(fits.batch))
    for feature in range(len(values)):
        if not usable[feature]:
            continue
        fit = coefficients[feature]
        logits = fits.presence[feature]
        _find_slopes(fit, sloped)
        last = 0
        while last < len(fits.batch):
            first = last
            batch = fits.batch[first]
            while last < len(fits.batch) and fits.batch[last] == batch:
                last += 1
            if batch == reference:
                continue

            n_kinds = 0
            source_prevalence = target_prevalence = 0.0
            for stratum in range(first, last):
                lift = presence_term(logits, fits.columns, stratum)
                source_chance = expit(logits[batch] + lift) + _LEAST_CHANCE
                target_chance = expit(logits[reference] + lift) + _LEAST_CHANCE
                size = fits.starts[stratum + 1] - fits.starts[stratum]
                source_prevalence += size * source_chance
                target_prevalence += size * target_chance
                if votes[stratum]:
                    kind = _first_alike(fits.columns, sloped, stratum, kinds, n_kinds)
                    if kind == n_kinds:
                        kinds[kind] = stratum
                        source_mass[kind] = target_mass[kind] = 0.0
                        n_kinds += 1
                    source_mass[kind] += votes[stratum] * source_chance
                    target_mass[kind] += votes[stratum] * target_chance

            fill(source, 0.0)
            fill(target, 0.0)
            for kind in range(n_kinds):
                abundance_terms(fit, fits.columns, kinds[kind], n_batches, terms)
                _find_bins(fit[batch], terms, log_ceiling, source_bins)
                _find_bins(fit[reference], terms, log_ceiling, target_bins)
                for level in range(len(levels)):
                    source[source_bins[level] + np.uint64(1)] += source_mass[kind]
                    target[target_bins[level] + np.uint64(1)] += target_mass[kind]
            for place in range(n_bins):  # In one loop, the two running totals overlap in the processor.
                source[place + 1] += source[place]
                target[place + 1] += target[place]
            rows = fits.rows[fits.starts[first] : fits.starts[last]]
            source_prevalence /= len(rows)
            target_prevalence /= len(rows)

            top = _binned_quantile(source, 1.0)
            ramp = min(window, target_prevalence)
            for row in rows:
                value = values[feature, row]
                if value > 0:
                    mass_above = source_prevalence * (1 - _binned_level(source, value))
                else:
                    draw = uniform(keys.samples[row], keys.features[feature])
                    mass_above = source_prevalence + (1 - source_prevalence) * draw
                # How far this sample's level lies above the target's zeros.
                past_zeros = target_prevalence - mass_above
                matched = _binned_quantile(target, max(past_zeros, ramp) / target_prevalence) if past_zeros > 0 else 0.0
                if 0 < past_zeros < ramp:
                    matched *= past_zeros / ramp
                # Past the last fitted level, keep the ratio: a bloom should stay a bloom.
                values[feature, row] = matched * max(1.0, value / top) if matched >= _LEAST_NON_ZERO else 0.0

"""Monotone maps of one feature in one batch, and their use on single samples.

A sample's *position* is its log share or, for a zero, `ZEROS` plus a random draw, so that positions
rank a whole batch. A map sends positions below its cut to zero, and the rest through its knots.
"""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.draws import uniform
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.solvers.targets import quantile_at
from q2_batchcorrect.solvers.vectors import clip

ZEROS = -2000.0
KEEP_ZEROS = -1000.0  # A cut between the zeros and any log share.
MOST_KNOTS = 12  # For the non-zeros of one map, and again for its filled zeros.
PER_KNOT = 4  # A knot is the mean of this many samples or more, so a map follows the batch and not its samples.
_TIE_BREAK = 1e-9
_PAST_THE_LAST = 0.1  # Where the cut of a map that keeps nothing lies, above the highest position.


class PackedMaps(NamedTuple):
    """Map m has the cut `cuts[m]`, and the knots from `starts[m]` up to `starts[m + 1]`."""

    cuts: np.ndarray
    starts: np.ndarray
    knots: np.ndarray  # Each row is a position and its log share.


@kernel
def positions_of(shares: np.ndarray, keys: CellKeys) -> np.ndarray:
    """`shares` is features by samples."""
    positions = np.zeros(shares.shape)
    for feature in range(len(shares)):
        for row in range(shares.shape[1]):
            draw = uniform(keys.samples[row], keys.features[feature])
            share = shares[feature, row]
            positions[feature, row] = np.log(share) + _TIE_BREAK * draw if share > 0 else ZEROS + draw
    return positions


@helper
def _add_knots(kept: np.ndarray, first: int, last: int, goal: np.ndarray, pull: float, knots: np.ndarray) -> int:
    """Knots for a run of the kept positions. Returns how many."""
    length = last - first
    count = min(max(length // PER_KNOT, 1), MOST_KNOTS) if length else 0
    for knot in range(count):
        start = first + knot * length // count
        stop = first + (knot + 1) * length // count
        position = wanted = 0.0
        for rank in range(start, stop):
            position += kept[rank] / (stop - start)
            wanted += quantile_at(goal, (rank + 0.5) / len(kept)) / (stop - start)
        knots[knot, 0] = position
        knots[knot, 1] = position + pull * (wanted - position)
    return count


@kernel
def fit_maps(ordered: np.ndarray, n_kept: np.ndarray, goals: np.ndarray, pulls: np.ndarray) -> PackedMaps:
    """One batch's map of each feature.

    `ordered` is features by sorted positions. The `n_kept` highest become the non-zeros, and move a
    share `pulls` of the way to the quantile function in `goals`.
    """
    n_features, length = ordered.shape
    cuts = np.zeros(n_features)
    starts = np.zeros(n_features + 1, np.int64)
    knots = np.zeros((n_features * 2 * MOST_KNOTS, 2))
    for feature in range(n_features):
        n_dropped = length - n_kept[feature]
        kept = ordered[feature, n_dropped:]
        n_filled = 0
        while n_filled < len(kept) and kept[n_filled] < KEEP_ZEROS:
            n_filled += 1
        last_dropped = ordered[feature, n_dropped - 1] if n_dropped else ZEROS
        if not n_filled and last_dropped < KEEP_ZEROS:
            cuts[feature] = KEEP_ZEROS
        elif len(kept):
            cuts[feature] = (last_dropped + kept[0]) / 2
        else:
            cuts[feature] = last_dropped + _PAST_THE_LAST
        first = starts[feature]
        first_seen = first + _add_knots(kept, 0, n_filled, goals[feature], 1.0, knots[first:])
        last = first_seen + _add_knots(kept, n_filled, len(kept), goals[feature], pulls[feature], knots[first_seen:])
        if last > first_seen:  # A filled zero stays below what was seen.
            for knot in range(first, first_seen):
                knots[knot, 1] = min(knots[knot, 1], knots[first_seen, 1])
        starts[feature + 1] = last
    return PackedMaps(cuts, starts, knots[: starts[-1]])


@helper
def _through(knots: np.ndarray, position: float) -> float:
    """Between knots, interpolate. Beyond them keep the nearest one's fold change."""
    upper = 0
    while upper < len(knots) and knots[upper, 0] < position:
        upper += 1
    if upper == 0 or upper == len(knots):
        nearest = max(upper - 1, 0)
        return knots[nearest, 1] + position - knots[nearest, 0]
    fraction = (position - knots[upper - 1, 0]) / (knots[upper, 0] - knots[upper - 1, 0])
    return knots[upper - 1, 1] + fraction * (knots[upper, 1] - knots[upper - 1, 1])


@kernel
def apply_maps(
    positions: np.ndarray, rows: np.ndarray, index: np.ndarray, maps: PackedMaps, shares: np.ndarray
) -> None:
    """Overwrite the `shares` of one batch's `rows`. `index` is each feature's map, or -1 for none."""
    for feature in range(len(index)):
        number = index[feature]
        if number < 0:
            continue
        cut = maps.cuts[number]
        knots = maps.knots[maps.starts[number] : maps.starts[number + 1]]
        n_filled = 0
        while n_filled < len(knots) and knots[n_filled, 0] < KEEP_ZEROS:
            n_filled += 1
        filled, seen = knots[:n_filled], knots[n_filled:]
        floor = filled[-1, 1] if n_filled else -np.inf
        for row in rows:
            position = positions[feature, row]
            if position < cut:
                shares[feature, row] = 0.0
            elif position < KEEP_ZEROS:
                shares[feature, row] = np.exp(min(_through(filled, position), floor))
            else:
                mapped = _through(seen, position) if len(seen) else position
                shares[feature, row] = np.exp(clip(mapped, floor, 0.0))

"""Monotone maps of one feature in one batch, and their use on single samples.

A sample's *position* is its log share or, for a zero, `ZEROS` plus a random draw, so that positions
rank a whole batch. A map sends positions below its cut to zero, and the rest through its knots.
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.draws import uniform
from q2_batchcorrect.solvers.targets import quantile_at

ZEROS = -2000.0
KEEP_ZEROS = -1000.0  # A cut between the zeros and any log share.
MOST_KNOTS = 12  # For the non-zeros of one map, and again for its filled zeros.
LEAST_ROOM = 0.2  # If corrected features hold less of a sample than this, the others help to close it.
PER_KNOT = 4  # A knot is the mean of this many samples or more, so a map follows the batch and not its samples.


@kernel
def positions_of(shares: np.ndarray, sample_keys: np.ndarray, feature_keys: np.ndarray) -> np.ndarray:
    """`shares` is features by samples."""
    positions = np.zeros(shares.shape)
    for feature in range(len(shares)):
        for row in range(shares.shape[1]):
            draw, share = uniform(sample_keys[row], feature_keys[feature]), shares[feature, row]
            positions[feature, row] = np.log(share) + 1e-9 * draw if share > 0 else ZEROS + draw
    return positions


@helper
def _add_knots(own: np.ndarray, first: int, last: int, goal: np.ndarray, pull: float, knots: np.ndarray) -> int:
    """Knots for a run of the kept positions. Returns how many."""
    count = min(max((last - first) // PER_KNOT, 1), MOST_KNOTS) if last > first else 0
    for knot in range(count):
        start, stop = first + knot * (last - first) // count, first + (knot + 1) * (last - first) // count
        position = wanted = 0.0
        for rank in range(start, stop):
            position += own[rank] / (stop - start)
            wanted += quantile_at(goal, (rank + 0.5) / len(own)) / (stop - start)
        knots[knot, 0], knots[knot, 1] = position, position + pull * (wanted - position)
    return count


@kernel
def fit_maps(
    ordered: np.ndarray, kept: np.ndarray, goals: np.ndarray, pulls: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One batch's maps: each feature's cut, its number of knots, and the knots (position, log share).

    `ordered` is features by sorted positions. The `kept` highest become the non-zeros, and move a
    share `pulls` of the way to the quantile function in `goals`.
    """
    length = ordered.shape[1]
    cuts, counts = np.zeros(len(kept)), np.empty(len(kept), np.int64)
    knots, used = np.zeros((len(kept) * 2 * MOST_KNOTS, 2)), 0
    for feature in range(len(kept)):
        dropped = length - kept[feature]
        own, filled, first = ordered[feature, dropped:], 0, used
        while filled < len(own) and own[filled] < KEEP_ZEROS:
            filled += 1
        last_dropped = ordered[feature, dropped - 1] if dropped else ZEROS
        if filled:
            cuts[feature] = (last_dropped + own[0]) / 2
        elif last_dropped < KEEP_ZEROS:
            cuts[feature] = KEEP_ZEROS
        else:
            cuts[feature] = (last_dropped + own[0]) / 2 if len(own) else last_dropped + 0.1
        used += _add_knots(own, 0, filled, goals[feature], 1.0, knots[used:])
        fills = used
        used += _add_knots(own, filled, len(own), goals[feature], pulls[feature], knots[used:])
        if used > fills:  # A filled zero stays below what was seen.
            for knot in range(first, fills):
                knots[knot, 1] = min(knots[knot, 1], knots[fills, 1])
        counts[feature] = used - first
    return cuts, counts, knots[:used]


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
    positions: np.ndarray,
    rows: np.ndarray,
    maps: np.ndarray,
    cuts: np.ndarray,
    starts: np.ndarray,
    knots: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Overwrite the `shares` of one batch's `rows`. `maps` is each feature's map, or -1 for none."""
    for feature in range(len(maps)):
        if maps[feature] < 0:
            continue
        own, fills = knots[starts[maps[feature]] : starts[maps[feature] + 1]], 0
        while fills < len(own) and own[fills, 0] < KEEP_ZEROS:
            fills += 1
        filled, seen, cut = own[:fills], own[fills:], cuts[maps[feature]]
        floor = own[fills - 1, 1] if fills else -np.inf
        for row in rows:
            position = positions[feature, row]
            if position < cut:
                shares[feature, row] = 0.0
            elif position < KEEP_ZEROS:
                shares[feature, row] = np.exp(min(_through(filled, position), floor))
            else:
                shares[feature, row] = np.exp(min(max(_through(seen, position) if len(seen) else position, floor), 0.0))


@kernel
def close_shares(
    starts: np.ndarray,
    features: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    batch: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Scale each row's `shares` by exp(t * give), with the t that makes them sum to its total.

    Plain renormalising would hand a batch effect to the features that had none, so a feature gives
    way by its weight (batches by features) in the sample's batch.
    """
    for sample in range(len(totals)):
        first, last, own = starts[sample], starts[sample + 1], weights[batch[sample]]
        room = tilt = 0.0
        for cell in range(first, last):
            room += own[features[cell]] * shares[cell]
        least = LEAST_ROOM - room / totals[sample] if totals[sample] > 0 else LEAST_ROOM
        for _ in range(100):
            total = slope = 0.0
            for cell in range(first, last):
                give = max(own[features[cell]], least)
                share = shares[cell] * np.exp(tilt * give)
                total, slope = total + share, slope + share * give
            if slope <= 0 or abs(total - totals[sample]) < 1e-13:
                break
            tilt += max(-2.0, min(np.log(totals[sample] / total) * total / slope, 2.0))
        for cell in range(first, last):
            shares[cell] *= np.exp(tilt * max(own[features[cell]], least))

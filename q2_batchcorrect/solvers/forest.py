"""Breiman's random forest, for predictions alone.

Reports grow thousands of trees on one sparse table, so each feature is sorted once, a split looks
only at non-zeros, and a branch that no test sample reaches is never grown.

Sample i adds `amounts[i]` to output `slots[i]`: 1 to its class, or its number to output 0. Gini
impurity and squared error are then one criterion: a split's gain is the sum, over its two sides, of
the squares of the outputs' totals over the side's weight.
"""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_helper, borrowing_kernel, inlined
from q2_batchcorrect.solvers.draws import uniform
from q2_batchcorrect.solvers.vectors import fill

_DE_BRUIJN = 0x03F79D71B4CB0A89  # Multiplying a power of two by this leaves a different top six bits for each.
_BIT_NUMBERS = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)]).astype(np.uint64)
_ONE, _SIX, _LOW_BITS = np.uint64(1), np.uint64(6), np.uint64(63)
_LOOKUP_COST = 8  # Measured: a step of `_cells_by_lookup`, in steps of `_cells_by_filter`.
_NO_SPLIT = -1.0  # In place of a gain.
_FIRST, _LAST, _FIRST_TESTED, _LAST_TESTED = range(4)  # A node's runs of training and of test samples.


class SortedTable(NamedTuple):
    """Positive values, compressed by column, and in falling order within a feature."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    places: np.ndarray  # Features by samples: each sample's cell in its feature, or a larger number for a zero.


class Outcomes(NamedTuple):
    slots: np.ndarray
    amounts: np.ndarray


class _Node(NamedTuple):
    samples: np.ndarray
    slots: np.ndarray  # Of every sample,
    weights: np.ndarray  # its weight in this tree,
    amounts: np.ndarray  # and its amount times that weight.
    inside: np.ndarray  # For every sample, 1 if it is in the node.
    totals: np.ndarray  # Of each output.
    mass: float  # The sum of its samples' weights.
    squares: float  # The sum of the squares of `totals`.


class _Scratch(NamedTuple):
    features: np.ndarray  # Shuffled as they are drawn.
    n_draws: np.ndarray  # One number.
    cells: np.ndarray
    bits: np.ndarray
    upper_totals: np.ndarray


class _Tree(NamedTuple):
    drawn: np.ndarray  # The training samples. A node has a run of them.
    weighted: np.ndarray  # These three are a node's `amounts`, `inside` and `totals`.
    inside: np.ndarray
    totals: np.ndarray
    stack: np.ndarray  # The nodes that are yet to be grown.


@inlined
def _cells_by_filter(rows: np.ndarray, first: int, last: int, inside: np.ndarray, cells: np.ndarray) -> np.int64:
    """A node's cells of one feature, in order, from a pass over the feature. Returns how many."""
    count = np.uint64(0)
    for cell in range(np.uint64(first), np.uint64(last)):
        cells[count] = cell
        count += inside[rows[cell]]
    return np.int64(count)


@inlined
def _cells_by_lookup(
    places: np.ndarray, samples: np.ndarray, first: int, last: int, bits: np.ndarray, cells: np.ndarray
) -> np.int64:
    """The same, from a pass over the node. Setting a bit for each place and reading them back sorts them."""
    stored = np.uint32(last - first)
    found = np.uint64(0)
    for index in range(len(samples)):
        cells[found] = places[samples[index]]
        found += np.uint64(cells[found] < stored)
    if found < 2:
        cells[0] += first
        return np.int64(found)
    for index in range(found):
        bits[cells[index] >> _SIX] |= _ONE << (cells[index] & _LOW_BITS)
    count = word = np.uint64(0)
    while count < found:
        unread = bits[word]
        bits[word] = 0
        while unread:
            lowest = unread & (~unread + _ONE)
            cells[count] = np.uint64(first) + (word << _SIX) + _BIT_NUMBERS[lowest * np.uint64(_DE_BRUIJN) >> 58]
            unread ^= lowest
            count += _ONE
        word += _ONE
    return np.int64(found)


@inlined
def _best_split(table: SortedTable, node: _Node, tries: int, key: np.uint64, scratch: _Scratch) -> tuple[int, int]:
    """The best of `tries` random features, or of more if those cannot split the node.

    Returns the feature, or -1, and how many of its cells lie above the threshold.
    """
    starts, rows, values, places = table
    samples, slots, weights, amounts, inside, totals, mass, squares = node
    features, n_draws, cells, bits, upper_totals = scratch
    best_gain = _NO_SPLIT
    chosen = -1
    cut = 0
    threshold = 0.0
    for tried in range(len(features)):
        if tried >= tries and chosen >= 0:
            break
        n_draws[0] += _ONE
        pick = tried + np.int64(uniform(key, n_draws[0]) * (len(features) - tried))
        feature = features[pick]
        features[pick] = features[tried]
        features[tried] = feature
        start, stop = starts[feature], starts[feature + 1]
        if stop - start < _LOOKUP_COST * len(samples):
            count = _cells_by_filter(rows, start, stop, inside, cells)
        else:
            count = _cells_by_lookup(places[feature], samples, start, stop, bits, cells)

        # Move samples across the split from the top down; the zeros never move.
        upper = upper_squares = 0.0
        lower_squares = squares
        for index in range(count):
            cell = cells[index]
            sample = rows[cell]
            slot = slots[sample]
            amount = amounts[sample]
            upper_squares += amount * (2 * upper_totals[slot] + amount)
            lower_squares -= amount * (2 * (totals[slot] - upper_totals[slot]) - amount)
            upper_totals[slot] += amount
            upper += weights[sample]
            lower = mass - upper
            scaled_gain = upper_squares * lower + lower_squares * upper  # Times upper * lower, to save a division.
            if scaled_gain > best_gain * upper * lower and index + 1 < len(samples):
                following = values[cells[index + 1]] if index + 1 < count else np.float32(0)
                if following < values[cell]:
                    best_gain = scaled_gain / (upper * lower) if scaled_gain > 0 else 0.0
                    chosen = feature
                    cut = cell + 1
                    threshold = (np.float64(following) + values[cell]) / 2
        if count > len(upper_totals):  # Clear them by the shorter way.
            fill(upper_totals, 0.0)
        else:
            for index in range(count):
                upper_totals[slots[rows[cells[index]]]] = 0.0
    if chosen < 0:
        return -1, 0
    while cut < starts[chosen + 1] and values[cut] > threshold:  # Test samples lie in the gap.
        cut += 1
    return chosen, cut - starts[chosen]


@borrowing_helper
def _partition(samples: np.ndarray, first: int, last: int, places: np.ndarray, cut: int) -> int:
    """Put the samples whose place is below `cut` first. Returns where the rest start."""
    for index in range(first, last):
        sample = samples[index]
        samples[index] = samples[first]
        samples[first] = sample
        first += places[sample] < cut
    return first


@borrowing_helper
def _put(stack: np.ndarray, depth: int, first: int, last: int, first_tested: int, last_tested: int) -> None:
    stack[depth, _FIRST], stack[depth, _LAST] = first, last
    stack[depth, _FIRST_TESTED], stack[depth, _LAST_TESTED] = first_tested, last_tested


def tree_votes(
    table: SortedTable,
    outcomes: Outcomes,
    bootstraps: np.ndarray,
    tested: np.ndarray,
    tries: int,
    key: np.uint64,
    votes: np.ndarray,
) -> None:
    """Add to `votes` (samples by outputs) what each tree predicts for the `tested` samples.

    Each row of `bootstraps` is one tree's weight for every sample. A split is the best of `tries` features.
    """
    n_features, n_samples = table.places.shape
    scratch = _Scratch(
        features=np.arange(n_features, dtype=np.uint32),
        n_draws=np.zeros(1, np.uint64),
        cells=np.empty(n_samples + 1, np.uint32),
        bits=np.zeros(n_samples // 64 + 1, np.uint64),
        upper_totals=np.zeros(votes.shape[1]),
    )
    tree = _Tree(
        drawn=np.empty(n_samples, np.uint32),
        weighted=np.zeros(n_samples),
        inside=np.zeros(n_samples, np.uint32),
        totals=np.zeros(votes.shape[1]),
        stack=np.zeros((n_samples + 1, 4), np.int64),
    )
    _grow(table, outcomes, bootstraps, tested, tries, key, votes, tree, scratch)


@borrowing_kernel
def _grow(
    table: SortedTable,
    outcomes: Outcomes,
    bootstraps: np.ndarray,
    tested: np.ndarray,
    tries: int,
    key: np.uint64,
    votes: np.ndarray,
    growing: _Tree,
    scratch: _Scratch,
) -> None:
    slots, amounts = outcomes
    drawn, weighted, inside, totals, stack = growing
    n_samples = len(slots)
    for tree in range(len(bootstraps)):
        weights = bootstraps[tree]
        n_drawn = 0
        for sample in range(n_samples):
            weighted[sample] = weights[sample] * amounts[sample]
            drawn[n_drawn] = sample
            n_drawn += weights[sample] > 0
        _put(stack, 0, 0, n_drawn, 0, len(tested))
        depth = 1
        while depth:
            depth -= 1
            first, last = stack[depth, _FIRST], stack[depth, _LAST]
            first_tested, last_tested = stack[depth, _FIRST_TESTED], stack[depth, _LAST_TESTED]
            if first_tested == last_tested:
                continue
            samples = drawn[first:last]
            mass = squares = 0.0
            mixed = False
            for index in range(len(samples)):
                sample = samples[index]
                amount = weighted[sample]
                squares += amount * (2 * totals[slots[sample]] + amount)
                totals[slots[sample]] += amount
                mass += weights[sample]
                inside[sample] = 1
                mixed |= (slots[sample] != slots[samples[0]]) | (amounts[sample] != amounts[samples[0]])

            feature, cut = -1, 0
            if mixed:
                node = _Node(samples, slots, weights, weighted, inside, totals, mass, squares)
                feature, cut = _best_split(table, node, tries, key, scratch)
            if feature < 0:
                for index in range(first_tested, last_tested):
                    for slot in range(len(totals)):
                        votes[tested[index], slot] += totals[slot] / mass
            else:
                middle = _partition(drawn, first, last, table.places[feature], cut)
                middle_tested = _partition(tested, first_tested, last_tested, table.places[feature], cut)
                _put(stack, depth, first, middle, first_tested, middle_tested)
                _put(stack, depth + 1, middle, last, middle_tested, last_tested)
                depth += 2
            for index in range(len(samples)):
                inside[samples[index]] = 0
                totals[slots[samples[index]]] = 0.0

"""Breiman's random forest, for predictions alone.

Reports grow thousands of trees on one sparse table, so each feature is sorted once, a split looks
only at non-zeros, and a branch that no test sample reaches is never grown.

Sample i adds `amounts[i]` to output `slots[i]`: 1 to its class, or its number to output 0. Gini
impurity and squared error are then one criterion.
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.draws import uniform

_DE_BRUIJN = 0x03F79D71B4CB0A89  # Multiplying a power of two by this leaves a different top six bits for each.
_BIT_NUMBERS = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)]).astype(np.uint64)
_ONE, _SIX, _LOW_BITS = np.uint64(1), np.uint64(6), np.uint64(63)


@helper
def _cells_by_filter(rows: np.ndarray, first: int, last: int, inside: np.ndarray, cells: np.ndarray) -> np.int64:
    """A node's cells of one feature, in order, from a pass over the feature. Returns how many."""
    count = np.uint64(0)
    for cell in range(np.uint64(first), np.uint64(last)):
        cells[count] = cell
        count += inside[rows[cell]]
    return np.int64(count)


@helper
def _cells_by_lookup(
    places: np.ndarray, members: np.ndarray, first: int, last: int, bits: np.ndarray, cells: np.ndarray
) -> np.int64:
    """The same, from a pass over the node. Setting a bit for each place and reading them back sorts them."""
    found, stored = np.uint64(0), np.uint32(last - first)
    for member in range(len(members)):
        cells[found] = places[members[member]]
        found += np.uint64(cells[found] < stored)
    if found < 2:
        cells[0] += first
        return np.int64(found)
    for index in range(found):
        bits[cells[index] >> _SIX] |= _ONE << (cells[index] & _LOW_BITS)
    count, word = np.uint64(0), np.uint64(0)
    while count < found:
        own, bits[word] = bits[word], 0
        while own:
            lowest = own & (~own + _ONE)
            cells[count] = np.uint64(first) + (word << _SIX) + _BIT_NUMBERS[lowest * np.uint64(_DE_BRUIJN) >> 58]
            own, count = own ^ lowest, count + _ONE
        word += _ONE
    return np.int64(found)


@helper
def _partition(members: np.ndarray, first: int, last: int, places: np.ndarray, cut: int) -> int:
    """Put the samples whose place is below `cut` first. Returns where the rest start."""
    for index in range(first, last):
        sample = members[index]
        members[index], members[first] = members[first], sample
        first += places[sample] < cut
    return first


@kernel
def tree_votes(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    slots: np.ndarray,
    amounts: np.ndarray,
    weights: np.ndarray,
    tested: np.ndarray,
    tries: int,
    key: np.uint64,
    votes: np.ndarray,
) -> None:
    """Add to `votes` (samples by outputs) what each tree predicts for the `tested` samples.

    The table is compressed by column, positive, and in falling order within a feature. `places`
    (features by samples) gives each sample's cell in its feature, or a larger number for a zero.
    Each row of `weights` is one tree's bootstrap sample. A split is the best of `tries` features.
    """
    n_features, n_samples = places.shape
    features, members = np.empty(n_features, np.uint32), np.empty(n_samples, np.uint32)
    inside, cells = np.zeros(n_samples, np.uint32), np.empty(n_samples + 1, np.uint32)
    bits, stack = np.zeros(n_samples // 64 + 1, np.uint64), np.zeros((n_samples + 1, 4), np.int64)
    totals, above, draws = np.zeros(votes.shape[1]), np.zeros(votes.shape[1]), np.uint64(0)
    for feature in range(n_features):
        features[feature] = feature
    for tree in range(len(weights)):
        weight, size, depth = weights[tree], 0, 1
        for sample in range(n_samples):
            members[size] = sample
            size += weight[sample] > 0
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, size, 0, len(tested)
        while depth:
            depth -= 1
            first, last, first_tested, last_tested = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
            if first_tested == last_tested:
                continue
            own, mass, squares, mixed = members[first:last], 0.0, 0.0, False
            for index in range(len(own)):
                sample = own[index]
                amount = weight[sample] * amounts[sample]
                squares += amount * (2 * totals[slots[sample]] + amount)
                totals[slots[sample]] += amount
                mass, inside[sample] = mass + weight[sample], 1
                mixed |= (slots[sample] != slots[own[0]]) | (amounts[sample] != amounts[own[0]])

            best, chosen, cut, threshold, tried = -1.0, 0, 0, 0.0, 0
            while mixed and tried < n_features and (tried < tries or best < 0):
                draws += _ONE
                pick = tried + int(uniform(key, draws) * (n_features - tried))
                feature, features[pick] = features[pick], features[tried]
                features[tried], tried = feature, tried + 1
                start, stop = starts[feature], starts[feature + 1]
                if stop - start < 8 * len(own):  # Measured: a lookup costs several times more per step.
                    count = _cells_by_filter(rows, start, stop, inside, cells)
                else:
                    count = _cells_by_lookup(places[feature], own, start, stop, bits, cells)
                # Move samples across the split from the top down; the zeros never move.
                upper, upper_squares, lower_squares = 0.0, 0.0, squares
                for index in range(count):
                    cell = cells[index]
                    sample = rows[cell]
                    slot, amount = slots[sample], weight[sample] * amounts[sample]
                    upper_squares += amount * (2 * above[slot] + amount)
                    lower_squares -= amount * (2 * (totals[slot] - above[slot]) - amount)
                    above[slot] += amount
                    upper += weight[sample]
                    lower = mass - upper
                    gain = upper_squares * lower + lower_squares * upper
                    if gain > best * upper * lower and index + 1 < len(own):
                        following = values[cells[index + 1]] if index + 1 < count else np.float32(0)
                        if following < values[cell]:
                            best, chosen, cut = max(gain / (upper * lower), 0.0), feature, cell + 1
                            threshold = (np.float64(following) + values[cell]) / 2
                for index in range(count):
                    above[slots[rows[cells[index]]]] = 0.0

            if best < 0:
                for index in range(first_tested, last_tested):
                    for slot in range(len(totals)):
                        votes[tested[index], slot] += totals[slot] / mass
            for index in range(len(own)):
                inside[own[index]], totals[slots[own[index]]] = 0, 0.0
            if best >= 0:
                while cut < starts[chosen + 1] and values[cut] > threshold:  # Test samples lie in the gap.
                    cut += 1
                middle = _partition(members, first, last, places[chosen], cut - starts[chosen])
                middle_tested = _partition(tested, first_tested, last_tested, places[chosen], cut - starts[chosen])
                stack[depth, 1], stack[depth, 3] = middle, middle_tested
                stack[depth + 1, 0], stack[depth + 1, 1] = middle, last
                stack[depth + 1, 2], stack[depth + 1, 3] = middle_tested, last_tested
                depth += 2

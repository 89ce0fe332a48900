"""A prior that mixes effects of many sizes, of which the first is no effect."""

import numpy as np

SIZES = np.r_[0, 0.3 * 2.5 ** np.arange(13)]  # An effect's variance, over that of its estimate.
# Imagined probes. The first keep a short table from being read as all effects; the rest keep every size possible.
_EXTRA_NULLS = 3.0
_EXTRA_EFFECTS = 0.5
_PLAIN_GAIN = 3.0  # In log-likelihood.


def even_weights(count: int) -> np.ndarray:
    return learned_weights(np.empty((0, count)))


def learned_weights(chances: np.ndarray) -> np.ndarray:
    """One step of EM, from each probe's chance of each part of the mixture."""
    counts = chances.sum(axis=0) + _EXTRA_EFFECTS / chances.shape[1]
    counts[0] += _EXTRA_NULLS
    return counts / counts.sum()


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


def borne_out(weights: np.ndarray, likelihoods: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The weights, with those of `parts` given to "no effect" unless the probes plainly need them.

    The parts stay possible, so a single probe beyond doubt is still believed.
    """
    floor = _EXTRA_EFFECTS / len(weights) / (len(likelihoods) + _EXTRA_NULLS + _EXTRA_EFFECTS)
    without = weights.copy()
    without[parts] = np.minimum(weights[parts], floor)
    without[0] += 1 - without.sum()
    gain = np.log((likelihoods @ weights) / (likelihoods @ without)).sum()
    return weights if gain > _PLAIN_GAIN else without

"""Random numbers that depend on a cell's IDs and the seed, never on order or threads."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel


@helper
def uniform(sample_key: np.uint64, feature_key: np.uint64) -> float:
    """A draw strictly inside (0, 1), by the SplitMix64 finaliser."""
    bits = sample_key + feature_key * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return float(np.int64(bits >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def stored_uniforms(starts: np.ndarray, rows: np.ndarray, sample_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A draw for each stored cell of a compressed sparse column matrix."""
    draws = np.empty(len(rows))
    for feature in range(len(keys)):
        for cell in range(starts[feature], starts[feature + 1]):
            draws[cell] = uniform(sample_keys[rows[cell]], keys[feature])
    return draws

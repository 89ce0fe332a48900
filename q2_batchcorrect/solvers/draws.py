"""Random numbers that depend on a cell's IDs and the seed, never on order or threads."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.inputs import CellKeys, Cells


@helper
def uniform(sample_key: np.uint64, feature_key: np.uint64) -> float:
    """A draw strictly inside (0, 1), by the SplitMix64 finaliser."""
    bits = sample_key + feature_key * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return float(np.int64(bits >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def stored_uniforms(cells: Cells, keys: CellKeys) -> np.ndarray:
    """A draw for each stored cell."""
    draws = np.empty(len(cells.rows))
    for feature in range(len(keys.features)):
        for cell in range(cells.starts[feature], cells.starts[feature + 1]):
            draws[cell] = uniform(keys.samples[cells.rows[cell]], keys.features[feature])
    return draws

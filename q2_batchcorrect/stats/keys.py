"""Keys from which kernels draw random numbers, so that a draw follows its sample and feature."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pandas as pd

from q2_batchcorrect.solvers.inputs import CellKeys

_FEWEST_PER_BATCH = 2


def id_keys(ids: Iterable[str], seed: int, purpose: str) -> np.ndarray:
    """A 64-bit key for each ID. Stored models rely on these, so the recipe must never change."""
    prefix = f"{purpose}:{seed}:"
    digests = b"".join(blake2b((prefix + name).encode(), digest_size=8).digest() for name in ids)
    return np.frombuffer(digests, dtype="<u8").astype(np.uint64)


def cell_keys(sample_ids: Iterable[str], feature_ids: Iterable[str], seed: int) -> CellKeys:
    return CellKeys(id_keys(sample_ids, seed, "sample"), id_keys(feature_ids, seed, "feature"))


def subsample(ids: pd.Index, batch: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most `most` rows, from each batch in proportion and at least two from each, chosen by their IDs."""
    if len(ids) <= most:
        return np.arange(len(ids))
    keys = pd.Series(id_keys(ids, seed, "subsample") / 2.0**64)
    ranks = keys.groupby(batch).rank().to_numpy()
    fraction = (ranks - _FEWEST_PER_BATCH).clip(0) / np.bincount(batch)[batch]
    return np.sort(np.lexsort((keys, fraction))[:most])

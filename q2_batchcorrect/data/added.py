"""What became of batches that were new to a model, whatever the kind of data."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Bridge:
    """A sample of a new batch that repeats an earlier specimen."""

    sample: str
    specimen: str
    used: bool  # Otherwise it is plainly another specimen.
    before: float  # Its distance to the specimen.
    after: float  # The same, once corrected by an estimate that it had no part in.


@dataclass(frozen=True)
class Evidence:
    """How a new batch's effect was measured, and where that leaves it. A version 1 model gives none."""

    size: float  # The batch effect's standard deviation over features, on the scale on which it is removed.
    usual_size: float  # The same, for the training batches.
    measured: float  # The share of the effect's variance that the evidence accounts for.
    from_bridges: float  # The share of that evidence which replicates gave.
    offset_before: float  # The batch's mean from the training samples'. Chance gives about 1.
    offset_after: float
    places_before: np.ndarray  # For each sample: the share of training samples that lie nearer to their centre.
    places_after: np.ndarray
    bridges: tuple[Bridge, ...] = ()


@dataclass(frozen=True)
class AddedBatch:
    column: str
    label: str
    rows: np.ndarray
    evidence: Evidence | None

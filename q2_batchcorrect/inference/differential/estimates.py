"""What the tests for any kind of data give."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Estimates:
    """Arrays are features by contrasts, and NaN where a feature was not tested."""

    feature_ids: pd.Index  # In the order of the user's table.
    unit: str  # Of the effects: "log2 fold change" or "difference in beta".
    effect: np.ndarray
    standard_error: np.ndarray
    low: np.ndarray  # The 95% interval.
    high: np.ndarray
    p_value: np.ndarray
    batch_effect: np.ndarray  # Features by contrasts by batches. NaN where a batch alone cannot estimate it.
    batch_error: np.ndarray
    detail: np.ndarray  # For each feature: how it was tested, or why it was not.
    method: str  # Sentences for a paper's methods, on the test as it ran.
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # Further columns, by feature and contrast.
    notes: tuple[str, ...] = ()

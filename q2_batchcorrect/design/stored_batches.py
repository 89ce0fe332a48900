"""Match later samples' batches to those that a model knows."""

from collections.abc import Sequence

import numpy as np

from q2_batchcorrect.design.columns import find_label
from q2_batchcorrect.design.labels import refuse_respellings
from q2_batchcorrect.stats.variables import Variable


def known_codes(known: Sequence[str], column: Variable) -> np.ndarray:
    """Each sample's place among the `known` batches, or -1."""
    codes = []
    for label in column.levels or ():
        place = find_label(label, known, column.from_numbers)
        if place is None:
            refuse_respellings(column.name, (*known, label))
        codes.append(-1 if place is None else place)
    return np.array(codes)[column.values]

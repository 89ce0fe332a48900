"""What else the metadata says of the samples: who gave them, and which repeat a specimen."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from q2_batchcorrect.design.columns import find_column, read_labels
from q2_batchcorrect.design.links import Links, specimen_codes
from q2_batchcorrect.spec.options import OptionalBatchOptions
from q2_batchcorrect.stats.variables import Variable


@dataclass(frozen=True)
class Roles:
    subjects: Variable | None = None
    replicates: Variable | None = None  # Its code is -1 for a sample that repeats no specimen.
    links: Links | None = None  # The replicates that a fit may use, once their values have been checked for swaps.

    @classmethod
    def read(cls, metadata: pd.DataFrame, options: OptionalBatchOptions) -> "Roles":
        """From whichever of these options an action has."""
        subject_column = getattr(options, "subject_column", None)
        replicate_column = getattr(options, "replicate_column", None)
        return cls(
            subjects=None if subject_column is None else read_labels(metadata, subject_column),
            replicates=None if replicate_column is None else _read_replicates(metadata, replicate_column),
        )

    @property
    def subject_codes(self) -> np.ndarray | None:
        return None if self.subjects is None else self.subjects.values

    def take(self, rows: np.ndarray) -> "Roles":
        subjects = self.subjects and self.subjects.take(rows)
        replicates = self.replicates and replace(self.replicates, values=self.replicates.values[rows])
        return Roles(subjects, replicates, self.links and self.links.take(rows))


def _read_replicates(metadata: pd.DataFrame, name: str) -> Variable:
    return Variable(name, *specimen_codes(find_column(metadata, name)))

"""The samples and variables that a report's multivariate measures run on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from q2_batchcorrect.data.protocols import Samples
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.options import OptionalBatchReportOptions
from q2_batchcorrect.stats.keys import subsample
from q2_batchcorrect.stats.shuffles import is_constant_within, shuffles
from q2_batchcorrect.stats.variables import Variable

MOST_SAMPLES = 2000  # Distances and forests grow faster than the number of samples.


@dataclass(frozen=True)
class Sampling:
    rows: np.ndarray
    ids: pd.Index
    design: Design
    subjects: np.ndarray | None
    seed: int
    notes: tuple[str, ...]

    @classmethod
    def of(cls, study: Samples, options: OptionalBatchReportOptions, most: int = MOST_SAMPLES) -> "Sampling":
        """A large study is sampled in proportion from each batch, by its IDs."""
        ids, notes = study.sample_ids, []
        rows = subsample(ids, study.design.batch.values, most, options.random_seed)
        if len(ids) > most:
            notes.append(
                f"Distances, ordinations and classifiers use a random subsample of {most:,} of the {len(ids):,} "
                "samples, drawn from each batch in proportion."
            )
        subjects = study.design.roles.subject_codes
        if subjects is not None:
            notes.append(f"Permutations and folds keep the samples of each '{options.subject_column}' together.")
        own = None if subjects is None else subjects[rows]
        return cls(rows, ids[rows], study.design.take(rows), own, options.random_seed, tuple(notes))

    def shuffles(self, variable: Variable, count: int) -> np.ndarray:
        return shuffles(variable.values, count, np.random.default_rng(self.seed), self.subjects, known=variable.known)


def independent_rows(variable: Variable, subjects: np.ndarray | None) -> np.ndarray:
    """Those with a value: one of each subject if that is what the variable describes, so that repeats do not count."""
    rows = np.flatnonzero(variable.known)
    if subjects is None or not is_constant_within(variable.values[rows], subjects[rows]):
        return rows
    return rows[np.sort(np.unique(subjects[rows], return_index=True)[1])]

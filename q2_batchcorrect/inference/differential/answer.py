"""A test as it ran, with what it found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.inference.differential.effects import effects_table
from q2_batchcorrect.inference.differential.estimates import Estimates
from q2_batchcorrect.inference.differential.kinds import Kind, kind_of
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.inference.differential.unrecorded import with_hidden_factors
from q2_batchcorrect.inference.hidden.factors import Factors
from q2_batchcorrect.spec.differential import DifferentialOptions


@dataclass(frozen=True)
class Answer:
    study: Study
    question: Question
    options: DifferentialOptions
    estimates: Estimates
    factors: Factors | None = None  # If asked for. The estimates adjust for them, but `question` does not hold them.

    @classmethod
    def to(cls, question: Question, study: Study, options: DifferentialOptions) -> "Answer":
        adjusted, factors = with_hidden_factors(question, study, options)
        return cls(study, question, options, kind_of(study).estimate(study, adjusted, options), factors)

    @property
    def kind(self) -> Kind:
        return kind_of(self.study)

    @cached_property
    def effects(self) -> pd.DataFrame:
        return effects_table(self.estimates, self.question, self.options.false_discovery_rate)

    @cached_property
    def findings(self) -> np.ndarray:
        """Rows of the effects, the surest first. Ties go by ID, so that the table's order does not matter."""
        rows = np.flatnonzero(self.effects["q_value"] <= self.options.false_discovery_rate)
        found = self.effects.iloc[rows]
        return rows[np.lexsort((found.index.map(str), -found["effect"].abs(), found["p_value"]))]

    @property
    def n_tested(self) -> int:
        return int((~np.isnan(self.estimates.p_value)).any(axis=1).sum())

    @property
    def n_found(self) -> int:
        """Features, in any contrast."""
        return len(np.unique(self.findings // len(self.question.contrasts)))

    @property
    def has_batches(self) -> bool:
        return not self.question.design.batch.is_constant

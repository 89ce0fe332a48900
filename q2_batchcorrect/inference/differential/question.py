"""What is compared, and what is held fixed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.stats.shuffles import is_constant_within, shuffles
from q2_batchcorrect.stats.variables import Variable

_BASELINE_WORDS = ("control", "controls", "ctrl", "healthy", "normal", "untreated", "placebo", "baseline", "before")


@dataclass(frozen=True)
class Question:
    design: Design  # Its first covariate is the variable of interest. With no batch column it has one batch.
    baseline: int = 0  # The level that the others are compared with.

    @classmethod
    def of(cls, design: Design, baseline: str | None = None) -> "Question":
        """By default the baseline is a level named as controls are, or else the first in the alphabet."""
        variable = design.covariates[0]
        if variable.is_numeric:
            if baseline is not None:
                raise InputError(
                    f"'{variable.name}' is numeric, so it has no baseline. If its numbers are codes for groups, name "
                    "it in categorical_covariates."
                )
            return cls(design)
        if baseline is not None:
            return cls(design, level_named(variable, baseline, "baseline"))
        names = [level.casefold() for level in variable.levels or ()]
        usual = [name for name in names if name in _BASELINE_WORDS]
        return cls(design, names.index(min(usual or names)))

    @property
    def variable(self) -> Variable:
        return self.design.covariates[0]

    @property
    def batch(self) -> np.ndarray:
        return self.design.batch.values

    @property
    def subjects(self) -> np.ndarray | None:
        return self.design.roles.subject_codes

    @property
    def varies_within_subjects(self) -> bool:
        return self.subjects is not None and not is_constant_within(self.variable.values, self.subjects)

    @property
    def compared_levels(self) -> list[int]:
        return [code for code in range(len(self.variable.levels or ())) if code != self.baseline]

    @property
    def contrasts(self) -> list[str]:
        levels = self.variable.levels
        if levels is None:
            return [f"per unit of {self.variable.name}"]
        return [f"{levels[code]} vs {levels[self.baseline]}" for code in self.compared_levels]

    @cached_property
    def columns(self) -> np.ndarray:
        """Samples by contrasts: the number in its own unit, or whether a sample is in each compared level."""
        values = self.variable.values[:, None]
        return values.astype(float) if self.variable.is_numeric else (values == self.compared_levels).astype(float)

    @cached_property
    def adjusters(self) -> np.ndarray:
        """Samples by columns, for the further covariates and batch columns. Some may be redundant."""
        others = (*self.design.covariates[1:], *self.design.other_batches)
        return np.hstack([np.empty((len(self.batch), 0)), *(variable.matrix() for variable in others)])

    def adjusting_for(self, *variables: Variable) -> "Question":
        return replace(self, design=replace(self.design, covariates=(*self.design.covariates, *variables)))

    def take(self, rows: np.ndarray) -> "Question":
        """For some of the samples. If they lack the baseline, their first level stands in."""
        design = self.design.take(rows)
        levels = design.covariates[0].levels or ()
        baseline = self.variable.levels and self.variable.levels[self.baseline]
        return replace(self, design=design, baseline=levels.index(baseline) if baseline in levels else 0)

    def shuffled(self, rng: np.random.Generator) -> "Question":
        """With the variable shuffled within batches, keeping subjects together."""
        source = shuffles(self.variable.values, 1, rng, self.subjects, self.batch)[0]
        fake = replace(self.variable, values=self.variable.values[source])
        return replace(self, design=replace(self.design, covariates=(fake, *self.design.covariates[1:])))

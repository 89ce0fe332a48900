"""The linear model that published SVA and RUVm share: the first covariate is tested, and the rest are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.inference.hidden.signals import Signals, row_squares, unit_residuals, with_intercept
from q2_batchcorrect.stats.bases import added_basis
from q2_batchcorrect.stats.fdr import q_values
from q2_batchcorrect.stats.moderation import VariancePrior


@dataclass(frozen=True)
class Model:
    ids: pd.Index
    values: np.ndarray  # Features by samples, in base 2. Only those that are complete and vary.
    known: np.ndarray  # An orthonormal basis.
    tested: np.ndarray  # Samples by contrasts, less their fit to `known`.
    contrasts: list[str]

    @classmethod
    def of(cls, signals: Signals, design: Design) -> "Model":
        if not design.covariates:
            raise InputError("The published methods need a variable of interest that varies. Name it in covariates.")
        question = Question.of(design)
        known = with_intercept(np.hstack([design.batch.matrix(), question.adjusters]))
        tested = question.columns - known @ (known.T @ question.columns)
        if added_basis(question.columns, known).shape != tested.shape:
            raise InputError(f"The other columns determine '{question.variable.name}'. Leave some of them out.")
        usable = signals.take(unit_residuals(signals.values, known)[1] > 0)  # A gap makes the length NaN.
        return cls(usable.ids, usable.values / np.log(2), known, tested, question.contrasts)

    @property
    def full(self) -> np.ndarray:
        return extended(self.known, self.tested)

    @property
    def spare(self) -> int:
        return len(self.known) - self.known.shape[1] - self.tested.shape[1]

    def fit(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With the factors known too: the coefficients, their variances in units of the noise's, and the residuals."""
        fixed = extended(self.known, factors)
        tested = without(self.tested.T, fixed).T
        inverse = np.linalg.inv(tested.T @ tested)
        return self.values @ tested @ inverse, inverse.diagonal(), without(self.values, extended(fixed, tested))

    def test(self, factors: np.ndarray, moderated: bool) -> pd.DataFrame:
        coefficients, scales, residuals = self.fit(factors)
        degrees = self.spare - factors.shape[1]
        return self.tests(coefficients, scales, row_squares(residuals) / degrees, degrees, moderated)

    def tests(
        self, coefficients: np.ndarray, scales: np.ndarray, variances: np.ndarray, degrees: float, moderated: bool
    ) -> pd.DataFrame:
        """A row for each contrast and feature."""
        each_degrees = np.full(len(variances), degrees)
        if moderated:
            variances, each_degrees = VariancePrior.of(variances, degrees).moderate(variances, degrees)
        frames = []
        for contrast, coefficient, scale in zip(self.contrasts, coefficients.T, scales, strict=True):
            error = np.sqrt(variances * scale)
            p_values = 2 * special.stdtr(each_degrees, -abs(coefficient) / error)
            columns = {"coefficient": coefficient, "standard_error": error, "p_value": p_values}
            frames.append(pd.DataFrame({"contrast": contrast, **columns, "q_value": q_values(p_values)}, self.ids))
        return pd.concat(frames).rename_axis("feature-id")


def extended(basis: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.hstack([basis, added_basis(columns, basis)])


def without(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row less its fit to an orthonormal basis."""
    return values - (values @ basis) @ basis.T

"""Which probes differ: moderated t-tests within batches, with effects as differences in beta."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.inference.differential.estimates import Estimates
from q2_batchcorrect.inference.differential.linear import LinearModel
from q2_batchcorrect.inference.differential.methylation_values import ArrayReading, ReadsReading
from q2_batchcorrect.inference.differential.methylation_wording import DETAILS, Outcome, method_of, notes_on
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.parallel.blas import blas_threads
from q2_batchcorrect.parallel.blocks import stream
from q2_batchcorrect.solvers.sandwich import POOLED, SANDWICH
from q2_batchcorrect.spec.options import RunOptions
from q2_batchcorrect.stats.moderation import VariancePrior

_FEWEST_IN_GROUP = 2  # Subjects with a value.
_FEWEST_FOR_NUMBER = 4
_ROUNDING = 1e-16  # A variance or a squared effect below this is none.
_UPPER_TAIL = 0.975
_LEAST_KEPT = 0.75  # About what Welch's formula leaves when a small group has most of the variance.


class _Fitted(NamedTuple):
    """Probes by contrasts, before the probes borrow from each other. Variances and degrees are as in a `Fit`."""

    outcome: np.ndarray
    effect: np.ndarray  # On the scale that is tested.
    unscaled: np.ndarray
    variances: np.ndarray
    degrees: np.ndarray
    beta_effect: np.ndarray
    beta_variance: np.ndarray  # By the sandwich.
    batch_effect: np.ndarray
    batch_error: np.ndarray


def estimate(
    study: MethylationStudy, question: Question, options: RunOptions, by_batch: bool = True, drawn_only: bool = False
) -> Estimates:
    """`drawn_only` tests just the probes in memory, sorted by ID. Without `by_batch`, batches' effects are NaN."""
    table = study.table
    model = LinearModel.of(question)
    has_reads = table.coverage is not None
    reading = ReadsReading.of(table.drawn, model) if has_reads else ArrayReading.of(table.scale, question)
    if model.has_repeats:
        drawn = reading(table.drawn)
        model = model.tuned(drawn.tested, drawn.weights)
    job = _Job(model, reading, question, None if drawn_only else table.columns, by_batch)
    count = len(table.drawn) if drawn_only else table.n_probes
    blocks = table.drawn.blocks() if drawn_only else table.blocks()
    with blas_threads(1):
        ids, fitted = _gather(stream(job, blocks, options, "Testing", count), count)

    tested = fitted.outcome <= Outcome.OUTLIERS
    p_value, error, margin = np.stack([_test(fitted, contrast) for contrast in range(tested.shape[1])], axis=-1)
    outcome = np.where(tested.any(axis=1) & ~tested.all(axis=1), Outcome.IN_PART, fitted.outcome.min(axis=1))
    unknown = np.broadcast_to(np.float32(np.nan), (*tested.shape, model.n_batches))
    return Estimates(
        feature_ids=pd.Index(ids, dtype=object),
        unit="difference in beta",
        effect=fitted.beta_effect,
        standard_error=error,
        low=fitted.beta_effect - margin,
        high=fitted.beta_effect + margin,
        p_value=p_value,
        batch_effect=fitted.batch_effect if by_batch else unknown,
        batch_error=fitted.batch_error if by_batch else unknown,
        detail=DETAILS[outcome],
        method=method_of(question, model, reading),
        extras={} if has_reads else {"m_value_effect": fitted.effect},
        notes=notes_on(fitted.outcome),
    )


@dataclass(frozen=True)
class _Job:
    model: LinearModel
    reading: ArrayReading | ReadsReading
    question: Question
    columns: np.ndarray | None  # The study's samples, if the blocks hold others.
    by_batch: bool

    def __call__(self, probes: Probes) -> tuple[list[str], _Fitted]:
        values = self.reading(probes if self.columns is None else probes.samples(self.columns))
        fit, beta_fit = self.model.fit_each([values.tested, values.betas], values.weights)
        flat = (fit.residual_variance[:, None] < _ROUNDING) & ((fit.effect * self.model.unit) ** 2 < _ROUNDING)
        reasons = {
            Outcome.TOO_FEW: self._too_few(~np.isnan(values.tested)),
            Outcome.NOT_COMPARABLE: np.isnan(fit.variances).any(axis=2),
            Outcome.CONSTANT: flat,
            Outcome.OUTLIERS: values.has_outliers[:, None],
        }
        outcome = np.select(list(reasons.values()), list(reasons), Outcome.TESTED).astype(np.int8)

        def if_tested(array: np.ndarray) -> np.ndarray:
            array[outcome > Outcome.OUTLIERS] = np.nan
            return array

        batch_effect = batch_error = np.empty((*outcome.shape, 0))
        if self.by_batch:
            batch_effect, batch_error = self.model.by_batch(beta_fit, values.betas, values.weights)
        return probes.ids, _Fitted(
            outcome=outcome,
            effect=if_tested(fit.effect),
            unscaled=fit.unscaled,
            variances=if_tested(fit.variances),
            degrees=fit.degrees,
            beta_effect=if_tested(beta_fit.effect),
            beta_variance=beta_fit.variances[..., SANDWICH],
            batch_effect=if_tested(batch_effect.astype(np.float32)),
            batch_error=if_tested(batch_error.astype(np.float32)),
        )

    def _too_few(self, known: np.ndarray) -> np.ndarray:
        question = self.question

        def subjects_with_value(rows: np.ndarray) -> np.ndarray:
            subjects = self.model.whole.subject[rows]
            order = np.argsort(subjects)
            starts = np.unique(subjects[order], return_index=True)[1]
            return np.logical_or.reduceat(known[:, rows[order]], starts, axis=1).sum(axis=1)

        if question.variable.is_numeric:
            return subjects_with_value(np.arange(known.shape[1]))[:, None] < _FEWEST_FOR_NUMBER
        levels = (question.baseline, *question.compared_levels)
        counts = np.column_stack(
            [subjects_with_value(np.flatnonzero(question.variable.values == level)) for level in levels]
        )
        return np.minimum(counts[:, :1], counts[:, 1:]) < _FEWEST_IN_GROUP


def _gather(blocks: Iterable[tuple[list[str], _Fitted]], count: int) -> tuple[list[str], _Fitted]:
    """Into arrays that are made once, since joining the blocks would hold everything twice."""
    ids: list[str] = []
    arrays: list[np.ndarray] = []
    for names, block in blocks:
        arrays = arrays or [np.empty((count, *part.shape[1:]), part.dtype) for part in block]
        for array, part in zip(arrays, block, strict=True):
            array[len(ids) : len(ids) + len(names)] = part
        ids.extend(names)
    return ids, _Fitted(*arrays)


def _test(fitted: _Fitted, contrast: int) -> np.ndarray:
    """P-values, and the errors and 95% margins in beta.

    The sandwich is right at the level of an interval. Far in the tail, where findings are made, it fails on skewed
    values if a small group happens to hold none of the far ones. So a p-value must pass the pooled variance too.
    """
    effect = fitted.effect[:, contrast]
    unscaled = fitted.unscaled[:, contrast]

    def t_test(kind: int, kept: float = 1) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own_degrees = kept * fitted.degrees[:, contrast, kind]
        variances, degrees = _moderate(fitted.variances[:, contrast, kind], own_degrees)
        return 2 * special.stdtr(degrees, -abs(effect) / np.sqrt(variances * unscaled)), variances, degrees

    with np.errstate(divide="ignore", invalid="ignore"):
        sandwich_p, variances, degrees = t_test(SANDWICH, _degrees_kept(fitted.variances[:, contrast]))
        p_values = np.maximum(sandwich_p, t_test(POOLED)[0])
        # Betas' variances depend too much on their mean to share a prior, so they move as the tested ones did.
        own = fitted.variances[:, contrast, SANDWICH]
        slopes = fitted.beta_effect[:, contrast] / effect
        to_beta = np.where(own > _ROUNDING, fitted.beta_variance[:, contrast] / own, slopes**2)
    errors = np.sqrt(variances * to_beta * unscaled)
    return np.array([p_values, errors, errors * special.stdtrit(degrees, _UPPER_TAIL)])


def _degrees_kept(variances: np.ndarray) -> float:
    """The sandwich's degrees of freedom suppose equal variances. It has fewer if a small group usually varies more."""
    varying = variances[variances[:, SANDWICH] > _ROUNDING]
    if not len(varying):
        return 1.0
    return float(np.median(varying[:, POOLED] / varying[:, SANDWICH]).clip(_LEAST_KEPT, 1))


def _moderate(variances: np.ndarray, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    varying = np.flatnonzero(variances > _ROUNDING)
    varying = varying[np.lexsort((degrees[varying], variances[varying]))]  # So that the table's order cannot matter.
    prior = VariancePrior.of(variances[varying], degrees[varying])
    return prior.moderate(variances, degrees, prior.trust(variances, degrees))

"""Least squares of many features on a `Question`, within batches.

Subjects are random intercepts with one correlation for all features. That only sets the weights: the errors count
each subject once, so they hold for a feature whose correlation is another.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.parallel.blocks import evenly_spaced
from q2_batchcorrect.solvers.inputs import Comparison
from q2_batchcorrect.solvers.sandwich import SANDWICH, Solution, solve

_CORRELATIONS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.85, 0.93, 0.98)
_MOST_FOR_CORRELATION = 300  # Features.
_FEWEST_DEGREES = 3  # With fewer, a t distribution has no variance.
_BORROWED_DEGREES = 12  # What a batch's variance takes from the other batches'.


@dataclass(frozen=True)
class Fit:
    """Features by contrasts, and NaN where the known values cannot give the contrast.

    `variances` and `degrees` have a last axis of two estimates. The sandwich allows each subject a variance of its
    own. The pooled one allows each batch its own, and is the steadier for skewed values in a small group.
    """

    effect: np.ndarray
    unscaled: np.ndarray  # Times a variance, it is the effect's squared standard error.
    variances: np.ndarray
    degrees: np.ndarray
    residual_variance: np.ndarray  # For each feature.
    spare: np.ndarray  # Its degrees of freedom.
    slopes: np.ndarray  # Features by adjusters.


@dataclass(frozen=True)
class LinearModel:
    """Values are features by samples, with NaN for a gap. Weights, if any, have the same shape."""

    whole: Comparison
    batches: dict[int, tuple[np.ndarray, Comparison]]  # The rows and model of each batch in which the variable varies.
    n_batches: int
    adjusters: np.ndarray  # Columns by samples.
    unit: float  # Of the variable, in the models' columns.

    @classmethod
    def of(cls, question: Question) -> "LinearModel":
        batch = question.batch
        subjects = np.arange(len(batch)) if question.subjects is None else question.subjects
        tested = question.columns
        unit = 1.0
        if question.variable.is_numeric:
            unit = float(tested.std()) or 1.0
            tested = (tested - tested.mean()) / unit
        group, linked = _linked_batches(batch, subjects)
        columns = np.hstack([batch[:, None] == linked, question.adjusters, tested])
        whole = _comparison(columns, tested.shape[1], group, subjects, batch)
        batches = {}
        for number, rows in enumerate(question.design.members):
            if np.ptp(tested[rows], axis=0).any():
                one = np.zeros(len(rows), np.int64)
                batches[number] = (rows, _comparison(tested[rows], tested.shape[1], one, subjects[rows], one))
        return cls(whole, batches, len(question.design.members), question.adjusters.T, unit)

    @property
    def has_repeats(self) -> bool:
        return len(self.whole.stratum) < len(self.whole.subject)

    def tuned(self, values: np.ndarray, weights: np.ndarray | None = None) -> "LinearModel":
        """With the correlation within subjects that the median feature likes best, by restricted likelihood."""
        if not self.has_repeats:
            return self
        some = evenly_spaced(len(values), _MOST_FOR_CORRELATION)
        deviances = []
        for correlation in _CORRELATIONS:
            model = self.whole._replace(correlation=correlation)
            solution = _solve(values[some], None if weights is None else weights[some], model)
            with np.errstate(divide="ignore", invalid="ignore"):
                deviances.append(solution.spare * np.log(solution.squares) + solution.log_determinant)
        usable = np.isfinite(deviances).all(axis=0)
        if not usable.any():
            return self
        best = np.take(_CORRELATIONS, np.argmin(deviances, axis=0))
        return replace(self, whole=self.whole._replace(correlation=float(np.median(best[usable]))))

    def fit(self, values: np.ndarray, weights: np.ndarray | None = None) -> Fit:
        solution = _solve(values, weights, self.whole)
        first_tested = len(self.whole.columns) - self.whole.n_tested
        effect, unscaled = self._effects(solution)
        return Fit(
            effect=effect,
            unscaled=unscaled,
            variances=np.where(solution.degrees > 0, solution.variances, np.nan),
            degrees=solution.degrees,
            residual_variance=solution.squares / np.where(solution.spare > 0, solution.spare, np.nan),
            spare=solution.spare,
            slopes=solution.coefficients[:, first_tested - len(self.adjusters) : first_tested],
        )

    def fit_each(self, scales: list[np.ndarray], weights: np.ndarray | None = None) -> list[Fit]:
        """The same features on several scales. Side by side they share the work that their gaps cost."""
        count = len(scales)
        values = np.stack(scales, axis=1).reshape(-1, scales[0].shape[1])
        fit = self.fit(values, None if weights is None else weights.repeat(count, axis=0))
        return [Fit(*(getattr(fit, field.name)[first::count] for field in fields(Fit))) for first in range(count)]

    def by_batch(
        self, fit: Fit, values: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Effects and errors, as features by contrasts by batches. The adjusters keep their slopes of the `fit`."""
        shape = (*fit.effect.shape, self.n_batches)
        effects = np.full(shape, np.nan)
        unscaled = np.full(shape, np.nan)
        variances = np.zeros(shape)
        degrees = np.zeros(shape)
        adjusted = values - fit.slopes @ self.adjusters if len(self.adjusters) else values
        for number, (rows, model) in self.batches.items():
            model = model._replace(correlation=self.whole.correlation)
            solution = _solve(adjusted[:, rows], None if weights is None else weights[:, rows], model)
            effects[..., number], unscaled[..., number] = self._effects(solution)
            variances[..., number] = solution.variances[..., SANDWICH]
            degrees[..., number] = solution.degrees[..., SANDWICH]

        with np.errstate(divide="ignore", invalid="ignore"):
            total_degrees = degrees.sum(axis=2)
            common = (degrees * variances).sum(axis=2) / total_degrees
            common *= (1 + len(self.adjusters) / fit.spare)[:, None]  # Their slopes took up some of the noise.
        common = np.where(total_degrees > 0, common, fit.variances[..., SANDWICH])
        variances = (degrees * variances + _BORROWED_DEGREES * common[..., None]) / (degrees + _BORROWED_DEGREES)
        # Pooling takes errors as known, so give them the spread of a t distribution.
        behind = np.minimum(degrees + _BORROWED_DEGREES, total_degrees[..., None]).clip(_FEWEST_DEGREES)
        variances *= behind / (behind - 2)
        # Batches share the adjusters' slopes and perhaps subjects. Together they may not claim more than the whole.
        overlap = np.maximum(1, fit.unscaled * np.nansum(1 / unscaled, axis=2))
        return effects, np.sqrt(variances * unscaled * overlap[..., None])

    def _effects(self, solution: Solution) -> tuple[np.ndarray, np.ndarray]:
        effect = solution.coefficients[:, -self.whole.n_tested :] / self.unit
        return np.where(np.isnan(solution.unscaled), np.nan, effect), solution.unscaled / self.unit**2


def _linked_batches(batch: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Batches that share subjects form a group. Gives each sample's group, and all batches but each group's first."""
    holds = sparse.csr_matrix((np.ones(len(batch)), (batch, subjects)))
    groups = connected_components(holds @ holds.T, directed=False)[1]
    firsts = np.unique(groups, return_index=True)[1]
    return groups[batch], np.setdiff1d(np.arange(len(groups)), firsts)


def _comparison(
    columns: np.ndarray, n_tested: int, group: np.ndarray, subjects: np.ndarray, batch: np.ndarray
) -> Comparison:
    _, firsts, subject, sizes = np.unique(subjects, return_index=True, return_inverse=True, return_counts=True)
    stratum = np.unique(2 * batch[firsts] + (sizes > 1), return_inverse=True)[1]
    return Comparison(np.array(columns.T, float, order="C"), n_tested, group.astype(np.int64), subject, stratum, 0.0)


def _solve(values: np.ndarray, weights: np.ndarray | None, model: Comparison) -> Solution:
    known = ~np.isnan(values)
    count = len(values)
    solution = Solution(
        coefficients=np.zeros((count, len(model.columns))),
        unscaled=np.zeros((count, model.n_tested)),
        variances=np.zeros((count, model.n_tested, 2)),
        degrees=np.zeros((count, model.n_tested, 2)),
        squares=np.zeros(count),
        spare=np.zeros(count),
        log_determinant=np.zeros(count),
    )
    if not count:
        return solution
    # Neighbours with the same gaps share their work, so bring them together.
    order = np.lexsort(np.packbits(known, axis=1).T)
    weights = np.where(known, 1.0 if weights is None else weights, 0.0)
    solve(np.ascontiguousarray(values[order], float), np.ascontiguousarray(weights[order], float), model, solution)
    places = np.argsort(order)
    return Solution(*(part[places] for part in solution))

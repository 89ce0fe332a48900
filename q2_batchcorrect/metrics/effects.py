"""How much of a covariate's effect a corrected table keeps. Tables are samples by features, on a log scale.

The raw table's effects within batches owe nothing to the batches, so they are the yardstick. Against them stand the
corrected table's effects within batches, and its effects over all samples, which is what its user will see.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from q2_batchcorrect.stats.bases import added_basis, orthonormal_basis
from q2_batchcorrect.stats.evidence import effect_probability
from q2_batchcorrect.stats.fdr import q_values

_ESTIMABLE = 1e-9  # The least share of a contrast that must lie within batches.
_PRIOR_DEGREES = 4  # Each feature's variance is drawn this far to the typical one.
_MOST_ROWS = 200  # Of residuals, to learn how far features vary together.
_NORMAL_95 = 1.96
_STRONG_Q = 0.05
_LEAST_LEFT = 0.05  # Of a sample's variance, once the model is fitted.
_UNLUCKY = 0.01  # The chance of more noise in the raw effects than the interval allows for.
_CLEARLY_KEPT = 0.5  # Of the batches' chance differences.
_FEWEST_CHANGED = 3
_LEAST_SCALE = 0.1
_TINY = 1e-12


@dataclass(frozen=True)
class Share:
    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        estimate, low, high = (round(100 * each) for each in (self.estimate, self.low, self.high))
        return f"{estimate}% (95% interval {low}% to {high}%)"


@dataclass(frozen=True)
class Effects:
    """The first three are contrasts by features, in standard errors of the raw effect."""

    raw: np.ndarray
    within: np.ndarray
    overall: np.ndarray
    overlaps: np.ndarray  # Each contrast's share that lies within batches.
    residuals_before: np.ndarray  # On the same scale.
    residuals_after: np.ndarray
    model: np.ndarray  # An orthonormal basis.
    spare: int
    inflations: np.ndarray  # Of each raw effect's variance, by outliers among the samples that it rests on.

    @classmethod
    def of(
        cls, before: np.ndarray, after: np.ndarray, tested: np.ndarray, others: np.ndarray, batches: np.ndarray
    ) -> "Effects | None":
        """From model columns; `others` has the intercept. None if the batches leave nothing to compare."""
        given = orthonormal_basis(others)
        contrasts = added_basis(tested, given)
        fixed = np.hstack([given, added_basis(batches, given)])
        if not contrasts.shape[1]:
            return None
        within, sizes, rotation = np.linalg.svd(contrasts - fixed @ (fixed.T @ contrasts), full_matrices=False)
        estimable = sizes**2 > _ESTIMABLE
        overall = (contrasts @ rotation.T * sizes)[:, estimable].astype(np.float32)
        within = within[:, estimable].astype(np.float32)
        model = np.hstack([fixed, within]).astype(np.float32)
        spare = len(model) - model.shape[1]
        if not estimable.any() or spare < 2:
            return None
        residuals_before = before - model @ (model.T @ before)
        residuals_after = after - model @ (model.T @ after)
        scale = np.sqrt(_moderated(_column_products(residuals_before, residuals_before) / spare, spare))
        raw = (within.T @ before / scale).astype(float)
        # Where an effect rests on a few samples, one outlier among them must not pass for it: a sandwich variance.
        weights = (within**2).mean(axis=1) / (1 - (model**2).sum(axis=1)).clip(_LEAST_LEFT)
        return cls(
            raw=raw,
            within=(within.T @ after / scale).astype(float),
            overall=(overall.T @ after / scale).astype(float),
            overlaps=sizes[estimable].clip(max=1) ** 2,
            residuals_before=residuals_before / scale,
            residuals_after=residuals_after / scale,
            model=model,
            spare=spare,
            inflations=(weights @ residuals_before**2 / scale**2).clip(1),
        )

    @cached_property
    def variances(self) -> np.ndarray:
        return _column_products(self.residuals_before, self.residuals_before) / self.spare

    @cached_property
    def variances_after(self) -> np.ndarray:
        return _column_products(self.residuals_after, self.residuals_after) / self.spare

    @cached_property
    def covariances(self) -> np.ndarray:
        return _column_products(self.residuals_before, self.residuals_after) / self.spare

    @cached_property
    def p_values(self) -> np.ndarray:
        """Of each feature's raw effect."""
        statistics = (self.raw**2).mean(axis=0) / self.inflations
        return special.fdtrc(len(self.raw), self.spare + _PRIOR_DEGREES, statistics)

    @cached_property
    def luck_kept(self) -> float:
        """How much of the batches' chance differences along the covariate is left, up to 1.

        The true table has them all. A correction made from the raw table cannot tell them from a batch effect.
        """
        overlaps = self.overlaps[:, None]
        between = ((self.overall - overlaps * self.within) ** 2)[:, ~self.strong].sum()
        by_chance = (overlaps * (1 - overlaps) * self.variances_after)[:, ~self.strong].sum()
        return min(between / by_chance, 1) if by_chance > _TINY else 1

    @cached_property
    def strong(self) -> np.ndarray:
        """The features whose effect shows by itself."""
        return q_values(self.p_values) <= _STRONG_Q

    def evidence(self, chosen: np.ndarray) -> float:
        """The p-value of these features' raw effects taken together, by Satterthwaite's chi-squared."""
        noise = len(self.raw) * self.variances[chosen].sum()
        if noise < _TINY:
            return 1.0
        degrees = self._independent(chosen)
        ratio = (self.raw[:, chosen] ** 2).sum() / noise
        return float(special.fdtrc(degrees * len(self.raw), degrees * self.spare, ratio))

    def _independent(self, chosen: np.ndarray) -> float:
        """How many independent features these are worth: trace(C)^2 / trace(C^2), for their covariance C."""
        step = max(1, len(self.model) // _MOST_ROWS)
        rows = self.residuals_before[::step, chosen].astype(float)
        products = rows @ rows.T
        # Residuals are tied to each other by the model. What is left of their products shows the features' ties.
        expected = np.eye(len(rows)) - self.model[::step] @ self.model[::step].T
        mean = np.trace(products) / np.trace(expected)
        ties = ((products - mean * expected) ** 2).sum() / (np.trace(expected) ** 2 + (expected**2).sum())
        return float(np.clip(mean**2 / max(ties, _TINY), 1, chosen.sum()))

    def kept(self, chosen: np.ndarray, overall: bool) -> Share:
        """The share of the chosen features' effects that is kept, within batches or over all samples.

        It is sum(m * after) / sum(m * raw), where m is each raw effect times the probability that it is real. That
        is right for a table made from the raw one. A table that knew more, such as the true one, would be blamed
        for dropping the raw effects' noise. So the estimate moves toward the ratio with that noise taken out, as far
        as the table shows such knowledge.
        """
        raw = self.raw[:, chosen]
        after = (self.overall if overall else self.within)[:, chosen]
        overlaps = self.overlaps if overall else np.ones(len(raw))
        weights = raw * effect_probability(self.p_values[None])[0, chosen]
        size = (weights * raw).sum() or np.nan
        plain = (weights * after).sum() / size

        along_before = self.residuals_before[:, chosen] @ weights.T.astype(np.float32)
        along_after = self.residuals_after[:, chosen] @ weights.T.astype(np.float32)
        slope = (along_before * along_after).sum() / ((along_before**2).sum() or 1)
        # What the correction added within batches, and the luck of which samples each batch got.
        squares = overlaps**2 * (along_after - slope * along_before) ** 2 + overlaps * (1 - overlaps) * along_after**2
        margin = _NORMAL_95 * np.sqrt(squares.sum() / self.spare) / size

        def without_noise(times: float) -> float:
            signal = (raw**2).sum() - times * len(raw) * self.variances[chosen].sum()
            shared = (raw * after).sum() - times * overlaps.sum() * self.covariances[chosen].sum()
            # Noise in this ratio is no reason to move away from 1.
            return float(np.clip(shared / signal if signal > 0 else 1, min(plain, 1), max(plain, 1)))

        if not overall:
            limit = without_noise(1)
            return Share(plain, min(plain, limit) - margin, max(plain, limit) + margin)
        degrees = self._independent(chosen) * len(raw)
        most_noise = special.chdtri(degrees, _UNLUCKY) / degrees * self.inflations[chosen].mean()
        estimate = plain + (without_noise(1) - plain) * self.luck_kept**2
        limit = plain + (without_noise(most_noise) - plain) * min(1, self.luck_kept / _CLEARLY_KEPT)
        return Share(estimate, min(plain, limit) - margin, max(plain, limit, estimate) + margin)

    @property
    def was_changed(self) -> bool:
        """Whether the effects within batches fell by more than what the correction added to each feature explains."""
        noise = (self.variances + self.variances_after - 2 * self.covariances).clip(_TINY)
        statistics = ((self.within - self.raw) ** 2).mean(axis=0) / noise
        changed = q_values(special.fdtrc(len(self.raw), self.spare, statistics)) <= _UNLUCKY
        fell = (self.within**2).sum(axis=0) < (self.raw**2).sum(axis=0) / 2
        return bool((changed & fell).sum() >= _FEWEST_CHANGED)

    @property
    def stretch(self) -> float:
        """How far the noise of the affected features widened, as it does when low values become zeros."""
        weights = (self.raw**4).sum(axis=0)
        return float(np.sqrt(weights @ self.variances_after / max(weights @ self.variances, _TINY)))

    def sizes_against_noise(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each effect within batches in its own table's standard errors, and the variance of their difference."""
        correlation = self.covariances / np.sqrt(self.variances * self.variances_after).clip(_TINY)
        scale = np.sqrt((self.variances_after + _TINY) / (self.variances + _TINY)).clip(_LEAST_SCALE)
        return self.raw, self.within / scale, 2 * (1 - correlation).clip(0)


def decorrelating(units: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each sample, the share of its unit's mean to subtract, so that a unit's samples count as independent.

    This is the transform of a random intercept, with one correlation within units for all features.
    """
    sizes = np.bincount(units)
    pairs = (sizes * (sizes - 1)).sum()
    squares = float((residuals**2).sum())
    if not pairs or not squares:
        return np.zeros(len(units))
    sums = unit_means(units, residuals) * np.sqrt(sizes[units, None])
    correlation = np.clip((float((sums**2).sum()) - squares) / pairs / (squares / len(units)), 0, 0.95)
    return (1 - np.sqrt((1 - correlation) / (1 - correlation + sizes * correlation)))[units]


def unit_means(units: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each sample, the mean of its unit's rows."""
    sizes = np.bincount(units)
    sums = np.add.reduceat(values[np.argsort(units, kind="stable")], np.cumsum(sizes) - sizes)
    return (sums / sizes[:, None].astype(values.dtype))[units]


def _column_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)


def _moderated(variances: np.ndarray, spare: int) -> np.ndarray:
    return ((spare * variances + _PRIOR_DEGREES * np.median(variances)) / (spare + _PRIOR_DEGREES)).clip(_TINY)

"""What the samples say of each feature: how its batches differ, and what the covariates do within batches."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.repeats import Repeats
from q2_batchcorrect.stats.bases import orthonormal_basis

_PRIOR_DEGREES = 4  # A rare feature's variance is moderated towards the table's with this weight.
COMMON = 8  # Non-zeros, for a feature to say something of the whole table.
_LEAST_RESIDUAL = 1e-3  # Of a feature's variation within batches, however well the covariates fit.
_LEAST_LEFT = 0.2  # Of a feature's variance, once other features have explained what they can.
_NO_INFORMATION = 1e-9


@dataclass(frozen=True)
class Terms:
    """A design's columns. Each family of covariates is turned so that its columns are uncorrelated."""

    batch: np.ndarray
    sizes: np.ndarray  # Of the batches, as a column.
    members: sparse.csr_matrix  # Batches by samples.
    within: np.ndarray  # Samples by columns, less their batch's centre.
    centres: np.ndarray  # Batches by columns.
    information: np.ndarray  # Batches by columns: the sums of squares of `within`.
    correlation: np.ndarray  # Of `within`.
    families: np.ndarray  # Of the columns.
    # What repeated measures multiply the variance by, as columns: of each batch's mean, and of each slope.
    batch_inflation: np.ndarray | float = 1.0
    slope_inflation: np.ndarray | float = 1.0

    @classmethod
    def of(cls, design: Design, one_family: bool) -> "Terms":
        batch = design.batch.values
        families = design.families[design.owners]
        if one_family:
            families = np.zeros_like(families)
        covariates = design.matrix - design.matrix.mean(axis=0)
        columns = np.zeros_like(covariates)
        for family in np.unique(families):
            basis = orthonormal_basis(covariates[:, families == family]) * np.sqrt(len(batch))
            within = design.within_batches(basis)
            columns[:, families == family] = basis @ np.linalg.eigh(within.T @ within)[1]

        members = design.indicators
        sizes = design.batch.sizes[:, None].astype(float)
        within = design.within_batches(columns)
        lengths = np.sqrt((within**2).sum(axis=0) + _NO_INFORMATION)
        correlation = (within / lengths).T @ (within / lengths)
        np.fill_diagonal(correlation, 1)
        return cls(
            batch=batch,
            sizes=sizes,
            members=members,
            within=within,
            centres=members @ columns / sizes,
            information=members @ within**2,
            correlation=correlation,
            families=families,
        )

    def with_repeats(self, repeats: Repeats | None) -> "Terms":
        if repeats is None:
            return self
        return replace(
            self,
            batch_inflation=repeats.inflation(self.members.T)[:, None],
            slope_inflation=repeats.inflation(sparse.csr_matrix(self.within))[:, None],
        )

    @property
    def worth(self) -> np.ndarray:
        """Of each batch, in independent samples, as a column."""
        return self.sizes / self.batch_inflation

    @property
    def same_family(self) -> np.ndarray:
        """Columns by columns."""
        return self.families[:, None] == self.families

    @property
    def spare_share(self) -> float:
        """Of the samples' degrees of freedom, those that the batches leave."""
        return 1 - len(self.sizes) / len(self.batch)

    @cached_property
    def inverse_correlation(self) -> np.ndarray:
        return np.linalg.pinv(self.correlation)

    @cached_property
    def leverage(self) -> np.ndarray:
        """The variance that adjusting for the covariates adds to each batch's mean, for samples of variance 1."""
        scaled = self.departures / np.sqrt(
            self.information.sum(axis=0) / np.ravel(self.slope_inflation) + _NO_INFORMATION
        )
        return ((scaled @ self.inverse_correlation) * scaled).sum(axis=1, keepdims=True)

    @cached_property
    def departures(self) -> np.ndarray:
        """The centres around their own mean, widened so that they act as if each batch's were independent."""
        count = len(self.centres)
        return (self.centres - self.centres.mean(axis=0)) * np.sqrt(count / max(count - 1, 1))


@dataclass(frozen=True)
class Adjusted:
    """Batch means without the covariates' effects."""

    means: np.ndarray
    noise: np.ndarray  # Their variance, over a sample's.


@dataclass(frozen=True)
class Contrasts:
    """A linear model of scores: score = means[batch] + within @ slopes + residual.

    The last axis is the features. A batch that lacks a feature says nothing of it.
    """

    terms: Terms
    seen: np.ndarray  # By batch.
    means: np.ndarray  # By batch.
    scores: np.ndarray  # By column: the products with `terms.within`.
    information: np.ndarray  # By column.
    squares: np.ndarray  # Of the residuals.
    non_zeros: np.ndarray
    typical: float = np.nan  # The table's usual variance for a feature that every sample has.
    explained: np.ndarray | float = 0.0  # Of that, the part whose effect on `means` has been taken out.

    @classmethod
    def of(cls, values: sparse.csc_matrix, terms: Terms, seen: np.ndarray) -> "Contrasts":
        """`values` are samples by features."""
        means = (terms.members @ values).toarray() / terms.sizes
        scores = (values.T @ terms.within).T
        information = terms.information.T @ seen + _NO_INFORMATION
        total = np.add.reduceat(values.data**2, values.indptr[:-1])
        squares = (total - (terms.sizes * means**2).sum(axis=0)).clip(1e-12 * total)
        fit = cls(terms, seen, means, scores, information, squares, np.diff(values.indptr))
        return replace(fit, squares=(squares - (fit.slopes * scores).sum(axis=0)).clip(_LEAST_RESIDUAL * squares))

    @cached_property
    def slopes(self) -> np.ndarray:
        """The covariates' effects, by least squares within batches."""
        lengths = np.sqrt(self.information)
        return self.terms.inverse_correlation @ (self.scores / lengths) / lengths

    @cached_property
    def n_samples(self) -> np.ndarray:
        return self.terms.sizes[:, 0] @ self.seen

    @cached_property
    def between(self) -> np.ndarray:
        """The degrees of freedom between batches."""
        return self.seen.sum(axis=0) - 1

    @cached_property
    def spare(self) -> np.ndarray:
        """The residuals' degrees of freedom."""
        return (self.n_samples - self.seen.sum(axis=0) - len(self.scores)).clip(1)

    def typical_variance(self) -> float:
        scaled = self.squares / self.spare * self.non_zeros / self.n_samples
        return float(np.median(scaled[self.non_zeros >= min(COMMON, self.non_zeros.max())]))

    @cached_property
    def variance(self) -> np.ndarray:
        """Of one sample: (d s^2 + d0 typical / prevalence) / (d + d0), less what is `explained`.

        s^2 is the residuals' mean square. It is known only as well as the feature has non-zeros, so d counts those.
        """
        degrees = (self.non_zeros - self.seen.sum(axis=0) - len(self.scores)).clip(0)
        expected = self.typical * self.n_samples / self.non_zeros
        whole = (degrees * self.squares / self.spare + _PRIOR_DEGREES * expected) / (degrees + _PRIOR_DEGREES)
        return np.maximum(whole - self.explained, _LEAST_LEFT * whole) + 1e-12

    def adjusted(self) -> Adjusted:
        """By least squares."""
        return Adjusted(self.means - self.terms.centres @ self.slopes, 1 / self.terms.worth + self.terms.leverage)

    def batch_statistics(self, adjusted: Adjusted) -> np.ndarray:
        """The F statistic for batch, given the covariates."""
        weights = self.seen / adjusted.noise
        squares_between = (weights * centred(adjusted.means, weights) ** 2).sum(axis=0)
        return squares_between / self.between / (self.squares / self.spare + 1e-300)

    def residuals(self, values: sparse.csc_matrix, rows: np.ndarray) -> np.ndarray:
        """For some of the samples, as a dense array."""
        batch = self.terms.batch[rows]
        return (values[rows].toarray() - self.means[batch] - self.terms.within[rows] @ self.slopes) * self.seen[batch]


def centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Batches by features, less each feature's weighted mean."""
    return values - (weights * values).sum(axis=-2, keepdims=True) / weights.sum(axis=-2, keepdims=True)

"""Is there a bias at all? Batches that differ by chance alone must come back as they were."""

import numpy as np
from scipy import special

from q2_batchcorrect.methods.counts.correct.bias.contrasts import Adjusted, Contrasts

_DOUBTED, _CERTAIN = 0.025, 0.0025  # Between these p-values, a table's batch effect is believed in part.
_FEATURE_P = 0.01  # For a lone feature, over the number of features.
_HALF_WEIGHT = 5  # A feature with this many non-zeros counts half.


def table_belief(contrasts: Contrasts, adjusted: Adjusted, residuals: np.ndarray) -> float:
    """From 0 to 1. Features count alike in one test, and in another by their precision, which finds a small bias."""
    between = contrasts.seen.sum(axis=0) - 1
    alike = between * contrasts.non_zeros / (contrasts.non_zeros + _HALF_WEIGHT)
    statistics = contrasts.batch_statistics(adjusted)
    # From all of a feature's variation, which shuffling the batches would not change.
    precisions = (between + contrasts.spare) / (
        contrasts.squares * (1 + statistics * between / contrasts.spare) + 1e-12
    )
    p_value = min(_p_value(contrasts, statistics, residuals, weights) for weights in (alike, alike * precisions))
    return float(np.interp(np.log(p_value + 1e-300), np.log([_CERTAIN, _DOUBTED]), [1, 0]))


def _p_value(contrasts: Contrasts, statistics: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> float:
    """For the weighted share of the features' variation that lies between batches.

    By chance that share follows a beta distribution, whose degrees of freedom are one feature's times the number of
    independent features. That number is one over the mean squared correlation of the `residuals`.
    """
    between, within, weights = contrasts.seen.sum(axis=0) - 1, contrasts.spare, weights / weights.sum()
    odds = statistics * between / within
    over_chance = weights @ (odds / (1 + odds) * (between + within) / between)
    scaled = residuals * np.sqrt(weights / ((residuals**2).sum(axis=0) + 1e-24))
    by_chance = 1 / max(len(residuals) * contrasts.terms.spare_share, 2)
    independent = 1 / max(((scaled @ scaled.T) ** 2).sum() - by_chance, weights @ weights)
    first, second = independent * weights @ between / 2, independent * weights @ within / 2
    return special.betainc(second, first, max(1 - over_chance * first / (first + second), 0))


def stand_out(contrasts: Contrasts, n_features: int) -> np.ndarray:
    """The features whose batches differ beyond doubt, whatever the rest of the table does."""
    moderation = np.minimum(contrasts.squares / contrasts.spare / contrasts.variance, 1)
    statistics = contrasts.batch_statistics(contrasts.adjusted()) * moderation
    p_values = special.fdtrc(contrasts.seen.sum(axis=0) - 1, contrasts.spare, statistics)
    return p_values < _FEATURE_P / n_features

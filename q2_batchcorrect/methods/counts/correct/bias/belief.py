"""Is there a bias at all? Batches that differ by chance alone must come back as they were."""

import numpy as np
from scipy import special

from q2_batchcorrect.methods.counts.correct.bias.contrasts import Adjusted, Contrasts

# Between these p-values, a table's batch effect is believed in part.
_DOUBTED = 0.025
_CERTAIN = 0.0025
_FEATURE_P = 0.01  # For a lone feature, over the number of features.
_HALF_WEIGHT = 5  # A feature with this many non-zeros counts half.


def table_belief(contrasts: Contrasts, adjusted: Adjusted, residuals: np.ndarray) -> float:
    """From 0 to 1. Features count alike in one test, and in another by their precision, which finds a small bias."""
    between = contrasts.between
    alike = between * contrasts.non_zeros / (contrasts.non_zeros + _HALF_WEIGHT)
    statistics = contrasts.batch_statistics(adjusted)
    # From all of a feature's variation, which shuffling the batches would not change.
    all_squares = contrasts.squares * (1 + statistics * between / contrasts.spare)
    precisions = (between + contrasts.spare) / (all_squares + 1e-12)
    p_value = min(_p_value(contrasts, statistics, residuals, weights) for weights in (alike, alike * precisions))
    return float(np.interp(np.log(p_value + 1e-300), np.log([_CERTAIN, _DOUBTED]), [1, 0]))


def _p_value(contrasts: Contrasts, statistics: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> float:
    """For the weighted share of the features' variation that lies between batches.

    By chance, a feature with b and w degrees of freedom between and within batches has a share R2 ~ Beta(b / 2, w / 2).
    The weighted mean of R2 over its expectation is compared with Beta(m b / 2, m w / 2) over its own, where m, the
    number of independent features, is one over the mean squared correlation of the `residuals`.
    """
    between, within = contrasts.between, contrasts.spare
    weights = weights / weights.sum()
    odds = statistics * between / within
    over_chance = weights @ (odds / (1 + odds) * (between + within) / between)

    scaled = residuals * np.sqrt(weights / ((residuals**2).sum(axis=0) + 1e-24))
    by_chance = 1 / max(len(residuals) * contrasts.terms.spare_share, 2)
    squared_correlation = ((scaled @ scaled.T) ** 2).sum() - by_chance
    independent = 1 / max(squared_correlation, weights @ weights)

    alpha = independent * weights @ between / 2
    beta = independent * weights @ within / 2
    share = over_chance * alpha / (alpha + beta)
    return special.betainc(beta, alpha, max(1 - share, 0))


def stand_out(contrasts: Contrasts, n_features: int) -> np.ndarray:
    """The features whose batches differ beyond doubt, whatever the rest of the table does."""
    moderation = np.minimum(contrasts.squares / contrasts.spare / contrasts.variance, 1)
    statistics = contrasts.batch_statistics(contrasts.adjusted()) * moderation
    p_values = special.fdtrc(contrasts.between, contrasts.spare, statistics)
    return p_values < _FEATURE_P / n_features

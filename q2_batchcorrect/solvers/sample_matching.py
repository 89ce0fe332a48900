"""ConQuR's published matching: each value goes from its own fitted distribution to the reference batch's."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.special import expit
from q2_batchcorrect.solvers.two_part import TwoPartFits, abundance_terms, presence_term

_EQUAL = 1e-12  # A relative difference.


@helper
def _quantile_function(
    intercepts: np.ndarray, terms: np.ndarray, chance: float, window: float, in_logs: bool, quantiles: np.ndarray
) -> None:
    """Join the two parts: zeros first, then the fitted quantiles squeezed into what is left.

    Q(t) is 0 up to t = 1 - chance, and then the fitted quantile at the level nearest to (t - (1 - chance)) / chance.
    """
    count = len(quantiles)
    zeros = count if window >= chance else min(count, int((1 - chance) * (count + 1)))
    for level in range(zeros):
        quantiles[level] = 0.0
    stretch = (count + 1) / chance
    for level in range(zeros, count):
        above = (level + 1) / (count + 1) - (1 - chance)
        nearest = int(np.ceil(max(above, window) * stretch - 1.5))  # Less 0.5 to round, and 1 to count from zero.
        nearest = min(max(nearest, 0), count - 1)
        value = intercepts[nearest] + terms[nearest]
        value = np.exp(min(value, 0.0)) if in_logs else value
        value *= above / window if above < window else 1.0
        quantiles[level] = value if in_logs else np.ceil(value - 1)


@helper
def _matched_value(observed: float, source: np.ndarray, target: np.ndarray) -> float:
    """The mean target where the source equals `observed`; else the target where the source was last below it."""
    slack = _EQUAL * observed
    total = 0.0
    hits = 0
    for level in range(len(source)):
        hit = abs(source[level] - observed) <= slack
        total += target[level] if hit else 0.0
        hits += hit
    if hits:
        return total / hits
    level = len(source) - 1
    while level > 0 and source[level] >= observed:
        level -= 1
    return target[level]


@kernel
def match_each_sample(values: np.ndarray, fits: TwoPartFits, reference: int, window: float, in_logs: bool) -> None:
    """In place. Each sample has its own map, which is how covariates leak.

    `values` (features by samples) are counts, or proportions if the fit is `in_logs`. `window` is
    the width of the ramp up from zero, or 0 for none.
    """
    usable, levels, coefficients = fits.abundance
    n_batches = fits.presence.shape[1] - len(fits.columns)
    terms = np.zeros(len(levels))
    source = np.zeros(len(levels))
    target = np.zeros(len(levels))
    for feature in range(len(values)):
        if not usable[feature]:
            continue
        fit = coefficients[feature]
        logits = fits.presence[feature]
        for stratum in range(len(fits.batch)):
            batch = fits.batch[stratum]
            lift = presence_term(logits, fits.columns, stratum)
            abundance_terms(fit, fits.columns, stratum, n_batches, terms)
            _quantile_function(fit[batch], terms, expit(logits[batch] + lift), window, in_logs, source)
            _quantile_function(fit[reference], terms, expit(logits[reference] + lift), window, in_logs, target)
            for place in range(fits.starts[stratum], fits.starts[stratum + 1]):
                row = fits.rows[place]
                values[feature, row] = _matched_value(values[feature, row], source, target)

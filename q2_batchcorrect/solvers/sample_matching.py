"""ConQuR's published matching: each value goes from its own fitted distribution to the reference batch's."""

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_helper, kernel
from q2_batchcorrect.solvers.exponential import exp_up_to_one
from q2_batchcorrect.solvers.special import expit
from q2_batchcorrect.solvers.two_part import TwoPartFits, abundance_terms, presence_term
from q2_batchcorrect.solvers.vectors import clip, fill

_EQUAL = 1e-12  # A relative difference.


@borrowing_helper
def _quantile_function(
    intercepts: np.ndarray,
    terms: np.ndarray,
    levels: np.ndarray,
    chance: float,
    window: float,
    in_logs: bool,
    quantiles: np.ndarray,
) -> None:
    """Join the two parts: zeros first, then the fitted quantiles squeezed into what is left.

    Q(t) is 0 up to t = 1 - chance, and then the fitted quantile at the level nearest to (t - (1 - chance)) / chance.
    Each step has its own loop, so that it vectorises.
    """
    count = len(quantiles)
    zeros = count if window >= chance else min(count, int((1 - chance) * (count + 1)))
    fill(quantiles[:zeros], 0.0)
    levels = levels[zeros:]
    quantiles = quantiles[zeros:]
    stretch = (count + 1) / chance
    for i in range(len(levels)):
        above = levels[i] - (1 - chance)
        place = np.ceil(max(above, window) * stretch - 1.5)  # Less 0.5 to round, and 1 to count from zero.
        quantiles[i] = clip(place, 0.0, count - 1.0)
    for i in range(len(levels)):
        nearest = np.uint64(quantiles[i])
        quantiles[i] = intercepts[nearest] + terms[nearest]
    if in_logs:
        for i in range(len(levels)):
            quantiles[i] = exp_up_to_one(quantiles[i])
    for i in range(len(levels)):
        above = levels[i] - (1 - chance)
        if above >= window:
            break
        quantiles[i] *= above / window
    if not in_logs:
        for i in range(len(levels)):
            quantiles[i] = np.ceil(quantiles[i] - 1)


@borrowing_helper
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
            _quantile_function(fit[batch], terms, levels, expit(logits[batch] + lift), window, in_logs, source)
            _quantile_function(fit[reference], terms, levels, expit(logits[reference] + lift), window, in_logs, target)
            for place in range(fits.starts[stratum], fits.starts[stratum + 1]):
                row = fits.rows[place]
                values[feature, row] = _matched_value(values[feature, row], source, target)

"""Fit ConQuR's two parts, presence and abundance, to each feature of a block, and read the fits.

Coefficients are an intercept for each batch and then a slope for each covariate, so an
unpenalised fit serves any choice of reference batch. Samples with the same batch and covariates
are one *stratum*, and share their fitted distributions.
"""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_helper, helper, kernel
from q2_batchcorrect.solvers.inputs import Cells, Regressors
from q2_batchcorrect.solvers.linear import cholesky, design_at, normal_equations
from q2_batchcorrect.solvers.logistic import TOKEN_RIDGE, Binomials, fit_logistic
from q2_batchcorrect.solvers.quantile import ON_PATH, QuantileRows, quantile_path
from q2_batchcorrect.solvers.vectors import clip, fill, filled

_MOST_STARTING_LOGIT = 15.0


class AbundanceFits(NamedTuple):
    """What a quantile regression fills in. Only usable features are fitted, and one that fails stops being usable."""

    usable: np.ndarray
    levels: np.ndarray
    coefficients: np.ndarray  # Features by coefficients by levels.


class TwoPartFits(NamedTuple):
    """Both parts, and the strata to read them at, sorted by batch."""

    presence: np.ndarray  # Features by coefficients.
    abundance: AbundanceFits
    batch: np.ndarray  # Of each stratum.
    columns: np.ndarray  # Columns by strata.
    starts: np.ndarray  # Of each stratum in `rows`.
    rows: np.ndarray


@kernel
def fit_presence(
    successes: np.ndarray, trials: np.ndarray, batch: np.ndarray, columns: np.ndarray, ridge: np.ndarray
) -> np.ndarray:
    """Logistic coefficients, from each feature's successes in each stratum.

    The result and `ridge` are features by coefficients.
    """
    size = ridge.shape[1]
    n_batches = size - len(columns)
    fits = np.zeros((len(successes), size))
    no_lasso = np.zeros(size)
    for feature in range(len(successes)):
        present = filled(n_batches, TOKEN_RIDGE)
        absent = filled(n_batches, TOKEN_RIDGE)
        for stratum in range(len(trials)):
            present[batch[stratum]] += successes[feature, stratum]
            absent[batch[stratum]] += trials[stratum] - successes[feature, stratum]
        for level in range(n_batches):
            logit = np.log(present[level] / absent[level])
            fits[feature, level] = clip(logit, -_MOST_STARTING_LOGIT, _MOST_STARTING_LOGIT)
        fit_logistic(Binomials(batch, columns, successes[feature], trials), ridge[feature], no_lasso, fits[feature])
    return fits


@helper
def estimable_design(
    rows: np.ndarray, regressors: Regressors, feature: int, n_batches: int
) -> tuple[np.ndarray, np.ndarray]:
    """The design of these rows (columns by rows), less what they cannot estimate, and the coefficients kept."""
    group, covariates = design_at(rows, regressors, feature)
    size = n_batches + len(covariates)
    ones = filled(len(rows), 1.0)
    gram = np.zeros((size, size))
    normal_equations(group, covariates, ones, ones, gram, np.zeros(size))
    width = cholesky(gram)
    columns = np.zeros((width, len(rows)))
    kept = np.empty(width, np.int64)
    k = 0
    for j in range(size):
        if gram[j, j] > 0:
            for i in range(len(rows)):
                columns[k, i] = 1.0 * (group[i] == j) if j < n_batches else covariates[j - n_batches, i]
            kept[k] = j
            k += 1
    return columns, kept


@kernel
def fit_abundance(cells: Cells, regressors: Regressors, fits: AbundanceFits) -> None:
    """Quantile regression of each feature's stored values, at every level."""
    usable, levels, coefficients = fits
    n_batches = coefficients.shape[1] - len(regressors.covariates)
    for feature in range(len(usable)):
        if not usable[feature]:
            continue
        first, last = cells.starts[feature], cells.starts[feature + 1]
        columns, kept = estimable_design(cells.rows[first:last], regressors, feature, n_batches)
        data = QuantileRows(columns, cells.values[first:last], filled(last - first, ON_PATH))
        path = np.zeros((len(levels), len(kept)))
        usable[feature] = quantile_path(data, levels, np.zeros(len(kept)), 0.0, path)
        for level in range(len(levels)):
            for j in range(n_batches):  # A batch that lacks the feature borrows an intercept.
                coefficients[feature, j, level] = path[level, 0]
            for k in range(len(kept)):
                coefficients[feature, kept[k], level] = path[level, k]


@borrowing_helper
def presence_term(presence: np.ndarray, columns: np.ndarray, stratum: int) -> float:
    """What a stratum's covariates add to one feature's logit."""
    term = 0.0
    for j in range(len(columns)):
        term += presence[len(presence) - len(columns) + j] * columns[j, stratum]
    return term


@borrowing_helper
def abundance_terms(fit: np.ndarray, columns: np.ndarray, stratum: int, n_batches: int, terms: np.ndarray) -> None:
    """Fill `terms` with what a stratum's covariates add to one feature's quantile at each level."""
    fill(terms, 0.0)
    for j in range(len(fit) - n_batches):
        value = columns[j, stratum]
        if value != 0.0:
            for level in range(len(terms)):
                terms[level] += value * fit[n_batches + j, level]

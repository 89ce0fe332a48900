"""ConQuR's other ways to fit abundance: lasso and composite quantile regression.

Each is the standard solver on another design, and gives coefficients laid out as in `two_part.py`.
"""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.inputs import Cells, Regressors
from q2_batchcorrect.solvers.linear import design_at
from q2_batchcorrect.solvers.quantile import ON_PATH, QuantileRows, quantile_path
from q2_batchcorrect.solvers.two_part import AbundanceFits, estimable_design
from q2_batchcorrect.solvers.vectors import copy_into, fill, filled

_COMPOSITE_LEVELS = 19
_MEDIAN = 0.5
_LEAST_SPREAD = 1e-9


@helper
def _spread(column: np.ndarray) -> float:
    mean = squares = 0.0
    for value in column:
        mean += value / len(column)
    for value in column:
        squares += (value - mean) ** 2
    return np.sqrt(squares / (len(column) - 1))


@kernel
def fit_lasso(cells: Cells, regressors: Regressors, fits: AbundanceFits, reference: int, by_log: bool) -> None:
    """As `fit_abundance`, shrinking each standardised slope, and each batch's difference from the reference.

    The penalty is lambda * |b| / 2, as in R's quantreg, with lambda = 2p / n or, if `by_log`, 2p / log n. That is
    the loss at the median of one more row, which holds lambda in b's column and has a response of zero.
    """
    usable, levels, coefficients = fits
    size = coefficients.shape[1]
    n_batches = size - len(regressors.covariates)
    kept = np.empty(size, np.int64)
    spreads = np.zeros(size)
    for feature in range(len(usable)):
        if not usable[feature]:
            continue
        first, last = cells.starts[feature], cells.starts[feature + 1]
        length = last - first
        group, covariates = design_at(cells.rows[first:last], regressors, feature)
        design = np.zeros((size, length))
        baseline = n_batches  # Becomes the reference or, if that lacks the feature, the first batch that has it.
        for i in range(length):
            design[group[i], i] = 1.0
            baseline = reference if reference in (group[i], baseline) else min(baseline, group[i])
        for j in range(len(covariates)):
            copy_into(design[n_batches + j], covariates[j])
        width = 0
        for j in range(size):
            spread = _spread(design[j])
            if j != baseline and spread > _LEAST_SPREAD:
                kept[width] = j
                spreads[width] = spread
                width += 1

        penalty = 2 * width / (np.log(length) if by_log else length)
        n_rows = length + width
        data = QuantileRows(np.zeros((width + 1, n_rows)), np.zeros(n_rows), filled(n_rows, ON_PATH))
        copy_into(data.response, cells.values[first:last])
        fill(data.columns[width, :length], 1.0)  # The intercept comes last.
        for k in range(width):
            copy_into(data.columns[k], design[kept[k]])
            data.columns[k, length + k] = penalty * spreads[k]
            data.row_levels[length + k] = _MEDIAN
        path = np.zeros((len(levels), width + 1))
        usable[feature] = quantile_path(data, levels, np.zeros(width + 1), 0.0, path)
        for level in range(len(levels)):
            for j in range(n_batches):
                coefficients[feature, j, level] = path[level, width]
            for k in range(width):
                coefficients[feature, kept[k], level] += path[level, k]


@helper
def _sorted_residuals(columns: np.ndarray, response: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    residuals = np.zeros(len(response))
    for i in range(len(response)):
        residuals[i] = response[i]
        for k in range(len(columns)):
            residuals[i] -= slopes[k] * columns[k, i]
    residuals.sort()
    return residuals


@helper
def _sample_quantile(ordered: np.ndarray, level: float) -> float:
    return ordered[max(int(np.ceil(level * len(ordered) - 1e-9)) - 1, 0)]


@helper
def _composite_level(copy: int) -> float:
    return (copy + 1) / (_COMPOSITE_LEVELS + 1)


@helper
def _stacked_copies(columns: np.ndarray, response: np.ndarray) -> QuantileRows:
    """A copy of the rows for each composite level. They share the columns, after which each has its intercept."""
    width, length = columns.shape
    n_rows = length * _COMPOSITE_LEVELS
    stacked = QuantileRows(np.zeros((width + _COMPOSITE_LEVELS, n_rows)), np.zeros(n_rows), np.zeros(n_rows))
    for copy in range(_COMPOSITE_LEVELS):
        first = copy * length
        for i in range(length):
            stacked.columns[width + copy, first + i] = 1.0
            stacked.response[first + i] = response[i]
            stacked.row_levels[first + i] = _composite_level(copy)
        for k in range(width):
            copy_into(stacked.columns[k, first:], columns[k])
    return stacked


@kernel
def fit_composite(cells: Cells, regressors: Regressors, fits: AbundanceFits) -> None:
    """As `fit_abundance`, with slopes shared across 19 levels. Given those, intercepts are residual quantiles."""
    usable, levels, coefficients = fits
    n_batches = coefficients.shape[1] - len(regressors.covariates)
    one_level = filled(1, _MEDIAN)
    for feature in range(len(usable)):
        if not usable[feature]:
            continue
        first, last = cells.starts[feature], cells.starts[feature + 1]
        response = cells.values[first:last]
        design, kept = estimable_design(cells.rows[first:last], regressors, feature, n_batches)
        contrasts = design[1:]  # The first batch is the baseline.
        width = len(contrasts)

        # Start from the median regression's slopes, and the quantiles of its residuals.
        median = np.zeros((1, width + 1))
        at_median = QuantileRows(design, response, filled(len(response), _MEDIAN))
        quantile_path(at_median, one_level, np.zeros(width + 1), 0.0, median)
        start = np.zeros(width + _COMPOSITE_LEVELS)
        for k in range(width):
            start[k] = median[0, k + 1] - (median[0, 0] if kept[k + 1] < n_batches else 0.0)
        residuals = _sorted_residuals(contrasts, response, start)
        for copy in range(_COMPOSITE_LEVELS):
            start[width + copy] = _sample_quantile(residuals, _composite_level(copy))
        reach = 2 * (_sample_quantile(residuals, 0.75) - _sample_quantile(residuals, 0.25)) / np.sqrt(len(response))

        solution = np.zeros((1, len(start)))
        usable[feature] = quantile_path(_stacked_copies(contrasts, response), one_level, start, reach, solution)
        residuals = _sorted_residuals(contrasts, response, solution[0])
        for level in range(len(levels)):
            for j in range(n_batches):
                coefficients[feature, j, level] = _sample_quantile(residuals, levels[level])
            for k in range(width):
                coefficients[feature, kept[k + 1], level] += solution[0, k]

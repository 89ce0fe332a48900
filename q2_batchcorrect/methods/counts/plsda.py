"""PLSDA-batch (Wang and Le Cao 2023): remove the latent components that tell batches apart, but not the biology's."""

from functools import partial

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios, LogRatios, correct_log_ratios
from q2_batchcorrect.methods.shared.protection import covariates_shaping_table
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.count_methods import PlsdaOptions
from q2_batchcorrect.stats.variables import Variable


def correct(study: CountStudy, options: PlsdaOptions) -> CorrectedRatios:
    counts, batch = study.table.values, study.design.batch
    limits.check("cells in a dense table", counts.shape[0] * counts.shape[1])
    biology, weights = covariates_shaping_table(counts, study.design, options), np.ones((counts.shape[0], 1))
    if options.weighted:  # Each batch's each group counts alike.
        cells = np.column_stack([each.values for each in (batch, *biology) if not each.is_numeric])
        _, cell, sizes = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
        weights = sizes[cell.reshape(-1, 1)] ** -0.5
    weighted = weights * LogRatios.of(counts)(Block.of(counts)).T
    centres, spreads = weighted.mean(axis=0), weighted.std(axis=0, ddof=1).clip(1e-12)
    scaled = (weighted - centres) / spreads

    rest = scaled
    if biology:
        count = options.biology_components or sum(each.matrix().shape[1] for each in biology)
        rest = _components(scaled, _responses(biology, weights), count, options.sparse_features, options.canonical)[1]
    count = options.batch_components or len(batch.sizes) - 1
    for loading in _components(rest, _responses([batch], weights), count, None, options.canonical)[0]:
        scaled = _deflated(scaled, scaled @ loading)
    model = f"PLSDA-batch, keeping {', '.join(each.reading for each in biology) or 'no covariate'}"
    return correct_log_ratios(study, options, partial(_look_up, ((scaled * spreads + centres) / weights).T), model)


def _look_up(adjusted: np.ndarray, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    return adjusted[features], np.full(len(values), "", object)


def _responses(variables: list[Variable], weights: np.ndarray) -> np.ndarray:
    columns = [each.matrix() if each.is_numeric else np.eye(len(each.sizes))[each.values] for each in variables]
    weighted = weights * np.hstack(columns)
    return (weighted - weighted.mean(axis=0)) / weighted.std(axis=0, ddof=1)


def _components(
    values: np.ndarray, responses: np.ndarray, count: int, features: int | None, canonical: bool
) -> tuple[list[np.ndarray], np.ndarray]:
    """Partial least squares: each component's loading, and the values without the components."""
    loadings = []
    for _ in range(count):
        products = values.T @ responses
        left, strengths, right = np.linalg.svd(products, full_matrices=False)
        if strengths[0] < 1e-8:
            break
        loading, direction = left[:, 0], right[0]
        for _ in range(500 if features and features < len(loading) else 0):
            pull, previous = products @ direction, loading
            loading = np.sign(pull) * (abs(pull) - np.sort(abs(pull))[-(features or 0) - 1] * (1 - 1e-12)).clip(0)
            loading /= np.linalg.norm(loading)
            direction = products.T @ loading / np.linalg.norm(products.T @ loading)
            if ((loading - previous) ** 2).sum() < 1e-6:
                break
        scores = values @ loading
        values, responses = (
            _deflated(values, scores),
            _deflated(responses, responses @ direction if canonical else scores),
        )
        loadings.append(loading)
    return loadings, values


def _deflated(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return values - np.outer(scores, scores @ values / (scores @ scores))

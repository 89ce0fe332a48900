"""PLSDA-batch (Wang and Le Cao 2023): remove the latent components that tell batches apart, but not the biology's."""

from functools import partial

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios, LogRatios, correct_log_ratios
from q2_batchcorrect.methods.shared.linear_fit import no_obstacles
from q2_batchcorrect.methods.shared.protection import covariates_shaping_table
from q2_batchcorrect.methods.shared.strata import joint_groups
from q2_batchcorrect.parallel.blocks import Block
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.count_methods import PlsdaOptions
from q2_batchcorrect.stats.variables import Variable

_ROUNDING = 1e-12
_NOTHING_LEFT = 1e-8  # A singular value.
_CONVERGED = 1e-6  # The squared change in a sparse loading.
_MOST_STEPS = 500


def correct(study: CountStudy, options: PlsdaOptions) -> CorrectedRatios:
    counts = study.table.values
    batch = study.design.batch
    limits.check("cells in a dense table", counts.shape[0] * counts.shape[1])
    biology = covariates_shaping_table(counts, study.design, options)
    weights = np.ones((counts.shape[0], 1))
    if options.weighted:  # Each batch's each group counts alike.
        group = joint_groups([variable.values for variable in (batch, *biology) if not variable.is_numeric])
        weights = np.bincount(group)[group, None] ** -0.5
    weighted = weights * LogRatios.of(counts)(Block.of(counts)).T
    centres = weighted.mean(axis=0)
    spreads = weighted.std(axis=0, ddof=1).clip(_ROUNDING)
    scaled = (weighted - centres) / spreads

    rest = scaled
    if biology:
        count = options.biology_components or sum(covariate.matrix().shape[1] for covariate in biology)
        _, rest = _components(scaled, _responses(biology, weights), count, options.sparse_features, options.canonical)
    count = options.batch_components or len(batch.sizes) - 1
    loadings, _ = _components(rest, _responses([batch], weights), count, None, options.canonical)
    for loading in loadings:
        scaled = _deflated(scaled, scaled @ loading)
    adjusted = ((scaled * spreads + centres) / weights).T
    model = f"PLSDA-batch, keeping {', '.join(covariate.reading for covariate in biology) or 'no covariate'}"
    return correct_log_ratios(study, options, partial(_look_up, adjusted), model)


def _look_up(adjusted: np.ndarray, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    return adjusted[features], no_obstacles(len(values))


def _responses(variables: list[Variable], weights: np.ndarray) -> np.ndarray:
    """Standardised columns: one for a number, and one for every level of a group."""
    columns = [variable.matrix() if variable.is_numeric else variable.memberships() for variable in variables]
    weighted = weights * np.hstack(columns)
    return (weighted - weighted.mean(axis=0)) / weighted.std(axis=0, ddof=1)


def _components(
    values: np.ndarray, responses: np.ndarray, count: int, n_features: int | None, canonical: bool
) -> tuple[list[np.ndarray], np.ndarray]:
    """Partial least squares: each component's loading, and the values without the components.

    A loading and its direction among the responses are the leading singular vectors of values' @ responses.
    """
    loadings = []
    for _ in range(count):
        products = values.T @ responses
        left, strengths, right = np.linalg.svd(products, full_matrices=False)
        if strengths[0] < _NOTHING_LEFT:
            break
        loading, direction = left[:, 0], right[0]
        if n_features and n_features < len(loading):
            loading, direction = _sparse_component(products, loading, direction, n_features)
        scores = values @ loading
        values = _deflated(values, scores)
        responses = _deflated(responses, responses @ direction if canonical else scores)
        loadings.append(loading)
    return loadings, values


def _sparse_component(
    products: np.ndarray, loading: np.ndarray, direction: np.ndarray, n_features: int
) -> tuple[np.ndarray, np.ndarray]:
    """Power iteration, with the loading soft-thresholded to `n_features` non-zeros."""
    for _ in range(_MOST_STEPS):
        previous = loading
        pull = products @ direction
        threshold = np.sort(abs(pull))[-n_features - 1] * (1 - _ROUNDING)
        loading = np.sign(pull) * (abs(pull) - threshold).clip(0)
        loading /= np.linalg.norm(loading)
        direction = products.T @ loading
        direction /= np.linalg.norm(direction)
        if ((loading - previous) ** 2).sum() < _CONVERGED:
            break
    return loading, direction


def _deflated(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return values - np.outer(scores, scores @ values / (scores @ scores))

"""Iteratively reweighted surrogate variable analysis, as Leek and Storey (2008) give it."""

import numpy as np
from scipy import special

from q2_batchcorrect.inference.hidden.components import leading, spectrum
from q2_batchcorrect.inference.hidden.factors import Factors, require_room, scores
from q2_batchcorrect.inference.hidden.local_fdr import local_fdr
from q2_batchcorrect.inference.hidden.published_model import Model, extended, without
from q2_batchcorrect.inference.hidden.signals import row_squares

_SHUFFLES = 20
_FACTOR_P = 0.1
_ROUNDS = 5


def surrogate_variables(model: Model, n_factors: int | None, seed: int) -> Factors:
    require_room(n_factors or 0, len(model.values), model.spare)
    residuals = without(model.values, model.full)
    n_factors = n_factors or _count(residuals, model, seed)
    factors = np.empty((len(model.known), 0))
    if n_factors:
        centred = model.values - model.values.mean(axis=1, keepdims=True)
        factors = leading(residuals, n_factors)[1]
        for _ in range(_ROUNDS):
            adjusted = extended(model.known, factors)
            no_label = local_fdr(_p_values(centred, extended(adjusted, model.tested), adjusted.shape[1]))
            no_factor = local_fdr(_p_values(centred, adjusted, model.known.shape[1]))
            factors = leading(centred * ((1 - no_factor) * no_label)[:, None], n_factors)[1]
    return Factors(scores(factors), coefficients=model.test(factors, moderated=False))


def _count(residuals: np.ndarray, model: Model, seed: int) -> int:
    """The leading components whose shares few tables of shuffled features reach."""
    rng = np.random.default_rng(seed)
    basis = model.full

    def shares(values: np.ndarray) -> np.ndarray:
        squares = spectrum(values)[: model.spare]
        return squares / squares.sum()

    shuffled = [shares(without(rng.permuted(residuals, axis=1), basis)) for _ in range(_SHUFFLES)]
    p_values = np.maximum.accumulate(np.mean(np.array(shuffled) >= shares(residuals), axis=0))
    return min(int((p_values <= _FACTOR_P).sum()), max(model.spare - 1, 0))


def _p_values(values: np.ndarray, basis: np.ndarray, first: int) -> np.ndarray:
    """F-tests of an orthonormal basis's columns from `first` on."""
    parts = values @ basis
    degrees = basis.shape[1] - first
    spare = len(basis) - basis.shape[1]
    left = (row_squares(values) - row_squares(parts)).clip(1e-300)
    return np.nan_to_num(special.fdtrc(degrees, spare, row_squares(parts[:, first:]) / degrees / (left / spare)), nan=1)

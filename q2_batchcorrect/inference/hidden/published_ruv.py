"""RUVm (Maksimovic et al. 2015): RUV-inverse, RUV-4 or RUV-2, on controls from a first pass of moderated tests."""

import numpy as np

from q2_batchcorrect.errors import InputError, counted
from q2_batchcorrect.inference.hidden.components import leading
from q2_batchcorrect.inference.hidden.factors import CONTROL_Q, Factors, require_room, scores
from q2_batchcorrect.inference.hidden.published_model import Model, without

_FEWEST_FOR_INVERSE = 4  # Samples beyond the model's columns.
_LOG_STEP = 0.1  # These two set the grid of an integral over log t.
_LOG_REACH = 40
_SINGULAR = 1e-12  # Of the largest eigenvalue.


def unwanted_variation(model: Model, n_factors: int | None, n_controls: int | None, ruv2: bool) -> Factors:
    """With no `n_factors`, RUV-inverse spends every spare sample on one."""
    require_room(n_factors or 0, len(model.values), model.spare)
    if n_factors is None and (ruv2 or model.spare < _FEWEST_FOR_INVERSE):
        reason = "RUV-2 cannot choose a number of factors" if ruv2 else "The samples are too few for RUV-inverse"
        raise InputError(f"{reason}. Give n_factors.")
    controls = _controls(model, n_controls, n_factors or model.spare)
    effects, _, residuals = model.fit(np.empty((len(model.known), 0)))
    if ruv2 and n_factors:
        factors = leading(without(model.values[controls], model.known), n_factors)[1]
        return Factors(scores(factors), None, model.test(factors, moderated=True), len(controls))

    strengths, patterns = leading(residuals, n_factors) if n_factors else leading(residuals[controls], model.spare)
    if strengths[-1] <= _SINGULAR * strengths[0]:
        raise InputError("Some samples or controls repeat others, so RUVm has no solution. Give a small n_factors.")
    loadings = residuals @ patterns
    slopes = np.linalg.lstsq(loadings[controls], effects[controls], rcond=None)[0]
    factors = patterns + model.tested @ slopes.T
    if n_factors:
        return Factors(scores(factors), None, model.test(factors, moderated=True), len(controls))
    weights = _variance_weights(strengths)
    coefficients, scales, _ = model.fit(factors)
    tests = model.tests(coefficients, scales, loadings**2 @ weights, 1 / (weights @ weights), moderated=True)
    return Factors(scores(factors), None, tests, len(controls))


def _controls(model: Model, n_controls: int | None, needed: int) -> np.ndarray:
    """A feature is as significant as its most significant contrast."""
    first = model.test(np.empty((len(model.known), 0)), moderated=True)
    p_values, q_values = (
        first[name].to_numpy().reshape(len(model.contrasts), -1).min(axis=0) for name in ("p_value", "q_value")
    )
    if n_controls is not None and n_controls > len(p_values):
        raise InputError(f"n_controls is {n_controls}, but only {len(p_values):,} features can be used. Ask for fewer.")
    controls = np.argsort(-p_values, kind="stable")[: n_controls or (q_values > CONTROL_Q).sum()]
    if len(controls) < needed:
        raise InputError(
            f"RUVm has {counted(len(controls), 'control feature')}, and needs one for each of its {needed} factors. "
            "Give more in n_controls, give a small n_factors, or leave as_published out."
        )
    return controls


def _variance_weights(strengths: np.ndarray) -> np.ndarray:
    """E[a_i z_i^2 / sum_j a_j z_j^2], for a = 1 / strength^2 and normal z.

    That is the integral over t > 0 of a_i / (1 + 2 t a_i) times the product over j of (1 + 2 t a_j)^(-1/2).
    """
    times = np.exp(np.arange(-_LOG_REACH, _LOG_REACH, _LOG_STEP))
    terms = np.outer(times, (strengths.min() / strengths) ** 2)
    return _LOG_STEP * np.exp(-np.log1p(2 * terms).sum(axis=1) / 2) @ (terms / (1 + 2 * terms))

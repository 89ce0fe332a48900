"""The default estimates of hidden factors.

Both methods take the factors' patterns U from what the covariates X leave, and then ask how far each factor goes
with the covariates: W = U + X g. The features' covariate effects b follow their loadings A with slope g, apart
from those that have real effects, and these get little weight. So however strong a covariate is, it cannot itself
become a factor, as it can in published SVA. The methods differ in their weights.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import InputError, counted
from q2_batchcorrect.inference.hidden.components import leading
from q2_batchcorrect.inference.hidden.counting import FEWEST_FEATURES, Count, count_factors
from q2_batchcorrect.inference.hidden.local_fdr import local_fdr
from q2_batchcorrect.inference.hidden.signals import Signals, row_squares, with_intercept
from q2_batchcorrect.stats.bases import added_basis
from q2_batchcorrect.stats.fdr import q_values
from q2_batchcorrect.stats.variables import Variable

CONTROL_Q = 0.5
_MOST_ROUNDS = 8
_SETTLED = 0.005  # The sine of the angle by which a round turns the factors.
_FEWEST_CONTROLS = 0.2  # The least significant features always count, up to this share.
_LEAST_WEIGHT = 0.05  # For following the factors, of which there may be no sign if their number was given.
_TAIL_POINTS = 500
_TINY = 1e-12


@dataclass(frozen=True)
class Factors:
    values: np.ndarray  # Samples by factors, each with mean 0 and standard deviation 1.
    count: Count | None = None  # If their number was estimated by sign flips.
    coefficients: pd.DataFrame | None = field(default=None, repr=False)  # Of a published method's own test.
    n_controls: int | None = None

    @property
    def names(self) -> list[str]:
        return [f"factor_{number}" for number in range(1, self.values.shape[1] + 1)]

    @property
    def variables(self) -> list[Variable]:
        return [Variable(name, column) for name, column in zip(self.names, self.values.T, strict=True)]


def batch_matrix(design: Design) -> np.ndarray:
    return np.hstack([design.batch.matrix(), *(column.matrix() for column in design.other_batches)])


def known_matrix(design: Design) -> np.ndarray:
    return np.hstack([batch_matrix(design), design.matrix])


def scores(columns: np.ndarray) -> np.ndarray:
    """With mean 0, standard deviation 1, and their largest value positive."""
    centred = columns - columns.mean(axis=0)
    largest = np.take_along_axis(centred, abs(centred).argmax(axis=0)[None], axis=0)
    return centred * np.sign(largest) / centred.std(axis=0)


def require_room(n_factors: int, n_features: int, spare: int) -> None:
    if n_features < FEWEST_FEATURES:
        raise InputError(
            f"Only {counted(n_features, 'feature')} of the table can be used, and factors need {FEWEST_FEATURES}. A "
            "feature must vary and be seen in enough samples; as published, a probe must have no missing value. Give "
            "more features, or drop the emptiest samples."
        )
    most = max(min(spare - 2, n_features // 2), 0)
    if n_factors > most:
        raise InputError(
            f"n_factors is {n_factors}, but {counted(n_features, 'usable feature')} and {counted(spare, 'sample')} "
            f"beyond the known columns allow at most {most}. Ask for fewer, or leave it out."
        )


def find_factors(signals: Signals, design: Design, method: str, seed: int, n_factors: int | None = None) -> Factors:
    count = None
    if n_factors is None:
        count = count_factors(signals, known_matrix(design), design.roles.subject_codes, seed)
        n_factors = count.n_factors
    if not n_factors:
        return Factors(np.empty((len(design.batch.values), 0)), count)

    batches = with_intercept(batch_matrix(design))
    covariates = added_basis(design.matrix, batches)
    values = signals.standardised(batches)
    spare = len(batches) - batches.shape[1] - covariates.shape[1]
    require_room(n_factors, len(values), spare)
    effects = values @ covariates
    values -= effects @ covariates.T
    residuals = _Residuals(values.astype(np.float32), row_squares(values), effects, covariates, spare)

    fit = residuals.fit(np.ones(len(values)), n_factors)
    for _ in range(_MOST_ROUNDS):
        before, fit = fit, residuals.fit(_weights(fit, method), n_factors)
        if _turn(before.factors, fit.factors) < _SETTLED:
            break
    return Factors(scores(fit.factors), count)


@dataclass(frozen=True)
class _Fit:
    factors: np.ndarray
    factor_p: np.ndarray  # For each feature: of following the factors,
    covariate_p: np.ndarray | None  # and the covariates, given the factors.


@dataclass(frozen=True)
class _Residuals:
    values: np.ndarray  # Features by samples. Single precision halves the time, and is ample for a few factors.
    squares: np.ndarray
    effects: np.ndarray  # Features by the columns of `covariates`, which are orthonormal.
    covariates: np.ndarray
    spare: int

    def fit(self, weights: np.ndarray, n_factors: int) -> _Fit:
        strengths, patterns = leading(self.values * weights.astype(np.float32)[:, None], n_factors)
        loadings = (self.values @ patterns).astype(float)
        left = self.spare - n_factors
        explained = row_squares(loadings)
        variances = ((self.squares - explained) / left).clip(_TINY)

        slopes = (self.effects.T * weights**2) @ loadings / _true_parts(strengths, weights**2 * variances, self.spare)
        factors = patterns + self.covariates @ slopes

        factor_p = _tail(explained / n_factors / variances, n_factors, left)
        if not len(slopes):
            return _Fit(factors, factor_p, None)
        gaps = self.effects - loadings @ slopes.T
        added = (gaps @ np.linalg.inv(np.eye(len(slopes)) + slopes @ slopes.T) * gaps).sum(axis=1)
        return _Fit(factors, factor_p, _tail(added / len(slopes) / variances, len(slopes), left))


def _true_parts(strengths: np.ndarray, noise: np.ndarray, spare: int) -> np.ndarray:
    """Noise in the loadings would flatten the slope, and leave part of a confounded batch in the effects.

    With P the features' noise and N the samples', a factor of strength S shows as (S + P)(S + N) / S, of which
    (S + N)(1 - NP / S^2) lies along its true loadings. None is taken to be weaker than chance patterns are.
    """
    of_features = noise.sum()
    of_samples = spare * (noise @ noise) / of_features
    edge = np.sqrt(of_features * of_samples)
    half = np.maximum((strengths - of_features - of_samples) / 2, edge)
    true = half + np.sqrt((half**2 - edge**2).clip(0))
    return np.maximum((true + of_samples) * (1 - (edge / true) ** 2), 2 * edge + of_samples)


def _weights(fit: _Fit, method: str) -> np.ndarray:
    weights = np.ones(len(fit.factor_p))
    if (p_values := fit.covariate_p) is not None:
        weights = local_fdr(p_values) if method == "sva" else (q_values(p_values) > CONTROL_Q).astype(float)
        weights[p_values >= np.quantile(p_values, 1 - _FEWEST_CONTROLS)] = 1
    if method == "sva":
        weights *= (1 - local_fdr(fit.factor_p)).clip(_LEAST_WEIGHT)
    return weights


def _tail(statistics: np.ndarray, degrees: int, spare: int) -> np.ndarray:
    """P-values of F-tests, interpolated: they only set weights, and exact ones would take most of the time."""
    places = np.log1p(np.sqrt(statistics))
    grid, step = np.linspace(0, places.max() + _TINY, _TAIL_POINTS, retstep=True)
    tails = special.fdtrc(degrees, spare, np.expm1(grid) ** 2)
    below = (places / step).astype(int).clip(max=_TAIL_POINTS - 2)
    return (tails[below] + (places / step - below) * np.diff(tails)[below]).clip(0, 1)


def _turn(before: np.ndarray, after: np.ndarray) -> float:
    """The sine of the largest angle between two sets of factors."""
    cosines = np.linalg.svd(np.linalg.qr(before)[0].T @ np.linalg.qr(after)[0], compute_uv=False)
    return float(np.sqrt(max(1 - cosines.min() ** 2, 0)))

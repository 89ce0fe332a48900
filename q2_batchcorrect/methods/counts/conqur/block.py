"""ConQuR on one block of features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from q2_batchcorrect.methods.counts.conqur.depths import MOST_WEIGHT
from q2_batchcorrect.methods.counts.conqur.strategy import Strategy
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.parallel.blocks import Block, to_columns
from q2_batchcorrect.solvers.batch_matching import match_each_batch
from q2_batchcorrect.solvers.draws import stored_uniforms
from q2_batchcorrect.solvers.inputs import CellKeys, Regressors
from q2_batchcorrect.solvers.lasso_presence import fit_lasso_presence
from q2_batchcorrect.solvers.logistic import TOKEN_RIDGE
from q2_batchcorrect.solvers.penalised import fit_composite, fit_lasso
from q2_batchcorrect.solvers.sample_matching import match_each_sample
from q2_batchcorrect.solvers.two_part import AbundanceFits, TwoPartFits, fit_abundance, fit_presence

LEFT_OUT = 1e100  # A ridge that holds a slope at zero.
FOLDS = 5
_MOST_GROWTH = 3  # Over a feature's largest value. A fit to a few non-zeros can extrapolate without bound.
_FEWEST_FOR_LASSO = 9  # Zeros, and non-zeros, for cross-validating the logistic lasso.
_RAMP_EXPONENT = -0.4999  # With n samples, interpolation ramps up from zero over n to this power of the levels.
_SURE_LOGIT = 100


@dataclass(frozen=True)
class Setting:
    """What the fits need to know of the samples and of some features, and how to treat them."""

    regressors: Regressors
    strata: Strata  # With `library_size`, their last column is the depth.
    depths: np.ndarray  # Totals or, by default, balanced ones.
    keys: CellKeys
    levels: np.ndarray
    library_size: bool
    as_published: bool

    @property
    def batch(self) -> np.ndarray:
        return self.regressors.batch

    @property
    def n_batches(self) -> int:
        return int(self.strata.batch[-1]) + 1

    @property
    def n_coefficients(self) -> int:
        return self.n_batches + len(self.regressors.covariates)

    def for_features(self, features: np.ndarray | slice) -> "Setting":
        return replace(self, regressors=self.regressors.for_features(features), keys=self.keys.for_features(features))

    def fewest_non_zeros(self, strategy: Strategy) -> int:
        if strategy.is_lasso:
            return 2 if self.as_published else 3
        if strategy.is_simple:
            return 1 if self.as_published else self.n_batches + 1
        return self.n_coefficients + 1


class BlockFits:
    """A block's fits, each made once. Only the penalised ones depend on the reference batch."""

    def __init__(self, setting: Setting, block: Block) -> None:
        """The `setting` is for the block's features."""
        self.setting = setting
        self.block = block
        self._made: dict[tuple[Any, ...], Any] = {}

    def propose(self, strategy: Strategy, reference: int) -> tuple[sparse.csc_matrix, np.ndarray]:
        """The matched values, and which features were fitted. By default the values are not yet whole reads."""
        if strategy.quantiles == "none":
            return to_columns(self.block.dense()), np.zeros(len(self.block), bool)
        abundance = self._once(self._abundance, strategy.quantiles, reference if strategy.is_lasso else 0)
        if strategy.logistic_lasso:
            presence = self._once(self._lasso_presence, reference)
        else:
            presence = self._once(self._presence, strategy.is_simple)
        strata = self.setting.strata
        fits = TwoPartFits(presence, abundance, strata.batch, strata.columns, strata.starts, strata.rows)
        window = self.block.n_samples**_RAMP_EXPONENT if strategy.interpolate else 0.0
        if self.setting.as_published:
            values = self._matched_by_sample(fits, reference, window, keep_reference=strategy.is_simple)
        else:
            values = self._matched_by_batch(fits, reference, window)
        return to_columns(values), abundance.usable

    def _matched_by_batch(self, fits: TwoPartFits, reference: int, window: float) -> np.ndarray:
        setting = self.setting
        values = self.block.dense(self._shares)
        limit = _MOST_GROWTH * values.max(axis=1, keepdims=True)
        ceiling = 2 * MOST_WEIGHT * setting.depths.max() + 1
        match_each_batch(values, fits, reference, window, setting.strata.votes, ceiling, setting.keys)
        return np.minimum(values, limit)

    def _matched_by_sample(self, fits: TwoPartFits, reference: int, window: float, keep_reference: bool) -> np.ndarray:
        setting = self.setting
        scale = setting.depths if setting.library_size else 1
        values = self.block.dense() / scale
        limit = _MOST_GROWTH * values.max(axis=1, keepdims=True)
        kept = (setting.batch == reference) & keep_reference
        unmatched = values[:, kept]
        match_each_sample(values, fits, reference, window, setting.library_size)
        values[:, kept] = unmatched
        return np.round(np.minimum(values, limit) * scale).clip(0, setting.depths.max())

    def _once(self, fit: Callable[..., Any], *arguments: Any) -> Any:
        key = fit.__name__, *arguments
        if key not in self._made:
            self._made[key] = fit(*arguments)
        return self._made[key]

    @cached_property
    def _jittered(self) -> np.ndarray:
        return self.block.values + stored_uniforms(self.block.cells(), self.setting.keys)

    @cached_property
    def _shares(self) -> np.ndarray:
        """Jittered, and on a scale that starts at 1. A sample that keeps its total must be matched by its shares."""
        return (2 * self._jittered - 1) * self.setting.depths.max() / self.setting.depths[self.block.rows]

    def _response(self) -> np.ndarray:
        """What the quantile regression fits, for each non-zero."""
        if not self.setting.as_published:
            return np.log(self._shares)
        if self.setting.library_size:
            return np.log(self.block.values / self.setting.depths[self.block.rows])
        return self._jittered

    def _abundance(self, quantiles: str, reference: int) -> AbundanceFits:
        setting = self.setting
        strategy = Strategy(quantiles)
        usable = np.diff(self.block.starts) >= setting.fewest_non_zeros(strategy)
        coefficients = np.zeros((len(self.block), setting.n_coefficients, len(setting.levels)))
        fits = AbundanceFits(usable, setting.levels, coefficients)
        if strategy.is_simple and setting.as_published:
            self._fill_empirical_quantiles(coefficients)
            return fits
        cells = self.block.cells(self._response())
        if strategy.is_lasso:
            fit_lasso(cells, setting.regressors, fits, reference, by_log=quantiles.endswith("logn"))
        elif quantiles == "composite":
            fit_composite(cells, setting.regressors, fits)
        else:
            batch_alone = usable & (strategy.is_simple | ~setting.regressors.wanted.any(axis=1))
            if batch_alone.any():
                coefficients[batch_alone, : setting.n_batches] = self._batch_quantiles(cells.values, batch_alone)
            usable[batch_alone] = False  # So that the solver passes over them.
            fit_abundance(cells, setting.regressors, fits)
            usable[batch_alone] = True
        return fits

    def _batch_quantiles(self, response: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Features by batches by levels. With no covariate, quantile regression gives each batch's own quantiles."""
        places, sizes = self.block.cell_groups(self.setting.batch, self.setting.n_batches)
        cells = features[self.block.cell_features()]
        ordered = response[cells][np.lexsort((response[cells], places[cells]))]
        sizes = sizes[features]
        firsts = np.cumsum(sizes).reshape(sizes.shape) - sizes
        # As in `fit_abundance`, a batch that lacks the feature borrows from the first that has it.
        lender = np.where(sizes > 0, np.arange(self.setting.n_batches), (sizes > 0).argmax(axis=1)[:, None])
        firsts = np.take_along_axis(firsts, lender, axis=1)[:, :, None]
        sizes = np.take_along_axis(sizes, lender, axis=1)[:, :, None]
        return ordered[firsts + _quantile_places(sizes, self.setting.levels)]

    def _fill_empirical_quantiles(self, coefficients: np.ndarray) -> None:
        """Each batch's quantiles, zeros included, in the form that the matching step reads."""
        setting = self.setting
        counts = self.block.dense()
        with np.errstate(divide="ignore"):
            values = np.log(counts / setting.depths) if setting.library_size else counts + 0.5
        for level in range(setting.n_batches):
            ordered = np.sort(values[:, setting.batch == level], axis=1)
            coefficients[:, level] = ordered[:, _quantile_places(ordered.shape[1], setting.levels)]

    def _ridge(self, simple: bool) -> np.ndarray:
        setting = self.setting
        ridge = np.full((len(self.block), setting.n_batches + len(setting.strata.columns)), TOKEN_RIDGE)
        ridge[:, setting.n_batches : setting.n_coefficients][~setting.regressors.wanted | simple] = LEFT_OUT
        return ridge

    def _presence(self, simple: bool) -> np.ndarray:
        strata = self.setting.strata
        ridge = self._ridge(simple)
        fits = np.zeros_like(ridge)
        if simple and self.setting.as_published:
            fits[:, : self.setting.n_batches] = _SURE_LOGIT  # The zeros are among the empirical quantiles.
            return fits
        fitted = np.diff(self.block.starts) > 1
        present = strata.count_present(self.block)[fitted]
        fits[fitted] = fit_presence(present, strata.sizes, strata.batch, strata.columns, ridge[fitted])
        return fits

    def _lasso_presence(self, reference: int) -> np.ndarray:
        """Features with too few zeros or non-zeros keep the plain fit."""
        strata = self.setting.strata
        n_batches = self.setting.n_batches
        fits = self._once(self._presence, False).copy()
        non_zeros = np.diff(self.block.starts)
        fitted = np.minimum(non_zeros, self.block.n_samples - non_zeros) >= _FEWEST_FOR_LASSO

        # The reference is the intercept, and the other columns are standardised.
        others = np.delete(np.arange(fits.shape[1]), reference)
        columns = np.vstack([strata.batch == np.arange(n_batches)[:, None], strata.columns])[others]
        centres = columns @ strata.sizes / strata.sizes.sum()
        centred = columns - centres[:, None]
        spreads = np.sqrt(centred**2 @ strata.sizes / strata.sizes.sum()).clip(1e-9)
        ridge = np.array(self._ridge(False)[fitted][:, [reference, *others]], order="C")
        found = fit_lasso_presence(*self._counts_by_fold(fitted), centred / spreads[:, None], ridge)

        coefficients = np.zeros((len(found), fits.shape[1]))
        coefficients[:, others] = found[:, 1:] / spreads
        coefficients[:, :n_batches] += (found[:, 0] - coefficients[:, others] @ centres)[:, None]
        fits[fitted] = coefficients
        return fits

    def _counts_by_fold(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Non-zeros (features by folds by strata) and samples (folds by strata). Each batch is dealt to the folds."""
        setting = self.setting
        n_strata = len(setting.strata)
        folds = np.argsort(np.lexsort((setting.keys.samples, setting.batch))) % FOLDS
        groups = folds * n_strata + setting.strata.of_sample
        _, non_zeros = self.block.cell_groups(groups, FOLDS * n_strata)
        sizes = np.bincount(groups, minlength=FOLDS * n_strata)
        return non_zeros[features].reshape(-1, FOLDS, n_strata).astype(float), sizes.reshape(FOLDS, -1).astype(float)


def _quantile_places(sizes: np.ndarray | int, levels: np.ndarray) -> np.ndarray:
    return np.ceil(levels * sizes - 1e-9).astype(int) - 1

"""ConQuR on one block of features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from q2_batchcorrect.methods.counts.conqur.depths import MOST_WEIGHT
from q2_batchcorrect.methods.counts.conqur.strategy import Strategy
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.parallel.blocks import Block, to_columns
from q2_batchcorrect.solvers import penalised
from q2_batchcorrect.solvers.draws import stored_uniforms
from q2_batchcorrect.solvers.logistic import TOKEN_RIDGE
from q2_batchcorrect.solvers.matching import match_each_batch, match_each_sample
from q2_batchcorrect.solvers.two_part import fit_abundance, fit_presence

LEFT_OUT = 1e100  # A ridge that holds a slope at zero.
FOLDS = 5
_MOST_GROWTH = 3  # Over a feature's largest value. A fit to a few non-zeros can extrapolate without bound.
_FEWEST_FOR_LASSO = 9  # Zeros, and non-zeros, for cross-validating the logistic lasso.


@dataclass(frozen=True)
class Samples:
    """What every block needs to know of the samples, and how to treat them."""

    batch: np.ndarray
    covariates: np.ndarray  # Columns by samples.
    kinds: Kinds  # With `library_size`, their last column is the depth.
    depths: np.ndarray  # Totals or, by default, balanced ones.
    keys: np.ndarray
    levels: np.ndarray
    library_size: bool
    as_published: bool

    @property
    def n_batches(self) -> int:
        return int(self.kinds.batch[-1]) + 1

    def fewest_non_zeros(self, strategy: Strategy) -> int:
        if strategy.is_lasso:
            return 2 if self.as_published else 3
        if strategy.quantiles == "simple":
            return 1 if self.as_published else self.n_batches + 1
        return self.n_batches + len(self.covariates) + 1


class BlockFits:
    """A block's fits, each made once. Only the penalised ones depend on the reference batch."""

    def __init__(self, samples: Samples, block: Block, wanted: np.ndarray, keys: np.ndarray) -> None:
        self.samples, self.block, self.wanted, self.keys = samples, block, wanted, keys
        self._made: dict[tuple[Any, ...], Any] = {}

    def propose(self, strategy: Strategy, reference: int) -> tuple[sparse.csc_matrix, np.ndarray]:
        """The matched values, and which features were fitted. By default the values are not yet whole reads."""
        samples, kinds, block = self.samples, self.samples.kinds, self.block
        if strategy.quantiles == "none":
            return to_columns(block.dense()), np.zeros(len(block), bool)
        usable, abundance = self._once(self._abundance, strategy.quantiles, reference if strategy.is_lasso else 0)
        presence = self._once(self._presence, strategy.quantiles == "simple")
        if strategy.logistic_lasso:
            presence = self._once(self._lasso_presence, reference)
        window = block.n_samples**-0.4999 * strategy.interpolate
        fit = usable, presence, abundance, kinds.batch, kinds.columns, kinds.starts, kinds.rows
        if not samples.as_published:
            values, ceiling = block.dense(self._shares), 2 * MOST_WEIGHT * samples.depths.max() + 1
            limit = _MOST_GROWTH * values.max(axis=1, keepdims=True)
            match_each_batch(values, *fit, reference, window, kinds.votes, ceiling, samples.keys, self.keys)
            return to_columns(np.minimum(values, limit)), usable
        scale = samples.depths if samples.library_size else 1
        values = block.dense() / scale
        limit = _MOST_GROWTH * values.max(axis=1, keepdims=True)
        match_each_sample(values, *fit, reference, window, samples.library_size)
        if strategy.quantiles == "simple":
            values[:, samples.batch == reference] = (block.dense() / scale)[:, samples.batch == reference]
        return to_columns(np.round(np.minimum(values, limit) * scale).clip(0, samples.depths.max())), usable

    def _once(self, fit: Any, *arguments: Any) -> Any:
        key = fit.__name__, *arguments
        if key not in self._made:
            self._made[key] = fit(*arguments)
        return self._made[key]

    @cached_property
    def _jittered(self) -> np.ndarray:
        return self.block.values + stored_uniforms(self.block.starts, self.block.rows, self.samples.keys, self.keys)

    @cached_property
    def _shares(self) -> np.ndarray:
        """Jittered, and on a scale that starts at 1. A sample that keeps its total must be matched by its shares."""
        return (2 * self._jittered - 1) * self.samples.depths.max() / self.samples.depths[self.block.rows]

    def _abundance(self, quantiles: str, reference: int) -> tuple[np.ndarray, np.ndarray]:
        samples, block, strategy = self.samples, self.block, Strategy(quantiles)
        usable = np.diff(block.starts) >= samples.fewest_non_zeros(strategy)
        fits = np.zeros((len(block), samples.n_batches + len(samples.covariates), len(samples.levels)))
        if quantiles == "simple" and samples.as_published:
            return usable, self._empirical_quantiles(fits)
        if not samples.as_published:
            response = np.log(self._shares)
        else:
            response = np.log(block.values / samples.depths[block.rows]) if samples.library_size else self._jittered
        wanted = self.wanted & (quantiles != "simple")
        given = block.starts, block.rows, response, samples.batch, samples.covariates, wanted, samples.levels
        if strategy.is_lasso:
            penalised.fit_lasso(*given, usable, fits, reference, quantiles.endswith("logn"))
        elif quantiles == "composite":
            penalised.fit_composite(*given, usable, fits)
        else:
            plain = usable & ~wanted.any(axis=1)
            fits[plain, : samples.n_batches] = self._batch_quantiles(response, plain)
            usable &= ~plain
            fit_abundance(*given, usable, fits)
            usable |= plain
        return usable, fits

    def _batch_quantiles(self, response: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Features by batches by levels. With no covariate, quantile regression gives each batch's own quantiles."""
        samples, block, count = self.samples, self.block, self.samples.n_batches
        cells = np.repeat(count * np.arange(len(block)), np.diff(block.starts)) + samples.batch[block.rows]
        sizes = np.bincount(cells, minlength=count * len(block))
        sizes, firsts = (each.reshape(-1, count)[features] for each in (sizes, np.cumsum(sizes) - sizes))
        # As in `fit_abundance`, a batch that lacks the feature borrows from the first that has it.
        lender = np.where(sizes > 0, np.arange(count), (sizes > 0).argmax(axis=1)[:, None])
        sizes, firsts = (np.take_along_axis(each, lender, axis=1)[:, :, None] for each in (sizes, firsts))
        return response[np.lexsort((response, cells))][firsts + _quantile_places(sizes, samples.levels)]

    def _empirical_quantiles(self, fits: np.ndarray) -> np.ndarray:
        """Each batch's quantiles, zeros included, in the form that the matching step reads."""
        samples, values = self.samples, self.block.dense()
        with np.errstate(divide="ignore"):
            values = np.log(values / samples.depths) if samples.library_size else values + 0.5
        for level in range(samples.n_batches):
            ordered = np.sort(values[:, samples.batch == level], axis=1)
            fits[:, level] = ordered[:, _quantile_places(ordered.shape[1], samples.levels)]
        return fits

    def _ridge(self, simple: bool) -> np.ndarray:
        first, width = self.samples.n_batches, self.wanted.shape[1]
        ridge = np.full((len(self.block), first + len(self.samples.kinds.columns)), TOKEN_RIDGE)
        ridge[:, first : first + width][~self.wanted | simple] = LEFT_OUT
        return ridge

    def _presence(self, simple: bool) -> np.ndarray:
        kinds, ridge = self.samples.kinds, self._ridge(simple)
        fits = np.zeros_like(ridge)
        if simple and self.samples.as_published:
            fits[:, : self.samples.n_batches] = 100  # The zeros are among the empirical quantiles.
            return fits
        some = np.diff(self.block.starts) > 1
        fits[some] = fit_presence(
            kinds.count_present(self.block)[some], kinds.sizes, kinds.batch, kinds.columns, ridge[some]
        )
        return fits

    def _lasso_presence(self, reference: int) -> np.ndarray:
        samples, kinds, fits = self.samples, self.samples.kinds, self._once(self._presence, False).copy()
        non_zeros = np.diff(self.block.starts)
        some = np.minimum(non_zeros, self.block.n_samples - non_zeros) >= _FEWEST_FOR_LASSO
        others = np.delete(np.arange(fits.shape[1]), reference)
        columns = np.vstack([kinds.batch == np.arange(samples.n_batches)[:, None], kinds.columns])[others]
        centres = columns @ kinds.sizes / kinds.sizes.sum()
        spreads = np.sqrt((columns - centres[:, None]) ** 2 @ kinds.sizes / kinds.sizes.sum()).clip(1e-9)
        folds = np.argsort(np.lexsort((samples.keys, samples.batch))) % FOLDS
        cells = sparse.csr_matrix(
            (np.ones(len(folds)), (np.arange(len(folds)), folds * len(kinds.sizes) + kinds.of_sample)),
            (len(folds), FOLDS * len(kinds.sizes)),
        )
        successes = np.ascontiguousarray((self.block.dense()[some] > 0) @ cells).reshape(-1, FOLDS, len(kinds.sizes))
        trials = np.asarray(cells.sum(axis=0)).reshape(FOLDS, -1)
        ridge = np.array(self._ridge(False)[some][:, [reference, *others]], order="C")
        found = penalised.fit_lasso_presence(successes, trials, (columns - centres[:, None]) / spreads[:, None], ridge)
        own = np.zeros((len(found), fits.shape[1]))
        own[:, others] = found[:, 1:] / spreads
        own[:, : samples.n_batches] += (found[:, 0] - own[:, others] @ centres)[:, None]
        fits[some] = own
        return fits


def _quantile_places(sizes: np.ndarray | int, levels: np.ndarray) -> np.ndarray:
    return np.ceil(levels * sizes - 1e-9).astype(int) - 1

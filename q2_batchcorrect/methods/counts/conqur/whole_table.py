"""ConQuR on a whole table, with a strategy for each feature."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.closing import KEPT_ONE_READ, at_one_depth, with_no_empty_sample
from q2_batchcorrect.methods.counts.conqur.block import BlockFits, Samples
from q2_batchcorrect.methods.counts.conqur.depths import balanced_depths, presence_column
from q2_batchcorrect.methods.counts.conqur.strategy import UNCORRECTED, Strategy
from q2_batchcorrect.methods.counts.depths import depth_notes
from q2_batchcorrect.methods.shared.protection import covariates_in_models, name_covariates
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.parallel.blocks import Block, map_blocks
from q2_batchcorrect.spec.count_methods import TwoPartOptions
from q2_batchcorrect.stats.keys import cell_keys


@dataclass(frozen=True)
class TableCorrector:
    study: CountStudy
    options: TwoPartOptions
    samples: Samples
    used: np.ndarray  # Features by covariates: those in each feature's model.
    feature_keys: np.ndarray

    @classmethod
    def prepare(cls, study: CountStudy, options: TwoPartOptions) -> "TableCorrector":
        table, design = study.table, study.design
        depths = table.totals if options.as_published else balanced_depths(study, options)
        library_size = getattr(options, "library_size", False)
        depth_column = [presence_column(study, options.as_published)] if library_size else []
        kinds = Kinds.find(design.batch.values, np.column_stack([design.matrix, *depth_column]))
        sample_keys, feature_keys = cell_keys(table.sample_ids, table.feature_ids, options.random_seed)
        levels = np.arange(1, options.quantile_levels + 1) / (options.quantile_levels + 1)
        covariates, published = np.array(design.matrix.T, order="C"), options.as_published
        samples = Samples(design.batch.values, covariates, kinds, depths, sample_keys, levels, library_size, published)
        return cls(study, options, samples, covariates_in_models(table.values, design, options), feature_keys)

    def wanted(self, features: np.ndarray) -> np.ndarray:
        return np.array(self.used[features][:, self.study.design.owners], order="C")

    def run(self, strategy: Strategy, reference: int) -> Corrected:
        return self.run_groups([(strategy, np.arange(len(self.used)))], reference)

    def run_groups(self, groups: list[tuple[Strategy, np.ndarray]], reference: int) -> Corrected:
        """Each group is a strategy and its features, in order. Between them they hold every feature once."""
        counts = self.study.table.values
        pieces, details = [], np.empty(counts.shape[1], object)
        for strategy, features in groups:
            work = partial(
                _propose, self.samples, self.wanted(features), self.feature_keys[features], strategy, reference
            )
            own = map_blocks(work, counts if len(groups) == 1 else counts[:, features], self.options, "ConQuR")
            details[features] = self._details(
                strategy, features, np.concatenate([fitted for _, fitted in own]), reference
            )
            pieces += own
        order = np.argsort(np.concatenate([features for _, features in groups]))
        values = sparse.hstack([piece for piece, _ in pieces], format="csc")
        values = values if len(groups) == 1 else values[:, order]
        if self.options.as_published:
            return Corrected(with_no_empty_sample(values, counts), details)
        usable = np.concatenate([fitted for _, fitted in pieces])[order]
        values, rescued, factors = at_one_depth(self.study, values, usable, reference, self.options)
        details[rescued] += KEPT_ONE_READ
        return Corrected(values, details, depth_notes(factors))

    def _details(self, strategy: Strategy, features: np.ndarray, fitted: np.ndarray, reference: int) -> np.ndarray:
        if strategy == UNCORRECTED:
            return np.full(len(features), "left alone: no strategy scored better at this prevalence", object)
        design, fewest = self.study.design, self.samples.fewest_non_zeros(strategy)
        model = f"two-part model ({strategy}{', library size' * self.samples.library_size}) with "
        covariates = "batch alone" if strategy.quantiles == "simple" else name_covariates(design, self.used[features])
        details = (
            np.full(len(features), model, object) + covariates + f"; reference batch '{design.batch_labels[reference]}'"
        )
        details[~fitted] = "the quantile regression did not converge"
        rare = np.diff(self.study.table.values.indptr)[features] < fewest
        details[rare] = f"too few non-zero samples: the model needs {fewest}"
        return details


def _propose(
    samples: Samples, wanted: np.ndarray, keys: np.ndarray, strategy: Strategy, reference: int, block: Block
) -> tuple[sparse.csc_matrix, np.ndarray]:
    return BlockFits(samples, block, wanted[block.features], keys[block.features]).propose(strategy, reference)

"""ConQuR on a whole table, with a strategy for each feature."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.closing import KEPT_ONE_READ, at_one_depth, with_no_empty_sample
from q2_batchcorrect.methods.counts.conqur.block import BlockFits, Setting
from q2_batchcorrect.methods.counts.conqur.depths import balanced_depths, presence_column
from q2_batchcorrect.methods.counts.conqur.strategy import UNCORRECTED, Strategy
from q2_batchcorrect.methods.counts.depths import depth_notes
from q2_batchcorrect.methods.shared.protection import covariates_in_models, name_covariates, regressors_for
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.parallel.blocks import Block, map_to_table
from q2_batchcorrect.spec.count_methods import TwoPartOptions
from q2_batchcorrect.stats.keys import cell_keys

Groups = list[tuple[Strategy, np.ndarray]]  # Strategies and their features, in order. They hold every feature once.


@dataclass(frozen=True)
class TableCorrector:
    study: CountStudy
    options: TwoPartOptions
    setting: Setting
    used: np.ndarray  # Features by covariates: those in each feature's model.

    @classmethod
    def prepare(cls, study: CountStudy, options: TwoPartOptions) -> "TableCorrector":
        table, design = study.table, study.design
        used = covariates_in_models(table.values, design, options)
        library_size = getattr(options, "library_size", False)
        columns = design.matrix
        if library_size:
            columns = np.c_[columns, presence_column(study, options.as_published)]
        setting = Setting(
            regressors=regressors_for(design, used),
            strata=Strata.find(design.batch.values, columns),
            depths=table.totals if options.as_published else balanced_depths(study, options),
            keys=cell_keys(table.sample_ids, table.feature_ids, options.random_seed),
            levels=np.arange(1, options.quantile_levels + 1) / (options.quantile_levels + 1),
            library_size=library_size,
            as_published=options.as_published,
        )
        return cls(study, options, setting, used)

    def run(self, strategy: Strategy, reference: int) -> Corrected:
        return self.run_groups([(strategy, np.arange(len(self.used)))], reference)

    def run_groups(self, groups: Groups, reference: int) -> Corrected:
        counts = self.study.table.values
        usable = np.zeros(counts.shape[1], bool)
        details = np.empty(counts.shape[1], object)
        pieces = []
        for strategy, features in groups:
            work = partial(_propose, self.setting.for_features(features), strategy, reference)
            columns = counts if len(groups) == 1 else counts[:, features]
            piece, fitted = map_to_table(work, columns, self.options, "ConQuR")
            pieces.append(piece)
            usable[features] = fitted
            details[features] = self._details(strategy, features, fitted, reference)
        values = pieces[0]
        if len(groups) > 1:
            order = np.argsort(np.concatenate([features for _, features in groups]))
            values = sparse.hstack(pieces, format="csc")[:, order]
        if self.options.as_published:
            return Corrected(with_no_empty_sample(values, counts), details)
        values, rescued, factors = at_one_depth(self.study, values, usable, reference, self.options)
        details[rescued] += KEPT_ONE_READ
        return Corrected(values, details, depth_notes(factors))

    def _details(self, strategy: Strategy, features: np.ndarray, fitted: np.ndarray, reference: int) -> np.ndarray:
        if strategy == UNCORRECTED:
            return np.full(len(features), "left alone: no strategy scored better at this prevalence", object)
        design = self.study.design
        fit = f"{strategy}, library size" if self.setting.library_size else strategy
        details = np.full(len(features), f"two-part model ({fit}) with ", object)
        details += "batch alone" if strategy.is_simple else name_covariates(design, self.used[features])
        details += f"; reference batch '{design.batch_labels[reference]}'"
        details[~fitted] = "the quantile regression did not converge"
        fewest = self.setting.fewest_non_zeros(strategy)
        rare = np.diff(self.study.table.values.indptr)[features] < fewest
        details[rare] = f"too few non-zero samples: the model needs {fewest}"
        return details


def _propose(
    setting: Setting, strategy: Strategy, reference: int, block: Block
) -> tuple[sparse.csc_matrix, np.ndarray]:
    return BlockFits(setting.for_features(block.features), block).propose(strategy, reference)

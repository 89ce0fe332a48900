"""MMUPHin's batch adjustment (Ma et al. 2022): ComBat on the log proportions of the non-zeros."""

from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.closing import keep_totals, with_no_empty_sample
from q2_batchcorrect.methods.shared.linear_fit import LinearFit
from q2_batchcorrect.methods.shared.location_scale import Combat
from q2_batchcorrect.methods.shared.protection import covariates_in_models, is_blind, name_covariates
from q2_batchcorrect.parallel.blocks import Block, even_draw, map_to_table, to_columns
from q2_batchcorrect.spec.options import MethodRunOptions
from q2_batchcorrect.stats.shares import proportions

_LEAST_LOG, _MOST_LOG = -200, 20


def correct(study: CountStudy, options: MethodRunOptions) -> Corrected:
    table, design = study.table, study.design
    counts = table.values
    used = covariates_in_models(counts, design, options)
    pseudocount = counts.data.min() / 2
    shares = counts.copy()
    shares.data = (counts.data + pseudocount) / (table.totals + pseudocount * counts.shape[1])[counts.indices]
    drawn = even_draw(*counts.shape)
    fit = LinearFit.of(_logs(Block.of(shares[:, drawn])), design, used[drawn])
    combat = Combat.fit(fit, design, non_zeros=True, blind=is_blind(options))
    values, obstacles = map_to_table(partial(_adjust, combat, used), shares, options, "MMUPHin")
    if options.as_published:
        values = sparse.diags(table.totals) @ proportions(values)
        values = with_no_empty_sample(values.rint() if table.holds_counts else values, counts)
    else:
        values = keep_totals(table, values, obstacles == "", options)
    models = "ComBat on non-zeros with " + name_covariates(design, used)
    return Corrected(values, np.where(obstacles == "", models, obstacles))


def _logs(block: Block) -> np.ndarray:
    return np.where(block.dense() > 0, block.dense(np.log(block.values)), np.nan)


def _adjust(combat: Combat, used: np.ndarray, block: Block) -> tuple[sparse.csc_matrix, np.ndarray]:
    adjusted, obstacles = combat.adjust(_logs(block), used[block.features], removed=np.ones(len(block)))
    return to_columns(np.nan_to_num(np.exp(adjusted.clip(_LEAST_LOG, _MOST_LOG)))), obstacles

"""ComBat on centred log-ratios."""

from functools import partial

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios, LogRatios, correct_log_ratios, from_adjusted
from q2_batchcorrect.methods.shared.linear_fit import LinearFit
from q2_batchcorrect.methods.shared.location_scale import Combat
from q2_batchcorrect.methods.shared.protection import covariates_in_models, is_blind, name_covariates
from q2_batchcorrect.parallel.blocks import even_draw
from q2_batchcorrect.spec.options import MethodRunOptions


def correct(study: CountStudy, options: MethodRunOptions) -> CorrectedRatios:
    counts = study.table.values
    used = covariates_in_models(counts, study.design, options)
    models = "ComBat on log-ratios with " + name_covariates(study.design, used)
    drawn = even_draw(*counts.shape)
    is_whole = drawn.step == 1
    ratios = LogRatios.of(counts)
    values = ratios.dense(counts if is_whole else counts[:, drawn])
    fit = LinearFit.of(values, study.design, used[drawn])
    combat = Combat.fit(fit, study.design, blind=is_blind(options))
    if not is_whole:
        return correct_log_ratios(study, options, partial(_adjust, combat, used), models)
    # The priors came from every feature, so none need be fitted again.
    obstacles = combat.adjust_in_place(values, fit, removed=np.ones(len(values)))
    return from_adjusted(study, options, ratios, values, obstacles, models)


def _adjust(combat: Combat, used: np.ndarray, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    return combat.adjust(values, used[features], removed=np.ones(len(values)))

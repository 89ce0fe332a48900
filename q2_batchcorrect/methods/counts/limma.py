"""limma's removeBatchEffect (Ritchie et al. 2015) on centred log-ratios."""

from functools import partial

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios, correct_log_ratios
from q2_batchcorrect.methods.shared.linear_fit import LinearFit, no_obstacles
from q2_batchcorrect.methods.shared.protection import covariates_in_models, name_covariates
from q2_batchcorrect.spec.options import MethodRunOptions


def correct(study: CountStudy, options: MethodRunOptions) -> CorrectedRatios:
    used = covariates_in_models(study.table.values, study.design, options)
    models = "linear model of log-ratios with " + name_covariates(study.design, used)
    return correct_log_ratios(study, options, partial(_adjust, study.design, used), models)


def _adjust(design: Design, used: np.ndarray, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    intercepts = LinearFit.of(values, design, used[features]).intercepts
    effects = intercepts - intercepts.mean(axis=1, keepdims=True)
    return values - effects[:, design.batch.values], no_obstacles(len(values))

"""Batch mean centring of centred log-ratios."""

from dataclasses import replace
from functools import partial

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios, correct_log_ratios
from q2_batchcorrect.methods.shared.linear_fit import LinearFit, no_obstacles
from q2_batchcorrect.methods.shared.protection import is_blind
from q2_batchcorrect.spec.options import MethodRunOptions


def correct(study: CountStudy, options: MethodRunOptions) -> CorrectedRatios:
    design = study.design
    model = "batch means of log-ratios removed"
    if design.covariates and is_blind(options):
        return correct_log_ratios(study, options, partial(_protecting, design), f"{model}, adjusted for the covariates")
    # The published log-ratios lose each feature's mean. Counts cannot, or every feature would be as common.
    corrected = correct_log_ratios(study, options, partial(_adjust, design), model, centred=options.as_published)
    if design.covariates:
        return corrected.then(partial(replace, notes=("mean_center does not protect covariates; limma does.",)))
    return corrected


def _adjust(design: Design, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    return design.within_batches(values.T).T + values.mean(axis=1, keepdims=True), no_obstacles(len(values))


def _protecting(design: Design, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    fit = LinearFit.of(values, design, np.ones((len(values), len(design.covariates)), bool))
    adjusted, obstacles = _adjust(design, values - fit.covariate_part, features)
    return adjusted + fit.covariate_part, obstacles

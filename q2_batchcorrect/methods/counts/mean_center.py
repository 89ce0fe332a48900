"""Batch mean centring of centred log-ratios."""

from dataclasses import replace
from functools import partial

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios, correct_log_ratios
from q2_batchcorrect.methods.shared.location_scale import LinearFit
from q2_batchcorrect.methods.shared.protection import is_blind
from q2_batchcorrect.spec.options import MethodRunOptions


def correct(study: CountStudy, options: MethodRunOptions) -> CorrectedRatios:
    # The published log-ratios lose each feature's mean. Counts cannot, or every feature would be as common.
    adjust, model = partial(_adjust, study.design), "batch means of log-ratios removed"
    notes = ("mean_center does not protect covariates; limma does.",) if study.design.covariates else ()
    if notes and is_blind(options):
        adjust, model, notes = partial(_protecting, study.design), f"{model}, adjusted for the covariates", ()
    return replace(correct_log_ratios(study, options, adjust, model, centred=options.as_published), notes=notes)


def _adjust(design: Design, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    return design.within_batches(values.T).T + values.mean(axis=1, keepdims=True), np.full(len(values), "", object)


def _protecting(design: Design, values: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
    fit = LinearFit.of(values, design, np.ones((len(values), len(design.covariates)), bool))
    adjusted, obstacles = _adjust(design, values - fit.covariate_part, features)
    return adjusted + fit.covariate_part, obstacles

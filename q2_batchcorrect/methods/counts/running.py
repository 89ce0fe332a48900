"""Run a method for abundances."""

from functools import partial
from types import ModuleType
from typing import Any

import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.account import build_rescaled_result, build_result
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.results import RatioResult, Result
from q2_batchcorrect.methods.counts.contaminants import correct_study
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios


def values(method: ModuleType, study: CountStudy, options: Any) -> sparse.csc_matrix:
    return correct_study(method.correct, study, options).values


def result(method: ModuleType, study: CountStudy, options: Any) -> Result:
    corrected = correct_study(method.correct, study, options)
    build = build_result if corrected.kept is None else build_rescaled_result
    built = build(study.table, corrected, study.notes)
    if isinstance(corrected, CorrectedRatios):
        return RatioResult(**vars(built), make_log_ratios=partial(_log_ratios, study.table, corrected))
    return built


def _log_ratios(table: Table, corrected: CorrectedRatios) -> pd.DataFrame:
    return table.to_frame(corrected.log_ratios())

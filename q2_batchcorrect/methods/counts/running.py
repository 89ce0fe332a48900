"""Run a method for abundances."""

from functools import partial
from types import ModuleType
from typing import Any

import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.account import build_rescaled_result, build_result
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.marks import mark_corrected
from q2_batchcorrect.data.results import RatioResult, Result
from q2_batchcorrect.methods.counts.contaminants import correct_study
from q2_batchcorrect.methods.counts.log_ratios import CorrectedRatios
from q2_batchcorrect.parallel.blas import blas_threads


def values(method: ModuleType, study: CountStudy, options: Any) -> sparse.csc_matrix:
    corrected = correct_study(method.correct, study, options)
    return (corrected.counts() if isinstance(corrected, CorrectedRatios) else corrected).values


def result(method: ModuleType, study: CountStudy, options: Any) -> Result:
    corrected = correct_study(method.correct, study, options)
    if not isinstance(corrected, CorrectedRatios):
        build = build_result if corrected.kept is None else build_rescaled_result
        return build(study.table, corrected, study.notes)
    make_counts = partial(_counts, study.table, corrected, study.notes)
    make_log_ratios = partial(_log_ratios, study.table, corrected)
    # Later, a cluster may have closed, and a biom.Table may have been filtered in place.
    if options.scheduler is None and isinstance(study.table.source, pd.DataFrame):
        return RatioResult.deferred(make_counts, make_log_ratios)
    return RatioResult(**vars(make_counts()), make_log_ratios=make_log_ratios)


def _counts(table: Table, corrected: CorrectedRatios, notes: tuple[str, ...]) -> Result:
    with blas_threads(1):
        built = build_result(table, corrected.counts(), notes)
    mark_corrected(built.table)
    return built


def _log_ratios(table: Table, corrected: CorrectedRatios) -> pd.DataFrame:
    with blas_threads(1):
        return table.to_frame(corrected.log_ratios())

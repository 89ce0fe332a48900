"""Run a method for methylation."""

from types import ModuleType
from typing import Any

import numpy as np

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.methods.methylation.columns import arranged
from q2_batchcorrect.methods.methylation.streaming import correct_all
from q2_batchcorrect.spec.methylation_methods import REPORT_ADVICE, BeclearOptions, ProbeOptions


def values(method: ModuleType, study: MethylationStudy, options: Any) -> np.ndarray:
    """For the probes that are in memory, which are those that a report sees."""
    return method.prepare(_arranged(study, options), options)(study.table.drawn)[0]


def result(method: ModuleType, study: MethylationStudy, options: Any) -> Result:
    study = _arranged(study, options).with_notes(REPORT_ADVICE)
    if hasattr(method, "result"):  # It has more to tell than each probe's detail.
        return method.result(study, options)
    return correct_all(study, method.prepare(study, options), options)


def _arranged(study: MethylationStudy, options: Any) -> MethylationStudy:
    """A method with other options has its own way with several batch columns."""
    return arranged(study, options) if isinstance(options, ProbeOptions | BeclearOptions) else study

"""Run a method for methylation."""

from types import ModuleType
from typing import Any

import numpy as np

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.methods.methylation.streaming import correct_all


def values(method: ModuleType, study: MethylationStudy, options: Any) -> np.ndarray:
    """For the probes that are in memory, which are those that a report sees."""
    return method.prepare(study, options)(study.table.drawn)[0]


def result(method: ModuleType, study: MethylationStudy, options: Any) -> Result:
    return correct_all(study, method.prepare(study, options), options)

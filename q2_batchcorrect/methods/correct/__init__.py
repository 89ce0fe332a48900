"""`correct`: remove each batch's multiplicative bias, and, if asked, even out detection too."""

from q2_batchcorrect.methods.correct.applying import apply_model
from q2_batchcorrect.methods.correct.fitting import fit_model
from q2_batchcorrect.options import FitOptions
from q2_batchcorrect.result import Corrected
from q2_batchcorrect.study import Study


def correct(study: Study, options: FitOptions) -> Corrected:
    return apply_model(fit_model(study, options), study.table, study.metadata, options)

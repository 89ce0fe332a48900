"""`correct`: remove each batch's multiplicative bias, and, if asked, even out detection too."""

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.correct.applying import apply_model
from q2_batchcorrect.methods.counts.correct.fitting import fit_model
from q2_batchcorrect.spec.corrections import FitOptions


def correct(study: CountStudy, options: FitOptions) -> Corrected:
    return apply_model(fit_model(study, options), study.table, study.metadata, options)

"""ConQuR (Ling et al. 2022): a two-part quantile model of each feature, then matching to a reference batch."""

from q2_batchcorrect.methods.conqur.strategy import Strategy
from q2_batchcorrect.methods.conqur.whole_table import TableCorrector
from q2_batchcorrect.options import ConqurOptions
from q2_batchcorrect.reference import choose_reference
from q2_batchcorrect.result import Corrected
from q2_batchcorrect.study import Study


def correct(study: Study, options: ConqurOptions) -> Corrected:
    reference, note = choose_reference(study, options)
    corrected = TableCorrector.prepare(study, options).run(Strategy.of(options), reference)
    return Corrected(corrected.values, corrected.details, (note, *corrected.notes))

"""ConQuR (Ling et al. 2022): a two-part quantile model of each feature, then matching to a reference batch."""

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.reference import choose_reference
from q2_batchcorrect.methods.counts.conqur.strategy import Strategy
from q2_batchcorrect.methods.counts.conqur.whole_table import TableCorrector
from q2_batchcorrect.spec.count_methods import ConqurOptions


def correct(study: CountStudy, options: ConqurOptions) -> Corrected:
    reference, note = choose_reference(study.design, study.table.values, options)
    corrected = TableCorrector.prepare(study, options).run(Strategy.of(options), reference)
    label = study.design.batch_labels[reference]
    return Corrected(corrected.values, corrected.details, (note, *corrected.notes), reference=label)

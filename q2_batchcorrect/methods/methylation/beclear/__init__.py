"""BEclear (Akulenko 2016): find the batches in which a probe stands out, and change only those."""

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.methods.methylation.beclear.findings import with_findings
from q2_batchcorrect.methods.methylation.beclear.published import Published, in_whole_blocks
from q2_batchcorrect.methods.methylation.beclear.shifting import Shifter
from q2_batchcorrect.methods.methylation.streaming import correct_all
from q2_batchcorrect.spec.methylation_methods import BeclearOptions


def prepare(study: MethylationStudy, options: BeclearOptions) -> Published | Shifter:
    return Published.of(study, options) if options.as_published else Shifter.of(study, options)


def result(study: MethylationStudy, options: BeclearOptions) -> Result:
    corrector = prepare(study, options)
    blocks = study.table.blocks()
    if options.as_published:
        blocks = in_whole_blocks(blocks)
        if study.design.covariates:
            study = study.with_notes(
                "As published, BEclear uses no covariates, so it takes unbalanced biology for batch."
            )
    return with_findings(correct_all(study, corrector, options, blocks), corrector.columns)

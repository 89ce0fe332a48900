"""The actions that give a verdict."""

from dataclasses import dataclass

from q2_batchcorrect.spec import citations
from q2_batchcorrect.spec.corrections import CorrectOptions
from q2_batchcorrect.spec.declaring import Options, option
from q2_batchcorrect.spec.methods import JUDGED
from q2_batchcorrect.spec.options import (
    OptionalBatchReportOptions,
    OtherBatchOptions,
    PublishedOptions,
    ReportOptions,
    ScaleOptions,
    replicate_option,
)
from q2_batchcorrect.spec.ports import (
    ANY_TABLE,
    COVERAGE,
    DISTANCES,
    METADATA,
    PHYLOGENY,
    REPORT,
    TAXONOMY,
    Action,
    Port,
)


@dataclass(frozen=True, kw_only=True)
class PermutationOptions(Options):
    permutations: int = option("Permutations for each PERMANOVA test.", default=999, minimum=199, maximum=9999)
    distances_on: str = option(
        "Whether distances are taken between proportions, or between the counts as they are, as in the ConQuR "
        "and NB-CQR papers. On counts, a difference in depth is part of the batch effect.",
        default="proportions",
        choices=("proportions", "counts"),
    )


@dataclass(frozen=True, kw_only=True)
class CheckOptions(ScaleOptions, PermutationOptions, OtherBatchOptions, OptionalBatchReportOptions):
    replicate_column: str | None = replicate_option()


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(ScaleOptions, PermutationOptions, OtherBatchOptions, ReportOptions):
    replicate_column: str | None = replicate_option()
    method: str | None = option(
        "The action or tool that made the corrected table, for the methods paragraph.", default=None
    )


@dataclass(frozen=True, kw_only=True)
class ShuffleOptions(ScaleOptions, OtherBatchOptions, ReportOptions):
    shuffles: int = option(
        "Shuffles of each kind, or 0 to suit the study: from 4 for a large one to 40 for a small one, and up to four "
        "times as many for a close call.",
        default=0,
        minimum=0,
        maximum=1000,
    )


@dataclass(frozen=True, kw_only=True)
class MethodOptions(PublishedOptions):
    method: str | None = option(
        "The correction to run. By default correct.",
        default=None,
        choices=JUDGED,
    )
    method_options: list[str] | None = option(
        "The method's further options, each as NAME=VALUE, such as reference_batch=run1.", default=None
    )


@dataclass(frozen=True, kw_only=True)
class AuditOptions(MethodOptions, ShuffleOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CompareOptions(PublishedOptions, ShuffleOptions):
    methods: list[str] | None = option(
        "The corrections to compare. By default all for this kind of table, but for the slow tune_conqur and abaco.",
        default=None,
        choices=JUDGED,
    )


ACTIONS = (
    Action(
        "check",
        title="Is there a batch effect, and can this design be corrected?",
        description=(
            "Run this first. It shows the batches' sizes and depths, how they cross the covariates, what they "
            "share, and how much of the variation they explain. It forecasts how much of a real effect a "
            "correction would keep. The verdict is: no need, go ahead, cannot tell, or cannot be corrected. With "
            "no batch column, it ranks all columns of the metadata instead, and looks for batches that nobody recorded."
        ),
        options=CheckOptions,
        inputs=(ANY_TABLE, METADATA, COVERAGE, PHYLOGENY, TAXONOMY, DISTANCES),
        outputs=(REPORT,),
        citations=(citations.ANDERSON_2001,),
        advice="If the verdict is *No need*, leave the table as it is. If it is *Go ahead*, run `correct`.",
        returns="Report",
    ),
    Action(
        "evaluate",
        title="Did a correction work?",
        description=(
            "Compares a table before and after any correction. The verdict says whether the batch effect is "
            "removed, the biology kept and the samples still themselves. Ordinations, metrics and a methods "
            "paragraph follow."
        ),
        options=EvaluateOptions,
        inputs=(
            ANY_TABLE,
            Port("corrected_table", "any_table", "The table after correction, with the same samples and features."),
            METADATA,
            COVERAGE,
            PHYLOGENY,
            TAXONOMY,
            DISTANCES,
            Port("corrected_distances", "distances", "The same distances after correction, in order.", optional=True),
        ),
        outputs=(REPORT,),
        citations=(citations.ANDERSON_2001, citations.VIDAL_2026),
        advice="The corrected table may come from any tool. The report ends with a methods paragraph.",
        returns="Report",
    ),
    Action(
        "audit",
        title="Does a method invent or erase biology on this study?",
        description=(
            "Reruns a correction with each covariate shuffled, and asks whether a classifier or per-feature tests "
            "then find the fake label. Then it plants known effects in the table, and gives the share that survives."
        ),
        options=AuditOptions,
        inputs=(ANY_TABLE, METADATA, COVERAGE),
        outputs=(REPORT,),
        citations=(citations.NYGAARD_2016,),
        advice=(
            "If the verdict is *Leak*, the method itself may have put differences between your groups. If it is "
            "*Erases biology*, real differences come out too small."
        ),
        returns="Report",
        example={"shuffles": 3},
    ),
    Action(
        "compare",
        title="Which method suits this study?",
        description=(
            "Ranks several corrections, and none, by how close they come to a known truth made from your table. It "
            "shows what each invents and erases, names ties, and recommends one method or none."
        ),
        options=CompareOptions,
        inputs=(ANY_TABLE, METADATA, COVERAGE),
        outputs=(REPORT,),
        citations=(citations.ANDERSON_2001, citations.NYGAARD_2016),
        advice="It takes seconds for a few hundred samples. Run `audit` on the method that it recommends.",
        returns="Report",
        example={"methods": ["correct", "mmuphin"], "shuffles": 3},
    ),
    Action(
        "validate",
        title="Does a classifier carry to a new batch, and does the correction help?",
        description=(
            "Leaves out each batch in turn, and fits `correct`, a random forest and a linear model for the first "
            "covariate to the rest. It corrects the batch without its labels, and predicts it. The verdict says "
            "whether each model beats chance there and does as well as within a batch, and then whether the "
            "correction helps, hurts or ties."
        ),
        options=CorrectOptions,
        inputs=(ANY_TABLE, METADATA, COVERAGE),
        outputs=(REPORT,),
        citations=(citations.MCLAREN_2019,),
        advice=(
            "Choose the variable of interest: it is what the models predict. *Cannot tell* means that the study has "
            "too few samples or batches for an answer."
        ),
        returns="Report",
    ),
)

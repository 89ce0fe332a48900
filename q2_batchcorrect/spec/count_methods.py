"""The papers' methods for counts, and their comparators."""

from dataclasses import dataclass

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.spec import citations
from q2_batchcorrect.spec.declaring import Options, option
from q2_batchcorrect.spec.options import MethodRunOptions, ReferenceRuleOptions, ScaleOptions
from q2_batchcorrect.spec.ports import (
    ABUNDANCES,
    ANY_ABUNDANCES,
    CORRECTED,
    CORRECTED_COUNTS,
    COUNT_TABLE,
    COUNTS,
    COUNTS_OR_SHARES,
    METADATA,
    STATUS,
    Action,
    Method,
    Port,
)

_OLDER = "This is one of the older methods, here for comparison. For most studies `correct` is the better choice."


@dataclass(frozen=True, kw_only=True)
class TwoPartOptions(MethodRunOptions):
    quantile_levels: int = option(
        "How many evenly spaced quantiles describe a feature's distribution.", default=199, minimum=9, maximum=999
    )


@dataclass(frozen=True, kw_only=True)
class LibrarySizeOptions(Options):
    library_size: bool = option(
        "Model presence given depth. With as_published, also model log relative abundance in place of counts "
        "(the paper's ConQuR-libsize), as the default always does.",
        default=False,
    )


@dataclass(frozen=True, kw_only=True)
class ConqurOptions(LibrarySizeOptions, ReferenceRuleOptions, TwoPartOptions):
    quantile_fit: str = option(
        "How abundance is fitted: each quantile freely, with a lasso penalty, or with slopes shared by all quantiles.",
        default="standard",
        choices=("standard", "lasso", "composite"),
    )
    lasso_penalty: str | None = option(
        "The lasso's strength, for p coefficients and n non-zeros. By default the weaker, 2p/n.",
        default=None,
        choices=("2p/n", "2p/logn"),
        needs=("quantile_fit", "lasso"),
    )
    logistic_lasso: bool = option("Fit presence with a lasso penalty, chosen by cross-validation.", default=False)
    interpolate: bool = option("Ramp up from zero to the lowest fitted quantiles, in place of a step.", default=False)
    simple_match: bool = option(
        "Match each batch's own quantiles to the reference's, with no model. Covariates are then not protected.",
        default=False,
        excludes=("quantile_fit", "logistic_lasso", "interpolate"),
    )


@dataclass(frozen=True, kw_only=True)
class TuneOptions(LibrarySizeOptions, TwoPartOptions):
    reference_batches: list[str] | None = option(
        "The batches to try as the reference. By default all of them, or the ten largest.", default=None
    )


@dataclass(frozen=True, kw_only=True)
class NbCqrOptions(ReferenceRuleOptions, TwoPartOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class AbacoOptions(MethodRunOptions):
    prior: str = option(
        "The latent prior: a VampPrior mixture or a mixture of Gaussians, with a component for each group, or one "
        "standard normal.",
        default="vamp",
        choices=("vamp", "gaussians", "normal"),
    )
    likelihood: str = option(
        "Negative binomial, with or without zero inflation.", default="zinb", choices=("zinb", "nb")
    )
    latent_dimensions: int = option("The size of the latent space.", default=16, minimum=3, maximum=256)
    training_length: float = option("Multiplies the number of training steps.", default=1.0, minimum=0.01, maximum=100)
    learning_speed: float = option("Multiplies every learning rate.", default=1.0, minimum=0.0001, maximum=1000)
    device: str = option(
        "Where to train. 'auto' takes a GPU if there is one. One seed gives different tables on a GPU and on the CPU. "
        "To repeat a result, use 'cpu' with the same number of threads, kind of processor and version of PyTorch.",
        default="auto",
        choices=("auto", "cpu", "cuda"),
    )


@dataclass(frozen=True, kw_only=True)
class PlsdaOptions(MethodRunOptions):
    biology_components: int | None = option(
        "Components that hold the biology. By default, one fewer than there are groups.",
        default=None,
        minimum=1,
        maximum=1000,
    )
    batch_components: int | None = option(
        "Components to remove. By default, one fewer than there are batches.", default=None, minimum=1, maximum=1000
    )
    weighted: bool = option(
        "Weigh samples so that each group of each batch counts alike, for unbalanced designs.", default=False
    )
    sparse_features: int | None = option(
        "The sparse variant: how many features each biology component may use.",
        default=None,
        minimum=1,
        maximum=5_000_000,
    )
    canonical: bool = option("Deflate in canonical mode, as the R package did up to version 1.6.", default=False)


@dataclass(frozen=True, kw_only=True)
class MmuphinOptions(ScaleOptions, MethodRunOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PercentileOptions(ScaleOptions, MethodRunOptions):
    control_column: str = option("The metadata column that tells controls from cases.", names_columns=True)
    control_level: str = option("The value in control_column that marks a control, such as healthy.")
    min_prevalence: float = option(
        "Drop a feature that is in less than this share of some batch's samples.", default=0.3, minimum=0, maximum=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.always_protects and not self.as_published:
            raise InputError(
                "percentile cannot take protect='always': controls would be ranked against themselves in every "
                "feature, which writes the label into the table. Leave protect out, or use `correct`."
            )


ACTIONS = (
    Action(
        "conqur",
        title="Correct counts by conditional quantile regression (ConQuR)",
        description=(
            "Models each feature's presence by logistic regression and its abundance by quantile regression, then"
            " moves each batch onto the distribution that its samples would have in the reference batch. By "
            "default one map serves all samples of a batch, so no covariate is written into the table. It fills "
            "some zeros with traces, and brings the batches to the depth of the reference, which by default is "
            "the largest batch."
        ),
        options=ConqurOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS),
        citations=(citations.LING_2022,),
        advice="Name a reference batch if one is known to be of good quality.",
        method=Method(COUNTS, detail="two-part model"),
    ),
    Action(
        "tune_conqur",
        title="ConQuR, with its reference batch and fitting strategies tuned",
        description=(
            "Tries 18 strategies on the features in each range of prevalence, for each candidate reference batch,"
            " and keeps the table with the least batch effect. The report shows what was chosen."
        ),
        options=TuneOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS, Port("report", "report", "What was chosen, and how the candidates scored.")),
        citations=(citations.LING_2022,),
        advice="It takes about as long as fifty runs of `conqur`.",
        returns="ReportedResult",
        example={"quantile_levels": 19},
        method=Method(COUNTS, detail="two-part model", is_slow=True),
    ),
    Action(
        "nb_cqr",
        title="Correct counts by negative binomial and composite quantile regression (NB-CQR)",
        description=(
            "Removes each batch's shift and dispersion from the non-zero counts of every batch, then matches what"
            " is left to a reference batch by composite quantile regression. The reference is chosen by the "
            "paper's Kruskal-Wallis rule unless you name one."
        ),
        options=NbCqrOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS),
        citations=(citations.PARK_2025, citations.LING_2022),
        advice="The status names the reference batch that was chosen.",
        method=Method(COUNTS, detail="negative binomial step"),
    ),
    Action(
        "abaco",
        title="Correct counts with an adversarial autoencoder (ABaCo)",
        description=(
            "Learns a latent space that keeps the groups and hides the batch. By default each count moves to the "
            "same quantile of its sample's batch-free distribution, and batches are brought to the same typical "
            "depth. The first covariate must be categorical. It needs PyTorch."
        ),
        options=AbacoOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(
            CORRECTED_COUNTS,
            STATUS,
            Port("latent", "ordination", "The samples' latent coordinates, as an ordination that Emperor opens."),
            Port("report", "report", "The training curves and the latent space."),
        ),
        citations=(citations.VIDAL_2026,),
        advice="The result depends on the random seed more than other methods' do.",
        returns="LatentResult",
        example={"training_length": 0.2},
        method=Method(COUNTS, detail="autoencoder", is_slow=True),
    ),
    Action(
        "combat_seq",
        title="Correct counts by negative binomial regression (ComBat-seq)",
        description="Made for RNA-seq. It leaves zeros, and features that some batch lacks, as they are.",
        options=MethodRunOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS),
        citations=(citations.ZHANG_2020,),
        advice=_OLDER,
        method=Method(COUNTS, detail="negative binomial model"),
    ),
    Action(
        "mmuphin",
        title="Correct the non-zero values by ComBat (MMUPHin)",
        description="Removes each batch's shift and scale from the log proportions of the non-zeros. Zeros stay zeros.",
        options=MmuphinOptions,
        inputs=(COUNTS_OR_SHARES, METADATA),
        outputs=(CORRECTED, STATUS),
        citations=(citations.MA_2022,),
        advice=_OLDER,
        method=Method(ABUNDANCES, detail="ComBat on non-zeros"),
    ),
    Action(
        "combat",
        title="Correct log-ratios by ComBat",
        description="Removes each batch's shift and scale from centred log-ratios, and turns them back into counts.",
        options=MethodRunOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS),
        citations=(citations.JOHNSON_2007,),
        advice=_OLDER,
        returns="RatioResult",
        method=Method(COUNTS, detail="ComBat on log-ratios"),
    ),
    Action(
        "limma",
        title="Correct log-ratios by a linear model (limma's removeBatchEffect)",
        description="Removes each batch's shift from centred log-ratios, and turns them back into counts.",
        options=MethodRunOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS),
        citations=(citations.RITCHIE_2015,),
        advice=_OLDER,
        returns="RatioResult",
        method=Method(COUNTS, detail="linear model"),
    ),
    Action(
        "mean_center",
        title="Correct log-ratios by centring each batch",
        description=(
            "Gives every batch the same mean log-ratios, whatever its covariates, and turns them back into counts."
        ),
        options=MethodRunOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS),
        citations=(citations.WANG_2023,),
        advice=_OLDER,
        returns="RatioResult",
        method=Method(COUNTS, detail="batch means"),
    ),
    Action(
        "plsda",
        title="Correct log-ratios by partial least squares (PLSDA-batch)",
        description=(
            "Removes the latent components of the centred log-ratios that tell batches apart, and turns the rest "
            "back into counts."
        ),
        options=PlsdaOptions,
        inputs=(COUNT_TABLE, METADATA),
        outputs=(CORRECTED_COUNTS, STATUS),
        citations=(citations.WANG_2023,),
        advice=_OLDER,
        returns="RatioResult",
        method=Method(COUNTS, detail="PLSDA-batch"),
    ),
    Action(
        "percentile",
        title="Turn a case-control study into percentiles of each batch's controls",
        description=(
            "Every batch needs controls. The output is percentiles from 0 to 100, not counts, and lacks the "
            "features too rare to rank, which the status lists."
        ),
        options=PercentileOptions,
        inputs=(ANY_ABUNDANCES, METADATA),
        outputs=(
            Port("corrected_table", "percentiles", "Percentiles of the features that are common in every batch."),
            STATUS,
        ),
        citations=(citations.GIBBONS_2018,),
        advice="Type the control level as the metadata spells it. Percentiles cannot be rarefied.",
        example={"control_column": "group", "control_level": "control"},
        method=Method(ABUNDANCES, detail="percentile of", keeps_scale=False),
    ),
)

"""The action for batches that nobody recorded."""

from dataclasses import dataclass

from q2_batchcorrect.spec.citations import Citation
from q2_batchcorrect.spec.declaring import option
from q2_batchcorrect.spec.options import (
    OptionalBatchReportOptions,
    OtherBatchOptions,
    PublishedRunOptions,
    ScaleOptions,
)
from q2_batchcorrect.spec.ports import BY_SAMPLE, REPORT, Action, Port

LEEK_2008 = Citation(
    key="leek2008sva",
    author="Leek, Jeffrey T. and Storey, John D.",
    title="A general framework for multiple testing dependence",
    journal="Proceedings of the National Academy of Sciences",
    year="2008",
    doi="10.1073/pnas.0808709105",
)
MAKSIMOVIC_2015 = Citation(
    key="maksimovic2015ruvm",
    author="Maksimovic, Jovana and Gagnon-Bartsch, Johann A. and Speed, Terence P. and Oshlack, Alicia",
    title="Removing unwanted variation in a differential methylation analysis of Illumina HumanMethylation450 array "
    "data",
    journal="Nucleic Acids Research",
    year="2015",
    doi="10.1093/nar/gkv526",
)
SOURCES = {"sva": LEEK_2008, "ruv": MAKSIMOVIC_2015}  # By method.
NAMES = {"sva": "surrogate variable analysis, SVA", "ruv": "removal of unwanted variation, RUVm"}


@dataclass(frozen=True, kw_only=True)
class FactorOptions(OptionalBatchReportOptions):
    method: str = option(
        "'sva' weighs each feature by how likely it is to follow the factors and not the covariates. 'ruv' uses "
        "control features, which show no sign of following the covariates.",
        default="sva",
        choices=tuple(SOURCES),
    )
    n_factors: int | None = option(
        "The number of factors. Leave it out to take those that stand out from noise.",
        default=None,
        minimum=1,
        maximum=100,
    )


@dataclass(frozen=True, kw_only=True)
class PublishedRuvOptions(PublishedRunOptions):
    n_controls: int | None = option(
        "For RUVm as published: take this many of the least significant features as controls. Leave it out to take "
        "those with a q-value over 0.5.",
        default=None,
        minimum=2,
        maximum=1_000_000,
        needs=("as_published", True),
    )
    ruv2: bool = option(
        "For RUVm as published: run RUV-2, which needs n_factors. Otherwise RUV-4 runs if n_factors is given, and "
        "RUV-inverse if not.",
        default=False,
        needs=("as_published", True),
    )


@dataclass(frozen=True, kw_only=True)
class HiddenFactorOptions(PublishedRuvOptions, ScaleOptions, OtherBatchOptions, FactorOptions):
    pass


ACTIONS = (
    Action(
        "hidden_factors",
        title="Find batches that nobody recorded (SVA and RUVm)",
        description=(
            "Estimates patterns that many features share and that the named columns do not explain, shows which "
            "metadata columns go with them, and gives a table without them, for plots."
        ),
        options=HiddenFactorOptions,
        inputs=(
            Port("table", "values", "The uncorrected table: counts, relative abundances, beta values or M-values."),
            Port("metadata", "metadata", "Sample metadata. Every column is compared with the factors."),
        ),
        outputs=(
            Port("factors", BY_SAMPLE, "Each sample's value of each factor.", type_name="HiddenFactors"),
            Port("corrected_table", "values", "The table without the factors and any named batches, for plots."),
            REPORT,
        ),
        citations=tuple(SOURCES.values()),
        advice=(
            "Name the biology to keep as covariates: any that is not named may be taken for a factor and removed. To "
            "test features, run `differential` on the raw table with its option hidden_factors."
        ),
        returns="FactorResult",
    ),
)

"""The methods for methylation."""

from dataclasses import dataclass

from q2_batchcorrect.spec import citations
from q2_batchcorrect.spec.declaring import Options, option
from q2_batchcorrect.spec.options import MethodRunOptions, OtherBatchOptions
from q2_batchcorrect.spec.ports import BETA_TABLE, BETAS, CORRECTED_BETAS, METADATA, READS, STATUS, Action, Method, Port


@dataclass(frozen=True, kw_only=True)
class BetaScaleOptions(Options):
    scale: str | None = option(
        "What a methylation table holds, if not beta values from 0 to 1: percentages, or M-values in base 2.",
        default=None,
        choices=("beta", "percent", "m-values"),
    )


@dataclass(frozen=True, kw_only=True)
class PooledOptions(MethodRunOptions):
    reference_batch: str | None = option(
        "A batch for the others to resemble, which comes back unchanged. By default all move to their pooled average.",
        default=None,
    )


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(OtherBatchOptions, PooledOptions):
    mean_only: bool = option("Correct each batch's mean, and leave its spread as it is.", default=False)


@dataclass(frozen=True, kw_only=True)
class CombatMOptions(BetaScaleOptions, ProbeOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CombatMetOptions(CombatMOptions):
    shrink: bool = option(
        "Borrow each probe's batch effects from similar probes (empirical Bayes). It corrects less.", default=False
    )


@dataclass(frozen=True, kw_only=True)
class BeclearOptions(BetaScaleOptions, OtherBatchOptions, MethodRunOptions):
    impute: bool = option(
        "Fill in missing values from the samples' latent factors. As published, they are always filled in.",
        default=False,
    )


_AKULENKO_2016 = citations.Citation(
    key="akulenko2016beclear",
    author="Akulenko, Ruslan and Merl, Markus and Helms, Volkhard",
    title="BEclear: Batch effect detection and adjustment in DNA methylation data",
    journal="PLOS ONE",
    volume="11",
    pages="e0159921",
    year="2016",
    doi="10.1371/journal.pone.0159921",
)
_MISSING_VALUES = "Write NA, or leave the cell empty, for a missing value."
REPORT_ADVICE = (
    "This action gives no report. `correct` gives one, and can use replicates; `evaluate` reports on any corrected "
    "table."
)
_NEXT_STEPS = f"{REPORT_ADVICE} To test for differential methylation, run `differential` on the raw table."

ACTIONS = (
    Action(
        "combat_met",
        title="Correct methylation beta values by beta regression (ComBat-met)",
        description=(
            "Fits a beta distribution to each probe, with a mean and a precision for each batch, and moves each "
            "value to the same quantile of the batch-free fit. Values stay between 0 and 1."
        ),
        options=CombatMetOptions,
        inputs=(BETA_TABLE, METADATA),
        outputs=(CORRECTED_BETAS, STATUS),
        citations=(citations.WANG_2025,),
        advice=f"{_MISSING_VALUES} {_NEXT_STEPS}",
        method=Method(BETAS, detail="beta regression"),
    ),
    Action(
        "combat_biseq",
        title="Correct bisulfite read counts by beta-binomial regression (ComBat-biseq)",
        description="As ComBat-met, for methylated reads out of each site's coverage. The coverage does not change.",
        options=ProbeOptions,
        inputs=(
            Port("table", "methylated", "Methylated reads at each site."),
            METADATA,
            Port("coverage", "coverage", "Total reads at each site, with the sites in the same order."),
        ),
        outputs=(
            Port("corrected_table", "methylated", "The corrected methylated reads, out of the same coverage."),
            STATUS,
        ),
        citations=(citations.WANG_2025,),
        advice=f"Divide the corrected reads by the coverage to get methylation levels. {_NEXT_STEPS}",
        method=Method(READS, detail="beta-binomial"),
    ),
    Action(
        "combat_m",
        title="Correct methylation values by ComBat on M-values",
        description=(
            "Turns beta values into M-values, removes each batch's shift and scale by ComBat, and turns them back."
        ),
        options=CombatMOptions,
        inputs=(BETA_TABLE, METADATA),
        outputs=(CORRECTED_BETAS, STATUS),
        citations=(citations.JOHNSON_2007,),
        advice=f"{_MISSING_VALUES} {_NEXT_STEPS}",
        method=Method(BETAS, detail="ComBat on M-values"),
    ),
    Action(
        "beclear",
        title="Correct only the batches in which a methylation probe stands out (BEclear)",
        description=(
            "Tests each batch of each probe against the other samples, scores the batches, and shifts those that "
            "stand out. Every other value stays exactly as it is, and so do weak batch effects."
        ),
        options=BeclearOptions,
        inputs=(BETA_TABLE, METADATA),
        outputs=(CORRECTED_BETAS, STATUS),
        citations=(_AKULENKO_2016,),
        advice=f"{_MISSING_VALUES} {_NEXT_STEPS}",
        method=Method(BETAS, detail="BEclear"),
    ),
)

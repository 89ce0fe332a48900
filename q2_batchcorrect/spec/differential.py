"""The test of which features differ."""

from dataclasses import dataclass, replace

from q2_batchcorrect.spec import citations, hidden
from q2_batchcorrect.spec.declaring import option
from q2_batchcorrect.spec.options import OptionalBatchReportOptions, OtherBatchOptions, ScaleOptions
from q2_batchcorrect.spec.ports import ANY_TABLE, BY_FEATURE, COVERAGE, METADATA, REPORT, TAXONOMY, Action, Port


@dataclass(frozen=True, kw_only=True)
class DifferentialOptions(ScaleOptions, OtherBatchOptions, OptionalBatchReportOptions):
    covariates: list[str] = option(
        "Metadata columns: first the variable of interest, which has groups or is a number, then any to adjust for. "
        "Samples with no value in one of them are left out.",
        names_columns=True,
    )
    baseline: str | None = option(
        "The group that the others are compared with. By default one named as controls are, such as control, "
        "healthy or normal, or else the first in the alphabet.",
        default=None,
    )
    hidden_factors: str | None = option(
        "Also adjust for batches that nobody recorded, as the action `hidden_factors` finds them by this method.",
        default=None,
        choices=tuple(hidden.SOURCES),
    )
    false_discovery_rate: float = option(
        "The q-value up to which a feature counts as a finding.", default=0.05, minimum=0.0001, maximum=0.5
    )

    @property
    def needed_columns(self) -> list[str]:
        return self.covariates


EFFECTS = Port(
    "effects",
    BY_FEATURE,
    "For each feature and contrast: the effect with its interval, p and q, and how far the batches agree.",
    type_name="DifferentialEffects",
)

ACTIONS = (
    Action(
        "differential",
        title="Which features differ, and in every batch?",
        description=(
            "Tests each feature of the uncorrected table against the variable of interest, comparing samples within "
            "batches. It gives effects with intervals, q-values, and the effect in each batch. The report says "
            "whether the community differs as a whole, which findings rest on one batch, and what the same test "
            "finds on shuffled labels."
        ),
        options=DifferentialOptions,
        inputs=(ANY_TABLE, METADATA, COVERAGE, TAXONOMY),
        outputs=(EFFECTS, replace(REPORT, help="The findings, with their figures and a methods paragraph.")),
        citations=(
            citations.BENJAMINI_1995,
            citations.HIGGINS_2002,
            citations.SMYTH_2004,
            citations.ANDERSON_2001,
        ),
        advice=(
            "Give it the table from before any correction: it allows for the batches itself. If subjects were "
            "sampled more than once, choose the subject column."
        ),
        returns="DifferentialResult",
        needs_raw_table=True,
    ),
)

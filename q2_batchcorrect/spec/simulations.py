"""The papers' simulations."""

from dataclasses import dataclass

from q2_batchcorrect.spec import citations
from q2_batchcorrect.spec.declaring import option
from q2_batchcorrect.spec.options import SeedOptions
from q2_batchcorrect.spec.ports import Action, Port

METHYLATION_SCENARIOS = ("methylation", "array")


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(SeedOptions):
    scenario: str = option(
        "'zinb' is the ABaCo paper's simulation, and 'zinb-batch-only' the same without biology. A to F are the "
        "ConQuR paper's, and need a template: A has no batch effect, in B biology is the stronger, in C the batch "
        "is, and D, E and F repeat those with batch tied to depth. 'methylation' is the ComBat-met paper's. "
        "'array' is beta values from Illumina chips ('batch'), with effects of 'position' and 'plate' too.",
        default="zinb",
        choices=("zinb", "zinb-batch-only", "A", "B", "C", "D", "E", "F", *METHYLATION_SCENARIOS),
    )
    n_samples: int | None = option(
        "Number of samples. By default, as in the scenario's paper.", default=None, minimum=4, maximum=200_000
    )
    n_features: int | None = option(
        "Number of features. By default, as in the scenario's paper.", default=None, minimum=4, maximum=5_000_000
    )
    mean_shift: float | None = option(
        "For methylation: the second batch's shift, in percentage points. By default 5.",
        default=None,
        minimum=0,
        maximum=50,
        needs=("scenario", "methylation"),
    )
    precision_fold: float | None = option(
        "For methylation: the second batch's precision over the first's. By default 2.",
        default=None,
        minimum=0.01,
        maximum=100,
        needs=("scenario", "methylation"),
    )


ACTIONS = (
    Action(
        "simulate",
        title="Simulate a study with a known batch effect",
        description="The papers' simulations, with two batches (column 'batch') and two groups (column 'group').",
        options=SimulateOptions,
        inputs=(Port("template", "counts", "Real counts for scenarios A to F to start from.", optional=True),),
        outputs=(
            Port("table", "simulated_table", "The simulated counts or beta values."),
            Port("metadata", "simulated_metadata", "Each sample's batch and group."),
            Port("truth", "simulated_truth", "Each feature's true effects; 0 is none."),
        ),
        citations=(citations.LING_2022, citations.VIDAL_2026, citations.WANG_2025),
        advice="Use it to try the other tools, or to see how a method behaves where the answer is known.",
        returns="Simulated",
        example={"n_samples": 60, "n_features": 40},
    ),
)

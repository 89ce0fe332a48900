"""Before correcting: how much of a real effect would the recommended correction keep, in this design?"""

from dataclasses import dataclass, replace
from functools import partial

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.trials.planting import Survival, surviving_effects
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.methods.registry import method_options, method_values
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.assessments import CheckOptions
from q2_batchcorrect.spec.methods import usual_methods
from q2_batchcorrect.spec.options import OtherBatchOptions

_MOST_ROUNDS = 6
_SAMPLES_AFFORDED = 1200  # Over all rounds. A small study needs more of them for a steady share.


@dataclass(frozen=True)
class Forecast:
    finding: Finding
    caution: str  # For the verdict, if a loss is to be expected.
    metrics: list[tuple[str, str, str, str, float]]


def forecast(study: Study, options: CheckOptions) -> Forecast | None:
    """For the variable of interest. None if there is none, or too few features to plant in."""
    method = usual_methods(study.holds)[0]
    if not issubclass(ACTIONS[method].options, OtherBatchOptions):
        options = replace(options, other_batch_columns=None)
    run = partial(method_values, method, options=method_options(method, options))
    rounds = min(_MOST_ROUNDS, max(1, _SAMPLES_AFFORDED // len(study.sample_ids)))
    survivals = list(surviving_effects(study, run, options.random_seed, rounds=rounds).values())
    if not survivals:
        return None
    answer = f"`{method}` would keep " + ", and ".join(map(_worded, survivals)) + "."
    rule = (
        "Effects are planted in this table and design, and it is corrected. No if clearly under "
        f"{thresholds.BIOLOGY_KEPT:.0%} of them is left."
    )
    kept = all(survival.share.high >= thresholds.BIOLOGY_KEPT for survival in survivals)
    remedy = "The rest lies between batches, where it looks like a batch effect. protect='always' keeps it."
    finding = Finding(
        f"Would effects of '{survivals[0].covariate}' survive?", kept, answer if kept else f"{answer} {remedy}", rule
    )
    metrics = [
        ("corrected", each.covariate, f"{each.strength} planted effects kept", "", each.share.value)
        for each in survivals
    ]
    return Forecast(finding, "" if kept else answer, metrics)


def _worded(survival: Survival) -> str:
    return f"{survival.share.worded('.0%')} of a {survival.strength} effect ({survival.size})"

"""What `qiime tools list-types` says of each of our semantic types."""

from typing import Any

from q2_batchcorrect.spec.actions import ACTIONS

_DESCRIPTIONS = {
    "BatchModel": "A learned batch correction, which `apply` and `extend` use on later samples.",
    "SavedReport": "The page, figures and numbers of a report, which `view-report` turns into a visualization.",
    "CorrectionStatus": "For each feature: whether it was corrected, how, and how many zeros changed.",
    "CorrectedLogRatios": "Centred log-ratios of counts, with batch effects removed. They may be negative.",
    "SimulatedDesign": "The batch and group of each sample of a simulated study.",
    "SimulatedTruth": "The true effects on each feature of a simulated study.",
    "Beta": "The share of DNA that is methylated, from 0 to 1, for each probe and sample. Values may be missing.",
    "MValue": "Methylation as log2(beta / (1 - beta)), for each probe and sample. Values may be missing.",
    "Methylated": "The methylated reads at each site in each sample, from bisulfite sequencing.",
    "Coverage": "All reads at each site in each sample, from bisulfite sequencing.",
    **{port.type_name: port.help for action in ACTIONS.values() for port in action.outputs if port.is_keyed},
}


def description_of(semantic_type: Any) -> str:
    """By the innermost name, which is ours."""
    return _DESCRIPTIONS[(semantic_type.fields or [semantic_type])[0].name]

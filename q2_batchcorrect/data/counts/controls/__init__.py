"""What a study's blanks and mock communities say."""

from dataclasses import dataclass, field

from q2_batchcorrect.data.counts.controls.contaminants import Evidence
from q2_batchcorrect.data.counts.controls.libraries import Libraries
from q2_batchcorrect.errors import counted, listed

REMEDY = "decontam (in QIIME 2, `qiime quality-control decontam-identify`) or SCRuB"
_BATCHES_QUOTED = 3


@dataclass(frozen=True)
class Controls:
    batch_labels: tuple[str, ...] = ()
    blanks: Libraries | None = None
    mocks: dict[str, Libraries] = field(default_factory=dict)  # By their value in the metadata.
    evidence: tuple[Evidence, ...] = ()  # The largest share of the samples first.
    notes: tuple[str, ...] = ()

    @property
    def contaminants(self) -> dict[str, str]:
        """Each likely contaminant's ID, and the evidence in words."""
        by_feature: dict[str, list[str]] = {}
        for each in self.evidence:
            by_feature.setdefault(each.feature, []).append(str(each))
        return {feature: _joined(texts) for feature, texts in by_feature.items()}


def _joined(texts: list[str]) -> str:
    more = len(texts) - _BATCHES_QUOTED
    return "; ".join(texts[:_BATCHES_QUOTED]) + (f"; and in {counted(more, 'more batch')}" if more > 0 else "")


def contaminant_note(contaminants: dict[str, str]) -> str:
    first, evidence = next(iter(contaminants.items()))
    if len(contaminants) == 1:
        return f"'{first}' is a likely contaminant: it is {evidence}. To remove it, run {REMEDY} before correcting."
    return (
        f"{len(contaminants):,} features are likely contaminants: {listed(contaminants, 5)}. The first is {evidence}. "
        f"To remove them, run {REMEDY} before correcting."
    )

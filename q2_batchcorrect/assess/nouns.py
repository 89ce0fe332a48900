"""What a report calls the things in each kind of table. The names of metrics and of files are the same for all."""

from dataclasses import dataclass

from q2_batchcorrect.spec.ports import BETAS, READS


@dataclass(frozen=True)
class Nouns:
    feature: str = "feature"
    content: str = "reads"  # What an emptied sample has lost.
    settings: str = "batch variable, covariates, reference batch and treatment of zeros"  # For a paper.
    giveaways: str = "a few features, zeros or a difference in spread"  # What tells a forest the batch.
    faint_effects: str = "small shifts, and features that a batch detects less often"

    @property
    def features(self) -> str:
        return f"{self.feature}s"

    @property
    def heading(self) -> str:
        return self.features.capitalize()


FEATURES = Nouns()
PROBES = Nouns(
    feature="probe",
    content="values",
    settings="batch variables, covariates and reference batch",
    giveaways="a few probes or a difference in spread",
    faint_effects="small shifts",
)


def nouns_for(holds: str) -> Nouns:
    return PROBES if holds in (BETAS, READS) else FEATURES

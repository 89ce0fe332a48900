"""What a model records of the study that it was fitted on, whatever the kind of data."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.design.columns import find_label, is_blank
from q2_batchcorrect.design.labels import label_text, says_missing
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.declaring import Options


@dataclass(frozen=True)
class Mix:
    """One covariate, among those of some samples that have a value."""

    name: str
    n_samples: int
    counts: dict[str, int] | None = None  # By group. A number has a mean and a deviation instead.
    mean: float = 0.0
    deviation: float = 0.0

    @classmethod
    def of(cls, name: str, values: pd.Series, is_numeric: bool) -> "Mix":
        values = values[~is_blank(values)].astype(object)
        if is_numeric:
            numbers = pd.to_numeric(values, errors="coerce").dropna().to_numpy(float)
            if not len(numbers):
                return cls(name, 0)
            return cls(name, len(numbers), mean=float(numbers.mean()), deviation=float(numbers.std()))
        labels = [label for label in map(label_text, values) if not says_missing(label)]
        groups, sizes = np.unique(labels, return_counts=True)
        return cls(name, len(labels), dict(zip(groups.tolist(), sizes.tolist(), strict=True)))

    def among(self, values: pd.Series) -> "Mix":
        """The same covariate in other samples, with its groups spelled as they are here."""
        found = Mix.of(self.name, values, self.counts is None)
        if found.counts is None:
            return found
        known = list(self.counts or ())
        counts: dict[str, int] = {}
        for label, count in found.counts.items():
            place = find_label(label, known, by_value=True)
            group = label if place is None else known[place]
            counts[group] = counts.get(group, 0) + count
        return Mix(self.name, found.n_samples, counts)


@dataclass(frozen=True)
class Training:
    n_samples: int | None  # A version 1 model does not say.
    covariates: list[Mix]
    protect: str = "evidence"
    replicate_column: str | None = None
    subject_column: str | None = None
    added: dict[str, list[str]] = field(default_factory=dict)  # By batch column: the batches that `extend` added.

    @classmethod
    def of(cls, design: Design, metadata: pd.DataFrame, options: Options) -> "Training":
        mixes = [Mix.of(each.name, pd.Series(each.labels[each.known]), each.is_numeric) for each in design.covariates]
        return cls(
            n_samples=len(metadata),
            covariates=mixes,
            protect=getattr(options, "protect", "evidence"),
            replicate_column=getattr(options, "replicate_column", None),
            subject_column=getattr(options, "subject_column", None),
        )

    def with_added(self, batches: list[AddedBatch]) -> "Training":
        added = dict(self.added)
        for batch in batches:
            added[batch.column] = [*added.get(batch.column, ()), batch.label]
        return replace(self, added=added)

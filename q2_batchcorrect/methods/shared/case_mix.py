"""Is a new batch's case mix like the training samples'?

If it is not, and the covariates are not read, the difference in biology is taken for a batch effect and removed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.data.training import Mix, Training
from q2_batchcorrect.design.cautions import warn_of
from q2_batchcorrect.design.columns import find_column, has_column, is_blank, read_batch
from q2_batchcorrect.design.labels import label_text
from q2_batchcorrect.design.stored_batches import known_codes
from q2_batchcorrect.errors import DesignError
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.spec.corrections import ApplyOptions

# A shift is in a group's share, or in two standard deviations, which is the same for two equal groups. It is about
# the share of the covariate's effect that the batch would lose.
_LARGE_SHIFT = 0.2
_BEYOND_CHANCE = 0.001
_ONE_GROUP_BEYOND_CHANCE = 0.01  # A batch of one group is seldom luck.
_WORTH_A_WARNING = 0.05


@dataclass(frozen=True)
class MixShift:
    """One covariate in one new batch, against the training samples."""

    column: str
    batch: str
    covariate: str
    here: str
    in_training: str
    shift: float
    p_value: float
    is_one_group: bool = False

    @property
    def is_large(self) -> bool:
        return self.shift >= _LARGE_SHIFT

    @property
    def is_unlike(self) -> bool:
        return self.is_large and self.p_value < (_ONE_GROUP_BEYOND_CHANCE if self.is_one_group else _BEYOND_CHANCE)

    def __str__(self) -> str:
        return f"in '{self.batch}', '{self.covariate}' is {self.here}, against {self.in_training} in training"


def mix_shifts(model: BatchModel, metadata: pd.DataFrame, replicate_column: str | None = None) -> list[MixShift]:
    """For each new batch, and each covariate for which the metadata has values. Bridges are no part of a mix."""
    is_own = np.ones(len(metadata), bool)
    if replicate_column and model.specimens is not None:
        specimens = find_column(metadata, replicate_column).astype(object).map(label_text)
        is_own = ~specimens.isin(model.specimens.labels).to_numpy()
    shifts = []
    for step in model.columns:
        column = read_batch(metadata, step.column)
        is_new = known_codes(step.batches, column) < 0
        for label in sorted(set(column.labels[is_new])):
            samples = metadata[(column.labels == label) & is_own]
            for trained in model.training.covariates:
                found = trained.among(find_column(samples, trained.name)) if has_column(samples, trained.name) else None
                if found and found.n_samples and trained.n_samples:
                    compare = _numbers if trained.counts is None else _groups
                    shifts.append(compare(step.column, label, trained, found, _independent(samples, model.training)))
    return shifts


def require_known_mix(shifts: list[MixShift], options: ApplyOptions) -> list[str]:
    """Stop where the user must choose. Returns notes on any difference that is being taken for a batch effect."""
    large = [shift for shift in shifts if shift.is_large]
    if options.use_covariates or not large:
        return []
    unlike = [shift for shift in large if shift.is_unlike]
    if unlike and not options.assume_training_mix:
        raise DesignError(
            f"A new batch's case mix is unlike the training samples': {_listed(unlike)}. That biology would be taken "
            "for a batch effect, and removed. Choose: set use_covariates to read the covariates and keep their "
            "effects; or, if they are what you will predict, set assume_training_mix to accept the loss."
        )
    note = (
        f"The training samples' case mix was assumed, but {_listed(large)}. So part of that effect may have been "
        "removed with the batch's. use_covariates keeps it."
    )
    if not options.assume_training_mix and any(shift.p_value < _WORTH_A_WARNING for shift in large):
        warn_of([note])
    return [note]


def _listed(shifts: list[MixShift], most: int = 3) -> str:
    return "; ".join(map(str, shifts[:most])) + (f"; and {len(shifts) - most} more" if len(shifts) > most else "")


def _independent(samples: pd.DataFrame, training: Training) -> float:
    """The share of the samples that are separate draws: a subject's samples come together."""
    if not (training.subject_column and has_column(samples, training.subject_column)):
        return 1.0
    subjects = find_column(samples, training.subject_column)
    blank = is_blank(subjects)
    return float((subjects[~blank].nunique() + blank.sum()) / len(samples))


def _numbers(column: str, batch: str, trained: Mix, found: Mix, independent: float) -> MixShift:
    deviations = abs(found.mean - trained.mean) / (trained.deviation or 1)
    error = np.sqrt((1 / found.n_samples + 1 / trained.n_samples) / independent)
    p_value = 2 * special.stdtr(max(trained.n_samples - 1, 1), -deviations / error)
    here = f"{found.mean:.3g} on average"
    return MixShift(column, batch, trained.name, here, f"{trained.mean:.3g}", deviations / 2, float(p_value))


def _groups(column: str, batch: str, trained: Mix, found: Mix, independent: float) -> MixShift:
    """By the group whose share rose most, and Fisher's exact test."""
    from scipy.stats import hypergeom

    before = trained.counts or {}
    now = found.counts or {}
    rises = {group: count / found.n_samples - before.get(group, 0) / trained.n_samples for group, count in now.items()}
    group = max(rises, key=rises.__getitem__)
    counts = [now[group], found.n_samples, before.get(group, 0), trained.n_samples]
    hits, drawn, earlier_hits, earlier = (round(count * independent) for count in counts)
    tail = hypergeom.sf(hits - 1, max(drawn + earlier, 1), hits + earlier_hits, drawn)
    return MixShift(
        column,
        batch,
        trained.name,
        here=f"{now[group] / found.n_samples:.0%} '{group}'",
        in_training=f"{before.get(group, 0) / trained.n_samples:.0%}",
        shift=sum(rise for rise in rises.values() if rise > 0),
        p_value=min(float(tail) * len({*before, *now}), 1.0),
        is_one_group=len(now) == 1,
    )

"""What held-out batches say of a model: whether it carries to a new batch, and what the correction does to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.validating.held_out import FOREST, PARTS, WITHIN, HeldOut
from q2_batchcorrect.metrics.skill import Estimate, Skill, mean_skill

_SEED_ERRORS = 2.5  # A conclusion is steady if this many of the forest's own standard errors leave it as it is.


class Carry(Enum):
    YES = "carries"
    PARTLY = "carries in part"
    NO = "does not carry"
    UNKNOWN = "cannot tell"


class Effect(Enum):
    HELPS = "helps"
    HURTS = "hurts"
    TIES = "ties"
    UNKNOWN = "cannot tell"


@dataclass(frozen=True)
class Evidence:
    """One model's mean skill over the held-out batches."""

    raw: Estimate
    corrected: Estimate
    gain: Estimate  # Corrected less raw.
    loss: Estimate | None  # Within the batch less held out and corrected, where batches are large enough.
    is_too_small: bool

    @classmethod
    def of(cls, batches: Sequence[HeldOut], model: str, without_part: int | None = None) -> "Evidence":
        def skills(chosen: Sequence[HeldOut], table: str) -> list[Skill]:
            found = [batch.predicted[model, table] for batch in chosen]
            return [(each if without_part is None else each.without_part(without_part)).skill for each in found]

        def difference(chosen: Sequence[HeldOut], first: str, second: str) -> Estimate:
            pairs = zip(skills(chosen, first), skills(chosen, second), strict=True)
            return _mean(chosen, [one - other for one, other in pairs])

        large = [batch for batch in batches if (model, WITHIN) in batch.predicted]
        return cls(
            raw=_mean(batches, skills(batches, "raw")),
            corrected=_mean(batches, skills(batches, "corrected")),
            gain=difference(batches, "corrected", "raw"),
            loss=difference(large, WITHIN, "corrected") if large else None,
            is_too_small=count_informative(batches) < thresholds.FEWEST_PREDICTED,
        )

    @property
    def carry(self) -> Carry:
        if self.is_too_small:
            return Carry.UNKNOWN
        falls = self.loss is not None and self.loss.low > 0 and self.loss.value > thresholds.PREDICTION_TIE
        if self.corrected.low > 0:
            return Carry.PARTLY if falls else Carry.YES
        return Carry.NO if falls or self.corrected.high < thresholds.USEFUL_SKILL else Carry.UNKNOWN

    @property
    def effect(self) -> Effect:
        if self.is_too_small:
            return Effect.UNKNOWN
        gain = self.gain
        if abs(gain.value) > max(gain.half_width, thresholds.PREDICTION_MARGIN):
            return Effect.HELPS if gain.value > 0 else Effect.HURTS
        return Effect.TIES if abs(gain.value) + gain.half_width < thresholds.PREDICTION_TIE else Effect.UNKNOWN


def count_informative(batches: Sequence[HeldOut]) -> int:
    return sum(batch.n_informative for batch in batches)


def _mean(batches: Sequence[HeldOut], skills: Sequence[Skill]) -> Estimate:
    # A perfect score has no scatter, but one more subject could still be ranked at random.
    least_error = 0.5 / max(count_informative(batches), 1)
    return mean_skill(skills, [batch.units for batch in batches], least_error)


def overall_effect(evidence: Sequence[Evidence]) -> Effect:
    """Harm to any model counts first. A tie needs all of them."""
    effects = {each.effect for each in evidence}
    return next(effect for effect in (Effect.HURTS, Effect.HELPS, Effect.UNKNOWN, Effect.TIES) if effect in effects)


def is_steady(batches: Sequence[HeldOut], others: Sequence[Evidence]) -> bool:
    """Whether another seed would lead to the same conclusions, by a jackknife over the forest's parts."""
    whole = Evidence.of(batches, FOREST)
    thinned = [Evidence.of(batches, FOREST, part) for part in range(PARTS)]
    for name in ("corrected", "gain", "loss"):
        estimate = getattr(whole, name)
        if estimate is None:
            continue
        error = np.sqrt(PARTS - 1) * np.std([getattr(each, name).value for each in thinned])
        for shift in (-_SEED_ERRORS * error, _SEED_ERRORS * error):
            moved = replace(whole, **{name: replace(estimate, value=estimate.value + shift)})
            if moved.carry != whole.carry or overall_effect([moved, *others]) != overall_effect([whole, *others]):
                return False
    return True

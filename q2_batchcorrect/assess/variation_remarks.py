"""Why an R2 looks odd, said beside the figure that shows it."""

import numpy as np

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.variation import Variation
from q2_batchcorrect.metrics.permanova import Permanova

_VISIBLE_RISE = 1.05  # After over before.
_BY_DETECTION = ("Jaccard", "Canberra", "Aitchison", "Unweighted UniFrac")
NEGATIVE = (
    "An R2 below zero means none. Distances such as Bray-Curtis are not straight-line distances, so their "
    "sums of squares can dip below zero where groups do not differ."
)

Pairs = dict[str, tuple[Permanova, Permanova]]  # Before and after, by distance.


def remarks(variation: Variation) -> list[str]:
    said = []
    tests = [test for kind in (variation.adjusted, variation.alone) for own in kind.values() for test in own.values()]
    if any(test.r2 < 0 for test in tests):
        said.append(NEGATIVE)
    if len(variation.tables) != 2:
        return said
    first, last = variation.tables
    batches = [each.name for each in variation.batch_columns]
    for variable, own in variation.adjusted.items():
        pairs = {name: (own[first, name], own[last, name]) for name in variation.distances}
        said += _on_batch(variable, pairs) if variable in batches else _on_biology(variable, pairs)
    return said


def _on_batch(variable: str, pairs: Pairs) -> list[str]:
    said = []
    real = [name for name, (_, after) in pairs.items() if after.p_value <= thresholds.SIGNIFICANT]
    risen = _risen(pairs)
    if by_chance := [name for name in risen if name not in real]:
        said.append(
            f"The R2 of '{variable}' rose {_changes(pairs, by_chance)}, but shuffled labels reach as much "
            f"(p > {thresholds.SIGNIFICANT}), so that is no batch effect."
        )
    if grown := [name for name in risen if name in real]:
        said.append(
            f"The R2 of '{variable}' rose {_changes(pairs, grown)}: by that measure the batches stand further apart "
            "than before. Whatever the verdict, do not use this table for an analysis that rests on it."
        )
    presence_kept = "Jaccard" in pairs and np.isclose(pairs["Jaccard"][0].r2, pairs["Jaccard"][1].r2)
    left = [name for name in real if name in _BY_DETECTION and name not in risen]
    if presence_kept and left:
        said.append(
            f"'{variable}' still shows {_changes(pairs, left)}. Such distances count which features a sample has, "
            "and the correction left that as it was."
        )
    return said


def _on_biology(variable: str, pairs: Pairs) -> list[str]:
    said = []
    if risen := [name for name in _risen(pairs) if pairs[name][1].p_value <= thresholds.SIGNIFICANT]:
        said.append(
            f"The R2 of '{variable}' rose by {', '.join(risen)}. R2 is a share of all the variation, so it rises "
            "when batch variation is taken away. That does not show that the effect itself grew, or was kept whole."
        )
    real = [name for name, (before, _) in pairs.items() if before.p_value <= thresholds.SIGNIFICANT]
    if fallen := [name for name in real if pairs[name][1].r2 < thresholds.BIOLOGY_KEPT * pairs[name][0].r2]:
        said.append(
            f"The R2 of '{variable}' fell {_changes(pairs, fallen)}: either part of its effect was removed, or noise "
            "was added. Whatever the verdict, an analysis by that measure will see less of it."
        )
    return said


def _risen(pairs: Pairs) -> list[str]:
    return [name for name, (before, after) in pairs.items() if after.r2 > _VISIBLE_RISE * max(before.r2, 0)]


def _changes(pairs: Pairs, names: list[str]) -> str:
    return ", ".join(f"by {name} ({pairs[name][0].r2:.3f} to {pairs[name][1].r2:.3f})" for name in names)

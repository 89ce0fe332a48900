"""The figures and tables of a `Variation`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.variation import Key, Variation, explained
from q2_batchcorrect.assess.variation_remarks import remarks
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.metrics.permanova import Permanova, principal_coordinates
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.labels import file_stems
from q2_batchcorrect.report.parts import Numbers, Part, Plot
from q2_batchcorrect.stats.variables import Variable

_MOST_FURTHER = 2  # Batch columns in a figure, besides the first. The table has them all.


def variation_parts(variation: Variation) -> list[Part]:
    columns: dict[tuple[str, str], dict[str, float]] = {}
    for variable, tests in variation.adjusted.items():
        for (table, name), test in tests.items():
            label = f" {table}" if len(variation.tables) > 1 else ""
            own = {f"R2{label}": test.r2, f"p{label}": test.p_value, f"chance{label}": test.chance}
            own[f"R2 alone{label}"] = variation.alone[variable][table, name].r2
            columns.setdefault((variable, name), {}).update(own)
    frame = pd.DataFrame([{"variable": key[0], "distance": key[1], **own} for key, own in columns.items()])
    if frame.empty:
        return []
    shown = {each.name: variation.adjusted[each.name] for each in _shown(variation) if each.name in variation.adjusted}
    panels = {name: _by_distance(variation, tests, "r2") for name, tests in shown.items()}
    chance = {name: _by_distance(variation, tests, "chance").iloc[:, -1] for name, tests in shown.items()}
    draw = partial(figures.bars, panels=panels, label="Share of variation explained (R2)", marks=chance)
    meaning = (
        "R2 is the share of the variation between samples that a variable explains, given the other variables "
        "(PERMANOVA). Chance is the R2 of shuffled labels. All panels have one scale."
    )
    plots: list[Part] = [Plot("variation", draw, meaning)] if panels else []
    caption = "Every variable's test. 'R2 alone' leaves the other variables out of account."
    return [*plots, *remarks(variation), Numbers("permanova", frame, caption, most_rows=21)]


def ordination_plots(variation: Variation, axis: str) -> list[Part]:
    names = [name for name in variation.distances if name != SHARED]
    has_hollow = any(each.is_numeric and each.n_gaps for each in variation.shown)
    key = "Ellipses hold 95% of a group." + (" Hollow points have no value." if has_hollow else "")
    captions = {name: f"{explained(name)}. {key}" for name in names}
    if _manhattan_repeats(variation):
        names.remove("Manhattan")
        captions["Bray-Curtis"] += " Manhattan distance gives the same picture."
    return [
        Plot(f"ordination-{stem}", _ordination(variation, name, axis), captions[name])
        for name, stem in zip(names, file_stems(names), strict=True)
    ]


def _manhattan_repeats(variation: Variation) -> bool:
    """Where samples have equal totals, it is a multiple of Bray-Curtis."""
    if not {"Manhattan", "Bray-Curtis"} <= set(variation.distances):
        return False
    for table in variation.tables:
        first, second = (variation.inners[table, name].diagonal() for name in ("Manhattan", "Bray-Curtis"))
        if not np.allclose(first * second.sum(), second * first.sum(), rtol=1e-5, atol=0):
            return False
    return True


def _shown(variation: Variation) -> list[Variable]:
    """With the further batch columns after the first."""
    batch, *biology = variation.shown
    further = [each for each in variation.batch_columns if each.name != batch.name]
    return list({each.name: each for each in (batch, *further[:_MOST_FURTHER], *biology)}.values())


def _ordination(variation: Variation, name: str, axis: str) -> Callable[[Any], None]:
    return partial(
        figures.ordination,
        panels={table: principal_coordinates(variation.inners[table, name]) for table in variation.tables},
        variables=_shown(variation),
        axis=axis,
        sample_ids=variation.sampling.ids,
        title=explained(name),
    )


def _by_distance(variation: Variation, tests: dict[Key, Permanova], attribute: str) -> pd.DataFrame:
    values = [[getattr(tests[table, name], attribute) for table in variation.tables] for name in variation.distances]
    return pd.DataFrame(values, variation.distances, variation.tables)

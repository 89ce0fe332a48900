"""The figures and tables of a `Variation`."""

from functools import partial
from typing import Any

import pandas as pd

from q2_batchcorrect.assess.variation import Key, Variation, explained
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.metrics.permanova import Permanova, principal_coordinates
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Numbers, Part, Plot


def variation_parts(variation: Variation) -> list[Part]:
    columns: dict[tuple[str, str], dict[str, float]] = {}
    for variable, tests in variation.adjusted.items():
        for (table, name), test in tests.items():
            label = f" {table}" if len(variation.tables) > 1 else ""
            own = {f"R2{label}": test.r2, f"p{label}": test.p_value, f"chance{label}": test.chance}
            own[f"R2 alone{label}"] = variation.alone[variable][table, name].r2
            columns.setdefault((variable, name), {}).update(own)
    frame = pd.DataFrame([{"variable": key[0], "distance": key[1], **own} for key, own in columns.items()])
    shown = {each.name: variation.adjusted[each.name] for each in variation.shown if each.name in variation.adjusted}
    panels = {name: _by_distance(variation, tests, "r2") for name, tests in shown.items()}
    chance = {name: _by_distance(variation, tests, "chance").iloc[:, -1] for name, tests in shown.items()}
    draw = partial(figures.bars, panels=panels, label="Share of variation explained (R2)", marks=chance)
    caption = "PERMANOVA of each variable, adjusted for the others. Chance is the R2 of shuffled labels."
    return [Plot("variation", draw, caption), Numbers("permanova", frame, caption, most_rows=21)] if panels else []


def ordination_plots(variation: Variation, axis: str) -> list[Part]:
    return [
        Plot(
            f"ordination-{number}",
            partial(_draw_ordination, variation, name=name, axis=axis),
            f"{explained(name)}. Ellipses hold 95% of a group.",
        )
        for number, name in enumerate((name for name in variation.distances if name != SHARED), start=1)
    ]


def _draw_ordination(variation: Variation, figure: Any, name: str, axis: str) -> None:
    panels = {table: principal_coordinates(variation.inners[table, name]) for table in variation.tables}
    figures.ordination(figure, panels, variation.shown, axis)


def _by_distance(variation: Variation, tests: dict[Key, Permanova], attribute: str) -> pd.DataFrame:
    values = [[getattr(tests[table, name], attribute) for table in variation.tables] for name in variation.distances]
    return pd.DataFrame(values, variation.distances, variation.tables)

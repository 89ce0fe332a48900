"""The figures of a survey of the metadata's columns."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.variation import explained
from q2_batchcorrect.design.every_column import Column
from q2_batchcorrect.metrics.permanova import principal_coordinates
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.labels import file_stems, short_names
from q2_batchcorrect.report.parts import Plot

_MOST_SHOWN = 20
_MOST_COLOURED = 3


def ranking_plot(ranking: pd.DataFrame) -> Plot:
    shown = ranking[["alone", "given the others"]].head(_MOST_SHOWN)
    draw = partial(figures.bars, panels={"": shown}, label="Share of variation explained, above chance")
    caption = (
        "What each column explains alone, and what is left to it once the other columns have had their share. A "
        "column has no share of its own (n/a) if the others, or the gaps in them, determine it."
    )
    return Plot("columns", draw, caption)


def overlap_plot(overlaps: pd.DataFrame) -> Plot:
    caption = "How much of each row's column is known from each other column. At 1, their effects cannot be told apart."
    return Plot("overlaps", partial(_draw_overlaps, overlaps.iloc[:_MOST_SHOWN, :_MOST_SHOWN]), caption)


def _draw_overlaps(overlaps: pd.DataFrame, figure: Any) -> None:
    figure.set_size_inches(figures.WIDTH, 2 + 0.25 * len(overlaps))
    axes = figure.subplots()
    shading = axes.imshow(overlaps.to_numpy(), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(shading, label="Share known")
    names = short_names(overlaps.index)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    axes.set_yticks(range(len(names)), names)


def ordinations(inners: dict[str, np.ndarray], ranked: list[Column], ids: pd.Index, axis: str) -> list[Plot]:
    variables = [column.variable.spread_over(column.known) for column in ranked[:_MOST_COLOURED]]
    plots = []
    for (name, inner), stem in zip(inners.items(), file_stems(list(inners)), strict=True):
        panels = {"raw": principal_coordinates(inner)}
        draw = partial(
            figures.ordination, panels=panels, variables=variables, axis=axis, sample_ids=ids, title=explained(name)
        )
        plots.append(Plot(f"ordination-{stem}", draw, f"{explained(name)}, by the leading columns."))
    return plots

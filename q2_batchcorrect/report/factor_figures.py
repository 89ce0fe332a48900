"""Figures of hidden factors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from q2_batchcorrect.report.figures import WIDTH
from q2_batchcorrect.report.hover import name_points
from q2_batchcorrect.report.labels import short, short_names
from q2_batchcorrect.report.palette import COLOURS, GREY
from q2_batchcorrect.report.points import dots, dots_by_group, point_area
from q2_batchcorrect.stats.variables import Variable

_MOST_TICKS = 20


def scree(figure: Any, shares: np.ndarray, limit: float) -> None:
    figure.set_size_inches(WIDTH, 2.6)
    axes = figure.subplots()
    axes.bar(np.arange(len(shares)) + 1, 100 * shares, color=[COLOURS[0] if each > limit else GREY for each in shares])
    axes.axhline(100 * limit, color="black", linestyle="dashed", linewidth=1)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Pattern", ylabel="Variation (%)", xlim=(0.3, len(shares) + 0.7))


def against_columns(figure: Any, panels: dict[str, tuple[Variable, np.ndarray, Sequence[str]]]) -> None:
    """A panel for each factor: a column, the factor's values and the samples' IDs."""
    n_rows = -(-len(panels) // 2)
    figure.set_size_inches(WIDTH, 3.2 * n_rows)
    for place, (name, (column, values, ids)) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(n_rows, min(2, len(panels)), place)
        area = point_area(len(values))
        if column.levels is None:
            across = column.values
            dots(axes, across, values, area, color=COLOURS[0], alpha=0.75)
        else:
            across = column.values + np.random.default_rng(0).uniform(-0.3, 0.3, len(values))
            dots_by_group(axes, across, values, column, area)
            step = -(-len(column.levels) // _MOST_TICKS)
            names = short_names(column.levels, 14)[::step]
            axes.set_xticks(np.arange(len(column.levels))[::step], names, rotation=30, ha="right", fontsize=8)
        name_points(axes, across, values, ids)
        axes.set(xlabel=short(column.name, 50), ylabel=name)

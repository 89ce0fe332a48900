"""Figures of blanks and mock communities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.report.figures import WIDTH
from q2_batchcorrect.report.hover import name_points
from q2_batchcorrect.report.labels import short, short_names
from q2_batchcorrect.report.palette import COLOURS, GREY, colours
from q2_batchcorrect.report.points import dots, point_area, side_legend
from q2_batchcorrect.stats.variables import Variable

_MOST_TICKS = 40


def in_blanks(
    figure: Any, panels: dict[str, np.ndarray], batch: Variable, ids: Sequence[str], is_blank: np.ndarray
) -> None:
    """A panel for each feature's shares, with each batch's samples and blanks side by side."""
    figure.set_size_inches(WIDTH, 1.0 + 1.5 * len(panels))
    grid = figure.subplots(len(panels), 1, squeeze=False, sharex=True)[:, 0]
    jitter = np.random.default_rng(0).uniform(-0.12, 0.12, len(ids))
    across = batch.values + np.where(is_blank, 0.18, -0.18) + jitter
    for axes, (title, shares) in zip(grid, panels.items(), strict=True):
        lowest = int(np.floor(np.log10(shares[shares > 0].min())))
        shown = np.log10(np.maximum(shares, 10.0 ** (lowest - 1)))
        marks = [
            dots(axes, across[~is_blank], shown[~is_blank], point_area(len(ids)), color=COLOURS[0], alpha=0.7),
            dots(axes, across[is_blank], shown[is_blank], 40, "^", color=COLOURS[5], alpha=0.8),
        ]
        name_points(axes, across, shown, ids)
        powers = range(0, lowest - 1, -1 if lowest > -5 else -2)
        axes.set_yticks([*powers, lowest - 1], [*(f"{100 * 10.0**power:g}%" for power in powers), "none"])
        axes.set_title(short(title, 100), fontsize=9)
    side_legend(grid[0], marks, ["sample", "blank"])
    _label_places(grid[-1], (batch.levels or ())[: batch.values.max() + 1])
    figure.supylabel("Share of reads", fontsize=9)


def compositions(figure: Any, shares: pd.DataFrame) -> None:
    """A stacked bar for each row. The last column is the remainder."""
    figure.set_size_inches(WIDTH, 3.8)
    axes = figure.subplots()
    values = shares.to_numpy(float)
    bottoms = values.cumsum(axis=1) - values
    shades = [*colours(shares.shape[1] - 1), GREY]
    places = np.arange(len(shares))
    marks = [axes.bar(places, values[:, at], 0.8, bottoms[:, at], color=shade) for at, shade in enumerate(shades)]
    axes.set(ylabel="Share of reads", ylim=(0, 1))
    _label_places(axes, list(shares.index))
    side_legend(axes, marks[::-1], list(shares.columns)[::-1])


def _label_places(axes: Any, labels: Sequence[str]) -> None:
    step = -(-len(labels) // _MOST_TICKS)
    slant = {"rotation": 90, "fontsize": 7} if len(labels) > 12 else {"rotation": 30, "ha": "right", "fontsize": 8}
    axes.set_xticks(range(0, len(labels), step), short_names(labels, 24)[::step], **slant)

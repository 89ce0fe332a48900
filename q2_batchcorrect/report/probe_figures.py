"""Figures for methylation."""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.report.figures import WIDTH
from q2_batchcorrect.report.labels import short, short_names
from q2_batchcorrect.report.palette import COLOURS, GREY

_BINS = 50
_MOST_TICKS = 24


def shifts(figure: Any, table: pd.DataFrame) -> None:
    """How far probes moved, and where on the scale of betas. `table` has a row for each."""
    figure.set_size_inches(WIDTH, 3.2)
    counts, by_level = figure.subplots(1, 2)
    edges = np.linspace(0, max(table["largest shift"].max(), 0.01), _BINS + 1)
    counts.hist(table["largest shift"], edges, color=GREY, label="largest, in any sample")
    counts.hist(table["mean shift"], edges, color=COLOURS[0], alpha=0.7, label="mean over samples")
    counts.set(xlabel="Shift in beta value", ylabel="Probes")
    counts.legend(frameon=False, fontsize=8)
    by_level.scatter(table["mean beta"], table["mean shift"], s=4, color=COLOURS[0], alpha=0.3, rasterized=True)
    by_level.set(xlabel="Mean beta value, raw", ylabel="Mean shift in beta value", xlim=(0, 1))


def layout(figure: Any, rows: dict[str, dict[str, pd.DataFrame]]) -> None:
    """A row for each measure and a panel for each table, whose frame is positions by chips. A row has one scale."""
    first = next(iter(rows.values()))
    grid_of_samples = next(iter(first.values()))
    figure.set_size_inches(WIDTH, 1.2 + len(rows) * (0.6 + 0.17 * min(len(grid_of_samples), _MOST_TICKS)))
    grid = figure.subplots(len(rows), len(first), squeeze=False, sharex=True, sharey=True)
    for panels, (measure, frames) in zip(grid, rows.items(), strict=True):
        values = np.array([frame.to_numpy(float) for frame in frames.values()])
        for axes, table, own in zip(panels, frames, values, strict=True):
            shading = axes.imshow(own, cmap="cividis", aspect="auto", vmin=np.nanmin(values), vmax=np.nanmax(values))
            axes.set_title(f"{measure}: {table}", fontsize=9)
            axes.grid(False)
        figure.colorbar(shading, ax=panels[-1])
        panels[0].set_yticks(*_ticks(grid_of_samples.index), fontsize=7)
        panels[0].set_ylabel(short(str(grid_of_samples.index.name), 24))
    for axes in grid[-1]:
        axes.set_xticks(*_ticks(grid_of_samples.columns), rotation=90, fontsize=7)
        axes.set_xlabel(short(str(grid_of_samples.columns.name), 40))


def _ticks(labels: pd.Index) -> tuple[range, list[str]]:
    step = -(-len(labels) // _MOST_TICKS)
    return range(0, len(labels), step), short_names(labels, 18)[::step]

"""Each function fills a matplotlib Figure from arrays. None imports pyplot, so none needs a display."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from q2_batchcorrect.report.hover import name_points
from q2_batchcorrect.report.labels import short, short_names
from q2_batchcorrect.report.palette import COLOURS, GREY, colour, colours
from q2_batchcorrect.report.points import clouds, dots_in_columns, point_area, side_legend
from q2_batchcorrect.stats.variables import NO_VALUE, Variable

WIDTH = 10.0
_MOST_TICKS = 40
_MOST_BAR_VALUES = 60  # In one panel.
_LEAST_WRITTEN = 1e-4


def ordination(
    figure: Any,
    panels: dict[str, tuple[np.ndarray, np.ndarray]],
    variables: Sequence[Variable],
    axis: str,
    sample_ids: Sequence[str] | None = None,
    title: str = "",
) -> None:
    """A row for each variable, and a panel for each table's coordinates and shares of variation."""
    figure.set_size_inches(WIDTH, 3.3 * len(variables) + (0.25 if title else 0))
    _lay_out_in_one_pass(figure)
    if title:
        figure.suptitle(short(title, 110), y=0.997, fontsize=11)
    grid = figure.subplots(len(variables), len(panels), squeeze=False)
    headings = short_names([variable.name for variable in variables])
    coloured = [variable.with_gaps_as_group() for variable in variables]
    for row, variable, heading in zip(grid, coloured, headings, strict=True):
        for axes, (name, (points, shares)) in zip(row, panels.items(), strict=True):
            marks = clouds(axes, points, variable)
            axes.set(title=f"{name.capitalize()}, by {heading}", xticks=[], yticks=[])
            axes.set(xlabel=f"{axis} 1 ({shares[0]:.0%})", ylabel=f"{axis} 2 ({shares[1]:.0%})")
            if sample_ids is not None:
                name_points(axes, points[:, 0], points[:, 1], _with_labels(sample_ids, variable))
        if variable.is_numeric:
            figure.colorbar(marks[0], ax=row[-1], label=heading)
        else:
            side_legend(row[-1], marks, variable.levels or ())


def _lay_out_in_one_pass(figure: Any) -> None:
    """The usual layout measures everything twice, which an even grid does not need."""
    figure.set_layout_engine("tight", pad=0.6)


def _with_labels(sample_ids: Sequence[str], variable: Variable) -> list[str]:
    labels = [f"{value:g}" for value in variable.values] if variable.is_numeric else variable.labels
    labels = np.where(variable.known, labels, NO_VALUE.strip("()"))
    return [f"{sample} ({label})" for sample, label in zip(sample_ids, labels, strict=True)]


def by_batch(
    figure: Any,
    rows: Sequence[dict[str, np.ndarray]],
    batch: Variable,
    label: str,
    log: bool,
    shared: bool = True,
    sample_ids: Sequence[str] | None = None,
) -> None:
    """Each sample's value above its batch, with the batch's median. Each row maps panel titles to values."""
    levels = np.arange(len(batch.sizes))
    names = short_names(batch.levels or (), 18)
    figure.set_size_inches(WIDTH, 1.3 + 1.7 * len(rows))
    _lay_out_in_one_pass(figure)
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, sharey="row" if shared else False)
    across = batch.values + np.random.default_rng(0).uniform(-0.3, 0.3, len(batch.values))
    point_names = None if sample_ids is None else _with_labels(sample_ids, batch)
    for panels, row in zip(grid, rows, strict=True):
        seen = np.concatenate([values[values > 0] for values in row.values()])
        floor = seen.min() / 3 if log and len(seen) else 1e-3
        for axes, (title, values) in zip(panels, row.items(), strict=True):
            shown = np.log10(np.maximum(values, floor)) if log else values
            dots_in_columns(axes, across, shown, batch, 0.8 * point_area(len(across)))
            if point_names:
                name_points(axes, across, shown, point_names)
            medians = pd.Series(shown).groupby(batch.values).median().dropna()
            _level_marks(axes, medians.index.to_numpy(), medians.to_numpy())
            axes.set_xlim(-0.6, len(levels) - 0.4)
            axes.set_title(short(title, 130 // len(row)), fontsize=9)
            axes.yaxis.get_major_locator().set_params(nbins=4, integer=log)
            if log:
                axes.yaxis.set_major_formatter(lambda power, _: f"{float(f'{10**power:.2g}'):,.12g}")
    labelled = levels[:: -(-len(levels) // _MOST_TICKS)]
    slant = {"rotation": 90, "fontsize": 7} if len(levels) > 12 else {"rotation": 30, "ha": "right", "fontsize": 8}
    for axes in grid[:-1].flat:
        axes.set_xticks([])
    for axes in grid[-1]:
        axes.set_xticks(labelled, [names[level] for level in labelled], **slant)
    figure.supylabel(label, x=0.003, fontsize=9)


def _level_marks(axes: Any, places: np.ndarray, heights: np.ndarray) -> None:
    """One line with breaks, which draws much faster than a line for each."""
    across = places[:, None] + [-0.4, 0.4, np.nan]
    axes.plot(across.ravel(), heights.repeat(3), color="black", linewidth=1.3, solid_capstyle="butt", zorder=3)


def bars(figure: Any, panels: dict[str, pd.DataFrame], label: str, marks: dict[str, pd.Series] | None = None) -> None:
    """A panel for each frame, a group of bars for each row, and optional marks for the chance level.

    Panels under one `label` measure one thing, and so have one scale.
    """
    first = next(iter(panels.values()))
    figure.set_size_inches(WIDTH, 1.3 + 0.2 * len(first) * (first.shape[1] + 0.5))
    grid = figure.subplots(1, len(panels), squeeze=False, sharex=bool(label), sharey=True)[0]
    headings = short_names(list(panels), min(50, 100 // len(panels)))
    for axes, heading, (title, frame) in zip(grid, headings, panels.items(), strict=True):
        places, thickness = np.arange(len(frame)), 0.8 / frame.shape[1]
        shades = [GREY, *colours(frame.shape[1])] if frame.shape[1] > 1 else COLOURS
        for index, (name, values) in enumerate(frame.items()):
            offsets = places - 0.4 + (index + 0.5) * thickness
            axes.barh(offsets, values.fillna(0), thickness, color=shades[index], label=str(name))
            if frame.size <= _MOST_BAR_VALUES:
                _write_values(axes, values.to_numpy(float), offsets, marks[title].to_numpy(float) if marks else 0.0)
        if marks:
            _uprights(axes, marks[title], places, 0.45, color="black", linewidth=1.3, label="chance")
        axes.set(title=heading, xlabel=label)
        axes.margins(x=0.15)
    grid[0].set_yticks(np.arange(len(first)), short_names(first.index, 36))
    grid[0].invert_yaxis()
    if marks or first.shape[1] > 1:
        side_legend(grid[-1], *grid[-1].get_legend_handles_labels())


def _uprights(axes: Any, values: ArrayLike, places: ArrayLike, reach: float, **style: Any) -> Any:
    """A short upright line at each value that is known."""
    across, up = (np.array(each, float, ndmin=1) for each in (values, places))
    known = np.isfinite(across)
    return axes.vlines(across[known], up[known] - reach, up[known] + reach, **style)


def _write_values(axes: Any, values: np.ndarray, places: np.ndarray, marks: np.ndarray | float) -> None:
    """Past each bar and its mark, so that a bar too short to see can still be read."""
    for value, place, end in zip(values, places, np.fmax(np.fmax(values, marks), 0), strict=True):
        digits = ".2g" if abs(value) < 0.1 else ".2f" if abs(value) < 100 else ",.0f"
        text = "n/a" if np.isnan(value) else format(0 if abs(value) < _LEAST_WRITTEN else value, digits)
        axes.text(end, place, f" {text}", va="center", fontsize=7.5, in_layout=False)


def draws(
    figure: Any,
    groups: dict[str, np.ndarray],
    limits: dict[str, float],
    label: str,
    point: str = "one shuffle",
    limit_name: str = "limit for the mean",
) -> None:
    """Each group's values and their mean, against that group's limit."""
    figure.set_size_inches(WIDTH, 1.1 + 0.5 * len(groups))
    axes = figure.subplots()
    for place, (name, values) in enumerate(groups.items()):
        points = axes.scatter(values, place + np.linspace(-0.2, 0.2, len(values)), s=16, color=COLOURS[0], alpha=0.7)
        mean = _uprights(axes, pd.Series(values).mean(), place, 0.35, color="black", linewidth=2)
        limit = _uprights(axes, limits.get(name, np.nan), place, 0.45, color=COLOURS[5], linestyle="dashed")
    axes.set_yticks(range(len(groups)), short_names(groups, 48))
    axes.set_xlabel(label)
    axes.invert_yaxis()
    side_legend(axes, [points, mean, limit], [point, "mean", limit_name])


def heat(figure: Any, frame: pd.DataFrame, label: str) -> None:
    """A grid of scores, with a dot on each column's lowest."""
    figure.set_size_inches(WIDTH, 1.2 + 0.25 * len(frame))
    axes = figure.subplots()
    scores = frame.to_numpy(float)
    # A few poor scores would otherwise leave all the good ones the same shade.
    shading = axes.imshow(scores, cmap="cividis", aspect="auto", vmax=np.nanpercentile(scores, 90))
    figure.colorbar(shading, label=label, extend="max")
    axes.scatter(
        range(frame.shape[1]), frame.fillna(np.inf).to_numpy().argmin(axis=0), color="white", edgecolor="black"
    )
    axes.set_xticks(range(frame.shape[1]), frame.columns)
    axes.set_yticks(range(len(frame)), frame.index)
    axes.set_xlabel(str(frame.columns.name).capitalize())


def lines(figure: Any, panels: dict[str, pd.DataFrame], across: str, up: str, shared: bool = True) -> None:
    """A panel for each frame, and a line for each of its columns."""
    figure.set_size_inches(WIDTH, 3.2)
    grid, dashes = figure.subplots(1, len(panels), squeeze=False, sharey=shared)[0], ("-", "--", ":", "-.")
    for axes, (title, frame) in zip(grid, panels.items(), strict=True):
        marks = []
        for index, (_, values) in enumerate(frame.items()):
            dash = dashes[index // len(COLOURS) % len(dashes)]
            marks += axes.plot(values.index, values, color=colour(index), linestyle=dash, linewidth=1.1)
        axes.set(title=title, xlabel=across)
    grid[0].set_ylabel(up)
    if len(marks) > 1:
        side_legend(grid[-1], marks, list(frame.columns))

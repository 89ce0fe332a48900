"""Each function fills a matplotlib Figure from arrays. None imports pyplot, so none needs a display."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.stats.variables import Variable

# Okabe and Ito's colour-blind-safe set. Past seven groups, the marker changes.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = "o^sDvPX*<>"
GREY = "#8A939C"
WIDTH = 10.0
_MOST_GROUPS = 70  # More than this cannot be told apart, and get no legend.
_MOST_ELLIPSES = 12


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def short(text: object, most: int = 28) -> str:
    """Cut from the middle, since long names tend to differ at their ends.

    >>> short("sequencing-run-2024-plate-07", 13)
    'sequen…ate-07'
    """
    text = " ".join(str(text).split())
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def ordination(
    figure: Any, panels: dict[str, tuple[np.ndarray, np.ndarray]], variables: Sequence[Variable], axis: str
) -> None:
    """A row for each variable, and a panel for each table's coordinates and shares of variation."""
    figure.set_size_inches(WIDTH, 3.3 * len(variables))
    for row, variable in zip(figure.subplots(len(variables), len(panels), squeeze=False), variables, strict=True):
        for axes, (name, (points, shares)) in zip(row, panels.items(), strict=True):
            marks = _scatter(axes, points, variable)
            axes.set(title=f"{name.capitalize()}, by {short(variable.name)}", xticks=[], yticks=[])
            axes.set(xlabel=f"{axis} 1 ({shares[0]:.0%})", ylabel=f"{axis} 2 ({shares[1]:.0%})")
        if variable.is_numeric:
            figure.colorbar(marks[0], ax=row[-1], label=short(variable.name))
        elif len(marks) <= _MOST_GROUPS:
            side_legend(row[-1], marks, variable.levels or ())


def side_legend(axes: Any, marks: Sequence[Any], labels: Sequence[str]) -> None:
    columns = -(-len(marks) // 16)
    names = [short(label, max(10, 34 // columns)) for label in labels]
    # A legend passes over labels that start with an underscore.
    names = [f" {name}" if name.startswith("_") else name for name in names]
    spacing = {"columnspacing": 0.5, "handletextpad": 0.3, "labelspacing": 0.3, "handlelength": 1.2}
    legend = axes.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1.03), ncol=columns, fontsize=8, **spacing)
    for mark in legend.get_lines():
        mark.set_markersize(5.5)


def _point_area(count: int) -> float:
    return float(np.clip(4000 / count, 6, 30))


def _dots(axes: Any, across: np.ndarray, up: np.ndarray, area: float, marker: str = "o", **style: Any) -> Any:
    """Points of one colour, which `plot` draws several times faster than `scatter`."""
    return axes.plot(across, up, linestyle="", marker=marker, markersize=area**0.5, markeredgewidth=0, **style)[0]


def _scatter(axes: Any, points: np.ndarray, variable: Variable) -> list[Any]:
    area = _point_area(len(points))
    if variable.is_numeric or len(variable.sizes) > _MOST_GROUPS:
        marks = [axes.scatter(*points.T, c=variable.values, cmap="cividis", s=area, alpha=0.75, linewidths=0)]
        return marks if variable.is_numeric else marks * len(variable.sizes)
    marks = []
    for level in range(len(variable.sizes)):
        own, marker = points[variable.values == level], MARKERS[level // len(COLOURS)]
        marks.append(_dots(axes, own[:, 0], own[:, 1], area, marker, color=colour(level), alpha=0.75))
        if len(own) > 3:
            faint = len(variable.sizes) > _MOST_ELLIPSES
            axes.plot(*_ellipse(own), color=colour(level), linewidth=0.5 if faint else 1.1, alpha=0.3 if faint else 0.9)
    return marks


def _ellipse(points: np.ndarray) -> np.ndarray:
    """The contour that holds 95% of a normal distribution fitted to the points."""
    variances, directions = np.linalg.eigh(np.cov(points.T))
    angles = np.linspace(0, 2 * np.pi, 80)
    radii = np.sqrt(-2 * np.log(0.05) * variances.clip(0))
    return points.mean(axis=0)[:, None] + directions * radii @ np.array([np.cos(angles), np.sin(angles)])


def by_batch(
    figure: Any, rows: Sequence[dict[str, np.ndarray]], batch: Variable, label: str, log: bool, shared: bool = True
) -> None:
    """Each sample's value above its batch, with the batch's median. Each row maps panel titles to values."""
    levels, names = np.arange(len(batch.sizes)), batch.levels or ()
    figure.set_size_inches(WIDTH, 1.3 + 1.7 * len(rows))
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, sharex=True, sharey="row" if shared else False)
    across = batch.values + np.random.default_rng(0).uniform(-0.3, 0.3, len(batch.values))
    shades = batch.values % len(COLOURS)
    for panels, row in zip(grid, rows, strict=True):
        seen = np.concatenate([values[values > 0] for values in row.values()])
        floor = seen.min() / 3 if log and len(seen) else 1e-3
        for axes, (title, values) in zip(panels, row.items(), strict=True):
            shown = np.log10(np.maximum(values, floor)) if log else values
            for shade in np.unique(shades):
                own = shades == shade
                _dots(axes, across[own], shown[own], 0.8 * _point_area(len(across)), color=colour(shade), alpha=0.6)
            medians = pd.Series(shown).groupby(batch.values).median()
            axes.hlines(medians, levels - 0.4, levels + 0.4, color="black", linewidth=1.3, zorder=3)
            axes.set_title(short(title, 130 // len(row)), fontsize=9)
            axes.yaxis.get_major_locator().set_params(nbins=4, integer=log)
            if log:
                axes.yaxis.set_major_formatter(lambda power, _: f"{float(f'{10**power:.2g}'):,.12g}")
    labelled = levels[:: -(-len(levels) // 40)]
    slant = {"rotation": 90, "fontsize": 7} if len(levels) > 12 else {"rotation": 30, "ha": "right", "fontsize": 8}
    for axes in grid[-1]:
        axes.set_xticks(labelled, [short(names[level], 18) for level in labelled], **slant)
    figure.supylabel(label, fontsize=9)


def bars(figure: Any, panels: dict[str, pd.DataFrame], label: str, marks: dict[str, pd.Series] | None = None) -> None:
    """A panel for each frame, a group of bars for each row, and optional marks for the chance level."""
    first = next(iter(panels.values()))
    figure.set_size_inches(WIDTH, 1.3 + 0.2 * len(first) * (first.shape[1] + 0.5))
    grid = figure.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for axes, (title, frame) in zip(grid, panels.items(), strict=True):
        places, thickness = np.arange(len(frame)), 0.8 / frame.shape[1]
        shades = [GREY, *COLOURS] if frame.shape[1] > 1 else COLOURS
        for index, (name, values) in enumerate(frame.items()):
            offsets = places - 0.4 + (index + 0.5) * thickness
            axes.barh(offsets, values.fillna(0), thickness, color=shades[index], label=str(name))
        if marks:
            axes.vlines(marks[title], places - 0.45, places + 0.45, color="black", linewidth=1.3, label="chance")
        axes.set(title=short(title, 50), xlabel=label)
    grid[0].set_yticks(np.arange(len(first)), [short(name, 36) for name in first.index])
    grid[0].invert_yaxis()
    if marks or first.shape[1] > 1:
        side_legend(grid[-1], *grid[-1].get_legend_handles_labels())


def draws(figure: Any, groups: dict[str, np.ndarray], limits: dict[str, float], label: str) -> None:
    """Each group's values and their mean, against that group's limit."""
    figure.set_size_inches(WIDTH, 1.1 + 0.5 * len(groups))
    axes = figure.subplots()
    for place, (name, values) in enumerate(groups.items()):
        points = axes.scatter(values, place + np.linspace(-0.2, 0.2, len(values)), s=16, color=COLOURS[0], alpha=0.7)
        mean = axes.vlines(np.nanmean(values), place - 0.35, place + 0.35, color="black", linewidth=2)
        limit = axes.vlines(limits.get(name, np.nan), place - 0.45, place + 0.45, color=COLOURS[5], linestyle="dashed")
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set_xlabel(label)
    axes.invert_yaxis()
    side_legend(axes, [points, mean, limit], ["one shuffle", "mean", "limit for the mean"])


def heat(figure: Any, frame: pd.DataFrame, label: str) -> None:
    """A grid of scores, with a dot on each column's lowest."""
    figure.set_size_inches(WIDTH, 1.2 + 0.25 * len(frame))
    axes = figure.subplots()
    figure.colorbar(axes.imshow(frame.to_numpy(float), cmap="cividis", aspect="auto"), label=label)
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
        marks = [
            axes.plot(
                values.index, values, color=colour(index), linestyle=dashes[index // len(COLOURS) % 4], linewidth=1.1
            )[0]
            for index, (_, values) in enumerate(frame.items())
        ]
        axes.set(title=title, xlabel=across)
    grid[0].set_ylabel(up)
    if 1 < len(marks) <= _MOST_GROUPS:
        side_legend(grid[-1], marks, list(frame.columns))

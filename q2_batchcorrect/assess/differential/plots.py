"""Volcano, forest and QQ plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.report.figures import WIDTH
from q2_batchcorrect.report.hover import name_points
from q2_batchcorrect.report.labels import short, short_names
from q2_batchcorrect.report.palette import COLOURS, GREY
from q2_batchcorrect.report.points import dots, point_area, side_legend

_LOWER, _HIGHER, _ALONE = COLOURS[0], COLOURS[5], COLOURS[1]
_SMALLEST_P = 1e-300
_Z = 1.96
_ACROSS = 3  # Panels in a row.
_MOST_BATCH_NAMES = 40
_GRID = 250
_QQ_TAIL = 300  # So many of the smallest p-values are all drawn, and as many again of the rest.


@dataclass(frozen=True)
class Forest:
    title: str
    effects: np.ndarray  # By batch.
    errors: np.ndarray
    row: pd.Series  # Of the effects table.


def _panels(figure: Any, count: int, height: float, **sharing: bool) -> list[Any]:
    across = min(count, _ACROSS)
    down = -(-count // across)
    figure.set_size_inches(WIDTH, 0.4 + height * down)
    figure.set_layout_engine("tight", pad=0.6, h_pad=1.4)
    grid = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for spare in grid[count:]:
        spare.set_visible(False)
    return grid[:count]


def _surprise(p_values: Any) -> np.ndarray:
    return -np.log10(np.maximum(np.asarray(p_values, float), _SMALLEST_P))


def uncovered(effects: np.ndarray, p_values: np.ndarray) -> np.ndarray:
    """The first point in each cell of a grid as fine as the dots, so that a crowded volcano keeps its shape.

    >>> uncovered(np.array([0, 1e-6, 1, 0]), np.array([0.5, 0.5, 0.5, 1e-9])).tolist()
    [0, 2, 3]
    """
    points = np.nan_to_num(np.c_[effects, _surprise(p_values)])
    spans = np.ptp(points, axis=0)
    cells = ((points - points.min(axis=0)) / np.where(spans > 0, spans, 1) * (_GRID - 1)).astype(int)
    return np.sort(np.unique(cells[:, 0] * _GRID + cells[:, 1], return_index=True)[1])


def volcano(figure: Any, panels: dict[str, pd.DataFrame], unit: str, rate: float) -> None:
    """A panel for each contrast's rows of the effects, which have a `name` too."""
    grid = _panels(figure, len(panels), 4.2 if len(panels) == 1 else 3.2, sharey=True)
    for axes, title, frame in zip(
        grid, short_names(panels, 110 // min(len(panels), _ACROSS)), panels.values(), strict=True
    ):
        effect = frame["effect"].to_numpy()
        height = _surprise(frame["p_value"])
        found = frame["q_value"].to_numpy() <= rate
        area = point_area(max(len(frame), 1))
        groups = ((~found, GREY), (found & (effect < 0), _LOWER), (found & (effect >= 0), _HIGHER))
        marks = [dots(axes, effect[own], height[own], area, color=shade, alpha=0.75) for own, shade in groups]
        name_points(axes, effect, height, frame["name"].tolist())
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set(title=title, xlabel=unit[0].upper() + unit[1:])
    for axes in grid[::_ACROSS]:
        axes.set_ylabel("-log10 p")
    side_legend(grid[min(len(grid), _ACROSS) - 1], marks, ["not found", "lower", "higher"])


def forests(figure: Any, panels: Sequence[Forest], batches: Sequence[str], unit: str) -> None:
    """Each batch's effect, then the effect in all batches and the random-effects estimate, with 95% intervals."""
    count = len(batches)
    grid = _panels(figure, len(panels), 0.9 + 0.17 * (min(count, _MOST_BATCH_NAMES) + 2), sharey=True)
    step = max(1, -(-count // _MOST_BATCH_NAMES))
    summaries = count + step * np.array([0.3, 1.3])
    for axes, panel in zip(grid, panels, strict=True):
        row = panel.row
        known = np.flatnonzero(np.isfinite(panel.effects) & np.isfinite(panel.errors))
        effects, margins = panel.effects[known], _Z * panel.errors[known]
        shades = [_ALONE if batches[place] == row["rests_on"] else _LOWER for place in known]
        axes.hlines(known, effects - margins, effects + margins, color=shades, linewidth=1.1)
        axes.scatter(effects, known, s=14, color=shades, marker="s")
        name_points(axes, effects, known, [batches[place] for place in known])
        pooled, margin = row["pooled_effect"], _Z * row["pooled_error"]
        lows, highs = [row["interval_low"], pooled - margin], [row["interval_high"], pooled + margin]
        axes.hlines(summaries, lows, highs, color="black", linewidth=1.5)
        axes.scatter([row["effect"], pooled], summaries, s=24, color="black", marker="D")
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_title(panel.title, fontsize=8.5)
        axes.tick_params(labelsize=8)
        axes.xaxis.get_major_locator().set_params(nbins=5)
    names = [*short_names(batches, 22)[::step], "All batches", "Random effects"]
    grid[0].set_yticks([*range(0, count, step), *summaries], names)
    grid[0].set_ylim(summaries[-1] + 0.8 * step, -0.8 * step)
    for axes in grid[-_ACROSS:]:
        axes.set_xlabel(short(unit[0].upper() + unit[1:], 40), fontsize=8.5)


def quantiles(figure: Any, real: dict[str, np.ndarray], shuffled: Sequence[np.ndarray]) -> None:
    """Observed against expected p-values, for each contrast and for each shuffle."""
    (axes,) = _panels(figure, 1, 3.8)
    marks = {}
    for p_values in shuffled:
        marks["shuffled labels"] = axes.plot(*_ranked(p_values), color=GREY, linewidth=0.7, alpha=0.6)[0]
    for place, (contrast, p_values) in enumerate(real.items()):
        marks[contrast] = dots(axes, *_ranked(p_values), 12, color=COLOURS[place % len(COLOURS)])
    marks["chance"] = axes.axline((0, 0), slope=1, color="black", linewidth=0.9, linestyle="dashed")
    axes.set(xlabel="Expected -log10 p", ylabel="Observed -log10 p")
    side_legend(axes, list(marks.values()), list(marks))


def _ranked(p_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(p_values[~np.isnan(p_values)])
    ranks = np.arange(min(len(ordered), _QQ_TAIL))
    if len(ordered) > _QQ_TAIL:
        ranks = np.union1d(ranks, np.geomspace(_QQ_TAIL, len(ordered) - 1, _QQ_TAIL).astype(int))
    return _surprise((ranks + 0.5) / max(len(ordered), 1)), _surprise(ordered[ranks])

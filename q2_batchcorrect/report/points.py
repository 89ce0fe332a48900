"""Points on axes, and their legend."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from q2_batchcorrect.report.labels import short_names
from q2_batchcorrect.report.palette import COLOURS, DISC, MARKERS, colour, colours
from q2_batchcorrect.stats.variables import Variable

MOST_GROUPS = 48  # More than this cannot be told apart, and get no legend.
_MOST_ELLIPSES = 12
_MOST_VECTOR_POINTS = 10_000  # More than this go into a PDF as a picture.
_LEGEND_ROWS = 16
_ALTERNATING = COLOURS[:2]


def side_legend(axes: Any, marks: Sequence[Any], labels: Sequence[str]) -> None:
    if len(labels) > MOST_GROUPS:
        remark = f"{len(labels):,} groups: too\nmany for a key"
        axes.text(1.02, 1, remark, transform=axes.transAxes, va="top", fontsize=8)
        return
    columns = -(-len(marks) // _LEGEND_ROWS)
    names = short_names(labels, max(14, 34 // columns))
    # A legend passes over labels that start with an underscore.
    names = [f" {name}" if name.startswith("_") else name for name in names]
    spacing = {"columnspacing": 0.5, "handletextpad": 0.3, "labelspacing": 0.3, "handlelength": 1.2}
    legend = axes.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1.03), ncol=columns, fontsize=8, **spacing)
    for mark in legend.get_lines():
        mark.set_markersize(5.5)


def point_area(count: int) -> float:
    return float(np.clip(4000 / count, 6, 30))


def dots(axes: Any, across: np.ndarray, up: np.ndarray, area: float, marker: Any = DISC, **style: Any) -> Any:
    """Points of one colour, which `plot` draws several times faster than `scatter`."""
    style |= {"linestyle": "", "markeredgewidth": 0, "rasterized": len(across) > _MOST_VECTOR_POINTS}
    return axes.plot(across, up, marker=marker, markersize=area**0.5, **style)[0]


def dots_by_group(axes: Any, across: np.ndarray, up: np.ndarray, group: Variable, area: float) -> list[Any]:
    """Returns a mark for each group, if they are few enough for a legend."""
    count = len(group.sizes)
    if count > MOST_GROUPS:
        axes.scatter(across, up, c=np.array(colours(count))[group.values], s=area, alpha=0.75, linewidths=0)
        return []
    marks = []
    for level in range(count):
        own = group.values == level
        marker = MARKERS[level % len(MARKERS)] if count > len(COLOURS) else DISC
        marks.append(dots(axes, across[own], up[own], area, marker, color=colour(level), alpha=0.75))
    return marks


def dots_in_columns(axes: Any, across: np.ndarray, up: np.ndarray, group: Variable, area: float) -> None:
    """Each group has its own place. Where they are too many to know by colour, colours need only part neighbours."""
    if len(group.sizes) <= MOST_GROUPS:
        dots_by_group(axes, across, up, group, area)
        return
    for turn, shade in enumerate(_ALTERNATING):
        own = group.values % len(_ALTERNATING) == turn
        dots(axes, across[own], up[own], area, color=shade, alpha=0.75)


def clouds(axes: Any, points: np.ndarray, variable: Variable) -> list[Any]:
    """Points shaded by a number, or in groups with their ellipses."""
    area = point_area(len(points))
    if variable.is_numeric:
        if variable.n_gaps:
            axes.scatter(*points[~variable.known].T, facecolors="none", edgecolors="grey", s=area, linewidths=0.4)
        return [axes.scatter(*points.T, c=variable.values, cmap="cividis", s=area, alpha=0.75, linewidths=0)]
    marks = dots_by_group(axes, points[:, 0], points[:, 1], variable, area)
    style = {"linewidth": 0.5, "alpha": 0.3} if len(marks) > _MOST_ELLIPSES else {"linewidth": 1.1, "alpha": 0.9}
    for level in range(len(marks)):
        own = points[variable.values == level]
        if len(own) > 3:
            axes.plot(*_ellipse(own), color=colour(level), **style)
    return marks


def _ellipse(points: np.ndarray) -> np.ndarray:
    """The contour that holds 95% of a normal distribution fitted to the points."""
    variances, directions = np.linalg.eigh(np.cov(points.T))
    angles = np.linspace(0, 2 * np.pi, 80)
    radii = np.sqrt(-2 * np.log(0.05) * variances.clip(0))
    return points.mean(axis=0)[:, None] + directions * radii @ np.array([np.cos(angles), np.sin(angles)])

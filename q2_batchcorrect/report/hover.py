"""Points that show their names under the pointer."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

MOST_NAMED = 12_000  # In one figure. Each adds some 70 bytes to the page.

_NAMED: WeakKeyDictionary[Any, list[tuple[np.ndarray, np.ndarray]]] = WeakKeyDictionary()  # By axes.


class Spot(NamedTuple):
    """In pixels, from the figure's top left corner."""

    x: int
    y: int
    name: str


def name_points(axes: Any, across: ArrayLike, up: ArrayLike, names: Sequence[object]) -> None:
    """Call it for points drawn on `axes`, in the same coordinates."""
    points = np.column_stack([np.asarray(across, float), np.asarray(up, float)])
    _NAMED.setdefault(axes, []).append((points, np.asarray(names, object)))


def spots(figure: Any) -> tuple[list[Spot], bool]:
    """Of a figure that has been drawn, and whether all are there. Of too many, the outermost are kept."""
    panels = [axes for axes in figure.axes if axes in _NAMED]
    found: list[Spot] = []
    complete = True
    for axes in panels:
        points, names = (np.concatenate(each) for each in zip(*_NAMED[axes], strict=True))
        pixels = axes.transData.transform(points)
        low, high = axes.bbox.padded(1).get_points()
        rows = np.flatnonzero(((pixels >= low) & (pixels <= high)).all(axis=1))
        most = MOST_NAMED // len(panels)
        if len(rows) > most:
            remoteness = np.linalg.norm((pixels[rows] - np.median(pixels[rows], axis=0)) / (high - low), axis=1)
            rows = rows[np.argsort(remoteness, kind="stable")[-most:]]
            complete = False
        across = pixels[rows, 0].round().astype(int).tolist()
        down = (figure.bbox.height - pixels[rows, 1]).round().astype(int).tolist()
        found += map(Spot, across, down, map(str, names[rows]))
    return found, complete

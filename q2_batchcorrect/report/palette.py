"""A colour for each group, however many there are."""

from functools import cache
from itertools import product

import numpy as np

# Okabe and Ito's colour-blind-safe set. Past seven groups no set is safe, so the markers differ too.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
DISC = (20, 0, 0)  # A polygon of 20 sides looks round, and goes into a PDF much faster than a circle.
MARKERS = (DISC, *"^sDvPX*<>")
GREY = "#8A939C"
_MOST_COLOURS = 512  # Then they repeat.
_LIGHTEST = 0.66  # Paler points vanish on white.
_LUMA = np.array([0.299, 0.587, 0.114])
# Lightness, red against green and yellow against blue, in which distance is roughly what the eye sees.
_OPPONENTS = np.array([1.3 * _LUMA, [0.7, -0.7, 0], [0.25, 0.25, -0.5]])


def colour(index: int) -> str:
    return COLOURS[index] if index < len(COLOURS) else _extended()[index % _MOST_COLOURS]


def colours(count: int) -> list[str]:
    return [colour(index) for index in range(count)]


@cache
def _extended() -> list[str]:
    """Each further colour is the one farthest from all before it, as Glasbey chose his."""
    candidates = np.array(list(product(range(15, 240, 22), repeat=3)))
    candidates = candidates[candidates @ _LUMA <= 255 * _LIGHTEST]
    seen = candidates @ _OPPONENTS.T
    chosen = list(COLOURS)
    nearest = np.full(len(candidates), np.inf)
    for index in range(_MOST_COLOURS):
        if index == len(chosen):
            chosen.append("#{:02X}{:02X}{:02X}".format(*candidates[nearest.argmax()]))
        latest = _OPPONENTS @ list(bytes.fromhex(chosen[index][1:]))
        nearest = np.minimum(nearest, ((seen - latest) ** 2).sum(axis=1))
    return chosen

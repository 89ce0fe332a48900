"""Which fonts draw a figure's text, and what is written where none can."""

import atexit
import re
import tempfile
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

USUAL = "DejaVu Sans"  # It comes with matplotlib.
_USUAL_FILE = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
_EXCERPT = "DejaVu Sans, Latin only"
_EXCERPT_CHARACTERS = frozenset([*map(chr, range(32, 127)), *"…\u2212²≤≥\u00d7"])


def characters(figure: Any) -> set[str]:
    return set("".join(text.get_text() for text in figure.findobj(Text))) - {"\n"}


def is_plain(text: set[str]) -> bool:
    return text <= _EXCERPT_CHARACTERS


@cache
def plain_family() -> str:
    """A small excerpt of the usual font. Each PDF cuts its own from the font, which for the whole one is slow."""
    from fontTools import subset

    options = subset.Options(hinting=True, notdef_outline=True, glyph_names=True, legacy_kern=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter = subset.Subsetter(options)
    cutter.populate(text="".join(_EXCERPT_CHARACTERS))
    folder = tempfile.TemporaryDirectory(prefix="batchcorrect-")
    atexit.register(folder.cleanup)
    path = Path(folder.name, _USUAL_FILE.name)
    with subset.load_font(_USUAL_FILE, options) as font:
        cutter.subset(font)
        font.save(path)
    entry = font_manager.FontEntry(fname=str(path), name=_EXCERPT, weight=400, size="scalable")
    font_manager.fontManager.ttflist.append(entry)
    return _EXCERPT


def families_for(text: set[str]) -> tuple[list[str], set[str]]:
    """The installed fonts that between them draw the text, and the characters that none has."""
    families = [USUAL]
    lacking = text - _drawn_by(str(_USUAL_FILE), text)
    upright = {each.name for each in font_manager.fontManager.ttflist if each.style == "normal" and each.weight == 400}
    # A last resort font has a box for every character.
    for family in sorted(name for name in upright if "lastresort" not in name.lower().replace(" ", "")):
        if not lacking:
            break
        drawn = _drawn_by(font_manager.findfont(font_manager.FontProperties(family=[family])), lacking)
        if drawn:
            families.append(family)
            lacking -= drawn
    return families, lacking


def _drawn_by(path: str, text: set[str]) -> set[str]:
    try:
        font = FT2Font(str(path))
    except (OSError, RuntimeError):  # A font that was removed, or that is damaged.
        return set()
    return {character for character in text if font.get_char_index(ord(character))}


def respell(figure: Any, lacking: set[str], spelling: Callable[[str], str]) -> dict[Text, str]:
    """Replace each run of lacking characters. Returns the texts that changed, with what they said."""
    runs = re.compile(f"[{re.escape(''.join(sorted(lacking)))}]+")

    def spelled(text: str) -> str:
        return runs.sub(lambda run: spelling(run[0]), text)

    changed = {text: text.get_text() for text in figure.findobj(Text) if runs.search(text.get_text())}
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if any(label in changed for tick in axis.majorTicks for label in (tick.label1, tick.label2)):
                # An axis writes its labels anew each time that it is drawn.
                places = axis.get_majorticklocs()
                axis.set_ticks(places, [spelled(name) for name in axis.get_major_formatter().format_ticks(places)])
    for text, said in changed.items():
        text.set_text(spelled(said))
    return changed


def as_wide_as(text: str) -> str:
    """Characters of the usual font that take about the same room."""
    return "".join("\u2014" if unicodedata.east_asian_width(character) in "WF" else "n" for character in text)

"""Names cut to fit a figure, or to name its file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix

_LONGEST_STEM = 60


def short(text: object, most: int = 28) -> str:
    """Cut from the middle, since long names tend to differ at their ends.

    >>> short("sequencing-run-2024-plate-07", 13)
    'sequen…ate-07'
    """
    text = " ".join(str(text).split())
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def short_names(texts: Iterable[object], most: int = 28) -> list[str]:
    """Cut so that names which differ still do.

    >>> short_names(["sequencing-centre-north-flowcell", "sequencing-centre-south-flowcell", "other"], 16)
    ['seq…north-flowc…', 'seq…south-flowc…', 'other']
    """
    whole = [str(text) for text in texts]
    cut = {name: short(name, most) for name in whole}
    for alike in _collisions(cut):
        cut |= _from_first_difference(alike, most)
    while collisions := _collisions(cut):
        for alike in collisions:
            cut |= {name: f"{cut[name]} #{number}" for number, name in enumerate(alike, start=1)}
    return [cut[name] for name in whole]


def _collisions(cut: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, text in cut.items():
        groups[text].append(name)
    return [names for names in groups.values() if len(names) > 1]


def _from_first_difference(names: list[str], most: int) -> dict[str, str]:
    """The start that the names share gives way, up to the word in which they part."""
    shared = commonprefix(names)  # noqa: RUF071  These are no paths.
    head = most // 5
    start = len(shared)
    while start > max(0, len(shared) - most // 3) and shared[start - 1].isalnum():
        start -= 1
    cut = {}
    for name in names:
        text = " ".join((f"{name[:head]}…{name[start:]}" if start > head + 1 else name).split())
        cut[name] = text if len(text) <= most else f"{text[: most - 1]}…"
    return cut


def file_stems(names: Iterable[str]) -> list[str]:
    """Safe in a file's name, and all different.

    >>> file_stems(["Weighted UniFrac", "../a", "A", "?"])
    ['weighted-unifrac', 'a', 'a-3', '4']
    """
    stems: list[str] = []
    for number, name in enumerate(names, start=1):
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:_LONGEST_STEM].strip("-") or str(number)
        while stem in stems:
            stem += f"-{number}"
        stems.append(stem)
    return stems

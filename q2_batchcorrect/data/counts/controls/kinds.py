"""Tell blanks from mock communities and from other excluded samples."""

import re
from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.data.counts.controls.libraries import Libraries
from q2_batchcorrect.errors import counted

BLANK = "blank"
MOCK = "mock"
OTHER = "other"
KINDS = (BLANK, MOCK, OTHER)

# The first that matches decides, so a 'failed blank' is neither and a 'mock extraction blank' is a blank.
_PLAIN_WORDS = (
    (OTHER, r"fail\w*|outliers?|duplicates?|withdrawn|swap\w*|low|shallow"),
    (BLANK, r"\w*blanks?\w*|blk|ntcs?|no ?template|neg(ative)? ?(c|ctrl|controls?)"),
    (MOCK, r"\w*mocks?\w*|zymo\w*|atcc|pos(itive)? ?(c|ctrl|controls?)"),
)
# These also name real specimens, such as the negatives of a test.
_LOOSE_WORDS = (
    (BLANK, r"neg|negatives?|nc|water|d*h ?2 ?o|kit\w*|buffer|pbs|reagents?|empty"),
    (MOCK, r"pos|positives?|pc|standards?"),
)
_NEARLY_EMPTY = 0.01  # These two are shares of the samples' median reads.
_SHALLOW = 0.2
_FOREIGN = 0.5  # Of the usual sample's overlap with the mean sample.
_ORDINARY = 0.8
_ALIKE = 0.7  # The overlap of one community with itself in another run.
_AS_FULL = 0.5  # Of the samples' median reads, and of their median features.
_MOST_COMPARED = 20


@dataclass(frozen=True)
class Yardstick:
    """What the study's own samples are like."""

    reads: float
    profile: np.ndarray
    overlap: float
    holds_counts: bool

    @classmethod
    def of(cls, samples: Libraries, holds_counts: bool) -> "Yardstick":
        profile = samples.mean_profile()
        return cls(float(np.median(samples.reads)), profile, float(np.median(samples.overlaps(profile))), holds_counts)


def read_kinds(value: str, libraries: Libraries, stated: str | None, usual: Yardstick) -> tuple[np.ndarray, str]:
    """The kind of each library that has this value, and how that was decided."""
    likeness = libraries.overlaps(usual.profile) / usual.overlap
    depth = libraries.reads / usual.reads
    are_ordinary = np.median(likeness) > _ORDINARY and np.median(depth) > _SHALLOW
    words = _PLAIN_WORDS if are_ordinary else _PLAIN_WORDS + _LOOSE_WORDS
    kind = stated or _named(value, words)
    if kind:
        kinds = np.full(len(libraries), kind, object)
        return kinds, f"'{value}' as {_tally(kinds)}, {'as stated' if stated else 'by the word'}"

    kinds = np.array([_named(name, _PLAIN_WORDS) for name in libraries.ids], object)
    basis = "the samples' IDs" if (kinds != "").all() else "the data" if (kinds == "").all() else "IDs and the data"
    if usual.holds_counts:
        kinds[(kinds == "") & ((depth < _NEARLY_EMPTY) | ((depth < _SHALLOW) & (likeness < _FOREIGN)))] = BLANK
    rest = kinds == ""
    kinds[rest] = MOCK if _are_one_community(libraries.take(rest), usual) else OTHER
    return kinds, f"'{value}' as {_tally(kinds)}, by {basis}"


def pass_for_samples(blanks: Libraries, samples: Libraries) -> np.ndarray:
    """The blanks that are as deep and as rich as a sample, and nearer to one than to any other blank.

    Such a one is probably a mislabelled specimen, whose own abundant features would be taken for contaminants.
    """
    is_deep = blanks.reads > _AS_FULL * np.median(samples.reads)
    is_rich = blanks.shares.getnnz(axis=1) > _AS_FULL * np.median(samples.shares.getnnz(axis=1))
    passes = is_deep & is_rich
    for row in np.flatnonzero(passes):
        profile = blanks.profile(row)
        passes[row] = samples.overlaps(profile).max() > np.delete(blanks.overlaps(profile), row).max(initial=0)
    return passes


def _named(text: str, words: tuple[tuple[str, str], ...]) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)|(?<=\d)(?=[a-zA-Z])|[\W_]+", " ", text).casefold()
    return next((kind for kind, pattern in words if re.search(rf"\b({pattern})\b", spaced)), "")


def _are_one_community(libraries: Libraries, usual: Yardstick) -> bool:
    """They must be more like each other than the study's samples are like their mean."""
    if len(libraries) < 2:
        return False
    rows = range(min(len(libraries), _MOST_COMPARED))
    nearest = [np.delete(libraries.overlaps(libraries.profile(row)), row).max() for row in rows]
    return bool(np.median(nearest) > max(_ALIKE, usual.overlap))


def _tally(kinds: np.ndarray) -> str:
    nouns = {BLANK: "blank", MOCK: "mock", OTHER: "other sample"}
    return " and ".join(counted((kinds == kind).sum(), noun) for kind, noun in nouns.items() if kind in kinds)

"""Features that a batch's blanks explain.

Reads leak into a blank from the run as a whole and from the wells beside it, in the proportions that they have there.
So a feature is named only if its odds in the blanks are well above its odds in any library that could have leaked.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

from q2_batchcorrect.data.counts.controls.libraries import Libraries
from q2_batchcorrect.errors import counted
from q2_batchcorrect.stats.shares import sample_totals

EXCESS = 2.0  # Times what leaking would give.
CHANCE = 0.01  # Of naming any feature of a batch for reads that fell at random.
_NEIGHBOURS = 3  # The libraries that may have leaked into one blank.
_FEWEST_READS = 10  # Of a feature in its batch's blanks; and of a blank, to count against a feature that it lacks.
_PLAINLY_THERE = 20  # Reads in one blank.
_SEVERAL = 3  # So many blanks, if they are this part of a batch's, may share a kit or a plate that the rest do not.
_PART = 0.2
_COMMON = 0.5  # On the word of one blank, a feature must be in this share of the batch's samples.


class Evidence(NamedTuple):
    """For one feature in one batch."""

    feature: str
    batch: str | None  # None for blanks that belong to no batch.
    blanks_with_it: int
    blanks: int
    share_of_blanks: float  # The mean of the blanks that have it.
    share_of_samples: float
    samples_with_it: int
    samples: int

    def __str__(self) -> str:
        place = "with no batch" if self.batch is None else f"of batch '{self.batch}'"
        return (
            f"in {self.blanks_with_it} of {counted(self.blanks, 'blank')} {place}, at "
            f"{percent(self.share_of_blanks)} of their reads against {percent(self.share_of_samples)} in the samples"
        )


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"


def explained(
    blanks: Libraries, samples: Libraries, sources: Libraries, background: np.ndarray, holds_counts: bool
) -> np.ndarray:
    """The features that these blanks explain in these samples.

    `sources` are the batch's libraries other than blanks, and `background` is the whole study's mean profile.
    """
    n_features = len(background)
    blanks = blanks.take(blanks.reads > 0)
    if not len(blanks):
        return np.zeros(0, int)
    seen = np.unique(blanks.shares.indices)
    reads = blanks.shares[:, seen].toarray() * blanks.reads[:, None]
    reads = reads.round() if holds_counts else reads
    expected = EXCESS * _leaked_reads(reads, blanks, sources, background, seen)

    has_it = (reads > expected) & (reads > (1 if holds_counts else 0))
    n_with = has_it.sum(axis=0)
    found = (reads * has_it).sum(axis=0)
    is_beyond_chance = gammainc(found.clip(1), (expected * has_it).sum(axis=0)) < CHANCE / n_features
    n_without = (~has_it & (blanks.reads >= _FEWEST_READS)[:, None]).sum(axis=0)
    prevalence = samples.shares[:, seen].getnnz(axis=0) / len(samples)
    repeated = (n_with > 1) & (found >= (_FEWEST_READS if holds_counts else len(blanks))) & (prevalence > 0)
    lone = (n_with == 1) & (found >= _PLAINLY_THERE) & (prevalence >= _COMMON)
    n_plain = (has_it & (reads >= _PLAINLY_THERE)).sum(axis=0)
    is_widespread = (n_with >= n_without) | (n_plain >= np.maximum(_SEVERAL, _PART * (n_with + n_without)))
    return seen[is_beyond_chance & is_widespread & (repeated | lone)]


def _leaked_reads(
    reads: np.ndarray, blanks: Libraries, sources: Libraries, background: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """Blanks by features: the most that leaking would give.

    A blank's other reads show how much has leaked. Contaminants that fill the samples too would hide each other among
    those, so the leak is also measured without any of the features that stand out in the blanks.
    """
    in_batch = sources.mean_profile()[features]
    neighbours = _neighbours(blanks, sources)
    shares = sources.shares[:, features]
    # A stray read may fall on any feature.
    anywhere = np.maximum(in_batch, background[features]).clip(1 / len(background))
    most = np.maximum(anywhere, [shares[rows].toarray().max(axis=0) for rows in neighbours])
    leaks = (blanks.reads[:, None] - reads + 1) / (1 - most).clip(1e-9)

    stands_out = (np.median(reads, axis=0) >= _PLAINLY_THERE) & (reads.sum(axis=0) > in_batch * blanks.reads.sum())
    together = sample_totals(shares[:, stands_out])[neighbours].max(axis=1).clip(in_batch[stands_out].sum())
    joint_leaks = (blanks.reads - reads[:, stands_out].sum(axis=1) + _PLAINLY_THERE) / (1 - together).clip(1e-9)
    leaks[:, stands_out] = np.minimum(leaks[:, stands_out], joint_leaks[:, None])
    return leaks * most


def _neighbours(blanks: Libraries, sources: Libraries) -> np.ndarray:
    """For each blank, the rows of the libraries that most probably leaked into it.

    Such a library resembles that blank more than the others. A contaminated one resembles them all alike.
    """
    overlaps = np.array([sources.overlaps(blanks.profile(row)) for row in range(len(blanks))])
    with_others = (overlaps.sum(axis=0) - overlaps) / max(len(blanks) - 1, 1)
    return np.argsort(with_others - overlaps, axis=1, kind="stable")[:, :_NEIGHBOURS]


def evidence_for(
    names: list[str], features: np.ndarray, label: str | None, blanks: Libraries, samples: Libraries
) -> list[Evidence]:
    in_blanks = blanks.shares[:, features]
    in_samples = samples.shares[:, features]
    blanks_with = in_blanks.getnnz(axis=0)
    samples_with = in_samples.getnnz(axis=0)
    blank_shares = np.asarray(in_blanks.sum(axis=0)).ravel() / blanks_with
    sample_shares = np.asarray(in_samples.sum(axis=0)).ravel() / len(samples)
    return [
        Evidence(
            feature=name,
            batch=label,
            blanks_with_it=int(blanks_with[place]),
            blanks=len(blanks),
            share_of_blanks=float(blank_shares[place]),
            share_of_samples=float(sample_shares[place]),
            samples_with_it=int(samples_with[place]),
            samples=len(samples),
        )
        for place, name in enumerate(names)
    ]

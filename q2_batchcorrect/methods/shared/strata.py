"""Group the samples that a model cannot tell apart, so that each distribution is worked out once."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.parallel.blocks import Block

_VOTERS = 64  # How many of a batch's samples its average distribution is taken over.


@dataclass(frozen=True)
class Kinds:
    """The distinct rows of [batch, columns], sorted."""

    of_sample: np.ndarray
    batch: np.ndarray
    columns: np.ndarray  # Columns by kinds.
    sizes: np.ndarray
    starts: np.ndarray  # Into `rows`.
    rows: np.ndarray  # The samples, kind by kind.
    votes: np.ndarray  # Weights that stand for each batch with few kinds.

    @classmethod
    def find(cls, batch: np.ndarray, columns: np.ndarray) -> "Kinds":
        distinct, of_sample, sizes = np.unique(np.c_[batch, columns], axis=0, return_inverse=True, return_counts=True)
        of_sample, kind_batch = of_sample.ravel(), distinct[:, 0].astype(np.int64)
        votes = sizes.astype(float)
        for level in np.flatnonzero(np.bincount(kind_batch) > _VOTERS):
            kinds = kind_batch == level
            votes[kinds] = np.diff(np.round(np.cumsum(sizes[kinds]) / sizes[kinds].sum() * _VOTERS), prepend=0)
        rows, starts = np.argsort(of_sample, kind="stable"), np.r_[0, np.cumsum(sizes)]
        return cls(of_sample, kind_batch, np.array(distinct[:, 1:].T, order="C"), 1.0 * sizes, starts, rows, votes)

    def batch_means(self, values: np.ndarray) -> np.ndarray:
        """Features by kinds: each value replaced by the mean over its batch's samples."""
        firsts = np.flatnonzero(np.diff(self.batch, prepend=-1))
        return (np.add.reduceat(values * self.sizes, firsts, axis=1) / np.add.reduceat(self.sizes, firsts))[
            :, self.batch
        ]

    def count_present(self, block: Block) -> np.ndarray:
        """Non-zeros of each feature in each kind."""
        cells = np.repeat(np.arange(len(block)) * len(self.sizes), np.diff(block.starts)) + self.of_sample[block.rows]
        return np.bincount(cells, minlength=len(block) * len(self.sizes)).reshape(len(block), -1).astype(float)

"""Group the samples that a model cannot tell apart, so that each distribution is worked out once."""

from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.parallel.blocks import Block

_VOTERS = 64  # How many of a batch's samples its average distribution is taken over.


@dataclass(frozen=True)
class Strata:
    """The distinct rows of [batch, columns], sorted."""

    of_sample: np.ndarray
    batch: np.ndarray
    columns: np.ndarray  # Columns by strata.
    sizes: np.ndarray
    starts: np.ndarray  # Into `rows`.
    rows: np.ndarray  # The samples, stratum by stratum.
    votes: np.ndarray  # Weights that stand for each batch with few strata.

    @classmethod
    def find(cls, batch: np.ndarray, columns: np.ndarray) -> "Strata":
        distinct, of_sample, sizes = np.unique(np.c_[batch, columns], axis=0, return_inverse=True, return_counts=True)
        of_sample = of_sample.ravel()
        stratum_batch = distinct[:, 0].astype(np.int64)
        votes = sizes.astype(float)
        for level in np.flatnonzero(np.bincount(stratum_batch) > _VOTERS):
            in_batch = stratum_batch == level
            votes_so_far = np.round(np.cumsum(sizes[in_batch]) / sizes[in_batch].sum() * _VOTERS)
            votes[in_batch] = np.diff(votes_so_far, prepend=0)
        return cls(
            of_sample=of_sample,
            batch=stratum_batch,
            columns=np.array(distinct[:, 1:].T, order="C"),
            sizes=sizes.astype(float),
            starts=np.r_[0, np.cumsum(sizes)],
            rows=np.argsort(of_sample, kind="stable"),
            votes=votes,
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def batch_means(self, values: np.ndarray) -> np.ndarray:
        """Features by strata: each value replaced by the mean over its batch's samples."""
        firsts = np.flatnonzero(np.diff(self.batch, prepend=-1))
        means = np.add.reduceat(values * self.sizes, firsts, axis=1) / np.add.reduceat(self.sizes, firsts)
        return means[:, self.batch]

    def count_present(self, block: Block) -> np.ndarray:
        """Non-zeros of each feature in each stratum."""
        _, counts = block.cell_groups(self.of_sample, len(self))
        return counts.astype(float)


def joint_groups(labels: list[np.ndarray]) -> np.ndarray:
    """A code for each sample's combination of these labels."""
    return np.unique(np.column_stack(labels), axis=0, return_inverse=True)[1].ravel()

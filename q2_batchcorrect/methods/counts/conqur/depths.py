"""The sequencing depth that ConQuR's two parts work with."""

from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.parallel.blocks import Block, split_sparingly, stream
from q2_batchcorrect.spec.options import ThreadOptions

MOST_WEIGHT = 10  # And its inverse is the least.


def balanced_depths(study: CountStudy, options: ThreadOptions) -> np.ndarray:
    """Each sample's total, had its batch's features the whole study's mean shares.

    A plain total grows with whatever its batch inflates, and would make every other feature look rarer.
    """
    counts = study.table.values
    batch = study.design.batch
    work = partial(_weighted_totals, study.batch_profiles, batch.values, batch.sizes / batch.sizes.sum())
    parts = stream(work, split_sparingly(counts), options, "Balancing depths", counts.shape[1])
    return sum(parts, np.zeros(counts.shape[0]))


def presence_column(study: CountStudy, as_published: bool) -> np.ndarray:
    """Standardised depth, for the presence model."""
    depths = study.table.totals
    batch = study.design.batch.values
    if as_published:
        return (depths - depths.mean()) / (depths.std() or 1)
    # Within batches. Left in, a batch's depth would keep its effect on presence, and pass for biology.
    logs = study.design.within_batches(np.log(depths))
    return logs / np.sqrt(np.bincount(batch, logs**2) / np.bincount(batch)).clip(1e-6)[batch]


def _weighted_totals(profiles: sparse.csc_matrix, batch: np.ndarray, pooling: np.ndarray, block: Block) -> np.ndarray:
    means = profiles[:, block.features].toarray()  # Batches by features.
    weights = (pooling @ means / means.clip(1e-300)).clip(1 / MOST_WEIGHT, MOST_WEIGHT)
    return np.bincount(block.rows, block.values * weights[batch[block.rows], block.cell_features()], len(batch))

"""Tests on the ranks of a sparse table."""

from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.parallel.blocks import Block, map_blocks
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.linear_model import TermTests
from q2_batchcorrect.stats.shares import sample_totals


def rank_p_values(values: sparse.csc_matrix, tests: TermTests, options: ThreadOptions) -> np.ndarray:
    """F-tests on the ranks of each feature's proportions: a row for batch, then one for each covariate."""
    test = partial(_test_block, tests, sample_totals(values))
    return np.hstack(map_blocks(test, values, options, "Testing features"))


def _test_block(tests: TermTests, totals: np.ndarray, block: Block) -> np.ndarray:
    ranks = sparse_ranks(block.starts, block.values / totals[block.rows], block.n_samples)
    return tests.p_values(block.matrix(ranks))


def sparse_ranks(starts: np.ndarray, values: np.ndarray, n_samples: int) -> np.ndarray:
    """Each stored value's mid-rank in its column, less the mid-rank of that column's zeros, which keeps it sparse."""
    stored = np.diff(starts)
    column = np.repeat(np.arange(len(stored)), stored)
    order = np.lexsort((values, column))
    ordered = values[order]
    starts_run = np.ones(len(order), bool)  # Of equal values in one column.
    starts_run[1:] = (ordered[1:] != ordered[:-1]) | (column[1:] != column[:-1])
    firsts = np.flatnonzero(starts_run)
    ties = np.diff(firsts, append=len(order))
    zeros = n_samples - stored
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(firsts + ties / 2, ties) + np.repeat(zeros / 2 - starts[:-1], stored)
    return ranks

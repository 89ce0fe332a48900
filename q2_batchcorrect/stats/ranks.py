"""Tests on the ranks of a sparse table."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from q2_batchcorrect.parallel.blocks import Block, split_sparingly, stream
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.linear_model import TermTests
from q2_batchcorrect.stats.shares import sample_totals


def rank_p_values(values: sparse.csc_matrix, tests: TermTests, options: ThreadOptions) -> np.ndarray:
    """F-tests on the ranks of each feature's proportions: a row for batch, then one for each covariate."""
    test = partial(_test_block, tests, sample_totals(values))
    return np.hstack(list(stream(test, split_sparingly(values), options, "Testing features", values.shape[1])))


def _test_block(tests: TermTests, totals: np.ndarray, block: Block) -> np.ndarray:
    ranks = sparse_ranks(block.starts, block.values / totals[block.rows], block.n_samples)
    return tests.p_values(block.matrix(ranks))


def sparse_ranks(starts: np.ndarray, values: np.ndarray, n_samples: int) -> np.ndarray:
    """Each stored value's mid-rank in its column, less the mid-rank of that column's zeros, which keeps it sparse."""
    stored = np.diff(starts)
    order = order_within(starts, values)
    ordered = values[order]
    starts_run = np.ones(len(order), bool)  # Of equal values in one column.
    starts_run[1:] = ordered[1:] != ordered[:-1]
    starts_run[starts[:-1][stored > 0]] = True
    firsts = np.flatnonzero(starts_run)
    ties = np.diff(firsts, append=len(order))
    zeros = n_samples - stored
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(firsts + ties / 2, ties) + np.repeat(zeros / 2 - starts[:-1], stored)
    return ranks


def order_within(starts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The order that sorts each column's stored values. One `lexsort` of them all takes several times as long."""
    orders = [values[first:last].argsort() for first, last in pairwise(starts.tolist())]
    return np.concatenate(orders) + np.repeat(starts[:-1], np.diff(starts))

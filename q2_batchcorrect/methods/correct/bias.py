"""The multiplicative bias of each batch, which is how extraction and PCR distort a sample.

Abundance is read as log(1 + share / typical share): logarithmic where a feature is plentiful, and
unmoved by whether a trace of it was detected.
"""

from functools import partial

import numpy as np
from scipy import sparse, special
from scipy.linalg import helmert

from q2_batchcorrect.blocks import Block, map_blocks
from q2_batchcorrect.design import Design
from q2_batchcorrect.methods.evidence import effect_probability
from q2_batchcorrect.options import ThreadOptions
from q2_batchcorrect.solvers.bias import rescale, response_sums
from q2_batchcorrect.threads import column_ranges, in_threads, thread_count

_ROUNDS = 3  # Removing a bias changes every share in a sample, so the estimate is repeated.
_MOST_SAMPLES, _MOST_CELLS = 400, 2e7  # For borrowing between features, which large studies do not need.


def fit_bias(
    shares: sparse.csc_matrix, design: Design, protected: np.ndarray, in_target: np.ndarray, options: ThreadOptions
) -> np.ndarray:
    """Log bias, batches by features. `protected` weighs each covariate column's effect on each feature."""
    batch, sizes = design.batch.values, design.batch.sizes[:, None]
    count, width, pooling = len(sizes), design.matrix.shape[1], sizes.T * in_target / (sizes.T @ in_target)
    log_bias, centred = np.zeros((count, shares.shape[1])), design.matrix - design.matrix.mean(axis=0)
    columns = np.array(np.c_[np.linalg.pinv(design.within_batches(design.matrix)).T, centred], order="C")
    batch_centres = np.array([centred[rows].mean(axis=0) for rows in design.members])
    for turn in range(_ROUNDS if count > 1 else 0):
        own = remove_bias(shares, batch, log_bias, options)
        sums = np.vstack(map_blocks(partial(_sums, batch, count, columns), own, options, "Fitting the bias")).T
        features = np.flatnonzero(sums[:count].all(axis=0))  # A bias cannot explain why a batch lacks a feature.
        totals, gains, slopes, products, (squares, typical) = np.split(
            sums[:, features], np.cumsum([count, count, width, width])
        )
        effects = slopes * protected[features].T
        means = totals / sizes - batch_centres @ effects
        if turn == 0:
            contrasts, spare = means - sizes.T @ means / len(batch), max(len(batch) - count, 1)
            # With few features, any contrast could be predicted, a batch effect included.
            if len(batch) <= min(_MOST_SAMPLES, len(features) / 2) and len(batch) * len(features) <= _MOST_CELLS:
                values = np.log1p(own[:, features].toarray() / typical) - centred @ effects
                contrasts, variance = _beyond_biology(
                    contrasts, np.vstack([helmert(len(rows)) @ values[rows] for rows in design.members])
                )
            else:
                squares = squares + ((centred.T @ centred @ effects - 2 * products) * effects).sum(axis=0)
                variance = (squares - sizes.T @ means**2) / spare
            statistics = sizes.T @ contrasts**2 / (count - 1) / variance.clip(1e-12)
            weights = effect_probability(special.fdtrc(count - 1, spare, statistics))
            tolerated = (1 - weights) * (means - pooling @ means)
        step = (means - pooling @ means - tolerated) / ((gains / sizes + pooling @ (gains / sizes)) / 2 + 0.5 / sizes)
        log_bias[:, features] += step.clip(-2, 2) * (weights > 0.02)
        log_bias[in_target & ~in_target.all()] = 0
    return log_bias


def remove_bias(
    shares: sparse.csc_matrix, batch: np.ndarray, log_bias: np.ndarray, options: ThreadOptions
) -> sparse.csc_matrix:
    """Each sample keeps its total."""
    if not log_bias.any():
        return shares
    values, factors = np.empty(shares.nnz), np.exp(-log_bias.T, order="C")
    parts = column_ranges(shares.indptr)

    def scale(part: slice) -> np.ndarray:
        starts = shares.indptr[part.start : part.stop + 1]
        return rescale(starts, shares.indices, shares.data, batch, factors[part], values)

    def restore(part: slice) -> None:
        cells = slice(shares.indptr[part.start], shares.indptr[part.stop])
        values[cells] *= ratios.take(shares.indices[cells])

    before, after = np.sum(in_threads(scale, parts, thread_count(options)), axis=0).T
    ratios = before / np.where(after > 0, after, 1)
    in_threads(restore, parts, thread_count(options))
    return sparse.csc_matrix((values, shares.indices, shares.indptr), shares.shape)


def _sums(batch: np.ndarray, n_batches: int, columns: np.ndarray, block: Block) -> np.ndarray:
    return response_sums(block.starts, block.rows, block.values, batch, n_batches, columns)


def _beyond_biology(contrasts: np.ndarray, within: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of the batch contrasts that differences between samples of one batch do not predict, and its variance.

    Features rise and fall together from sample to sample, so much of a small batch's sampling noise
    can be read from the other features. Leave-one-out errors keep the variance honest.
    """
    spread = np.sqrt((within**2).mean(axis=0))
    scale = np.hypot(spread, np.median(spread) / 2) + 1e-9
    within = within / scale
    values, vectors = np.linalg.eigh(within @ within.T)
    candidates = [
        (vectors / (values + (values.mean() + 1e-9) * ridge)) @ vectors.T for ridge in (0.01, 0.1, 0.3, 1, 3, 1e6)
    ]
    # Ridge regression's leave-one-out errors are the rows of inverse @ within, over the inverse's diagonal.
    inverse = min(candidates, key=lambda each: ((each @ vectors) ** 2 @ values / np.diag(each) ** 2).sum())
    solved = inverse @ within
    errors = solved / np.diag(inverse)[:, None]
    return contrasts - contrasts / scale @ within.T @ solved * scale, (errors**2).mean(axis=0) * scale**2

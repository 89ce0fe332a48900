"""Build each batch's maps to the target, and send samples through them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Detection, Maps, Target
from q2_batchcorrect.methods.counts.closing import select
from q2_batchcorrect.methods.counts.correct.rescaling import remove_bias
from q2_batchcorrect.methods.counts.correct.target import goal
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.parallel.blocks import Block, map_blocks, to_columns
from q2_batchcorrect.parallel.threads import RowStep, map_samples
from q2_batchcorrect.solvers.maps import apply_maps, close_shares, fit_maps, positions_of
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.shares import sample_totals

LEAST_WEIGHT = 0.02  # A feature less likely than this to have a batch effect gets no map.

Keys = tuple[np.ndarray, np.ndarray]  # Of the samples and of the features.


@dataclass(frozen=True)
class MapBuilder:
    members: Sequence[np.ndarray]  # The rows of each batch.
    kinds: Kinds  # The covariates that each batch is taken to have.
    target: Target
    weights: np.ndarray  # Batches by features.
    non_zeros: np.ndarray  # Batches by features: how many to end with.
    keys: Keys

    def build(self, shares: sparse.csc_matrix, options: ThreadOptions) -> Maps:
        """`shares` have had their bias removed."""
        pieces = [piece for block in map_blocks(self, shares, options, "Fitting maps") for piece in block]
        index, used = np.full(self.weights.shape, -1), 0
        for batch, features, *_ in pieces:
            index[batch, features] = used + np.arange(len(features))
            used += len(features)
        cuts, counts = (np.concatenate([[], *(piece[part] for piece in pieces)]) for part in (2, 3))
        knots = np.vstack([np.empty((0, 2)), *(piece[4] for piece in pieces)])
        return Maps(self.weights, index, cuts, np.r_[0, np.cumsum(counts)].astype(np.int64), knots)

    def __call__(self, block: Block) -> list[tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        chosen = np.flatnonzero(self.weights[:, block.features].any(axis=0))
        features, shares = block.features.start + chosen, block.dense()[chosen]
        positions, members = positions_of(shares, self.keys[0], self.keys[1][features]), self.members
        pieces = []
        for batch, rows in enumerate(members):
            own = np.flatnonzero(self.weights[batch, features])
            if not len(own):
                continue
            pulls, count = self.weights[batch, features[own]], self.non_zeros[batch, features[own]]
            quantiles = goal(self.target.take(features[own]), self.kinds, batch)[1]
            ordered = np.sort(positions[own].take(rows, axis=1), axis=1)
            pieces.append((batch, features[own], *fit_maps(ordered, count, quantiles, pulls)))
        return pieces


@dataclass(frozen=True)
class _Mapper:
    members: Sequence[np.ndarray]
    maps: Maps
    keys: Keys

    def __call__(self, block: Block) -> sparse.csc_matrix:
        index, shares = self.maps.index[:, block.features], block.dense()
        chosen = np.flatnonzero((index >= 0).any(axis=0))
        mapped = shares[chosen]
        positions = positions_of(mapped, self.keys[0], self.keys[1][block.features][chosen])
        for own, rows in zip(index, self.members, strict=True):
            apply_maps(positions, rows, own[chosen], self.maps.cuts, self.maps.starts, self.maps.knots, mapped)
        shares[chosen] = mapped
        return to_columns(shares)


def send_through(
    log_bias: np.ndarray,
    detection: Detection | None,
    shares: sparse.csc_matrix,
    batch: np.ndarray,
    keys: Keys,
    options: ThreadOptions,
    finish: RowStep | None = None,
) -> sparse.csc_matrix:
    """Correct each sample by itself. It keeps its total, and then goes through `finish` in the same pass."""
    shares = remove_bias(shares, batch, log_bias, options)
    if detection is None:
        return map_samples(lambda own, rows: finish(own.tocsr(), rows), shares, options) if finish else shares
    maps = detection.maps
    mapper = _Mapper([np.flatnonzero(batch == level) for level in range(len(maps.index))], maps, keys)
    mapped = sparse.hstack(map_blocks(mapper, shares, options, "Correcting"), format="csc")
    totals = sample_totals(shares)
    lost = (sample_totals(mapped) == 0) | (totals == 0)
    if lost.any():
        everything = np.ones(shares.shape[1], bool)
        mapped = select(mapped, ~lost, everything) + select(shares, lost, everything)

    def close(own: sparse.spmatrix, rows: slice) -> sparse.spmatrix:
        own = own.tocsr()
        starts, features = own.indptr.astype(np.int64), own.indices.astype(np.int64)
        close_shares(starts, features, own.data, maps.weights, batch[rows], totals[rows])
        return finish(own, rows) if finish else own

    return map_samples(close, mapped, options)

"""Build each batch's maps to the target, and send samples through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Detection, Maps, Target
from q2_batchcorrect.methods.counts.correct.rescaling import remove_bias
from q2_batchcorrect.methods.counts.correct.target import goal
from q2_batchcorrect.methods.counts.selecting import select
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.parallel.blocks import Block, map_blocks, to_columns
from q2_batchcorrect.parallel.threads import RowStep, map_samples
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.solvers.maps import PackedMaps, apply_maps, fit_maps, positions_of
from q2_batchcorrect.solvers.tilting import close_shares
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.shares import sample_totals

LEAST_WEIGHT = 0.02  # A feature less likely than this to have a batch effect gets no map.


class _Piece(NamedTuple):
    """One batch's maps of some features."""

    batch: int
    features: np.ndarray
    maps: PackedMaps


@dataclass(frozen=True)
class MapBuilder:
    members: Sequence[np.ndarray]  # The rows of each batch.
    strata: Strata  # The covariates that each batch is taken to have.
    target: Target
    weights: np.ndarray  # Batches by features.
    non_zeros: np.ndarray  # Batches by features: how many to end with.
    keys: CellKeys

    def build(self, shares: sparse.csc_matrix, options: ThreadOptions) -> Maps:
        """`shares` have had their bias removed."""
        pieces = [piece for block in map_blocks(self, shares, options, "Fitting maps") for piece in block]
        index = np.full(self.weights.shape, -1)
        n_maps = 0
        for piece in pieces:
            index[piece.batch, piece.features] = n_maps + np.arange(len(piece.features))
            n_maps += len(piece.features)
        cuts = np.concatenate([[], *(piece.maps.cuts for piece in pieces)])
        starts = np.concatenate([[0], *(np.diff(piece.maps.starts) for piece in pieces)]).cumsum(dtype=np.int64)
        knots = np.vstack([np.empty((0, 2)), *(piece.maps.knots for piece in pieces)])
        return Maps(self.weights, index, cuts, starts, knots)

    def __call__(self, block: Block) -> list[_Piece]:
        chosen = np.flatnonzero(self.weights[:, block.features].any(axis=0))
        in_any_batch = block.features.start + chosen
        positions = positions_of(block.dense()[chosen], self.keys.for_features(in_any_batch))
        pieces = []
        for batch, rows in enumerate(self.members):
            in_this_batch = np.flatnonzero(self.weights[batch, in_any_batch])
            if not len(in_this_batch):
                continue
            features = in_any_batch[in_this_batch]
            _, quantiles = goal(self.target.take(features), self.strata, batch)
            ordered = np.sort(positions[in_this_batch].take(rows, axis=1), axis=1)
            maps = fit_maps(ordered, self.non_zeros[batch, features], quantiles, self.weights[batch, features])
            pieces.append(_Piece(batch, features, maps))
        return pieces


@dataclass(frozen=True)
class _Mapper:
    members: Sequence[np.ndarray]
    maps: Maps
    keys: CellKeys

    def __call__(self, block: Block) -> sparse.csc_matrix:
        index = self.maps.index[:, block.features]
        packed = PackedMaps(self.maps.cuts, self.maps.starts, self.maps.knots)
        chosen = np.flatnonzero((index >= 0).any(axis=0))
        shares = block.dense()
        mapped = shares[chosen]
        positions = positions_of(mapped, self.keys.for_features(block.features.start + chosen))
        for batch, rows in enumerate(self.members):
            apply_maps(positions, rows, index[batch, chosen], packed, mapped)
        shares[chosen] = mapped
        return to_columns(shares)


def send_through(
    log_bias: np.ndarray,
    detection: Detection | None,
    shares: sparse.csc_matrix,
    batch: np.ndarray,
    keys: CellKeys,
    options: ThreadOptions,
    finish: RowStep | None = None,
) -> sparse.csc_matrix:
    """Correct each sample by itself. It keeps its total, and then goes through `finish` in the same pass."""
    shares = remove_bias(shares, batch, log_bias, options)
    if detection is None:
        return map_samples(lambda part, rows: finish(part.tocsr(), rows), shares, options) if finish else shares
    maps = detection.maps
    mapper = _Mapper([np.flatnonzero(batch == level) for level in range(len(maps.index))], maps, keys)
    mapped = sparse.hstack(map_blocks(mapper, shares, options, "Correcting"), format="csc")
    totals = sample_totals(shares)
    lost = (sample_totals(mapped) == 0) | (totals == 0)
    if lost.any():
        mapped = select(mapped, samples=~lost) + select(shares, samples=lost)

    def close(part: sparse.spmatrix, rows: slice) -> sparse.spmatrix:
        part = part.tocsr()
        starts, features = part.indptr.astype(np.int64), part.indices.astype(np.int64)
        close_shares(starts, features, part.data, maps.weights, batch[rows], totals[rows])
        return finish(part, rows) if finish else part

    return map_samples(close, mapped, options)

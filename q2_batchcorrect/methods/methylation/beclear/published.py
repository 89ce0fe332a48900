"""BEclear as its R package runs it: erase the raised batches, and impute them in blocks of the table as it came."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.beclear.contrasts import LEAST_DIFFERENCE, MOST_Q, Contrasts
from q2_batchcorrect.methods.methylation.beclear.findings import NONE_FLAGGED, Flags
from q2_batchcorrect.solvers.latent_factors import descend
from q2_batchcorrect.spec.methylation_methods import BeclearOptions
from q2_batchcorrect.stats.keys import id_keys
from q2_batchcorrect.stats.variables import Variable

_SIDE = 60  # Of a block, in probes and in samples.
_LEAST_SIDE = 45  # A smaller remainder joins the last block.
_RANK = 10
_DECIMALS = 8


@dataclass(frozen=True)
class Published:
    batch: Variable
    scale: str
    table_order: np.ndarray  # The samples as the table has them.
    seed: int

    @classmethod
    def of(cls, study: MethylationStudy, options: BeclearOptions) -> "Published":
        return cls(study.design.batch, study.table.scale, np.argsort(study.table.columns), options.random_seed)

    @property
    def columns(self) -> list[Variable]:
        return [self.batch]

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        betas = self._betas(probes)
        contrasts = Contrasts.of(betas, self.batch)
        flagged = (contrasts.q_values <= MOST_Q) & (contrasts.differences >= LEAST_DIFFERENCE)
        erased = np.isnan(betas) | flagged[:, self.batch.values]
        predicted = self._predicted(np.where(erased, np.nan, betas), probes.ids)
        values = probes.values.copy()
        values[erased] = self._on_scale(predicted[erased].clip(0, 1))
        details = np.array([NONE_FLAGGED, "BEclear, erased and imputed"], object)[flagged.any(axis=1).astype(int)]
        return values, Flags(flagged, contrasts.differences).findings(details, erased.sum(axis=1))

    def _predicted(self, betas: np.ndarray, ids: list[str]) -> np.ndarray:
        predicted = np.zeros(betas.shape)
        for first, last in pairwise(block_edges(len(betas))):
            rng = np.random.default_rng(id_keys([ids[first]], self.seed, "beclear"))
            for start, end in pairwise(block_edges(len(self.table_order))):
                samples = self.table_order[start:end]
                block = betas[first:last].take(samples, axis=1)
                if np.isnan(block).any():
                    left = rng.normal(0, _RANK**-0.5, (last - first, _RANK))
                    right = rng.normal(0, _RANK**-0.5, (_RANK, end - start))
                    predicted[first:last, samples] = descend(block, left, right)
        return predicted

    def _betas(self, probes: Probes) -> np.ndarray:
        if self.scale == "m-values":
            return special.expit(probes.logits(self.scale))
        return probes.values / 100 if self.scale == "percent" else probes.values

    def _on_scale(self, betas: np.ndarray) -> np.ndarray:
        if self.scale == "m-values":  # Those of 0 and 1 would be infinite.
            return from_logits(Probes([], betas).logits("beta"), self.scale)
        return np.round(100 * betas if self.scale == "percent" else betas, _DECIMALS)


def block_edges(length: int) -> list[int]:
    """A large remainder and the block before it are split evenly.

    >>> block_edges(148), block_edges(168), block_edges(50)
    ([0, 60, 148], [0, 60, 114, 168], [0, 50])
    """
    n_whole, remainder = divmod(length, _SIDE)
    edges = [_SIDE * block for block in range(max(n_whole, 1))]
    if n_whole and remainder >= _LEAST_SIDE:
        edges.append((edges[-1] + length) // 2)
    return [*edges, length]


def in_whole_blocks(pieces: Iterable[Probes]) -> Iterator[Probes]:
    """The same probes, cut only where `block_edges` would cut the whole table."""
    held = None
    for piece in pieces:
        held = piece if held is None else Probes([*held.ids, *piece.ids], np.vstack([held.values, piece.values]))
        ready = (len(held) // _SIDE - 1) * _SIDE  # The last whole block may yet take a remainder.
        if ready > 0:
            yield Probes(held.ids[:ready], held.values[:ready])
            held = Probes(held.ids[ready:], held.values[ready:])
    if held is not None:
        yield held

"""The user's table without the factors, in its own form and on its own scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.marks import mark_corrected
from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.inference.hidden.abundances import sample_levels
from q2_batchcorrect.inference.hidden.removal import Removal
from q2_batchcorrect.methods.counts.closing import FEWEST_NON_ZEROS, keep_totals
from q2_batchcorrect.methods.counts.log_ratios import correct_log_ratios
from q2_batchcorrect.methods.methylation.streaming import correct_all
from q2_batchcorrect.methods.shared.linear_fit import no_obstacles
from q2_batchcorrect.parallel.blas import blas_threads
from q2_batchcorrect.parallel.blocks import Block, even_draw, map_to_table
from q2_batchcorrect.spec.hidden import HiddenFactorOptions

_MOST_LOG_FACTOR = 10


def adjusted_table(study: Study, factors: np.ndarray, options: HiddenFactorOptions) -> Any:
    with blas_threads(1):  # As in every correction. This one is made after its action has returned.
        table = _adjusted(study, Removal.of(study.design, factors), options)
    mark_corrected(table)
    return table


def _adjusted(study: Study, removal: Removal, options: HiddenFactorOptions) -> Any:
    if isinstance(study, MethylationStudy):
        if not (options.as_published or removal.is_idle):
            removal = removal.by_evidence(study.table.logits)
        return correct_all(study, _ProbeCorrector(removal, study.table.scale), options).table
    assert isinstance(study, CountStudy)
    table = study.table
    whole = table.whole or table
    if removal.is_idle:
        values = table.values
    elif options.as_published:
        values = correct_log_ratios(study, options, _RatioCorrector(removal), "").counts().values
    else:
        values = _rescaled(study, removal, options)
    return whole.restore(table.with_left_out(values), as_counts=whole.holds_counts)


@dataclass(frozen=True)
class _ProbeCorrector:
    removal: Removal
    scale: str

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        if self.removal.is_idle:
            return probes.values, no_obstacles(len(probes))
        logits = probes.logits(self.scale)
        varies = np.fmax.reduce(logits, axis=1) > np.fmin.reduce(logits, axis=1)
        adjusted = from_logits(logits - self.removal(logits), self.scale)
        return np.where(varies[:, None], adjusted, probes.values), no_obstacles(len(probes))


@dataclass(frozen=True)
class _RatioCorrector:
    removal: Removal

    def __call__(self, ratios: np.ndarray, features: slice) -> tuple[np.ndarray, np.ndarray]:
        return ratios - self.removal(ratios), no_obstacles(len(ratios))


def _rescaled(study: CountStudy, removal: Removal, options: HiddenFactorOptions) -> sparse.csc_matrix:
    """Zeros stay, and so are missing to the fit: otherwise they would dilute what is done to the other cells."""
    counts = study.table.values
    centres = sample_levels(counts)
    drawn = Block.of(counts[:, even_draw(*counts.shape)])
    rescaler = _Rescaler(removal.by_evidence(_log_ratios(drawn, centres)), centres)
    proposed, movable = map_to_table(rescaler, counts, options, "Removing factors")
    return keep_totals(study.table, proposed, movable, options)


def _log_ratios(block: Block, centres: np.ndarray) -> np.ndarray:
    counts = block.dense()
    return np.log(np.where(counts > 0, counts, np.nan)) - centres


@dataclass(frozen=True)
class _Rescaler:
    removal: Removal
    centres: np.ndarray

    def __call__(self, block: Block) -> tuple[sparse.csc_matrix, np.ndarray]:
        removed = self.removal(_log_ratios(block, self.centres))[block.cell_features(), block.rows]
        factors = np.exp(-removed.clip(-_MOST_LOG_FACTOR, _MOST_LOG_FACTOR))
        return block.matrix(block.values * factors), np.diff(block.starts) >= FEWEST_NON_ZEROS

"""The step that changes presence, for zeros="trim" and zeros="match"."""

from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Detection, Target
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.correct.mapping import LEAST_WEIGHT, Keys, MapBuilder
from q2_batchcorrect.methods.counts.correct.prevalence import matched_counts, trimmed_counts
from q2_batchcorrect.methods.counts.correct.target import fit_target, prevalence
from q2_batchcorrect.methods.shared.strata import Kinds
from q2_batchcorrect.parallel.blocks import Block, map_blocks
from q2_batchcorrect.spec.corrections import FitOptions
from q2_batchcorrect.stats.evidence import effect_probability
from q2_batchcorrect.stats.fdr import q_values
from q2_batchcorrect.stats.ranks import rank_p_values

_CASE_MIX_ROWS = 256
_FALSE_DISCOVERY_RATE = 0.05
_RICHNESS_P = 0.01


def detected_unevenly(shares: sparse.csc_matrix, design: Design) -> np.ndarray:
    """The features whose presence depends on the batch, given the covariates."""
    return q_values(design.tests.p_values(shares.sign())[0]) <= _FALSE_DISCOVERY_RATE


def fit_detection(
    raw: sparse.csc_matrix,
    shares: sparse.csc_matrix,
    design: Design,
    in_target: np.ndarray,
    keys: Keys,
    options: FitOptions,
) -> Detection:
    """`shares` are the `raw` ones without their bias. Batches that are `in_target` stay as they are, unless all are."""
    evidence = effect_probability(rank_p_values(shares, design.family_tests, options))
    # The bias may hide a feature's batch effect from the test without removing it from its zeros.
    likelihood = np.maximum(evidence[0], effect_probability(rank_p_values(raw, design.family_tests, options))[0])
    moved = ~in_target | in_target.all()
    weights = np.outer(moved, likelihood * (likelihood > LEAST_WEIGHT))
    protected = np.maximum(evidence[1:][design.owners].T, options.always_protects)

    centred = design.matrix - design.matrix.mean(axis=0)
    kinds = Kinds.find(design.batch.values, centred)
    target = _fit_target(shares, kinds, protected, in_target, options)
    seen, sizes = (design.indicators @ shares.sign()).toarray().astype(np.int64), design.batch.sizes[:, None]
    expected = sizes * np.array([prevalence(target, kinds, batch) for batch in range(len(sizes))])
    rule = trimmed_counts if options.zeros == "trim" else matched_counts
    non_zeros = np.where(moved[:, None], rule(seen, expected, sizes, weights, _differs_in_richness(raw, design)), seen)
    weights = np.maximum(weights, LEAST_WEIGHT * (non_zeros != seen))
    if options.zeros == "trim":
        target = _fit_target(_keep_highest(shares, design, non_zeros), kinds, protected, in_target, options)
    maps = MapBuilder(design.members, kinds, target, weights, non_zeros, keys).build(shares, options)
    order = np.lexsort((design.batch.values, *centred.T[::-1]))
    return Detection(centred[order][:: -(-len(order) // _CASE_MIX_ROWS)], target, maps)


def _fit_target(
    shares: sparse.csc_matrix, kinds: Kinds, protected: np.ndarray, in_target: np.ndarray, options: FitOptions
) -> Target:
    pieces = map_blocks(partial(_fit_block, kinds, protected, in_target), shares, options, "Fitting the target")
    return Target(*map(np.concatenate, zip(*(vars(piece).values() for piece in pieces), strict=True)))


def _fit_block(kinds: Kinds, protected: np.ndarray, in_target: np.ndarray, block: Block) -> Target:
    return fit_target(block, kinds, protected[block.features], in_target)


def _differs_in_richness(shares: sparse.csc_matrix, design: Design) -> bool:
    return bool(design.tests.p_values(1.0 * shares.getnnz(axis=1)[:, None])[0, 0] <= _RICHNESS_P)


def _keep_highest(shares: sparse.csc_matrix, design: Design, counts: np.ndarray) -> sparse.csc_matrix:
    """Only each feature's highest values in each batch, as many as `counts` (batches by features)."""
    cells = np.repeat(np.arange(shares.shape[1]) * len(counts), np.diff(shares.indptr))
    cells += design.batch.values[shares.indices]
    order, sizes = np.lexsort((-shares.data, cells)), np.bincount(cells, minlength=counts.size)
    ranks = np.empty(len(cells), np.int64)
    ranks[order] = np.arange(len(cells)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    kept = shares.copy()
    kept.data *= ranks < counts.T.ravel()[cells]
    kept.eliminate_zeros()
    return kept

"""The step that changes presence, for zeros="trim" and zeros="match"."""

from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.model import Detection, Target
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.correct.mapping import LEAST_WEIGHT, MapBuilder
from q2_batchcorrect.methods.counts.correct.prevalence import matched_counts, trimmed_counts
from q2_batchcorrect.methods.counts.correct.target import fit_target, prevalence
from q2_batchcorrect.methods.shared.strata import Strata
from q2_batchcorrect.parallel.blocks import Block, evenly_spaced, map_blocks
from q2_batchcorrect.solvers.inputs import CellKeys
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
    keys: CellKeys,
    options: FitOptions,
) -> Detection:
    """`shares` are the `raw` ones without their bias. Batches that are `in_target` stay as they are, unless all are."""
    evidence = effect_probability(rank_p_values(shares, design.family_tests, options))
    # The bias may hide a feature's batch effect from the test without removing it from its zeros.
    raw_evidence = effect_probability(rank_p_values(raw, design.family_tests, options))
    likelihood = np.maximum(evidence[0], raw_evidence[0])
    moved = ~in_target | in_target.all()
    weights = np.outer(moved, likelihood * (likelihood > LEAST_WEIGHT))
    protected = np.maximum(evidence[1:][design.owners].T, options.always_protects)

    centred = design.matrix - design.matrix.mean(axis=0)
    strata = Strata.find(design.batch.values, centred)
    target = _fit_target(shares, strata, protected, in_target, options)
    seen = (design.indicators @ shares.sign()).toarray().astype(np.int64)
    sizes = design.batch.sizes[:, None]
    expected = sizes * np.array([prevalence(target, strata, batch) for batch in range(len(sizes))])
    rule = trimmed_counts if options.zeros == "trim" else matched_counts
    non_zeros = np.where(moved[:, None], rule(seen, expected, sizes, weights, _differs_in_richness(raw, design)), seen)
    weights = np.maximum(weights, LEAST_WEIGHT * (non_zeros != seen))
    if options.zeros == "trim":
        target = _fit_target(_keep_highest(shares, design, non_zeros), strata, protected, in_target, options)
    maps = MapBuilder(design.members, strata, target, weights, non_zeros, keys).build(shares, options)
    by_covariates = np.lexsort((design.batch.values, *centred.T[::-1]))
    case_mix = centred[by_covariates][evenly_spaced(len(centred), _CASE_MIX_ROWS)]
    return Detection(case_mix, target, maps)


def _fit_target(
    shares: sparse.csc_matrix, strata: Strata, protected: np.ndarray, in_target: np.ndarray, options: FitOptions
) -> Target:
    pieces = map_blocks(partial(_fit_block, strata, protected, in_target), shares, options, "Fitting the target")
    return Target(**{name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in vars(pieces[0])})


def _fit_block(strata: Strata, protected: np.ndarray, in_target: np.ndarray, block: Block) -> Target:
    return fit_target(block, strata, protected[block.features], in_target)


def _differs_in_richness(shares: sparse.csc_matrix, design: Design) -> bool:
    richness = shares.getnnz(axis=1).astype(float)
    return bool(design.tests.p_values(richness[:, None])[0, 0] <= _RICHNESS_P)


def _keep_highest(shares: sparse.csc_matrix, design: Design, counts: np.ndarray) -> sparse.csc_matrix:
    """Only each feature's highest values in each batch, as many as `counts` (batches by features)."""
    places, sizes = Block.of(shares).cell_groups(design.batch.values, len(counts))
    sizes = sizes.ravel()
    ranks = np.empty(len(places), np.int64)
    ranks[np.lexsort((-shares.data, places))] = np.arange(len(places)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    kept = shares.copy()
    kept.data *= ranks < counts.T.ravel()[places]
    kept.eliminate_zeros()
    return kept

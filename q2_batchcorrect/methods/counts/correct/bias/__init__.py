"""The multiplicative bias of each batch, which is how extraction and PCR distort a sample.

What features share (each sample's yardstick, the prior, the shared noise) is learned from a pilot of the most
abundant ones. The rest are then fitted block by block.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.links import common_logs
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.repeats import Repeats
from q2_batchcorrect.methods.counts.correct.bias.belief import stand_out, table_belief
from q2_batchcorrect.methods.counts.correct.bias.bridges import Bridges, Groups
from q2_batchcorrect.methods.counts.correct.bias.contrasts import Contrasts, Terms
from q2_batchcorrect.methods.counts.correct.bias.posterior import MOST_STEP, Posterior, Prior
from q2_batchcorrect.methods.counts.correct.bias.rarefying import Reads
from q2_batchcorrect.methods.counts.correct.bias.replicates import Replicates
from q2_batchcorrect.methods.counts.correct.bias.scoring import Scorer
from q2_batchcorrect.methods.counts.correct.bias.shared_noise import SharedNoise
from q2_batchcorrect.methods.counts.correct.bias.twins import find_twins
from q2_batchcorrect.parallel.blocks import Block, map_blocks
from q2_batchcorrect.spec.options import ThreadOptions

_GUESSES = 4  # Removing a bias changes every share in a sample, so even the first guess is repeated.
_ROUNDS = 2  # Scores are linear in the bias only near zero, so they are taken again without it.
_PRIOR_STEPS = 4
_REPLICATE_ROUNDS = 6
_PILOT_CELLS = 200_000  # Batches times features.
_FEWEST_IN_PILOT = 200
_MOST_IN_PILOT = 1000
_MOST_ROWS = 160  # For what needs the features' correlations.


@dataclass(frozen=True)
class Bias:
    log_bias: np.ndarray  # Batches by features, around each feature's usual level. 0 where a batch lacks it.
    chances: np.ndarray  # Columns of the design by features: that the column's covariate has an effect.
    twins: int = 0  # Samples that were found to repeat a specimen.


@dataclass(frozen=True)
class _Learned:
    """All that a block of features needs."""

    scorer: Scorer
    prior: Prior
    belief: float
    n_features: int
    replicates: Replicates | None = None  # Twins that nobody named.
    bridges: tuple[Bridges, ...] = ()

    def __call__(self, block: Block) -> Bias:
        shares = block.matrix()
        seen = self.scorer.seen(shares)
        log_bias = self.scorer.first_guess(shares, seen, self.prior.batch_offsets)
        for _ in range(_ROUNDS):
            posterior = self.prior.posterior(self.scorer.contrasts(shares, seen, log_bias))
            log_bias = _stepped(log_bias, posterior)
        log_bias = self.believed(shares, seen, log_bias)
        if self.replicates:
            unlinked = log_bias
            for _ in range(_REPLICATE_ROUNDS):
                log_bias = self.replicates.refine(shares, self.scorer, log_bias, unlinked, posterior.variance)
        for bridges in self.bridges:
            log_bias = bridges.refine(shares, self.scorer, log_bias, posterior.variance)
        return Bias(log_bias, posterior.chances)

    def believed(self, shares: sparse.csc_matrix, seen: np.ndarray, log_bias: np.ndarray) -> np.ndarray:
        """The bias times the belief that the table has one, or whole for a feature that stands out by itself."""
        if self.belief == 1:
            return log_bias
        contrasts = self.scorer.uncorrected().contrasts(shares, seen, np.zeros_like(log_bias))
        return log_bias * np.maximum(self.belief, stand_out(contrasts, self.n_features))


def fit_bias(
    shares: sparse.csc_matrix, design: Design, groups: list[Groups], reads: Reads, always: bool, options: ThreadOptions
) -> Bias:
    """`shares` hold features that two or more batches have. If `always`, the covariates' effects are not shrunk."""
    terms = Terms.of(design, one_family=always)
    if design.roles.subjects is not None:
        terms = terms.with_repeats(Repeats.of(design, common_logs(shares, reads.floors.max())))
    in_pilot = _choose_pilot(shares, len(terms.sizes))
    for each in groups:
        if each.mock_shares is not None:
            in_pilot |= ~np.isnan(each.mock_shares).all(axis=0)
    groups = [each.of_features(in_pilot) for each in groups]
    pilot, rest = shares[:, in_pilot], shares[:, ~in_pilot]
    specimens = np.full(len(terms.batch), -1) if groups else find_twins(pilot, design, reads.floors.max())
    learned, pilot_bias = _fit_pilot(
        pilot, Scorer.of(terms, reads, pilot, rest), specimens, groups, always, shares.shape[1]
    )
    pieces = [pilot_bias]
    if rest.shape[1]:
        pieces += map_blocks(learned, rest, options, "Fitting the bias")
    places = np.argsort(np.argsort(~in_pilot, kind="stable"))  # Of each feature, in the pieces.
    return Bias(
        log_bias=np.hstack([piece.log_bias for piece in pieces])[:, places],
        chances=np.hstack([piece.chances for piece in pieces])[:, places],
        twins=int((specimens >= 0).sum()),
    )


def _choose_pilot(shares: sparse.csc_matrix, n_batches: int) -> np.ndarray:
    """The features with the largest sums of root shares, which are both common and abundant."""
    size = int(np.clip(_PILOT_CELLS // n_batches, _FEWEST_IN_PILOT, _MOST_IN_PILOT))
    root_sums = np.add.reduceat(np.sqrt(shares.data), shares.indptr[:-1])
    in_pilot = np.zeros(shares.shape[1], bool)
    in_pilot[np.argsort(-root_sums, kind="stable")[:size]] = True
    return in_pilot


def _fit_pilot(
    shares: sparse.csc_matrix,
    scorer: Scorer,
    specimens: np.ndarray,
    groups: list[Groups],
    always: bool,
    n_features: int,
) -> tuple[_Learned, Bias]:
    terms = scorer.terms
    seen = scorer.seen(shares)
    step = math.ceil(len(terms.batch) / _MOST_ROWS)
    rows = np.argsort(terms.batch, kind="stable")[::step]  # From every batch alike.
    belief = _belief(shares, scorer, rows, always)

    for _ in range(_GUESSES):
        log_bias = scorer.first_guess(shares, seen)
        scorer = scorer.measured_by(shares, log_bias)
    prior = Prior.start(terms, always)
    shared = None
    for _ in range(_ROUNDS):
        scorer, scores = scorer.blended(shares, seen, log_bias)
        contrasts = Contrasts.of(scores, terms, seen)
        scorer = replace(scorer, typical=contrasts.typical_variance())
        contrasts = replace(contrasts, typical=scorer.typical)
        shared = shared or SharedNoise.fit(contrasts.residuals(scores, rows), contrasts)
        contrasts = replace(contrasts, means=contrasts.means + log_bias)
        prior = prior.learn(contrasts, _PRIOR_STEPS)
        posterior = prior.posterior(shared.taken_from(contrasts, prior.posterior(contrasts)))
        log_bias = _stepped(log_bias, posterior)
        scorer = scorer.measured_by(shares, log_bias)
    learned = _Learned(scorer, prior, belief, n_features)
    log_bias = learned.believed(shares, seen, log_bias)
    if (specimens >= 0).any():
        learned, log_bias = _link(learned, shares, specimens, log_bias, posterior.variance)
    for each in groups:
        bridges, log_bias = Bridges.learn(each, shares, scorer, log_bias, posterior.variance)
        learned = replace(learned, bridges=(*learned.bridges, bridges))
    return learned, Bias(log_bias, posterior.chances)


def _belief(shares: sparse.csc_matrix, scorer: Scorer, rows: np.ndarray, always: bool) -> float:
    seen = scorer.seen(shares)
    scores = scorer.scores(shares, np.zeros(seen.shape)).plain
    contrasts = Contrasts.of(scores, scorer.terms, seen)
    residuals = contrasts.residuals(scores, rows)
    belief = table_belief(contrasts, contrasts.adjusted(), residuals)
    if belief == 1 or always or not len(scorer.terms.families):
        return belief
    # Where covariates follow the batches, adjusting every feature for them drowns a small batch effect.
    contrasts = replace(contrasts, typical=contrasts.typical_variance())
    prior = Prior.start(scorer.terms, always).learn(contrasts, _PRIOR_STEPS)
    return max(belief, table_belief(contrasts, prior.adjusted(contrasts), residuals))


def _link(
    learned: _Learned, shares: sparse.csc_matrix, specimens: np.ndarray, unlinked: np.ndarray, variance: np.ndarray
) -> tuple[_Learned, np.ndarray]:
    """Learn how far replicates agree, and sharpen the bias with them."""
    replicates = Replicates.of(specimens, learned.scorer.terms.batch, len(unlinked))
    log_bias = unlinked
    for _ in range(_REPLICATE_ROUNDS):
        replicates = replicates.learn(shares, learned.scorer, log_bias, unlinked, variance)
        log_bias = replicates.refine(shares, learned.scorer, log_bias, unlinked, variance)
    return replace(learned, replicates=replicates), log_bias


def _stepped(log_bias: np.ndarray, posterior: Posterior) -> np.ndarray:
    return log_bias + (posterior.log_bias - log_bias).clip(-MOST_STEP, MOST_STEP)

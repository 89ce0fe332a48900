"""The multiplicative bias of each batch, which is how extraction and PCR distort a sample.

What features share (each sample's yardstick, the prior, the shared noise) is learned from a pilot of the most
abundant ones. The rest are then fitted block by block.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.methods.counts.correct.bias.belief import stand_out, table_belief
from q2_batchcorrect.methods.counts.correct.bias.contrasts import Contrasts, Terms
from q2_batchcorrect.methods.counts.correct.bias.posterior import Posterior, Prior
from q2_batchcorrect.methods.counts.correct.bias.replicates import Replicates
from q2_batchcorrect.methods.counts.correct.bias.scoring import Scorer
from q2_batchcorrect.methods.counts.correct.bias.shared_noise import SharedNoise
from q2_batchcorrect.methods.counts.correct.bias.twins import find_twins
from q2_batchcorrect.parallel.blocks import Block, map_blocks
from q2_batchcorrect.solvers.bias import Reads
from q2_batchcorrect.spec.options import ThreadOptions

_GUESSES = 4  # Removing a bias changes every share in a sample, so even the first guess is repeated.
_ROUNDS = 2  # Scores are linear in the bias only near zero, so they are taken again without it.
_PRIOR_STEPS, _REPLICATE_ROUNDS = 4, 6
_MOST_STEP = 1.5
_PILOT_CELLS, _PILOT_FEATURES = 200_000, (200, 1000)  # Batches times features; the fewest and the most features.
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
    replicates: Replicates | None = None

    def __call__(self, block: Block) -> Bias:
        shares = block.matrix()
        seen = self.scorer.seen(shares)
        log_bias = self.scorer.first_guess(shares, seen, self.prior.batch_offsets)
        for _ in range(_ROUNDS):
            posterior = self.prior.posterior(self.scorer.contrasts(shares, seen, log_bias))
            log_bias = _stepped(log_bias, posterior)
        log_bias = unlinked = self.believed(shares, seen, log_bias)
        for _ in range(_REPLICATE_ROUNDS):
            if self.replicates:
                log_bias = self.replicates.refine(shares, self.scorer, log_bias, unlinked, posterior.variance)
        return Bias(log_bias, posterior.chances)

    def believed(self, shares: sparse.csc_matrix, seen: np.ndarray, log_bias: np.ndarray) -> np.ndarray:
        if self.belief == 1:
            return log_bias
        contrasts = self.scorer.uncorrected().contrasts(shares, seen, 0 * log_bias)
        return log_bias * np.maximum(self.belief, stand_out(contrasts, self.n_features))


def fit_bias(shares: sparse.csc_matrix, design: Design, reads: Reads, always: bool, options: ThreadOptions) -> Bias:
    """`shares` hold features that two or more batches have. If `always`, the covariates' effects are not shrunk."""
    terms = Terms.of(design, one_family=always)
    count = int(np.clip(_PILOT_CELLS // len(terms.sizes), *_PILOT_FEATURES))
    in_pilot = np.zeros(shares.shape[1], bool)
    in_pilot[np.argsort(-np.add.reduceat(np.sqrt(shares.data), shares.indptr[:-1]), kind="stable")[:count]] = True
    pilot, rest = shares[:, in_pilot], shares[:, ~in_pilot]
    twins = find_twins(pilot, design, reads.floors.max())
    learned, first = _fit_pilot(pilot, Scorer.of(terms, reads, pilot, rest), twins, always, shares.shape[1])
    pieces = [first, *(map_blocks(learned, rest, options, "Fitting the bias") if rest.shape[1] else ())]
    order = np.argsort(np.argsort(~in_pilot, kind="stable"))
    log_bias = np.hstack([piece.log_bias for piece in pieces])[:, order]
    return Bias(log_bias, np.hstack([piece.chances for piece in pieces])[:, order], int((twins >= 0).sum()))


def _fit_pilot(
    shares: sparse.csc_matrix, scorer: Scorer, specimens: np.ndarray, always: bool, n_features: int
) -> tuple[_Learned, Bias]:
    terms, seen = scorer.terms, scorer.seen(shares)
    rows = np.argsort(terms.batch, kind="stable")[:: -(-len(terms.batch) // _MOST_ROWS)]
    belief = _belief(shares, scorer, rows, always)

    for _ in range(_GUESSES):
        log_bias = scorer.first_guess(shares, seen)
        scorer = scorer.measured_by(shares, log_bias)
    prior, shared = Prior.start(terms, always), None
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
    return learned, Bias(log_bias, posterior.chances)


def _belief(shares: sparse.csc_matrix, scorer: Scorer, rows: np.ndarray, always: bool) -> float:
    seen = scorer.seen(shares)
    scores = scorer.scores(shares, np.zeros(seen.shape))[1]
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
    replicates, log_bias = Replicates.of(specimens, learned.scorer), unlinked
    for _ in range(_REPLICATE_ROUNDS):
        replicates = replicates.learn(shares, learned.scorer, log_bias, unlinked, variance)
        log_bias = replicates.refine(shares, learned.scorer, log_bias, unlinked, variance)
    return replace(learned, replicates=replicates), log_bias


def _stepped(log_bias: np.ndarray, posterior: Posterior) -> np.ndarray:
    return log_bias + (posterior.log_bias - log_bias).clip(-_MOST_STEP, _MOST_STEP)

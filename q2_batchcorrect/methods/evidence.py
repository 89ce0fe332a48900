"""How likely it is that the batch, and each covariate, affects each feature.

An effect estimated from noise and then protected is how a correction invents biology: batches
that hold more of a group get pushed along that group's chance differences. So methods protect a
covariate only as far as the whole table bears it out.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.blocks import Block, map_blocks
from q2_batchcorrect.columns import Variable
from q2_batchcorrect.design import Design
from q2_batchcorrect.linear_model import TermTests, sparse_ranks
from q2_batchcorrect.options import MethodRunOptions, ThreadOptions
from q2_batchcorrect.table import sample_totals


def rank_p_values(
    values: sparse.csc_matrix, design: Design, options: ThreadOptions, by_family: bool = True
) -> np.ndarray:
    """F-tests on the ranks of each feature's proportions: a row for batch, then one for each covariate."""
    test = partial(_test_block, TermTests.of(design, by_family), sample_totals(values))
    return np.hstack(map_blocks(test, values, options, "Testing features"))


def _test_block(tests: TermTests, totals: np.ndarray, block: Block) -> np.ndarray:
    ranks = sparse_ranks(block.starts, block.values / totals[block.rows], block.n_samples)
    return tests.p_values(sparse.csc_matrix((ranks, block.rows, block.starts), (block.n_samples, len(block))))


@dataclass(frozen=True)
class Mixture:
    """For each row of p-values, a uniform (no effect) mixed with a share of Beta(shape, 1)."""

    share: np.ndarray
    shape: np.ndarray

    @classmethod
    def fit(cls, p_values: np.ndarray) -> "Mixture":
        """By EM."""
        logs, mixture = np.log(p_values.clip(1e-300)), cls(*np.full((len(p_values), 2), (0.5, 0.2)).T[:, :, None])
        # The two extra null features keep a short table from being read as all effects.
        count = (p_values < 1).sum(axis=1, keepdims=True) + 2
        for _ in range(200):
            probability, previous = mixture._posterior(logs), mixture.share
            expected = probability.sum(axis=1, keepdims=True)
            shape = expected / (1e-300 - (probability * logs).sum(axis=1, keepdims=True))
            mixture = cls((expected / count).clip(1e-6, 1 - 1e-6), shape.clip(0.01, 0.5))
            if (abs(mixture.share - previous) <= 1e-3 * mixture.share).all():
                break
        return mixture

    def probability(self, p_values: np.ndarray) -> np.ndarray:
        """That each effect is real."""
        return self._posterior(np.log(p_values.clip(1e-300)))

    def _posterior(self, logs: np.ndarray) -> np.ndarray:
        alternative = (logs < 0) * self.share * self.shape * np.exp((self.shape - 1) * logs)
        return alternative / (alternative + 1 - self.share)


def effect_probability(p_values: np.ndarray) -> np.ndarray:
    return Mixture.fit(p_values).probability(p_values)


def covariates_in_models(values: sparse.csc_matrix, design: Design, options: MethodRunOptions) -> np.ndarray:
    """Features by covariates. All, or by default those whose effect is more likely than not."""
    if options.as_published or options.always_protects or not design.covariates:
        return np.ones((values.shape[1], len(design.covariates)), bool)
    return effect_probability(rank_p_values(values, design, options)[1:]).T > 0.5


def is_blind(options: MethodRunOptions) -> bool:
    """A covariate that no evidence bears out may shape its batch's map, but never a sample's own."""
    return options.always_protects and not options.as_published


def covariates_shaping_table(values: sparse.csc_matrix, design: Design, options: MethodRunOptions) -> list[Variable]:
    """For a model of all features at once. All, or by default those that affect 2% of the features."""
    affected = covariates_in_models(values, design, options).sum(axis=0)
    least = 0 if options.as_published or options.always_protects else max(2, 0.02 * values.shape[1])
    return [each for each, count in zip(design.covariates, affected, strict=True) if count >= least]


def name_covariates(design: Design, used: np.ndarray) -> np.ndarray:
    """For each feature, the covariates in its model and how they were read."""
    codes = np.packbits(np.c_[np.ones(len(used), bool), used], axis=1)
    _, firsts, which = np.unique(codes.view(f"S{codes.shape[1]}"), return_index=True, return_inverse=True)
    readings = np.array([each.reading for each in design.covariates], dtype=object)
    none = "no covariate (none shows an effect on it)" if design.covariates else "no covariate"
    return np.array([", ".join(readings[chosen]) or none for chosen in used[firsts]], dtype=object)[which.ravel()]

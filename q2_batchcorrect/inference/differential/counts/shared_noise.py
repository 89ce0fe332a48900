"""A second look at the features with p < 0.05, with the noise that they share with other features taken out.

Features rise and fall together from sample to sample, and a chance imbalance of such a pattern between the groups
blurs every feature that follows it. The patterns come from other features than those tested, and their imbalance from
the majority of those, as in RUV-4. A pattern that differs by more than chance is biology, and is left in.

The second look has a bounded say. It takes no p-value across 0.05, so a finding always has an interval that excludes
zero, and a wrong pattern can neither make a finding from nothing nor undo a strong one.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from q2_batchcorrect.inference.differential.counts.features import FeatureTest, Tested
from q2_batchcorrect.inference.differential.counts.scores import Abundances
from q2_batchcorrect.inference.differential.counts.sums import TINY, ScoreSums
from q2_batchcorrect.parallel.blocks import Block, split_sparingly
from q2_batchcorrect.stats.majority import majority_fit

_LEVEL = 0.05
_MOST_POWER = 2.3  # The second look can raise p / 0.05 to this power at most, and to its inverse at least.
_FOLDS = 3
_MOST_PATTERNS = 10
_UNITS_PER_PATTERN = 8
_FEATURES_PER_PATTERN = 12
_CHANCE = 3.0  # The most standard errors that are put down to chance.
_MOST_DISSENT = 1.3  # The mean squared miss of a pattern's features. With more, they do not move as one.
_LEAST_OWN = 0.1  # The share of a feature's noise that is taken to be its own.
_WORTHWHILE = 0.95  # The second look counts if it leaves less than this of the standard error.


def sharpened(test: FeatureTest, values: sparse.csc_matrix, first: Tested) -> tuple[np.ndarray, np.ndarray]:
    """The p-values, and which of them had a second look."""
    p_values = first.p_value.copy()
    looked = np.zeros(len(p_values), bool)
    promising = np.flatnonzero(p_values < _LEVEL)
    anchors = test.yardstick.anchors
    if not len(promising) or not _most_patterns(test, len(anchors) * (_FOLDS - 1) // _FOLDS):
        return p_values, looked
    noise = _Noise.of(test, Block.of(values[:, anchors]))
    folds = np.zeros(len(p_values), int)
    folds[anchors] = np.arange(len(anchors)) % _FOLDS
    for fold in np.unique(folds[promising]):
        adjusted = noise.taken_out(test, np.flatnonzero(folds[anchors] != fold))
        if adjusted is None:
            continue
        features = promising[folds[promising] == fold]
        second = Tested.joined([adjusted.examine(block) for block in split_sparingly(values[:, features])])
        excess = p_values[features] / _LEVEL
        bounded = second.p_value.clip(_LEVEL * excess**_MOST_POWER, _LEVEL * excess ** (1 / _MOST_POWER))
        looked[features] = second.spread < _WORTHWHILE * first.spread[features]
        p_values[features] = np.where(looked[features], bounded, p_values[features])
    return p_values, looked


def _most_patterns(test: FeatureTest, n_features: int) -> int:
    by_units = int(test.comparison.degrees - 1) // _UNITS_PER_PATTERN
    return min(_MOST_PATTERNS, by_units, n_features // _FEATURES_PER_PATTERN)


@dataclass(frozen=True)
class _Noise:
    """Of the yardstick's features, each in units of its own noise."""

    scores: sparse.csc_matrix  # Samples by features.
    correlations: np.ndarray
    deviates: np.ndarray
    rates: np.ndarray  # The deviates' response to a shift of the yardstick.

    @classmethod
    def of(cls, test: FeatureTest, block: Block) -> "_Noise":
        comparison = test.comparison
        score = Abundances(block, comparison, test.yardstick.depths).scores()[0]
        sums = ScoreSums.of(comparison, block, score)
        products = sums.unexplained.T @ sums.unexplained
        lengths = np.sqrt(np.diag(products) + TINY)
        errors = lengths * np.sqrt(comparison.information.sum() / (comparison.degrees - 1))
        scores = block.matrix(score.values / errors[block.cell_features()])
        return cls(scores, products / np.outer(lengths, lengths), sums.total / errors, sums.rate / errors)

    def taken_out(self, test: FeatureTest, features: np.ndarray) -> FeatureTest | None:
        """The test that adjusts for the patterns of these features, if they have any that differ only by chance."""
        comparison = test.comparison
        largest = (len(features) - _most_patterns(test, len(features)), len(features) - 1)
        sizes, vectors = linalg.eigh(self.correlations[np.ix_(features, features)], subset_by_index=largest)
        is_real = sizes > (1 + np.sqrt(len(features) / (comparison.degrees - 1))) ** 2  # Marchenko and Pastur's edge.
        vectors = vectors[:, is_real]
        spreads = np.sqrt(sizes[is_real])
        loadings = vectors * spreads
        own = np.sqrt((1 - (loadings**2).sum(axis=1)).clip(_LEAST_OWN))
        columns = np.column_stack([self.rates[features], loadings])
        fitted = majority_fit(columns / own[:, None], self.deviates[features] / own)
        shift, imbalances = fitted[0], fitted[1:]
        misses = (self.deviates[features] - columns @ fitted) / own
        votes = (np.abs(misses) < _CHANCE)[:, None] * vectors**2
        move_as_one = misses**2 @ votes < _MOST_DISSENT * votes.sum(axis=0)
        is_chance = move_as_one & (np.abs(imbalances) < _CHANCE)
        if not is_chance.any():
            return None
        # What the features that stand out add to a pattern is their own effect, and no part of the noise.
        effects = (self.deviates[features] @ vectors - imbalances * spreads) / comparison.information.sum()
        patterns = self.scores[:, features] @ vectors - np.outer(comparison.variable, effects)
        patterns = patterns[:, is_chance]
        yardstick = replace(test.yardstick, depths=test.yardstick.depths.shifted(shift * comparison.variable))
        return replace(test, comparison=comparison.adjusting_for(patterns / patterns.std(axis=0)), yardstick=yardstick)

"""Whether each feature is still itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.judging import Judgement
from q2_batchcorrect.assess.nouns import Nouns
from q2_batchcorrect.data.paired import Paired
from q2_batchcorrect.design.batches import finest_columns
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.metrics.agreement import Lines, Order, centred_in_groups, fit_lines, group_means, order_kept
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.stats.shuffles import is_constant_within

_MOST_NOISE = 0.25  # A well-measured cell has less counting variance in its two logs: 7 reads in each.
_FEWEST_PAIRS = 30  # To judge a feature's order.
FEWEST_DEGREES = 15  # To judge a feature's or a sample's variation,
_FEWEST_BATCH_DEGREES = 100  # and a batch's.
_COMMON = 0.25  # Of a batch's samples.
NAMED = 3
_TINY = 1e-9
_WIDE = 0.9  # The quantile of the features at which the size of a bias is read, since biases have long tails.
_STRAY_CHANCE = 0.001  # That any feature's true level lies further outside its batches.


@dataclass(frozen=True)
class Fidelity:
    paired: Paired
    design: Design
    cells: np.ndarray  # A code for each group of samples that a correction treats alike.

    @cached_property
    def order(self) -> Order:
        before, after = self.paired.before, self.paired.after
        return order_kept(before.values, after.values, before.noise, after.noise, self.cells)

    @cached_property
    def lines(self) -> Lines:
        noise = self.paired.before.noise + self.paired.after.noise
        used = self.paired.measured & (noise < _MOST_NOISE)
        return fit_lines(self.paired.before.values, self.paired.after.values, noise, used, self.cells)

    @cached_property
    def feature_order(self) -> np.ndarray:
        return np.where(self.order.pairs >= _FEWEST_PAIRS, self.order.agreeing / self.order.total.clip(_TINY), np.nan)

    @property
    def added(self) -> float:
        """The share of the variation within batches that is new."""
        return max(0, self.lines.added.sum() / max(self.lines.squares_after.sum(), _TINY))

    @property
    def least_distances_kept(self) -> float:
        """The correlation that distances within batches need. Less will do where every feature is plainly itself."""
        is_faithful = self.lines.degrees.sum() >= _FEWEST_BATCH_DEGREES and self.added <= thresholds.FAITHFUL_NOISE
        return thresholds.DISTANCES_KEPT_IF_FAITHFUL if is_faithful else thresholds.DISTANCES_KEPT

    def judge_features(self, names: pd.Series, nouns: Nouns) -> Judgement:
        order = self.order.agreeing.sum() / self.order.total.sum() if self.order.total.any() else np.nan
        added = self.added
        strays, has_drifted = self._levels()
        lost = names.iloc[self.paired.features[self._altered() | self._erased() | strays]]
        harms = []
        if len(lost):
            verb = "is no longer itself" if len(lost) == 1 else "are no longer themselves"
            harms.append(f"{counted(len(lost), nouns.feature)} {verb} ({listed(lost, NAMED)})")
        elif order < thresholds.ORDER_KEPT:
            harms.append(f"{nouns.features} put the samples of a batch in another order (agreement {order:.2f})")
        elif added > thresholds.NOISE_ADDED:
            harms.append(f"noise was added ({added:.0%} of the variation within batches is new)")
        if (dropped := self._dropped_out()) > thresholds.DROPPED_OUT:
            harms.append(f"high values became zeros while lower ones stayed ({dropped:.0%} of them)")
        if has_drifted and not len(lost):
            harms.append(f"{nouns.features} were moved to levels that no batch had")
        harms += self._batch_harms()
        answer = (
            f"Within batches, {nouns.features} kept their order of samples with an agreement of {order:.2f} "
            f"(1 is perfect), and {added:.0%} of their variation is new."
        )
        rule = (
            f"The agreement is at least {thresholds.ORDER_KEPT}, and at most {thresholds.NOISE_ADDED:.0%} is new. No "
            f"{nouns.feature} is reordered or flattened, and levels and spreads stay near the range that the raw "
            "batches had."
        )
        harm = "; ".join(harms)
        batch = self.design.batch.name
        rows = (("order kept", order), ("variation added", added), ("features no longer themselves", len(lost)))
        finding = Finding(f"{nouns.heading} still themselves?", not harm, answer + (harm and f" But {harm}."), rule)
        return Judgement(finding, order, harm, rows=tuple(("corrected", batch, name, "", each) for name, each in rows))

    def _altered(self) -> np.ndarray:
        """Features that were reordered, replaced or flattened."""
        lines = self.lines
        before = lines.squares_before.sum(axis=0)
        after = lines.squares_after.sum(axis=0)
        is_judged = (lines.degrees - 1).clip(0).sum(axis=0) >= FEWEST_DEGREES
        is_replaced = lines.added.sum(axis=0) > thresholds.MOSTLY_NEW * np.maximum(after, before / 4).clip(_TINY)
        # A batch that scatters more than the others may be brought down to them.
        calmest = np.where(lines.degrees > 1, lines.squares_before / lines.degrees.clip(1), np.inf).min(axis=0)
        is_flat = after / lines.degrees.sum(axis=0).clip(1) < thresholds.FLATTENED**2 * calmest - _TINY
        return (self.feature_order < thresholds.FEATURE_ORDER_KEPT) | (is_judged & (is_replaced | is_flat))

    def _dropped_out(self) -> float:
        """Among clear values in the upper half of their batch, where the lower half mostly stayed."""
        paired = self.paired
        is_gone = paired.in_before & ~paired.measured & (paired.before.values != 0) & (paired.after.values == 0)
        if not is_gone.any():
            return 0
        heights = centred_in_groups(paired.before.values, paired.in_before.astype(np.float32), self.cells)
        is_low = (heights < 0).astype(np.float32)
        gone = is_gone.astype(np.float32)
        low_gone = group_means(gone, is_low, self.cells)
        is_judged = (heights > 0) & (paired.before.noise < _MOST_NOISE / 4) & (low_gone < 0.5)
        return float(gone[is_judged].sum() / max(is_judged.sum(), _FEWEST_BATCH_DEGREES))

    def _erased(self) -> np.ndarray:
        """Features with nothing left, though every batch had measured them well."""
        is_clear = (self.paired.before.values != 0) & (self.paired.before.noise < _MOST_NOISE / 2)
        rarest = np.min([is_clear[rows].mean(axis=0) for rows in self.design.members], axis=0)
        is_common = (rarest >= _COMMON) & (is_clear.sum(axis=0) >= FEWEST_DEGREES)
        return is_common & ~self.paired.after.values.any(axis=0)

    def _levels(self) -> tuple[np.ndarray, bool]:
        """The features whose mean lies far outside their raw batches' means, and whether features typically do."""
        if not self.paired.has_levels:
            return np.zeros(len(self.paired.features), bool), False
        means = np.array([self.paired.before.values[self.cells == cell].mean(axis=0) for cell in np.unique(self.cells)])
        level = self.paired.after.values.mean(axis=0)
        outside = np.maximum(level - means.max(axis=0), means.min(axis=0) - level).clip(0)
        offsets = means.std(axis=0)
        strays = outside > thresholds.LEVEL_STRAYED + _reach_of_truth(offsets, len(means))
        has_drifted = _root_mean_square(outside) > thresholds.LEVELS_DRIFTED + _root_mean_square(offsets)
        return strays | self._moved_as_one(), bool(has_drifted)

    def _moved_as_one(self) -> np.ndarray:
        """Features that every batch moved far in one direction. Zeros and sampling blur means, but not these moves."""
        paired = self.paired
        changes = np.where(paired.measured, paired.after.values - paired.before.values, 0)
        members = [self.cells == cell for cell in np.unique(self.cells)]
        counts = np.array([paired.measured[rows].sum(axis=0) for rows in members])
        everywhere = np.flatnonzero((counts > 0).all(axis=0) & (counts.sum(axis=0) >= FEWEST_DEGREES))
        moved = np.zeros(len(paired.features), bool)
        if len(everywhere):
            moves = np.array([changes[rows].sum(axis=0) for rows in members])[:, everywhere] / counts[:, everywhere]
            least = np.maximum(moves.min(axis=0), -moves.max(axis=0))
            moved[everywhere] = least > thresholds.LEVEL_STRAYED + _reach_of_truth(moves.std(axis=0), len(members))
        return moved

    def _batch_harms(self) -> list[str]:
        batch = self.design.batch
        if not is_constant_within(batch.values, self.cells):  # The cells are then another column's batches.
            batch = finest_columns(self.design)[0][0]
        owners = batch.values[np.unique(self.cells, return_index=True)[1]]

        def by_batch(values: np.ndarray) -> np.ndarray:
            return np.bincount(owners, values.sum(axis=1), len(batch.sizes))

        degrees = by_batch(self.lines.degrees)
        judged = degrees >= _FEWEST_BATCH_DEGREES
        if not judged.any():
            return []
        before = np.sqrt(by_batch(self.lines.squares_before) / degrees.clip(1))
        after = np.sqrt(by_batch(self.lines.squares_after) / degrees.clip(1))
        added = by_batch(self.lines.added) / by_batch(self.lines.squares_after).clip(_TINY)
        faults = {
            "variation was flattened": after < thresholds.SPREAD_KEPT * before[judged].min(),
            "variation was stretched": after * thresholds.SPREAD_KEPT > before[judged].max(),
            "much of the variation is new": added > thresholds.BATCH_NOISE_ADDED,
        }
        labels = np.array(batch.levels)
        return [
            f"{fault} in {listed(labels[judged & found], NAMED)}"
            for fault, found in faults.items()
            if (judged & found).any()
        ]


def _reach_of_truth(offsets: np.ndarray, n_batches: int) -> float:
    """How far outside its batches a feature's true level may lie: as far as all of them may be biased the same way."""
    if n_batches < 2:
        return 0
    bias = np.quantile(offsets, _WIDE) / np.sqrt(special.chdtri(n_batches - 1, 1 - _WIDE) / n_batches)
    chance_in_each = (_STRAY_CHANCE / 2 / len(offsets)) ** (1 / n_batches)
    return float(bias * max(-special.ndtri(chance_in_each), 0))


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))

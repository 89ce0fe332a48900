"""Does a shuffled label show in a corrected table more than it does in the raw one?

The raw table shows a fake label too: as far as it follows the batch or, by chance, the biology. Features rise and
fall together, so one chance label in twenty can give hundreds of discoveries. Each shuffle is therefore compared
with the raw table under the same label, and it is the shuffles with discoveries that are counted, not the discoveries.

A label that follows the batches gives the raw table so many discoveries that they would excuse any leak (Nygaard 2016).
So there the method must also do about as well as it does when it is not told the label.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.stats.intervals import Estimate, mean_of, share_of

FREE = "shuffled freely"
WITHIN = "shuffled within batches"
COLUMNS = ["forest AUC", "discoveries", "raw forest AUC", "raw discoveries", "unprotected discoveries"]
_UNPROTECTED_SLACK = 1.5  # What is left of a batch effect gives discoveries that come and go.
_CHANCE_AUC = 0.5
_SPARE_DISCOVERIES = {FREE: thresholds.FREE_DISCOVERIES, WITHIN: thresholds.CONFOUNDED_DISCOVERIES}
_MOST_OFTEN = {FREE: thresholds.FREE_SHUFFLES, WITHIN: thresholds.CONFOUNDED_SHUFFLES}


@dataclass(frozen=True)
class Leak:
    label: str
    scheme: str
    trials: pd.DataFrame  # A row for each shuffle, with `COLUMNS`.
    n_independent: int  # The samples, or the subjects, that the label was shuffled among.

    @property
    def auc_baseline(self) -> float:
        return max(_CHANCE_AUC, self.trials["raw forest AUC"].mean())

    @cached_property
    def auc_excess(self) -> Estimate:
        raw = self.trials["raw forest AUC"] if self.auc_baseline > _CHANCE_AUC else _CHANCE_AUC
        excess = (self.trials["forest AUC"] - raw).dropna().to_numpy()
        return mean_of(excess) if len(excess) else Estimate(np.nan, np.nan, np.nan)

    @cached_property
    def discovering(self) -> Estimate:
        """The share of the shuffles in which tests find more than is excused."""
        excused = np.fmin(self.trials["raw discoveries"], _UNPROTECTED_SLACK * self.trials["unprotected discoveries"])
        added = self.trials["discoveries"] - excused
        return share_of(added.to_numpy() > _SPARE_DISCOVERIES[self.scheme])

    @property
    def exceeds(self) -> bool:
        """Whether either measure is past its limit, however unsure that is."""
        return self.auc_excess.value > thresholds.LEAKED_AUC or self.discovering.value > _MOST_OFTEN[self.scheme]

    @property
    def is_settled(self) -> bool:
        """Whether more shuffles are unlikely to change the answer."""
        limit = _MOST_OFTEN[self.scheme]
        if self.auc_excess.low > thresholds.LEAKED_AUC or self.discovering.low > limit:
            return True
        seldom = self.discovering.high < limit or self.discovering.value < limit / 2
        return seldom and self.auc_excess.high < thresholds.LEAKED_AUC

    @property
    def is_too_small(self) -> bool:
        return self.n_independent < thresholds.FEWEST_AUDITED

    @property
    def found(self) -> bool:
        return any(each.passed is False for each in self.findings)

    @cached_property
    def findings(self) -> list[Finding]:
        return [self._classifier_finding(), self._tests_finding()]

    def _classifier_finding(self) -> Finding:
        means = self.trials.mean()
        answer = (
            f"Over {len(self.trials)} shuffles, a random forest reads it with a mean AUC of {means['forest AUC']:.2f}, "
            f"against {means['raw forest AUC']:.2f} from the raw table. The excess is {self.auc_excess.worded('.2f')}."
        )
        rule = (
            f"The mean AUC is at most {thresholds.LEAKED_AUC} above the raw table's, or above chance if that is more."
        )
        passed = self._judged(self.auc_excess, thresholds.LEAKED_AUC, chance=0)
        return Finding(f"'{self.label}' {self.scheme}: hidden from a classifier?", passed, answer, rule)

    def _tests_finding(self) -> Finding:
        medians = self.trials.dropna(axis=1).median()
        limit = _MOST_OFTEN[self.scheme]
        answer = (
            f"Per-feature tests that ignore the batch find too many features in {self.discovering.worded('.0%')} of "
            f"{len(self.trials)} shuffles. The median is {medians['discoveries']:g}, against "
            f"{medians['raw discoveries']:g} in the raw table"
        )
        rule = (
            f"At a false discovery rate of {thresholds.SIGNIFICANT}, at most {limit:.0%} of the shuffles give over "
            f"{_SPARE_DISCOVERIES[self.scheme]} more than the raw table does with the same label"
        )
        if "unprotected discoveries" in medians:
            answer += f" and {medians['unprotected discoveries']:g} if the method is not told the label"
            rule += f", or than {_UNPROTECTED_SLACK} times what the method leaves if it is not told the label"
        passed = self._judged(self.discovering, limit, chance=thresholds.SIGNIFICANT)
        return Finding(f"'{self.label}' {self.scheme}: no false discoveries?", passed, f"{answer}.", f"{rule}.")

    def _judged(self, measure: Estimate, limit: float, chance: float) -> bool | None:
        """None if it is past the limit but could be chance, or if the study is too small for a leak to show."""
        if measure.value > limit:
            return False if measure.low > chance else None
        return None if self.is_too_small or np.isnan(measure.value) else True

"""One contrast, from the samples of its own two groups: a third group's noise and depth have no part in it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.features import Tested, examine
from q2_batchcorrect.inference.differential.counts.yardstick import Yardstick
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.parallel.blocks import map_blocks
from q2_batchcorrect.spec.options import RunOptions

FEWEST_PRESENT = 5  # Samples or subjects with a feature, among those compared.
_MOST_NEEDED = 0.5  # As a share of those compared, which is fewer in a very small study.
_FEWEST_DEGREES = 2.5


@dataclass(frozen=True)
class Contrast:
    name: str
    tested: Tested  # In log2 per unit of the variable, for every feature.
    comparison: Comparison
    yardstick: Yardstick | None  # None if nothing could be tested.
    needed: int
    is_rare: np.ndarray

    @property
    def is_estimable(self) -> bool:
        return self.comparison.degrees >= _FEWEST_DEGREES


def fit_contrast(table: Table, question: Question, index: int, options: RunOptions, by_batch: bool) -> Contrast:
    rows = _rows(question, index)
    column = question.columns[rows, index]
    scale = column.std() or 1.0
    subjects = None if question.subjects is None else question.subjects[rows]
    n_batches = len(question.design.batch_labels)
    variable = (column - column.mean()) / scale
    comparison = Comparison.of(variable, question.batch[rows], n_batches, question.adjusters[rows], subjects)
    values = table.values if len(rows) == len(table.sample_ids) else table.values[rows]
    needed = min(FEWEST_PRESENT, int(np.ceil(_MOST_NEEDED * np.count_nonzero(comparison.contrast))))
    is_rare = _units_with(values, comparison) < needed
    tested = Tested.empty(len(is_rare), n_batches)
    if comparison.degrees < _FEWEST_DEGREES or is_rare.all():
        return Contrast(question.contrasts[index], tested, comparison, None, needed, is_rare)
    values = values[:, ~is_rare] if is_rare.any() else values
    one_read = np.ones(len(rows)) if table.holds_counts else (table.smallest_shares * table.totals)[rows]
    yardstick = Yardstick.of(values, one_read, table.totals[rows], comparison)
    pieces = map_blocks(partial(examine, comparison, yardstick, by_batch), values, options, "Testing features")
    for whole, parts in zip(tested, zip(*pieces, strict=True), strict=True):
        whole[~is_rare] = np.concatenate(parts)
    for logs in (tested.effect, tested.error, tested.margin, tested.batch_effect, tested.batch_error):
        logs /= scale * np.log(2)
    return Contrast(question.contrasts[index], tested, comparison, yardstick, needed, is_rare)


def _rows(question: Question, index: int) -> np.ndarray:
    if question.variable.is_numeric:
        return np.arange(len(question.batch))
    return np.flatnonzero(np.isin(question.variable.values, [question.baseline, question.compared_levels[index]]))


def _units_with(values: sparse.csc_matrix, comparison: Comparison) -> np.ndarray:
    """How many of the samples or subjects that are compared have each feature."""
    compared = comparison.sample_weights > 0
    if comparison.subjects is None:
        return (values if compared.all() else values[compared]).getnnz(axis=0)
    return (comparison.subjects.sums[:, compared].tocsc() @ values[compared]).getnnz(axis=0)

"""One contrast, from the samples of its own two groups: a third group's noise and depth have no part in it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.inference.differential.counts.comparison import Comparison
from q2_batchcorrect.inference.differential.counts.features import FeatureTest, Tested
from q2_batchcorrect.inference.differential.counts.reads import Depths
from q2_batchcorrect.inference.differential.counts.shared_noise import sharpened
from q2_batchcorrect.inference.differential.counts.yardstick import Yardstick
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.parallel.blocks import split_sparingly, stream
from q2_batchcorrect.spec.options import RunOptions

_FEWEST_PRESENT = 5  # Samples or subjects with a feature, among those compared.
_MOST_NEEDED = 0.5  # As a share of those compared, which is fewer in a very small study.
_FEWEST_DEGREES = 2.5
_DEGREES_FOR_DEPTH = 20  # With fewer, depth as a term costs more than the noise that it takes out.
_UNEVEN_DEPTH = 0.6  # With less of their reads kept, the thinned samples' scores are clearly the steadier.
_CONFOUNDED = 0.9  # The share of the information that the adjusters leave.


@dataclass(frozen=True)
class Contrast:
    name: str
    tested: Tested  # In log2 per unit of the variable, for every feature.
    comparison: Comparison
    yardstick: Yardstick | None  # None if nothing could be tested.
    needed: int
    is_rare: np.ndarray
    is_sharpened: np.ndarray

    @property
    def is_estimable(self) -> bool:
        return self.comparison.degrees >= _FEWEST_DEGREES


def fit_contrast(table: Table, question: Question, index: int, options: RunOptions, by_batch: bool) -> Contrast:
    rows = _rows(question, index)
    column = question.columns[rows, index]
    scale = column.std() or 1.0
    subjects = None if question.subjects is None else question.subjects[rows]
    n_batches = len(question.design.batch_labels)
    plain = Comparison.of((column - column.mean()) / scale, question.batch[rows], n_batches, subjects)
    comparison = plain.adjusting_for(question.adjusters[rows])
    values = table.values if len(rows) == len(table.sample_ids) else table.values[rows]
    needed = min(_FEWEST_PRESENT, int(np.ceil(_MOST_NEEDED * np.count_nonzero(comparison.contrast))))
    is_rare = _units_with(values, comparison) < needed
    is_sharpened = np.zeros(len(is_rare), bool)
    tested = Tested.empty(len(is_rare), n_batches)
    yardstick = None
    if comparison.degrees >= _FEWEST_DEGREES and not is_rare.all():
        values = values[:, ~is_rare] if is_rare.any() else values
        yardstick = Yardstick.of(values, Depths.of(table, rows), comparison)
        test = _feature_test(plain, comparison, yardstick)
        examine = partial(test.examine, by_batch=by_batch)
        pieces = stream(examine, split_sparingly(values), options, "Testing features", values.shape[1])
        common = Tested.joined(list(pieces))
        for whole, part in zip(tested, common, strict=True):
            whole[~is_rare] = part
        tested.p_value[~is_rare], is_sharpened[~is_rare] = sharpened(test, values, common)
    for logs in (tested.effect, tested.error, tested.margin, tested.batch_effect, tested.batch_error):
        logs /= scale * np.log(2)
    return Contrast(question.contrasts[index], tested, comparison, yardstick, needed, is_rare, is_sharpened)


def _feature_test(plain: Comparison, adjusted: Comparison, yardstick: Yardstick) -> FeatureTest:
    depths = yardstick.depths
    is_confounded = adjusted.information.sum() < _CONFOUNDED * plain.information.sum()
    is_thinned = depths.kept[adjusted.sample_weights > 0].min() < _UNEVEN_DEPTH
    has_uneven_visits = plain.subjects is not None and np.ptp(np.bincount(plain.subjects.codes)) > 0
    is_uneven = is_confounded or is_thinned or (has_uneven_visits and not plain.is_paired)
    if adjusted.degrees >= _DEGREES_FOR_DEPTH:
        adjusted = adjusted.adjusting_for(depths.log_thinned_size[:, None])
    return FeatureTest(adjusted, yardstick, bool(is_uneven))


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

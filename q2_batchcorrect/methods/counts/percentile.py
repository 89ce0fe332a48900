"""Percentile normalisation (Gibbons, Duvallet and Alm 2018): each value as a percentile of its batch's controls."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.columns import marked, read_labels
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, listed
from q2_batchcorrect.methods.counts.depths import has_failed, measure_depths
from q2_batchcorrect.methods.shared.protection import covariates_in_models
from q2_batchcorrect.parallel.blocks import Block, map_blocks, to_columns
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.solvers.maps import KEEP_ZEROS, positions_of
from q2_batchcorrect.spec.count_methods import PercentileOptions
from q2_batchcorrect.stats.keys import cell_keys
from q2_batchcorrect.stats.shares import proportions
from q2_batchcorrect.stats.variables import Variable

_FEWEST_CONTROLS = 3
_MOST_PERCENT = 101  # The total of a sample of percentages, with room for rounding.


@dataclass(frozen=True)
class _Ranker:
    members: list[np.ndarray]
    control: np.ndarray
    by_controls: np.ndarray  # For each feature. If not, every sample of the batch is the yardstick.
    keys: CellKeys

    def __call__(self, block: Block) -> sparse.csc_matrix:
        shares = block.dense()
        # Zeros are ranked at random; equal values stay tied.
        positions = positions_of(shares, self.keys.for_features(block.features))
        positions = np.where(positions < KEEP_ZEROS, positions, shares)
        percentiles = np.zeros(shares.shape)
        for values, ranked, by_controls in zip(positions, percentiles, self.by_controls[block.features], strict=True):
            for rows in self.members:
                yardstick = rows[self.control[rows]] if by_controls else rows
                ranked[rows] = _percentiles(values[rows], np.sort(values[yardstick]))
        return to_columns(percentiles)


def _percentiles(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The mean of two percentages of `ordered`: that below each value, and that at or below it."""
    below = np.searchsorted(ordered, values, "left")
    at_or_below = np.searchsorted(ordered, values, "right")
    return 100 * (below + at_or_below) / 2 / len(ordered)


def correct(study: CountStudy, options: PercentileOptions) -> Corrected:
    table, design = study.table, study.design
    # Relative abundances may leave out an unclassified share, and are ranked as they are.
    shares = proportions(table.values) if table.holds_counts or table.totals.max() > _MOST_PERCENT else table.values
    read_labels(study.metadata, options.control_column)
    control = marked(study.metadata, options.control_column, [options.control_level])
    _require_controls(study, control, options)
    # Controls ranked against themselves are evenly spaced and cases are not, which a classifier reads. So by
    # default controls alone are the yardstick only for the features in which they do differ.
    groups = Variable(options.control_column, control.astype(np.int64), ("case", "control"))
    by_controls = covariates_in_models(table.values, Design(design.batch, (groups,)), options)[:, 0]
    kept = _least_prevalence(shares, design.members, control, by_controls) >= options.min_prevalence
    if not kept.any():
        raise DesignError(
            f"No feature is in {options.min_prevalence:.0%} of every batch's samples. Lower min_prevalence."
        )
    keys = cell_keys(table.sample_ids, table.feature_ids[kept], options.random_seed)
    ranker = _Ranker(design.members, control, by_controls[kept], keys)
    values = sparse.hstack(map_blocks(ranker, shares[:, kept], options, "Ranking"), format="csc")
    details = np.where(
        by_controls, "percentile of its batch's controls", "percentile of its batch, since controls do not differ"
    )
    details = np.where(kept, details, f"in under {options.min_prevalence:.0%} of some batch")
    notes = () if table.whole is None else ("Excluded samples have no percentiles, so they are not in the table.",)
    return Corrected(values, details, notes, kept)


def _least_prevalence(
    shares: sparse.csc_matrix, members: list[np.ndarray], control: np.ndarray, by_controls: np.ndarray
) -> np.ndarray:
    """In any batch. For a feature ranked by controls, a batch's is that of its controls or its cases, if higher."""
    present = (shares > 0).tocsr()

    def prevalence(rows: np.ndarray) -> np.ndarray:
        return present[rows].getnnz(axis=0) / max(len(rows), 1)

    least = np.ones(shares.shape[1])
    for rows in members:
        in_either_group = np.maximum(prevalence(rows[control[rows]]), prevalence(rows[~control[rows]]))
        least = np.minimum(least, np.where(by_controls, in_either_group, prevalence(rows)))
    return least


def _require_controls(study: CountStudy, control: np.ndarray, options: PercentileOptions) -> None:
    table, design = study.table, study.design
    marks = f"'{options.control_level}' in '{options.control_column}'"
    counts = np.bincount(design.batch.values, control)
    too_few = counts < _FEWEST_CONTROLS
    if too_few.any():
        lacking = np.array(design.batch_labels)[too_few]
        have = f"fewer than {_FEWEST_CONTROLS} samples" if counts[too_few].any() else "no sample"
        raise DesignError(
            f"Batches {listed(lacking)} have {have} with {marks}, so there is too little to rank them against. "
            "Controls are healthy or untreated samples, not blanks. Leave those batches out, or use `correct`, "
            "which needs no controls."
        )
    depths = measure_depths(table, table.totals, design.batch.values, counts > 0)
    failed = has_failed(table, table.totals, design.batch.values, depths) & control
    if failed.sum() > control.sum() / 2:
        raise DesignError(
            f"Most samples with {marks} are nearly empty: {listed(table.sample_ids[failed])}. Controls are healthy "
            "or untreated samples, not blanks. Mark blanks with exclude_column."
        )

"""Correct samples with a model. For batches that it knows, only the batch column is read."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.model import Depths, Step
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.specimens import Specimens
from q2_batchcorrect.design.columns import read_batch
from q2_batchcorrect.design.stored_batches import known_codes
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.counts.closing import FEWEST_NON_ZEROS, Closing
from q2_batchcorrect.methods.counts.contaminants import Held
from q2_batchcorrect.methods.counts.correct.bias.scoring import grains_of
from q2_batchcorrect.methods.counts.correct.holding import holds_of
from q2_batchcorrect.methods.counts.correct.mapping import send_through
from q2_batchcorrect.methods.counts.correct.new_batch_notes import assumption_notes, evidence_notes
from q2_batchcorrect.methods.counts.correct.new_batches import NewSamples, with_new_batches
from q2_batchcorrect.methods.counts.correct.specimens import (
    Named,
    Replicates,
    earlier_specimens,
    remembered,
    unlinked_notes,
)
from q2_batchcorrect.methods.counts.correct.steps import for_features, grown_step
from q2_batchcorrect.methods.counts.depths import depth_notes, has_failed, measure_depths, scale_factors
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.evidence import LIKELY
from q2_batchcorrect.stats.keys import cell_keys

LEAST_OVERLAP = 0.5  # Of the table's reads in the model, and of the model's in the table.
UNEVEN = "its detection depends on the batch"
_MANY_SAMPLES = 10  # Fewer than this may well lack features that the model has.
_NOTICEABLE = 0.05  # A log bias.


@dataclass(frozen=True)
class Extension:
    corrected: Corrected
    model: BatchModel  # With the new batches.
    added: list[AddedBatch]


def apply_model(
    model: BatchModel, table: Table, metadata: pd.DataFrame, options: ThreadOptions, use_covariates: bool = False
) -> Corrected:
    return extend_model(model, table, metadata, options, use_covariates).corrected


def extend_model(
    model: BatchModel,
    table: Table,
    metadata: pd.DataFrame,
    options: ThreadOptions,
    use_covariates: bool = False,
    replicates: Replicates | None = None,
) -> Extension:
    held = Held.of(table, holds_of(model, metadata))
    extension = _extend_steps(model, held.rest, metadata, options, use_covariates, replicates)
    return replace(extension, corrected=held.put_back(extension.corrected))


def _extend_steps(
    model: BatchModel,
    table: Table,
    metadata: pd.DataFrame,
    options: ThreadOptions,
    use_covariates: bool,
    replicates: Replicates | None,
) -> Extension:
    places = model.feature_ids.get_indexer(table.feature_ids)
    known = np.flatnonzero(places >= 0)
    shares = table.shares(known)
    _require_overlap(model, table, shares, places[known])
    moved = np.zeros(shares.shape[0], bool)
    failed = np.zeros(shares.shape[0], bool)
    factors = np.ones(shares.shape[0])
    steps = [for_features(stored, places[known]) for stored in model.steps]
    earlier = stored_specimens = model.specimens or Specimens.none(len(model.feature_ids))
    named = repeats = None
    unlinked = []
    if replicates is not None:
        named = Named.of(table, metadata, replicates, known)
        earlier = earlier_specimens(earlier, named, steps, places[known])
        unlinked = unlinked_notes(named, earlier, steps)
        repeats = named.take(np.flatnonzero(pd.Index(named.specimens).isin(earlier.labels)))
    grown = []
    added = []
    for number, stored in enumerate(model.steps):
        step = steps[number]
        column = read_batch(metadata, step.column)
        batch = known_codes(step.batches, column)
        keys = cell_keys(table.sample_ids, table.feature_ids[known], model.random_seed + number)
        new = np.flatnonzero(batch < 0)
        if len(new):
            samples = NewSamples(
                rows=new,
                batch=column.take(new),
                shares=shares.tocsr()[new],
                grains=grains_of(table.take(new)),
                keys=keys._replace(samples=keys.samples[new]),
                metadata=metadata.iloc[new],
                reads_covariates=use_covariates,
                batch_columns=[later.column for later in model.steps[number + 1 :] if later.baseline],
                named=None if repeats is None else repeats.corrected(steps),
                earlier=earlier,
            )
            batch[new] = len(step.batches) + samples.batch.values
            step, batches = with_new_batches(step, samples, model.zeros, options)
            added += batches
        if step.depths is not None:
            depths = _with_new_depths(step.depths, table, table.totals * factors, batch)
            step = replace(step, depths=depths)
            failed |= has_failed(table, table.totals * factors, batch, depths)
            if table.holds_counts:
                factors *= scale_factors(depths, np.isin(step.batches, step.reference_batches))[batch]
        moved |= _changes(step).any(axis=1)[batch]
        steps[number] = step
        grown.append(grown_step(stored, step, places[known]))
        finish = None
        if stored is model.steps[-1]:
            closing = Closing(table, places >= 0, moved, factors, failed=None)
            if step.depths is not None:
                closing = replace(closing, failed=failed, largest=float(step.depths.largest))
            finish = closing.of_shares
        shares = send_through(step.log_bias, step.detection, shares, batch, keys, options, finish)

    notes = assumption_notes(added, use_covariates)
    details = np.full(len(places), f"not in the model, which needs {FEWEST_NON_ZEROS} non-zero samples", dtype=object)
    details[known] = _details(steps, notes)
    corrected = Corrected(shares, details, (*notes, *evidence_notes(added, model), *unlinked, *depth_notes(factors)))
    extended = replace(model, steps=grown, training=model.training.with_added(added))
    if named is not None and added:
        extended = replace(extended, specimens=remembered(stored_specimens, named, steps, places[known]))
    return Extension(corrected, extended, added)


def _with_new_depths(depths: Depths, table: Table, totals: np.ndarray, batch: np.ndarray) -> Depths:
    new = np.flatnonzero(batch >= len(depths.reads))
    if not len(new):
        return depths
    new_batch = batch[new] - len(depths.reads)
    added = measure_depths(table.take(new), totals[new], new_batch, in_target=np.ones(new_batch.max() + 1, bool))
    return replace(depths, reads=np.r_[depths.reads, added.reads], richness=np.r_[depths.richness, added.richness])


def _changes(step: Step) -> np.ndarray:
    """Batches by features: 0 for no change, and up to 1 for a sure or a noticeable one."""
    changes = (abs(step.log_bias) / (2 * _NOTICEABLE)).clip(max=1)
    return changes if step.detection is None else np.maximum(changes, step.detection.maps.weights)


def _details(steps: list[Step], notes: list[str]) -> np.ndarray:
    references = steps[0].reference_batches
    target = f"reference batch {listed(references)}" if references else "the pooled batches"
    assumed = "".join(f". {note[:-1]}" for note in notes)
    changes = np.max([_changes(step).max(axis=0) for step in steps], axis=0)
    details = np.full(len(changes), "no batch effect on its abundance was found; only rescaled with its sample", object)
    details[changes > 0] = f"batch effect possible; moved towards {target}"
    details[changes > LIKELY] = f"batch effect likely; moved towards {target}"
    details[np.any([step.uneven for step in steps], axis=0)] += f"; {UNEVEN}"
    details[changes > 0] += assumed
    return details


def _require_overlap(model: BatchModel, table: Table, shares: sparse.csc_matrix, places: np.ndarray) -> None:
    # Rare features are not in the model, so the yardstick is the share that it covered when fitted.
    covered = model.mean_shares.sum()
    in_model = shares.sum() / shares.shape[0] / covered
    in_table = model.mean_shares[places].sum() / covered
    if len(table.sample_ids) >= _MANY_SAMPLES:
        too_little = min(in_model, in_table) < LEAST_OVERLAP
    else:
        too_little = in_model < LEAST_OVERLAP and len(places) < LEAST_OVERLAP * len(model.feature_ids)
    if too_little or not len(places):
        raise InputError(
            f"The table shares few features with the model: {len(places):,} of the model's {len(model.feature_ids):,}, "
            f"which hold {in_model * covered:.0%} of the table's reads and {in_table:.0%} of the training reads. Its "
            f"features are {listed(table.feature_ids, 2)}, and the model's {listed(model.feature_ids, 2)}. Process "
            "and name the features as for the training table, and do not filter them."
        )

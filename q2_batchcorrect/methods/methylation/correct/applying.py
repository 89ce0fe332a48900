"""Send later samples through a stored model, adding any batch that is new to it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.data.methylation.model import Outcome, ProbeColumn, ProbeMaps, ProbeRows
from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import ProbeTable
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.design.columns import read_batch
from q2_batchcorrect.design.stored_batches import known_codes
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.methods.counts.correct.coding import code
from q2_batchcorrect.methods.methylation.correct.evidence import evidence_on
from q2_batchcorrect.methods.methylation.correct.mapping import Mapper
from q2_batchcorrect.methods.methylation.correct.names import ProbeNames
from q2_batchcorrect.methods.methylation.correct.new_batches import NewBatch
from q2_batchcorrect.methods.methylation.correct.responses import weights_of
from q2_batchcorrect.methods.methylation.correct.wording import details, later_notes
from q2_batchcorrect.methods.methylation.streaming import correct_table
from q2_batchcorrect.spec.corrections import ApplyOptions


@dataclass(frozen=True)
class Extension:
    result: Result
    model: BatchModel  # With the new batches, if they were to be kept.
    added: list[AddedBatch]
    drawn: np.ndarray  # The drawn probes, corrected.


@dataclass(frozen=True)
class _Applier:
    """It holds no stored row: each block brings its own, so a cluster's workers never get the whole model."""

    mapper: Mapper
    columns: list[ProbeColumn]
    new: list[NewBatch]

    def __call__(self, probes: Probes, rows: ProbeRows) -> tuple[np.ndarray, np.ndarray, ProbeRows]:
        for batch in self.new:
            batch.write(probes, rows)
        return self.mapper(probes, rows), details(rows, self.columns, np.unique(self.mapper.strata)), rows


class _Lookup:
    """Hands out the stored rows, and gathers the new batches' effects."""

    def __init__(self, model: BatchModel, maps: ProbeMaps, n_new: int, keeps: bool) -> None:
        self.names = ProbeNames(model.feature_ids)
        self.stored = maps.rows
        self.n_new = n_new
        self.grown = maps.rows.widened(n_new) if keeps and n_new else None
        self.sources = np.full(len(maps.rows), None)  # The probe that gave each row its new effects.
        self.n_absent = 0
        self.n_renamed = 0

    def rows(self, ids: list[str]) -> ProbeRows:
        return self.stored.take(self.names.places(ids), self.n_new)

    def keep(self, ids: list[str], rows: ProbeRows) -> None:
        places = self.names.places(ids)
        found = np.flatnonzero(places >= 0)
        names = np.array(ids, object)
        self.n_absent += len(ids) - len(found)
        self.n_renamed += int((self.names.known.to_numpy()[places[found]] != names[found]).sum())
        if self.grown is None:
            return
        # Of several probes for one CpG, the first by name speaks for it, whatever the table's order.
        for probe in found:
            place = places[probe]
            if self.sources[place] is None or names[probe] < self.sources[place]:
                self.sources[place] = names[probe]
                self.grown.table[place] = rows.table[probe]


def extend_model(
    model: BatchModel, table: ProbeTable, metadata: pd.DataFrame, options: ApplyOptions, keeps: bool = False
) -> Extension:
    maps = model.probes
    assert maps is not None
    columns, levels = _with_new_levels(maps, metadata)
    n_known = maps.rows.shifts.shape[1]
    lookup = _Lookup(model, maps, sum(len(column.places) for column in columns) - n_known, keeps)
    lookup.names.require_overlap(table.drawn.ids, table.n_probes)
    movable = ~_in_reference(columns, levels)
    mapper = Mapper.of(table.scale, levels, movable, list(table.sample_ids), model.random_seed)

    fitted = np.flatnonzero(lookup.rows(table.drawn.ids).outcomes == Outcome.FITTED)
    probes = table.drawn.take(fitted)
    rows = lookup.rows(probes.ids)
    new = []
    labels = []
    # A plate comes before its chips, since it has more samples to be measured by.
    for number, column in sorted(enumerate(columns), key=lambda each: len(each[1].batches)):
        for label, level in zip(column.batches, column.places, strict=True):
            if level < n_known:
                continue
            samples = np.flatnonzero(levels[:, number] == level)
            if not weights_of(probes.samples(samples)).any():
                raise InputError(
                    f"The new batch '{label}' has no value for any probe that the model corrects, so it cannot be "
                    "measured. Check its values, or filter its samples out of the table."
                )
            covariates = code(maps.codings, metadata.iloc[samples]) if options.use_covariates else None
            batch = NewBatch.start(maps, table.scale, level, samples, levels).learned(maps, probes, rows, covariates)
            batch.write(probes, rows)
            new.append(batch)
            labels.append((column, label))
    added = [
        AddedBatch(column.column, label, batch.samples, evidence_on(batch, maps, column, probes, rows))
        for (column, label), batch in zip(labels, new, strict=True)
    ]

    applier = _Applier(mapper, columns, new)
    result = correct_table(table, applier, options, (), given=lookup.rows, keep=lookup.keep)
    notes = later_notes(lookup.n_absent, lookup.n_renamed, listed(label for _, label in labels), options.use_covariates)
    if lookup.grown is not None:
        grown = replace(maps, columns=columns, rows=lookup.grown)
        model = replace(model, probes=grown, training=model.training.with_added(added))
    drawn = applier(table.drawn, lookup.rows(table.drawn.ids))[0] if keeps else np.empty(0)
    return Extension(replace(result, notes=(*notes, *result.notes)), model, added, drawn)


def _with_new_levels(maps: ProbeMaps, metadata: pd.DataFrame) -> tuple[list[ProbeColumn], np.ndarray]:
    """The columns with any new batches after their own, and the samples' levels (samples by columns)."""
    columns = []
    levels = []
    n_levels = maps.rows.shifts.shape[1]
    for stored in maps.columns:
        given = read_batch(metadata, stored.column)
        codes = known_codes(stored.batches, given)
        labels, new_codes = np.unique(given.labels[codes < 0], return_inverse=True)
        codes[codes < 0] = len(stored.batches) + new_codes
        places = [*stored.places, *range(n_levels, n_levels + len(labels))]
        n_levels += len(labels)
        columns.append(replace(stored, batches=[*stored.batches, *labels], places=places))
        levels.append(np.array(places)[codes])
    return columns, np.column_stack(levels)


def _in_reference(columns: list[ProbeColumn], levels: np.ndarray) -> np.ndarray:
    """A new chip of the reference plate is not: it may have an effect of its own."""
    inside = [
        np.isin(levels[:, number], np.array(column.places)[np.isin(column.batches, column.reference_batches)])
        for number, column in enumerate(columns)
        if column.reference_batches
    ]
    return np.all(inside, axis=0) if inside else np.zeros(len(levels), bool)

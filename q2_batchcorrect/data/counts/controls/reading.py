"""Find the controls among a table's excluded samples, and their batches."""

from typing import Protocol

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.controls import Controls, contaminant_note
from q2_batchcorrect.data.counts.controls.contaminants import Evidence, evidence_for, explained
from q2_batchcorrect.data.counts.controls.kinds import BLANK, KINDS, MOCK, Yardstick, pass_for_samples, read_kinds
from q2_batchcorrect.data.counts.controls.libraries import NO_BATCH, Libraries
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.design.columns import find_column, find_label, has_column, is_blank, marked
from q2_batchcorrect.design.joining import UserMetadata, as_frame, join_metadata
from q2_batchcorrect.design.labels import label_text
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.stats.variables import Variable


class Exclusions(Protocol):
    """An action's options, or a stored model."""

    @property
    def exclude_column(self) -> str | None: ...

    @property
    def exclude_values(self) -> list[str] | None: ...

    @property
    def exclude_kinds(self) -> list[str] | None: ...


def read_controls(table: Table, metadata: UserMetadata, batch: Variable, rule: Exclusions) -> Controls:
    """`table` and `batch` are without the excluded samples, and `metadata` is the user's own."""
    stated = _stated_kinds(rule)
    whole = table.whole
    if whole is None or not rule.exclude_column:
        return Controls()
    joined, _ = join_metadata(as_frame(metadata), whole.sample_ids, whole.feature_ids)
    if not has_column(joined, rule.exclude_column):
        return Controls()
    is_sample = whole.sample_ids.isin(table.sample_ids)
    codes = np.zeros(len(joined), int)
    codes[is_sample] = batch.values
    codes[~is_sample] = _batch_codes(joined[~is_sample], batch)
    libraries = Libraries.of(whole.sample_ids, whole.values, codes, table.holds_counts)
    usual = Yardstick.of(libraries.take(is_sample), table.holds_counts)

    kinds = np.full(len(joined), "", object)
    readings = []
    mocks = {}
    for value, kind in stated.items():
        has_value = marked(joined, rule.exclude_column, [value], strict=False) & (kinds == "")
        if has_value.any():
            kinds[has_value], reading = read_kinds(value, libraries.take(has_value), kind, usual)
            readings.append(reading)
        if MOCK in kinds[has_value]:
            mocks[value] = libraries.take(has_value & (kinds == MOCK))
    if not readings:
        return Controls()

    labels = tuple(batch.levels or ())
    is_blank_library = kinds == BLANK
    suspects = np.flatnonzero(is_blank_library)
    suspects = suspects[pass_for_samples(libraries.take(suspects), libraries.take(is_sample))]
    is_blank_library[suspects] = False
    blanks = libraries.take(is_blank_library)
    evidence = _evidence(table, libraries, is_sample, is_blank_library, labels, usual)
    notes = [f"In '{rule.exclude_column}', read {'; '.join(readings)}. If that is wrong, set exclude_kinds."]
    if len(suspects):
        notes.append(
            f"Marked blank, but as deep and as rich as a sample, and so not used: {listed(libraries.ids[suspects])}. "
            "Look for a swap, or a spill."
        )
    if len(blanks) and len(labels) > 1:
        notes += _coverage_notes(blanks, labels)
    if evidence:
        notes.append(contaminant_note(Controls(evidence=evidence).contaminants))
    return Controls(labels, blanks if len(blanks) else None, mocks, evidence, tuple(notes))


def _stated_kinds(rule: Exclusions) -> dict[str, str | None]:
    values = rule.exclude_values or []
    if not rule.exclude_kinds:
        return dict.fromkeys(values)
    stated: dict[str, str | None] = dict.fromkeys(values)
    spellings = {label_text(value).casefold(): value for value in values}
    for setting in rule.exclude_kinds:
        value, _, kind = (part.strip() for part in setting.rpartition("="))
        if kind.casefold() not in KINDS:
            raise InputError(f"exclude_kinds has '{setting}'. Write VALUE=KIND, where KIND is one of {listed(KINDS)}.")
        if label_text(value).casefold() not in spellings:
            raise InputError(f"exclude_kinds has '{setting}', but exclude_values has no '{value}'. Write VALUE=KIND.")
        stated[spellings[label_text(value).casefold()]] = kind.casefold()
    return stated


def _batch_codes(excluded: pd.DataFrame, batch: Variable) -> np.ndarray:
    """An excluded sample needs no batch, and may have one that no other sample has."""
    if not has_column(excluded, batch.name):
        return np.full(len(excluded), NO_BATCH)
    column = find_column(excluded, batch.name)
    labels = column.astype(object).map(label_text)
    places = {label: find_label(label, batch.levels or (), batch.from_numbers) for label in labels.unique()}
    codes = [NO_BATCH if places[label] is None else places[label] for label in labels]
    return np.where(is_blank(column), NO_BATCH, np.array(codes))


def _evidence(
    table: Table,
    libraries: Libraries,
    is_sample: np.ndarray,
    is_blank_library: np.ndarray,
    labels: tuple[str, ...],
    usual: Yardstick,
) -> tuple[Evidence, ...]:
    """Blanks with no batch are compared with all samples."""
    evidence = []
    for code in np.unique(libraries.batch[is_blank_library]):
        in_batch = (libraries.batch == code) | (code == NO_BATCH)
        blanks = libraries.take(is_blank_library & (libraries.batch == code))
        samples = libraries.take(is_sample & in_batch)
        sources = libraries.take(~is_blank_library & in_batch)
        features = explained(blanks, samples, sources, usual.profile, table.holds_counts)
        label = None if code == NO_BATCH else labels[code]
        evidence += evidence_for([*table.feature_ids[features]], features, label, blanks, samples)
    return tuple(sorted(evidence, key=lambda each: -each.share_of_samples))


def _coverage_notes(blanks: Libraries, labels: tuple[str, ...]) -> list[str]:
    notes = []
    homeless = blanks.ids[blanks.batch == NO_BATCH]
    if len(homeless):
        notes.append(
            f"Compared with all samples, since no sample shares their batch: {counted(len(homeless), 'blank')}, "
            f"{listed(homeless, 4)}."
        )
    lacking = [label for code, label in enumerate(labels) if code not in blanks.batch]
    if lacking:
        notes.append(f"No blank is from {listed(lacking)}, so a contaminant found only there would be missed.")
    return notes

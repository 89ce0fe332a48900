"""Correct samples with a model. For batches that it knows, only the batch column is read."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.columns import Variable, read_batch, refuse_respellings
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.keys import cell_keys
from q2_batchcorrect.methods.closing import select, whole_reads
from q2_batchcorrect.methods.correct.fitting import FEWEST_NON_ZEROS
from q2_batchcorrect.methods.correct.mapping import send_through
from q2_batchcorrect.methods.correct.new_batches import fit_new_batches
from q2_batchcorrect.model import BatchModel, Maps, Step
from q2_batchcorrect.options import ThreadOptions
from q2_batchcorrect.result import Corrected
from q2_batchcorrect.table import Table, sample_totals

LEAST_OVERLAP = 0.5  # Of the table's reads in the model, and of the model's in the table.
_MANY_SAMPLES = 10  # Fewer than this may well lack features that the model has.


def apply_model(
    model: BatchModel, table: Table, metadata: pd.DataFrame, options: ThreadOptions, use_covariates: bool = False
) -> Corrected:
    places = model.feature_ids.get_indexer(table.feature_ids)
    known = np.flatnonzero(places >= 0)
    shares = table.shares(known)
    _require_overlap(model, table, shares, places[known])
    evidence, changed, notes = np.zeros(len(known)), np.zeros(shares.shape[0], bool), []
    for number, whole in enumerate(model.steps):
        step, column = _for_features(whole, places[known]), read_batch(metadata, whole.column)
        batch, keys = (
            _known_codes(step, column),
            cell_keys(table.sample_ids, table.feature_ids[known], model.random_seed + number),
        )
        maps, new = step.maps, np.flatnonzero(batch < 0)
        if len(new):
            covariates = metadata.iloc[new] if use_covariates else None
            own_keys, own = (keys[0][new], keys[1]), column.take(new)
            extra, note = fit_new_batches(
                step, shares.tocsr()[new].tocsc(), own, covariates, model.zeros, own_keys, options
            )
            maps, batch[new] = _joined(maps, extra), len(step.batches) + own.values
            notes.append(note)
        changed |= (maps.weights.any(axis=1) | maps.log_bias.any(axis=1))[batch]
        finish = partial(_on_own_scale, table, places >= 0, changed) if whole is model.steps[-1] else None
        shares = send_through(maps, shares, batch, keys, options, finish)
        evidence = np.maximum(evidence, np.maximum(maps.weights, maps.log_bias != 0).max(axis=0))

    details = np.full(len(places), f"not in the model, which needs {FEWEST_NON_ZEROS} non-zero samples", dtype=object)
    details[known] = _details(model, evidence, notes)
    return Corrected(shares, details, tuple(notes))


def _on_own_scale(
    table: Table, known: np.ndarray, changed: np.ndarray, shares: sparse.csr_matrix, rows: slice
) -> sparse.csc_matrix:
    """Some samples' `shares` of the known features, as rows of the table. Everything else stays as it came."""
    own = table.values[rows]
    free = select(own, changed[rows], known)
    shares.data *= np.repeat((table.totals * changed)[rows], np.diff(shares.indptr))
    proposed = sparse.csr_matrix((shares.data, np.flatnonzero(known)[shares.indices], shares.indptr), own.shape)
    return own - free + (whole_reads(proposed, sample_totals(free), free) if table.holds_counts else proposed)


def _details(model: BatchModel, evidence: np.ndarray, notes: list[str]) -> np.ndarray:
    references = model.steps[0].reference_batches
    target = f"reference batch {listed(references)}" if references else "the pooled batches"
    mapped = f"batch effect likely; moved towards {target}" + "".join(f". {note[:-1]}" for note in notes)
    wordings = [
        "no sign of a batch effect; only rescaled with its sample",
        mapped.replace("likely", "possible", 1),
        mapped,
    ]
    return np.array(wordings, dtype=object)[1 * (evidence > 0) + (evidence > 0.5)]


def _require_overlap(model: BatchModel, table: Table, shares: sparse.csc_matrix, places: np.ndarray) -> None:
    # Rare features are not in the model, so the yardstick is the share that it covered when fitted.
    covered = model.mean_shares.sum()
    in_model, in_table = shares.sum() / shares.shape[0] / covered, model.mean_shares[places].sum() / covered
    many = len(table.sample_ids) >= _MANY_SAMPLES
    named = len(places) >= LEAST_OVERLAP * len(model.feature_ids)
    if not len(places) or (in_model < LEAST_OVERLAP and (many or not named)) or (in_table < LEAST_OVERLAP and many):
        raise InputError(
            f"The table shares few features with the model: {len(places):,} of the model's {len(model.feature_ids):,}, "
            f"which hold {in_model * covered:.0%} of the table's reads and {in_table:.0%} of the training reads. Its "
            f"features are {listed(table.feature_ids, 2)}, and the model's {listed(model.feature_ids, 2)}. Process "
            "and name the features as for the training table, and do not filter them."
        )


def _for_features(step: Step, features: np.ndarray) -> Step:
    maps = step.maps
    columns = {name: getattr(maps, name).take(features, axis=1) for name in ("log_bias", "weights", "index")}
    return replace(step, target=step.target.take(features), maps=replace(maps, **columns))


def _known_codes(step: Step, column: Variable) -> np.ndarray:
    """Each sample's batch in the model, or -1."""
    known, codes = Variable(step.column, np.arange(len(step.batches)), tuple(step.batches)), []
    for label in column.levels or ():
        try:
            codes.append(known.code(label, "batch"))
        except InputError:
            refuse_respellings(step.column, (*step.batches, label))
            codes.append(-1)
    return np.array(codes)[column.values]


def _joined(first: Maps, second: Maps) -> Maps:
    return Maps(
        np.vstack([first.log_bias, second.log_bias]),
        np.vstack([first.weights, second.weights]),
        np.vstack([first.index, np.where(second.index < 0, -1, second.index + len(first.cuts))]),
        np.r_[first.cuts, second.cuts],
        np.r_[first.starts, second.starts[1:] + first.starts[-1]],
        np.vstack([first.knots, second.knots]),
    )

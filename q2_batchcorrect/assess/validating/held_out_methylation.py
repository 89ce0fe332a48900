"""Correct a held-out batch of methylation with a model that has never seen it."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from q2_batchcorrect.data.methylation.probes import FrameSource, Probes
from q2_batchcorrect.data.methylation.profile import BetaProfile
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.correct import fit_and_correct
from q2_batchcorrect.methods.methylation.correct.applying import extend_model
from q2_batchcorrect.metrics.prediction import MOST_FOREST_FEATURES, Predictors
from q2_batchcorrect.spec.corrections import ApplyOptions, CorrectOptions


def predicting_study(study: MethylationStudy) -> MethylationStudy:
    """With only the probes that the classifiers see, since it is corrected anew for each batch."""
    drawn = study.table.drawn
    probes = drawn.take(np.arange(0, len(drawn), math.ceil(len(drawn) / MOST_FOREST_FEATURES)))
    if len(probes) < study.n_features:
        study = study.with_notes(
            f"The correction and the models use a random {len(probes):,} of the {study.n_features:,} probes. A "
            "classifier that picks its probes from all of them may do better."
        )
    return _part(study, probes, np.arange(len(study.sample_ids)))


def held_out_probes(
    study: MethylationStudy, options: CorrectOptions, training: np.ndarray, held: np.ndarray, wanted: np.ndarray
) -> dict[str, Predictors]:
    """See `HoldOut`. The held-out samples show the model their batch columns and nothing else."""
    probes = study.table.drawn
    fitted, tested = _part(study, probes, training), _part(study, probes, held)
    result, model, _ = fit_and_correct(fitted, options)
    batch_columns = tested.metadata[[column.column for column in model.columns]]
    later = extend_model(model, tested.table, batch_columns, ApplyOptions(threads=options.threads)).result
    raw = BetaProfile(probes.samples(np.r_[training, held]), study.table.scale)
    corrected = raw.like(pd.concat([result.table, later.table]).to_numpy(float).T)
    tables = {"raw": raw.logits, "corrected": _bounded_like(raw, corrected)}
    return {name: Predictors.of(_filled(logits, len(training))[wanted]) for name, logits in tables.items()}


def _part(study: MethylationStudy, probes: Probes, rows: np.ndarray) -> MethylationStudy:
    ids = study.sample_ids[rows]

    def source(values: np.ndarray) -> FrameSource:
        return FrameSource(pd.DataFrame(values.T[rows], ids, probes.ids))

    table = replace(
        study.table,
        source=source(probes.values),
        coverage=None if probes.coverage is None else source(probes.coverage),
        sample_ids=ids,
        columns=np.arange(len(rows)),
    )
    return replace(study, table=table, metadata=study.metadata.iloc[rows], design=study.design.take(rows))


def _bounded_like(raw: BetaProfile, corrected: BetaProfile) -> np.ndarray:
    """A raw beta of exactly 0 or 1 counts as its probe's most extreme other value. It must when corrected too."""
    was_bounded = raw.logits != raw.probes.logits(raw.scale)
    others = np.where(was_bounded, np.nan, corrected.logits)
    lowest = np.fmin.reduce(others, axis=1, keepdims=True)
    highest = np.fmax.reduce(others, axis=1, keepdims=True)
    return corrected.logits.clip(lowest, highest)


def _filled(logits: np.ndarray, n_training: int) -> np.ndarray:
    """Samples by probes. A missing value counts as its probe's mean in the training samples, which come first."""
    seen = logits[:, :n_training]
    means = np.nansum(seen, axis=1) / np.isfinite(seen).sum(axis=1).clip(1)
    return np.nan_to_num(logits.T - means)

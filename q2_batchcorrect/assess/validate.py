"""Does the correction help a classifier on a batch that it has never seen?"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.data.counts.profile import CountProfile
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.errors import DesignError, InputError
from q2_batchcorrect.methods.counts.correct import apply_model, fit_model
from q2_batchcorrect.metrics.prediction import forest_predictions, score
from q2_batchcorrect.parallel.blocks import progress_bar
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.corrections import CorrectOptions

_TREES = 300


def validate(study: CountStudy, options: CorrectOptions) -> Report:
    if not study.design.covariates:
        raise InputError("validate needs something to predict. Name it as the first of the covariates.")
    target, labels, scores, skipped = study.design.covariates[0], study.design.batch_labels, {}, []
    with progress_bar("Leaving out batches", len(labels), " batches") as progress:
        for level, label in enumerate(labels):
            try:
                scores[label] = _held_out_scores(study, level, options)
            except InputError as error:
                skipped.append(f"Batch '{label}' was not scored. {str(error).splitlines()[0]}")
            progress.update()
    if not scores:
        raise DesignError("No batch could be held out. " + " ".join(skipped[:3]))

    metric = "RMSE" if target.is_numeric else "AUC"
    frame = pd.DataFrame.from_dict(scores, orient="index").rename_axis("held-out batch")
    raw, corrected = frame.mean()
    gain = 1 - corrected / raw if target.is_numeric else corrected - raw
    margin = thresholds.PREDICTION_MARGIN
    effect = "helps" if gain > margin else "hurts" if gain < -margin else "makes little difference to"
    answer = f"Mean {metric} on held-out batches is {corrected:.2f} corrected and {raw:.2f} raw."
    rule = (
        f"Mean {metric} is no more than {f'{margin:.0%}' if target.is_numeric else margin} worse than the raw table's."
    )
    parts: list[Part] = [
        f"For each batch in turn, the correction and a random forest for '{target.name}' were fitted to the other "
        "batches. The batch was then corrected without its labels, and predicted.",
        Plot("held-out", partial(figures.bars, panels={target.name: frame}, label=metric), f"{metric} in each batch."),
        Numbers("held-out", frame, f"{metric} in each held-out batch."),
    ]
    rows = [(table, str(label), f"held-out {metric}", "", value) for (label, table), value in frame.stack().items()]
    rows += [(table, target.name, f"mean held-out {metric}", "", value) for table, value in frame.mean().items()]
    passed = bool(gain >= -margin)
    return Report(
        passed,
        f"The correction {effect} prediction of '{target.name}' in a new batch. {answer}",
        "Does the correction help prediction in a new batch?",
        tidy(rows),
        [Finding("Prediction at least as good?", passed, answer, rule)],
        [*study.notes, *skipped],
        [Section("Leave one batch out", parts)],
    )


def _held_out_scores(study: CountStudy, level: int, options: CorrectOptions) -> dict[str, float]:
    held, subjects, target = (
        study.design.batch.values == level,
        study.design.roles.subject_codes,
        study.design.covariates[0],
    )
    training = ~held if subjects is None else ~np.isin(subjects, subjects[held])
    if any(len(np.unique(target.values[rows])) < 2 for rows in (held, training)):
        raise DesignError(f"It, or the rest, holds only one value of '{target.name}'.")
    fitted, tested = study.take(np.flatnonzero(training)), study.take(np.flatnonzero(held))
    if fitted.design.is_confounded():
        raise DesignError("Without it, the covariates are confounded with the batches.")
    model = fit_model(fitted, options)
    batch_columns = tested.metadata[[step.column for step in model.steps]]
    after = (
        apply_model(model, fitted.table, fitted.metadata, options),
        apply_model(model, tested.table, batch_columns, options),
    )
    tables = {"raw": (fitted.table.values, tested.table.values), "corrected": (after[0].values, after[1].values)}
    profile, scores = CountProfile.of(fitted.table), {}
    outcome = replace(target, values=np.r_[target.values[training], target.values[held]])
    folds = np.repeat([-1, 0], [training.sum(), held.sum()])
    for name, pair in tables.items():
        predictors = profile.like(sparse.vstack(pair, format="csc")).predictors(chosen_by=profile)
        predicted = forest_predictions(predictors, outcome, folds, _TREES, options.random_seed, thread_count(options))
        scores[name] = score(predicted[folds == 0], target.values[held], target.is_numeric)
    return scores

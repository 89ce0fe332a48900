"""Predict the first covariate in each batch: from the other batches, and from the batch itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.errors import DesignError, InputError
from q2_batchcorrect.metrics.prediction import FOLDS, Predictors, assign_folds, forest_parts, linear_predictions
from q2_batchcorrect.metrics.skill import CHANCE_AUC, Skill, auc_skill, error_skill
from q2_batchcorrect.parallel.blocks import progress_bar
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.spec.options import ReportOptions
from q2_batchcorrect.stats.variables import Variable

FOREST = "random forest"
LINEAR = "linear model"
MODELS = (FOREST, LINEAR)
WITHIN = "within batch"  # The raw table, cross-validated inside the batch.
PARTS = 6  # A forest is split into these, to see how far it depends on the seed.
_FEWER_TREES_WITHIN = 2  # Each fold has a forest of its own, so their errors average out.

# From training rows and held-out rows: the "raw" and the "corrected" table of both, in that order, for
# the samples that a mask then picks. It is all that depends on the kind of data.
HoldOut: TypeAlias = Callable[[np.ndarray, np.ndarray, np.ndarray], dict[str, Predictors]]


@dataclass(frozen=True)
class Predicted:
    """One batch's samples, by one model from one table."""

    parts: np.ndarray  # Parts by samples by outputs. The model predicts their mean.
    values: np.ndarray
    guess: float | None  # For a number, what chance gives: its mean in the other batches.

    @property
    def skill(self) -> Skill:
        predicted = self.parts.mean(axis=0)
        if self.guess is None:
            return auc_skill(predicted, self.values)
        return error_skill(predicted, self.values, self.guess)

    @property
    def score(self) -> float:
        """AUC or RMSE."""
        if self.guess is None:
            return CHANCE_AUC + self.skill.value
        return float(np.sqrt(np.mean((self.parts.mean(axis=0)[:, 0] - self.values) ** 2)))

    def without_part(self, index: int) -> "Predicted":
        return replace(self, parts=np.delete(self.parts, slice(index, None, PARTS), axis=0))


@dataclass(frozen=True)
class HeldOut:
    label: str
    units: np.ndarray  # A code for each sample's subject, or for the sample.
    n_informative: int  # Subjects outside the largest group; for a number, half of all.
    predicted: dict[tuple[str, str], Predicted]  # By model and table. A small batch has no `WITHIN`.


def leave_batches_out(
    study: Study, options: ReportOptions, hold_out: HoldOut, trees: int
) -> tuple[list[HeldOut], list[str]]:
    """The batches that could be scored, and why each other one could not."""
    labels = study.design.batch_labels
    models = _Models(options, trees, study.profile())
    batches = []
    skipped = []
    with progress_bar("Leaving out batches", len(labels), " batches") as progress:
        for label, held in zip(labels, study.design.members, strict=True):
            try:
                batches.append(_held_out(study, label, held, hold_out, models))
            except InputError as error:
                skipped.append(f"Batch '{label}' was not scored. {str(error).splitlines()[0]}")
            progress.update()
    if not batches:
        raise DesignError("No batch could be held out. " + " ".join(skipped[:3]))
    return batches, skipped


@dataclass(frozen=True)
class _Models:
    options: ReportOptions
    trees: int
    profile: Profile

    def predict(
        self, table: str, predictors: Predictors, target: Variable, folds: np.ndarray, guess: float | None
    ) -> dict[tuple[str, str], Predicted]:
        trees = self.trees // _FEWER_TREES_WITHIN if table == WITHIN else self.trees
        parts = {
            FOREST: forest_parts(
                predictors, target, folds, trees, self.options.random_seed, thread_count(self.options)
            ),
            LINEAR: linear_predictions(predictors, target, folds, self.profile.log_scale)[None],
        }
        tested = folds >= 0
        return {(model, table): Predicted(parts[model][:, tested], target.values[tested], guess) for model in MODELS}


def _held_out(study: Study, label: str, held: np.ndarray, hold_out: HoldOut, models: _Models) -> HeldOut:
    design = study.design
    target = design.covariates[0]
    subjects = design.roles.subject_codes
    units = np.arange(len(target.values)) if subjects is None else subjects
    training = np.flatnonzero(~np.isin(units, units[held]))
    # Every sample is corrected, and those with a value train the models and score them.
    corrected_rows = training, held
    labelled = target.known[np.r_[training, held]]
    training, held = (rows[target.known[rows]] for rows in corrected_rows)
    if not len(held):
        raise DesignError(f"It has no value of '{target.name}'.")
    if any(len(np.unique(target.values[rows])) < 2 for rows in (held, training)):
        raise DesignError(f"It, or the rest, holds only one value of '{target.name}'.")
    if design.take(training).is_confounded():
        raise DesignError("Without it, the covariates are confounded with the batches.")

    stacked = replace(target, values=target.values[np.r_[training, held]], filled=None)
    folds = np.repeat([-1, 0], [len(training), len(held)])
    guess = float(target.values[training].mean()) if target.is_numeric else None
    predicted: dict[tuple[str, str], Predicted] = {}
    for table, predictors in hold_out(*corrected_rows, labelled).items():
        predicted |= models.predict(table, predictors, stacked, folds, guess)

    own = replace(target, values=target.values[held], filled=None)
    n_informative = _count_informative(own, units[held])
    if n_informative >= FOLDS:
        own_folds = assign_folds(own, units[held], rng=None)
        predicted |= models.predict(WITHIN, models.profile.take(held).predictors(), own, own_folds, guess)
    return HeldOut(label, units[held], n_informative, predicted)


def _count_informative(target: Variable, units: np.ndarray) -> int:
    if target.is_numeric:
        return len(np.unique(units)) // 2
    return len(np.unique(units[target.values != target.sizes.argmax()]))

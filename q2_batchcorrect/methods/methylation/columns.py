"""Several batch columns. The finest takes the batch's place, and those crossed with it are fitted beside it.

A crossed column, such as the position on a chip, gets a shift for each of its batches but no spread of its own: a
study of six chips has six values at each position.
"""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.design.batches import crossed_columns
from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, InputError, listed
from q2_batchcorrect.methods.shared.linear_fit import LinearFit
from q2_batchcorrect.spec.methylation_methods import BeclearOptions, ProbeOptions
from q2_batchcorrect.stats.bases import orthonormalise
from q2_batchcorrect.stats.linear_model import TermTests
from q2_batchcorrect.stats.variables import Variable, from_labels


@dataclass(frozen=True)
class Crossing:
    """The batch columns that are crossed with a design's own."""

    joint: Design  # With them as its last covariates. Their model columns are centred, so they shift no mean.
    count: int

    @classmethod
    def of(cls, design: Design) -> "Crossing | None":
        fitted = design.within_batches(design.matrix)
        terms = []
        for column in design.other_batches:
            own = column.matrix() - column.matrix().mean(axis=0)
            both = np.c_[fitted, design.within_batches(own)]
            # Where chips hold different sets of positions, the chips already fit some of these columns.
            new = [index - fitted.shape[1] for index in orthonormalise(both)[1] if index >= fitted.shape[1]]
            if new:
                terms.append(replace(column, filled=own[:, new]))
            fitted = both
        if not terms:
            return None
        joint = Design(design.batch, (*design.covariates, *terms))
        if joint.tests.spare < 1:
            raise DesignError(
                f"Together, {listed(column.name for column in design.batch_columns)} fit every sample exactly, so "
                "their effects cannot be told from the samples' own differences. Correct for fewer batch columns."
            )
        return cls(joint, len(terms))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.joint.covariates[-self.count :]]

    @property
    def owners(self) -> np.ndarray:
        """For each model column, its crossed batch column. A covariate's is negative."""
        return self.joint.owners - (len(self.joint.covariates) - self.count)

    def tests(self, design: Design) -> TermTests:
        """As the design's own `family_tests`, and then each crossed column's. Each is given all the others."""
        families = np.r_[design.families, len(design.covariates) + np.arange(self.count)]
        tested = [families[self.joint.owners] == family for family in families]
        columns = self.joint.matrix
        return TermTests.of(design.batch.values, columns, design.within_batches(columns), tested)

    def terms(self, used: np.ndarray) -> np.ndarray:
        """Probes by the terms of `joint`: the covariates that are `used`, and every batch column."""
        return np.c_[used, np.ones((len(used), self.count), bool)]

    def shifts(self, slopes: np.ndarray, columns: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each probe's `shares` of the crossed columns' effects, wherever the model has these `columns`."""
        own = self.owners >= 0
        return (slopes[:, own] * shares[:, self.owners[own]]) @ columns[own]

    def remove(self, logits: np.ndarray, used: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logits less those shares, by least squares beside batch and covariates, and each probe's obstacle."""
        fit = LinearFit.of(logits, self.joint, self.terms(used))
        return logits - self.shifts(fit.slopes, self.joint.matrix.T, shares), fit.obstacles(reference=None)


def arranged(study: MethylationStudy, options: ProbeOptions | BeclearOptions) -> MethylationStudy:
    """With the finest column as its batch, and only crossed ones beside it."""
    design = study.design
    if not design.other_batches:
        return study
    if options.as_published:
        raise InputError("The published method corrects one batch column. Leave out as_published or the other columns.")
    (finest, *crossed), notes = crossed_columns(design, None)
    if crossed:
        notes.append(
            f"{listed(column.name for column in (finest, *crossed))} are crossed, and were fitted together. Only "
            f"means were corrected for {listed(column.name for column in crossed)}."
        )
    if isinstance(options, ProbeOptions) and options.reference_batch is not None:
        if crossed:
            raise InputError(
                "reference_batch cannot be used with crossed batch columns: the reference would keep its differences "
                f"in '{crossed[-1].name}'. Leave out reference_batch or other_batch_columns."
            )
        finest = _with_reference(finest, design.batch, options.reference_batch)
    return study.with_design(replace(design, batch=finest, other_batches=tuple(crossed))).with_notes(*notes)


def _with_reference(finest: Variable, batch: Variable, label: str) -> Variable:
    """The chips of a reference plate come back unchanged, so they count as one batch, under the plate's name."""
    if finest is batch:
        return batch
    level = level_named(batch, label, "reference_batch")
    others = f"{finest.name} " + finest.labels
    labels = np.where(batch.values == level, (batch.levels or ())[level], others)
    return from_labels(finest.name, labels, batch.from_numbers)

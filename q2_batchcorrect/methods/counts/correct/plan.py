"""Which batch columns are corrected, and in what order."""

from dataclasses import dataclass, replace

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.batches import crossed_columns
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.reference import choose_reference
from q2_batchcorrect.errors import DesignError, InputError, listed
from q2_batchcorrect.spec.corrections import FitOptions
from q2_batchcorrect.stats.variables import Variable


@dataclass(frozen=True)
class Plan:
    designs: list[Design]
    reference_rows: np.ndarray | None
    notes: list[str]


def make_plan(study: CountStudy, options: FitOptions) -> Plan:
    """Crossed columns are corrected in turn."""
    columns, notes = crossed_columns(study.design, study.sample_ids)
    if len(columns) > 1:
        notes.append(f"{listed(column.name for column in columns)} are crossed, and were corrected in that order.")
    designs = [
        _protecting(
            Design(column, study.design.covariates, roles=study.design.roles).estimable, later=columns[place + 1 :]
        )
        for place, column in enumerate(columns)
    ]

    if options.zeros != "keep" and study.design.roles.links is not None:
        _require_comparable(study.design, designs, options.zeros)
        notes.append(
            f"Replicates inform the bias alone. zeros='{options.zeros}' then makes the batches alike, given the "
            "covariates, even where the replicates show that their specimens differ."
        )

    if not options.has_reference:
        return Plan(designs, None, [*notes, "Target: all batches, pooled."])
    if len(columns) > 1:
        raise InputError(
            f"reference_batch cannot be used with crossed batch columns: the reference would keep its differences in "
            f"'{columns[-1].name}'. Leave out reference_batch or other_batch_columns."
        )
    reference, note = choose_reference(study.design, study.table.values, options)
    return Plan(designs, study.design.batch.values == reference, [*notes, note])


def _require_comparable(whole: Design, designs: list[Design], zeros: str) -> None:
    for design in designs:
        protected = {covariate.name for covariate in design.covariates}
        lost = [covariate.name for covariate in whole.covariates if covariate.name not in protected]
        if lost:
            raise DesignError(
                f"zeros='{zeros}' makes the batches alike, which would erase the effect of {listed(lost)}: only "
                f"replicates tell it from '{design.batch.name}'. Leave zeros at 'keep'."
            )


def _protecting(design: Design, later: list[Variable]) -> Design:
    """Leave the later columns' effects in place for their own step, where they can be told from this one's."""
    for column in later:
        wider = replace(design, covariates=(*design.covariates, column))
        if not wider.is_confounded():
            design = wider
    return design

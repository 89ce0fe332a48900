"""The batch columns' places in a model, and which samples are the reference."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from q2_batchcorrect.data.methylation.model import ProbeColumn
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.design.batches import finest_columns
from q2_batchcorrect.design.reference import choose_reference
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.spec.corrections import FitOptions

_PROBES_SEEN = 2000  # To choose a reference by a rule.


@dataclass(frozen=True)
class Plan:
    columns: list[ProbeColumn]
    levels: np.ndarray  # Samples by batch columns.
    reference: str | None
    reference_rows: np.ndarray | None
    notes: list[str]


def make_plan(study: MethylationStudy, options: FitOptions) -> Plan:
    if options.zeros != "keep":
        raise InputError(f"zeros='{options.zeros}' is for abundances: methylation has no undetected values. Omit it.")
    design = study.design
    crossed, _ = finest_columns(design)
    notes = []
    if design.other_batches:
        notes.append(f"The effects of {listed(column.name for column in design.batch_columns)} were fitted together.")
    reference = rows = None
    if not options.has_reference:
        notes.append("Target: all batches, pooled.")
    elif len(crossed) > 1:
        raise InputError(
            f"reference_batch cannot be used with crossed batch columns: the reference would keep its differences in "
            f"'{crossed[-1].name}'. Leave out reference_batch or other_batch_columns."
        )
    else:
        betas = np.nan_to_num(expit(study.table.logits[:_PROBES_SEEN].T))
        code, note = choose_reference(design, sparse.csc_matrix(betas), options)
        reference = design.batch_labels[code]
        rows = design.batch.values == code
        notes.append(note)

    columns = []
    first = 0
    for column in design.batch_columns:
        labels = list(column.levels or ())
        inside = [] if rows is None else sorted(set(column.labels[rows]) - set(column.labels[~rows]))
        columns.append(ProbeColumn(column.name, labels, inside, list(range(first, first + len(labels)))))
        first += len(labels)
    levels = [column.places[0] + given.values for column, given in zip(columns, design.batch_columns, strict=True)]
    return Plan(columns, np.column_stack(levels), reference, rows, notes)

"""Refuse a question that a study cannot answer, and say what the answer will rest on."""

from dataclasses import replace

import numpy as np

from q2_batchcorrect.design.cautions import design_cautions
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, counted, listed
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.stats.bases import added_basis, orthonormal_basis
from q2_batchcorrect.stats.shuffles import is_constant_within
from q2_batchcorrect.stats.variables import Variable

_MOST_CROSSED = 6  # A number with more different values than this is not cross-tabulated by them.


def require_testable(design: Design, name: str) -> None:
    """`name` is the variable of interest. A design leaves it out if it is constant."""
    if not design.covariates or design.covariates[0].name != name:
        raise DesignError(f"Every sample has the same value of '{name}', so there is nothing to compare.")
    variable, *others = design.covariates
    if len(variable.levels or ()) == len(variable.values):
        raise DesignError(f"Every sample has its own value of '{name}'. Give a column of groups, or of numbers.")
    for column in design.batch_columns:
        if _is_determined(variable, [column]):
            raise DesignError(
                f"'{name}' is confounded with '{column.name}': some of its values never share a batch with the rest, "
                f"so a difference between them could be a batch effect.\n\n{_crossing(variable, column)}\n\nNo test "
                "can separate the two. Process a batch that holds the groups together, or keep only groups that "
                "share batches."
            )
    _refuse_confounders(variable, [*design.batch_columns, *others])
    _refuse_too_few(design, [*design.batch_columns, *design.covariates])


def _refuse_confounders(variable: Variable, given: list[Variable]) -> None:
    if not _is_determined(variable, given):
        return
    culprits = given
    for each in given:
        rest = [other for other in culprits if other is not each]
        if _is_determined(variable, rest):
            culprits = rest
    tables = "\n\n".join(_crossing(variable, each) for each in culprits)
    names = listed(each.name for each in culprits)
    raise DesignError(
        f"'{variable.name}' is determined by {names}{' together' if len(culprits) > 1 else ''}, so nothing of it is "
        f"left to test after adjusting.\n\n{tables}\n\nTake a column out of the covariates, or add samples that break "
        "the tie."
    )


def _refuse_too_few(design: Design, terms: list[Variable]) -> None:
    variable = design.covariates[0]
    samples = len(variable.values)
    if _basis(terms, samples).shape[1] >= samples:
        raise DesignError(
            f"The batches and covariates use up all {counted(samples, 'sample')}, and none is left to measure the "
            "noise. Adjust for fewer columns, or add samples."
        )
    subjects = design.roles.subjects
    if subjects is None or not is_constant_within(variable.values, subjects.values):
        return
    if len(subjects.sizes) <= variable.matrix().shape[1] + 1:
        raise DesignError(
            f"Each value of '{variable.name}' comes from a single '{subjects.name}', so a difference could be one "
            f"between those individuals.\n\n{_crossing(variable, subjects)}\n\nAdd subjects, or check subject_column."
        )


def _basis(variables: list[Variable], samples: int) -> np.ndarray:
    return orthonormal_basis(np.hstack([np.ones((samples, 1)), *(each.matrix() for each in variables)]))


def _is_determined(variable: Variable, given: list[Variable]) -> bool:
    columns = variable.matrix()
    return added_basis(columns, _basis(given, len(columns))).shape[1] < columns.shape[1]


def _crossing(variable: Variable, other: Variable) -> str:
    if not other.is_numeric or len(np.unique(other.values)) <= _MOST_CROSSED:
        return Design(other).show_crossing(variable)
    if not variable.is_numeric:
        return Design(variable).show_crossing(other)
    return f"Their correlation is {np.corrcoef(variable.values, other.values)[0, 1]:.2f}."


def idle_batches(question: Question) -> list[str]:
    """Those in which the variable has one value."""
    design = question.design
    values = question.variable.values
    return [label for label, rows in zip(design.batch_labels, design.members, strict=True) if not np.ptp(values[rows])]


def question_notes(question: Question) -> list[str]:
    variable = question.variable
    notes = []
    if variable.levels:
        notes.append(f"The baseline of '{variable.name}' is '{variable.levels[question.baseline]}'.")
    if idle := idle_batches(question):
        samples = counted(int(np.isin(question.design.batch.labels, idle).sum()), "sample")
        notes.append(
            f"'{variable.name}' has one value in {counted(len(idle), 'batch')} ({samples}), where nothing can be "
            f"compared: {listed(idle, 20)}."
        )
    return notes


def question_cautions(question: Question) -> list[str]:
    """Only on the variable: it does no harm if the batches determine a covariate that is adjusted for."""
    return design_cautions(replace(question.design, covariates=(question.variable,)))

"""Designs that can be corrected, but on which a result rests on little."""

import warnings

import numpy as np
import pandas as pd

from q2_batchcorrect.design.columns import is_blank, read_labels
from q2_batchcorrect.design.gaps import gap_cautions
from q2_batchcorrect.design.labels import says_missing
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignWarning, InputError, counted, listed
from q2_batchcorrect.stats.variables import Variable

# Warn when comparisons within batches carry less than this share of the information on a covariate.
THIN_OVERLAP = 0.3


def design_cautions(design: Design) -> list[str]:
    """For each covariate that rests on little within batches, and each label that may be a missing value."""
    cautions = []
    for column in design.batch_columns:
        by_column = Design(column, design.covariates, roles=design.roles)
        for covariate in design.covariates:
            if by_column.roles.links is not None and by_column.linked.share_within(covariate) >= THIN_OVERLAP:
                cautions.append(_mocks_alone(by_column, covariate))
            else:
                cautions.append(_thin_overlap(by_column, covariate) or _lone_levels(by_column, covariate))
    for column in design.batch_columns:
        cautions += _missing_labels(column, "fill it in or filter those samples out")
    for covariate in design.covariates:
        cautions += _missing_labels(covariate, "leave those cells empty")
    cautions += gap_cautions(design.covariates, design.batch)
    if design.roles.links is not None:
        cautions += design.roles.links.cautions
    return [caution for caution in cautions if caution]


def warn_of(cautions: list[str]) -> None:
    for caution in cautions:
        warnings.warn(caution, DesignWarning, stacklevel=2)


def unnamed_followers(design: Design, metadata: pd.DataFrame) -> list[Variable]:
    """The metadata's other columns that barely vary within batches. A correction removes their effects too."""
    named = (*design.batch_columns, *design.covariates, design.roles.subjects, design.roles.replicates)
    taken = {variable.name.casefold() for variable in named if variable}
    batch = design.without_mocks.linked.batch.values  # Replicates keep the differences between the batches they link.
    followers = []
    for name in map(str, metadata.columns):
        if name.casefold() in taken:
            continue
        try:
            known = np.flatnonzero(~is_blank(metadata[name]))
            column = read_labels(metadata.iloc[known], name)
        except (InputError, KeyError):  # A column that was not asked for is no reason to stop.
            continue
        if len(known) and _follows(column, batch[known]):
            followers.append(column)
    return followers


def _follows(column: Variable, batch: np.ndarray) -> bool:
    """Whether under `THIN_OVERLAP` of the column's diversity (Gini-Simpson) lies within batches."""
    if column.is_constant:
        return False
    cells = pd.Series(1, pd.MultiIndex.from_arrays([batch, column.values])).groupby(level=[0, 1]).sum()
    sizes = cells.groupby(level=0).sum()
    within = (sizes - (cells**2).groupby(level=0).sum() / sizes).sum()
    overall = len(batch) - (column.sizes**2).sum() / len(batch)
    return bool(within < THIN_OVERLAP * overall)


def _mocks_alone(design: Design, covariate: Variable) -> str:
    """For a covariate that varies well within the batches that replicates link."""
    if design.without_mocks.linked.share_within(covariate) >= THIN_OVERLAP:
        return ""
    return (
        f"'{covariate.name}' follows '{design.batch.name}', and only mock communities link those batches. In a "
        f"feature that no mock holds, an effect of '{covariate.name}' looks like a batch effect, and may be removed. "
        f"Run a few real specimens in both, or set protect to 'always' to correct only what the mocks hold."
        f"\n\n{design.show_crossing(covariate)}"
    )


def _thin_overlap(design: Design, covariate: Variable) -> str:
    share = design.share_within(covariate)
    if share >= THIN_OVERLAP:
        return ""
    return (
        f"'{covariate.name}' is nearly confounded with '{design.batch.name}': only {share:.0%} of its "
        "variation lies within batches, so batch and biology are told apart by "
        f"{_bridge(design.labelled(covariate), share)}. Treat findings on it with care."
        f"\n\n{design.show_crossing(covariate)}"
    )


def _bridge(design: Design, share: float) -> str:
    """The samples on which comparisons within batches rest."""
    covariate = design.covariates[0]
    if len(covariate.levels or ()) != 2:
        return f"the equivalent of {counted(max(1, round(share * len(covariate.values))), 'sample')}"
    minority = design.cross_table(covariate).min(axis=1).sum()
    return f"the {counted(minority, 'sample')} in the smaller group of a mixed batch"


def _lone_levels(design: Design, covariate: Variable) -> str:
    if covariate.is_numeric or design.batch.is_constant:
        return ""
    levels = np.array(covariate.levels, object)
    known = covariate.known
    occurs = np.zeros((len(levels), len(design.batch_labels)), bool)
    occurs[covariate.values[known], design.batch.values[known]] = True
    is_lone = occurs.sum(axis=1) == 1
    if not is_lone.any():
        return ""
    lone = levels[is_lone]
    homes = [design.batch_labels[code] for code in pd.unique(occurs[is_lone].argmax(axis=1))]
    return (
        f"In '{covariate.name}', {listed(lone)} {'is' if len(lone) == 1 else 'are each'} found in one batch only "
        f"({listed(homes)}), so no other batch can confirm a finding on {'it' if len(lone) == 1 else 'them'}."
        f"\n\n{design.show_crossing(covariate)}"
    )


def _missing_labels(variable: Variable, remedy: str) -> list[str]:
    return [
        f"'{label}' in column '{variable.name}' was taken as a group of {counted(variable.sizes[code], 'sample')}. "
        f"If it marks a missing value, {remedy}."
        for code, label in enumerate(variable.levels or ())
        if says_missing(label)
    ]

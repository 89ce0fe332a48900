"""What users are told of covariates that some samples lack. `stats/gaps.py` says how models treat them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from q2_batchcorrect.design.labels import label_text
from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.stats.variables import Variable

_FEWEST_KNOWN = 5  # Values that can speak for a batch most of which has none.


def gap_notes(covariates: Sequence[Variable]) -> list[str]:
    return [
        f"'{each.name}' has no value for {each.n_gaps:,} of {counted(len(each.values), 'sample')}. They were kept, "
        "and taken to be like the others of their batch; only samples with a value measure its effect."
        for each in covariates
        if each.n_gaps
    ]


def gap_cautions(covariates: Sequence[Variable], batch: Variable) -> list[str]:
    """For words that were read as gaps, and for batches whose make-up is a guess."""
    cautions = [
        f"{listed(each.gap_words)} in column '{each.name}' was taken as a missing value, since the rest are "
        "numbers. If they all name groups, put the column in categorical_covariates."
        for each in covariates
        if each.gap_words
    ]
    labels = np.array(batch.levels)
    lacking = defaultdict(list)  # The covariates, by the batches that have no value of them.
    for covariate in covariates:
        n_known = np.bincount(batch.values, covariate.known)
        if (n_known == 0).any():
            lacking[listed(labels[n_known == 0])].append(covariate.name)
        is_thin = (n_known > 0) & (n_known < np.minimum(_FEWEST_KNOWN, batch.sizes / 2))
        if is_thin.any() and batch.name:
            cautions.append(
                f"In {listed(labels[is_thin])}, fewer than {_FEWEST_KNOWN} samples have a value for "
                f"'{covariate.name}', and they speak for the whole batch. Fill in more if you can."
            )
    return cautions + [
        f"No sample of {batches} has a value for {listed(names)}, so the study's average was assumed there. If those "
        "samples really differ from it, the difference passes for a batch effect."
        for batches, names in lacking.items()
    ]


def refuse_lone_values(covariates: Sequence[Variable]) -> None:
    """Cases are often marked and controls left empty. Leaving that out as constant would protect nothing."""
    for covariate in covariates:
        if covariate.n_gaps and covariate.is_constant:
            raise InputError(
                f"Covariate '{covariate.name}' holds only '{label_text(covariate.labels[covariate.known][0])}', and "
                f"has no value for {counted(covariate.n_gaps, 'sample')}. If those are another group, fill in its "
                "name. Otherwise take the column out of the covariates."
            )


def require_no_gaps(covariates: Sequence[Variable], who: str, remedy: str) -> None:
    for covariate in covariates:
        if covariate.n_gaps:
            raise InputError(
                f"{who} needs every sample's covariates, but '{covariate.name}' has no value for "
                f"{counted(covariate.n_gaps, 'sample')}. Fill in the values, filter those samples out of the table, "
                f"or {remedy}."
            )

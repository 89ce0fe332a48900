"""Which features of a table of counts or proportions differ, comparing samples only within batches."""

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.inference.differential.counts.contrast import fit_contrast
from q2_batchcorrect.inference.differential.counts.wording import details, method, notes
from q2_batchcorrect.inference.differential.estimates import Estimates
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.spec.options import RunOptions


def estimate(study: CountStudy, question: Question, options: RunOptions, by_batch: bool = True) -> Estimates:
    """Nothing is drawn at random. Without `by_batch`, the effects in each batch are NaN."""
    table = study.table
    contrasts = [fit_contrast(table, question, index, options, by_batch) for index in range(len(question.contrasts))]

    def gathered(name: str) -> np.ndarray:
        return np.stack([getattr(contrast.tested, name) for contrast in contrasts], axis=1)[table.feature_places]

    effect = gathered("effect")
    margin = gathered("margin")
    return Estimates(
        feature_ids=table.feature_labels,
        unit="log2 fold change",
        effect=effect,
        standard_error=gathered("error"),
        low=effect - margin,
        high=effect + margin,
        p_value=gathered("p_value"),
        batch_effect=gathered("batch_effect"),
        batch_error=gathered("batch_error"),
        detail=details(contrasts)[table.feature_places],
        method=method(contrasts, question),
        notes=notes(contrasts),
    )

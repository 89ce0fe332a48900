"""Per-feature tests."""

import numpy as np

from q2_batchcorrect.assess.sampling import independent_rows
from q2_batchcorrect.data.protocols import Profile
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.stats.fdr import q_values


def term_q_values(
    profile: Profile, design: Design, term: int, subjects: np.ndarray | None, options: ThreadOptions
) -> np.ndarray:
    """Each feature's q-value for the batch (term 0) or a covariate, given the other terms."""
    rows = independent_rows((design.batch, *design.covariates)[term], subjects)
    return q_values(profile.take(rows).p_values(design.take(rows), options)[term])

"""Per-feature tests."""

from collections.abc import Sequence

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
    return q_values_by_term(profile, design, [term], subjects, options)[0]


def q_values_by_term(
    profile: Profile, design: Design, terms: Sequence[int], subjects: np.ndarray | None, options: ThreadOptions
) -> list[np.ndarray]:
    """Terms that are tested on the same samples share one pass over the table."""
    p_values: dict[bytes, np.ndarray] = {}
    found = []
    for term in terms:
        rows = independent_rows((design.batch, *design.covariates)[term], subjects)
        key = rows.tobytes()
        if key not in p_values:
            p_values[key] = profile.take(rows).p_values(design.take(rows), options)
        found.append(q_values(p_values[key][term]))
    return found

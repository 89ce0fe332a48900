"""What `differential` does for each kind of data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.inference.differential.community import Community, count_community, methylation_community
from q2_batchcorrect.inference.differential.estimates import Estimates
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, COUNTS


@dataclass(frozen=True)
class Kind:
    noun: str
    estimate: Callable[..., Estimates]  # From a study, a question and options.
    retest: Callable[..., Estimates]  # The same for shuffled labels: not by batch, and on a draw of a large array.
    community: Callable[[Any, np.ndarray, int], Community]  # From a study, some of its rows and a seed.
    part: Callable[[Any, Question, np.ndarray], tuple[Study, Question, str]]  # What `retest` runs on, and in words.
    states_inflation: bool = False


def _some_samples(study: CountStudy, question: Question, rows: np.ndarray) -> tuple[Study, Question, str]:
    if len(rows) == len(study.sample_ids):
        return study, question, ""
    return study.take(rows), question.take(rows), f" in a random {len(rows):,} samples"


def _drawn_probes(study: MethylationStudy, question: Question, rows: np.ndarray) -> tuple[Study, Question, str]:
    drawn = len(study.table.drawn)
    return study, question, f" among a random {drawn:,} probes" if drawn < study.n_features else ""


def kind_of(study: Study) -> Kind:
    """Only the kernels for this kind of data are loaded."""
    if study.holds in (COUNTS, ABUNDANCES):
        from q2_batchcorrect.inference.differential.counts import estimate as of_counts

        return Kind("feature", of_counts, partial(of_counts, by_batch=False), count_community, _some_samples)
    from q2_batchcorrect.inference.differential.methylation import estimate

    noun = "probe" if study.holds == BETAS else "site"
    retest = partial(estimate, by_batch=False, drawn_only=True)
    return Kind(noun, estimate, retest, methylation_community, _drawn_probes, states_inflation=True)

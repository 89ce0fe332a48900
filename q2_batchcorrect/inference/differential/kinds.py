"""What `differential` does for each kind of data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.inference.differential import counts, methylation
from q2_batchcorrect.inference.differential.community import Community, count_community, methylation_community
from q2_batchcorrect.inference.differential.estimates import Estimates
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, COUNTS, READS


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


_ABUNDANCES = Kind("feature", counts.estimate, partial(counts.estimate, by_batch=False), count_community, _some_samples)
_BETAS = Kind(
    "probe",
    methylation.estimate,
    partial(methylation.estimate, by_batch=False, drawn_only=True),
    methylation_community,
    _drawn_probes,
    states_inflation=True,
)
_KINDS = {
    COUNTS: _ABUNDANCES,
    ABUNDANCES: _ABUNDANCES,
    BETAS: _BETAS,
    READS: replace(_BETAS, noun="site"),
}


def kind_of(study: Study) -> Kind:
    return _KINDS[study.holds]

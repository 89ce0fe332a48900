"""Give a method a meaningless label to protect, and look for that label in its output and in the raw table."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.features import term_q_values
from q2_batchcorrect.assess.sampling import Sampling, independent_rows
from q2_batchcorrect.assess.trials.leaks import COLUMNS, FREE, WITHIN, Leak
from q2_batchcorrect.assess.trials.planting import Correction
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, InputError
from q2_batchcorrect.metrics.prediction import Predictors, forest_score
from q2_batchcorrect.parallel.blocks import progress_bar
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.spec.assessments import ShuffleOptions
from q2_batchcorrect.stats.shuffles import shuffles
from q2_batchcorrect.stats.variables import Variable, from_labels

MOST_SAMPLES = 1000
_STREAMS = {FREE: 15, WITHIN: 23}  # Of random numbers.
_TREES = 50
# Small studies need more shuffles for a steady mean.
_SHUFFLED_UNITS = 1500
_FEWEST_SHUFFLES = 4
_MOST_SHUFFLES = 40
_EXTENSION = 4  # A close call gets up to this many times the usual shuffles.
_SPARES = 3  # Draws for each shuffle, since some are confounded with the batches.


class Shuffler:
    """One covariate's fake labels, and what the raw table shows of them, so that several methods meet the same ones."""

    def __init__(self, study: Study, raw: Profile, options: ShuffleOptions, scheme: str, covariate: int = 0) -> None:
        self.study = study
        self.raw = raw
        self.options = options
        self.scheme = scheme
        self.covariate = covariate
        self.sampling = Sampling.of(study, options, MOST_SAMPLES)
        self.subjects = study.design.roles.subject_codes
        units = np.arange(len(study.sample_ids)) if self.subjects is None else self.subjects
        covariates = study.design.covariates
        self.real = covariates[covariate] if covariates else Variable("coin flip", units % 2, ("heads", "tails"))
        self.scored = self.sampling.rows[self.real.known[self.sampling.rows]]
        self.n_independent = len(independent_rows(self.real, self.subjects))
        usual = np.clip(_SHUFFLED_UNITS // (units.max() + 1), _FEWEST_SHUFFLES, _MOST_SHUFFLES)
        self.count = options.shuffles or int(usual)
        self.designs = self._fake_designs(options.shuffles or _EXTENSION * self.count)
        self._raw_scores: dict[int, tuple[float, int]] = {}

    def leak(self, correct: Correction, count: int | None = None, earlier: Leak | None = None) -> Leak:
        """From `count` shuffles, or the usual number, and then more for as long as the answer is in doubt."""
        rows = [] if earlier is None else earlier.trials.to_numpy().tolist()
        unprotected = self._unprotected(correct)
        wanted = count or self.count
        while True:
            numbers = range(len(rows), min(wanted, len(self.designs)))
            with progress_bar("Shuffling labels", len(numbers), " shuffles") as progress:
                for number in numbers:
                    rows.append(self._trial(correct, number, unprotected))
                    progress.update()
            leak = Leak(self.real.name, self.scheme, pd.DataFrame(rows, columns=COLUMNS), self.n_independent)
            is_glance = len(rows) < self.count
            if len(rows) == len(self.designs) or (not leak.exceeds if is_glance else leak.is_settled):
                return leak
            wanted = max(self.count, 2 * len(rows))

    def _unprotected(self, correct: Correction) -> Profile | None:
        """The method's output when it is not told the label, which is the same for every shuffle."""
        if self.scheme != WITHIN:
            return None
        design = self.study.design
        others = tuple(each for each in design.covariates if each is not self.real)
        try:
            return self.raw.like(correct(self.study.with_design(replace(design, covariates=others))))
        except InputError:  # It needs a covariate, so the raw table is the only yardstick.
            return None

    def _trial(self, correct: Correction, number: int, unprotected: Profile | None) -> list[float]:
        design = self.designs[number]
        if number not in self._raw_scores:
            self._raw_scores[number] = self._auc(self._raw_predictors, design), self._discoveries(self.raw, design)
        corrected = self.raw.like(correct(self.study.with_design(design)))
        auc = self._auc(self._predictors(corrected), design)
        without = np.nan if unprotected is None else self._discoveries(unprotected, design)
        return [auc, self._discoveries(corrected, design), *self._raw_scores[number], without]

    def _fake_designs(self, count: int) -> list[Design]:
        design = self.study.design
        rng = np.random.default_rng([self.options.random_seed, _STREAMS[self.scheme], self.covariate])
        strata = design.batch.values if self.scheme == WITHIN else None
        before, after = design.covariates[: self.covariate], design.covariates[self.covariate + 1 :]
        designs = []
        for source in shuffles(self.real.values, _SPARES * count, rng, self.subjects, strata, self.real.known):
            label = self.real.take(source)
            fake = replace(design, covariates=(*before, label, *after))
            if not label.is_constant and not fake.is_confounded():
                designs.append(fake)
            if len(designs) == count:
                break
        if not designs:
            raise DesignError("Every shuffled label is confounded with the batches. The study is too small to audit.")
        return designs

    @cached_property
    def _raw_predictors(self) -> Predictors:
        return self._predictors(self.raw)

    def _predictors(self, profile: Profile) -> Predictors:
        return profile.take(self.scored).predictors()

    def _auc(self, predictors: Predictors, design: Design) -> float:
        label = design.covariates[self.covariate].take(self.scored)
        if label.is_numeric:
            label = from_labels(label.name, np.where(label.matrix()[:, 0] > 0, "high", "low"))
        seed = self.options.random_seed
        subjects = None if self.subjects is None else self.subjects[self.scored]
        return forest_score(predictors, label, subjects, seed, thread_count(self.options), _TREES)

    def _discoveries(self, profile: Profile, design: Design) -> int:
        one_batch = Variable(design.batch.name, np.zeros_like(design.batch.values), ("all",))
        naive = Design(one_batch, (design.covariates[self.covariate],))
        return int((term_q_values(profile, naive, 1, self.subjects, self.options) <= thresholds.SIGNIFICANT).sum())

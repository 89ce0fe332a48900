"""Does a method invent biology? Give it a meaningless label to protect, and look for that label afterwards."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.features import term_q_values
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError
from q2_batchcorrect.metrics.prediction import Predictors, forest_score
from q2_batchcorrect.parallel.blocks import progress_bar
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import ShuffleOptions
from q2_batchcorrect.stats.shuffles import shuffles
from q2_batchcorrect.stats.variables import Variable, from_labels

FREE, WITHIN = "shuffled freely", "shuffled within batches"
_STREAMS = {FREE: 15, WITHIN: 23}  # Of random numbers.
_MOST_SAMPLES = 1000
_TREES = 50


class Auditor:
    """Holds the fake labels, and what the raw table shows of them, so that several methods meet the same ones."""

    def __init__(self, study: Study, profile: Profile, options: ShuffleOptions, schemes: tuple[str, ...]) -> None:
        self.study, self.profile, self.options = study, profile, options
        self.sampling, self.subjects = Sampling.of(study, options, _MOST_SAMPLES), study.design.roles.subject_codes
        units = len(study.design.batch.values) if self.subjects is None else self.subjects.max() + 1
        # Small studies need more shuffles for a steady mean.
        self.count = options.shuffles or int(np.clip(1500 // units, 4, 40))
        self.designs = {scheme: self._fake_designs(scheme) for scheme in schemes}
        # The raw table shows a fake label as far as it follows the batch or, by chance, the biology.
        raw = self._predictors(profile)
        self.baseline = {
            scheme: max(0.5, float(np.mean([self._auc(raw, each) for each in designs])))
            for scheme, designs in self.designs.items()
        }
        # So do per-feature tests, and a correction is not blamed for those.
        self.raw_discoveries = np.median(
            [self._discoveries(profile, each) for each in self.designs.get(WITHIN, ())] or 0
        )

    def trials(self, correct: Callable[[Study], Any]) -> pd.DataFrame:
        """A row for each shuffle. `correct` gives a study's corrected values."""
        rows = []
        with progress_bar("Shuffling labels", sum(map(len, self.designs.values())), " shuffles") as progress:
            for scheme, designs in self.designs.items():
                for design in designs:
                    corrected = self.profile.like(correct(self.study.with_design(design)))
                    auc = self._auc(self._predictors(corrected), design)
                    rows.append((scheme, auc, self._discoveries(corrected, design)))
                    progress.update()
        return pd.DataFrame(rows, columns=["label", "forest AUC", "discoveries"])

    def findings(self, trials: pd.DataFrame) -> list[Finding]:
        findings = []
        for scheme, own in trials.groupby("label", sort=False):
            auc, limit = own["forest AUC"].mean(), self.auc_limit(scheme)
            rule = (
                f"The mean AUC is at most {limit:.2f}: {thresholds.LEAKED_AUC} above the raw table's, or above chance."
            )
            answer = f"A random forest reads it with a mean AUC of {auc:.2f}."
            findings.append(Finding(f"Label {scheme}: hidden from a classifier?", bool(auc <= limit), answer, rule))
            average, most = (
                ("mean", thresholds.FREE_DISCOVERIES)
                if scheme == FREE
                else ("median", thresholds.CONFOUNDED_DISCOVERIES + int(self.raw_discoveries))
            )
            found = own["discoveries"].agg(average)
            rule = f"The {average} is at most {most}, at a false discovery rate of {thresholds.SIGNIFICANT}."
            answer = f"Per-feature tests that ignore the batch find a {average} of {found:.1f} features."
            findings.append(Finding(f"Label {scheme}: no false discoveries?", bool(found <= most), answer, rule))
        return findings

    def auc_limit(self, scheme: str) -> float:
        return self.baseline[scheme] + thresholds.LEAKED_AUC

    def _fake_designs(self, scheme: str) -> list[Design]:
        design, rng = self.study.design, np.random.default_rng([self.options.random_seed, _STREAMS[scheme]])
        units = np.arange(len(design.batch.values)) if self.subjects is None else self.subjects
        real = design.covariates[0] if design.covariates else Variable("coin flip", units % 2, ("heads", "tails"))
        strata = design.batch.values if scheme == WITHIN else None
        designs = []
        for source in shuffles(real.values, 3 * self.count, rng, self.subjects, strata):
            fake = replace(design, covariates=(real.take(source), *design.covariates[1:]))
            if not fake.covariates[0].is_constant and not fake.is_confounded():
                designs.append(fake)
        if not designs:
            raise DesignError("Every shuffled label is confounded with the batches. The study is too small to audit.")
        return designs[: self.count]

    def _predictors(self, profile: Profile) -> Predictors:
        return profile.take(self.sampling.rows).predictors()

    def _auc(self, predictors: Predictors, design: Design) -> float:
        label, sampling = design.covariates[0].take(self.sampling.rows), self.sampling
        if label.is_numeric:
            label = from_labels(label.name, np.where(label.matrix()[:, 0] > 0, "high", "low"))
        seed, threads = self.options.random_seed, thread_count(self.options)
        return forest_score(predictors, label, sampling.subjects, seed, threads, _TREES)

    def _discoveries(self, profile: Profile, design: Design) -> int:
        one_batch = Variable(design.batch.name, np.zeros_like(design.batch.values), ("all",))
        found = term_q_values(profile, Design(one_batch, design.covariates[:1]), 1, self.subjects, self.options)
        return int((found <= thresholds.SIGNIFICANT).sum())


def audit(
    study: Study, profile: Profile, options: ShuffleOptions, method: str, correct: Callable[[Study], Any]
) -> Report:
    auditor = Auditor(study, profile, options, (FREE, WITHIN))
    trials = auditor.trials(correct)
    findings, label = auditor.findings(trials), auditor.designs[FREE][0].covariates[0].name
    failed = [each.answer for each in findings if not each.passed]
    verdict = f"No leak found: {method} does not write a shuffled '{label}' into the table."
    if failed:
        verdict = (
            f"Leak: after {method}, a shuffled '{label}' shows up in the table. {failed[0]} "
            f"Do not trust findings on '{label}' from its output."
        )
    aucs = {scheme: own["forest AUC"].to_numpy() for scheme, own in trials.groupby("label", sort=False)}
    limits = {scheme: auditor.auc_limit(scheme) for scheme in aucs}
    draw = partial(figures.draws, groups=aucs, limits=limits, label="Cross-validated AUC for the fake label")
    parts: list[Part] = [
        f"The method was run {len(trials)} times, each time protecting a shuffled copy of '{label}', which has no "
        "biology in it. Shuffling freely asks whether the method writes a label into the table. Shuffling within "
        "batches keeps the label's tie to the batches, and asks whether what is left of them passes for biology.",
        Plot("shuffles", draw, "How well a random forest reads each fake label from the corrected table."),
        Numbers("shuffles", trials, "Each shuffle.", 10),
    ]
    means = trials.groupby("label", sort=False).mean().stack()
    rows = [("corrected", f"{label}, {scheme}", metric, "", value) for (scheme, metric), value in means.items()]
    notes = [*study.notes, *auditor.sampling.notes]
    return Report(
        not failed,
        verdict,
        "Does the method invent biology?",
        tidy(rows),
        findings,
        notes,
        [Section("Shuffled labels", parts)],
    )

"""Which method suits this study?"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.audit import FREE, Auditor
from q2_batchcorrect.assess.judging import judge_batch, judge_biology, judge_samples
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import Variation
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.metrics.identity import distances_kept
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import CompareOptions

MEASURES = ["batch removed", "biology kept", "distances kept", "shuffled-label AUC", "seconds"]
_PERMUTATIONS = 499


class _Judge:
    def __init__(self, study: Study, raw: Profile, options: CompareOptions) -> None:
        raw = raw.sharing(study.design)
        self.study, self.raw, self.sampling = study, raw, Sampling.of(study, options)
        self.auditor, self.before = Auditor(study, raw, options, (FREE,)), self._distances(raw)
        self.variation = Variation.measure({"raw": self.before}, self.sampling, _PERMUTATIONS, thread_count(options))

    def __call__(self, correct: Callable[[Study], Any]) -> dict[str, Any]:
        raw, corrected, times = self.raw, self.raw.like(correct(self.study)), []

        def timed(shuffled: Study) -> Any:  # These runs are warm, unlike the first.
            start, values = time.perf_counter(), correct(shuffled)
            times.append(time.perf_counter() - start)
            return values

        trials, after = self.auditor.trials(timed), self._distances(corrected)
        variation = self.variation.adding({"corrected": after})
        kept = distances_kept(
            self.before[raw.identity_distance], after[raw.identity_distance], self.sampling.design.batch.values
        )
        batch, biology = (
            judge_batch(variation, "corrected", list(after), raw.keeps_presence(corrected)),
            judge_biology(variation, "corrected", raw.biology_distance),
        )
        samples = judge_samples(kept, raw.losses_to(corrected).get("samples emptied", 0), raw.identity_distance)
        faults = [each.harm for each in (batch, biology, samples) if each.harm]
        faults += ["it leaks a shuffled label"] * (not all(each.passed for each in self.auditor.findings(trials)))
        values = batch.value, biology.value, kept, trials["forest AUC"].mean(), np.median(times)
        remark = "Cannot win: " + "; ".join(faults) if faults else batch.shortfall and f"Incomplete: {batch.shortfall}"
        return dict(zip(MEASURES, values, strict=True)) | {
            "remark": remark,
            "tier": 2 if faults else 1 if batch.shortfall else 0,
        }

    def _distances(self, profile: Profile) -> dict[str, np.ndarray]:
        return profile.take(self.sampling.rows).distances(profile.judged)


def compare(study: Study, raw: Profile, options: CompareOptions, methods: dict[str, Callable[[Study], Any]]) -> Report:
    """Each method gives a study's corrected values, or refuses it."""
    judge, rows, refusals = _Judge(study, raw, options), {}, []
    for name, correct in methods.items():
        try:
            rows[name] = judge(correct)
        except InputError as error:
            refusals.append((name, str(error).split("\n\n")[0]))
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=[*MEASURES, "remark", "tier"]).rename_axis("method")
    # Of the methods that remove the batch effect, the one that changes the samples least is the best.
    merit = frame["distances kept"].where(frame["tier"] == 0, frame["batch removed"]).astype(float)
    frame = frame.iloc[np.lexsort((-merit.fillna(-np.inf), frame["tier"].astype(int)))]
    passed, verdict = _recommendation(frame)
    frame = frame.drop(columns="tier")

    rule = (
        "A method cannot win if it leaks a shuffled label, loses biology, scrambles the samples or makes the batch "
        "effect worse, by the rules of `audit` and `evaluate`. Those that remove the batch effect come first, in order "
        "of how well they keep the distances between samples. 'Batch removed' is the share of the R2 above chance, by "
        "the worst distance; above 1, less than chance is left. 'Biology kept' is R2 after over before."
    )
    parts: list[Part] = [rule, Numbers("ranking", frame, "The methods, best first.")]
    if len(frame):
        panels = {name: frame[[name]].astype(float) for name in MEASURES[:4]}
        parts.append(
            Plot("ranking", partial(figures.bars, panels=panels, label=""), "A shuffled-label AUC of 0.5 is no leak.")
        )
    if refusals:
        parts.append(
            Numbers(
                "refusals", pd.DataFrame(refusals, columns=["method", "reason"]), "Methods that refused this study."
            )
        )
    metrics = tidy(
        [(str(name), "", measure, "", row[measure]) for name, row in frame.iterrows() for measure in MEASURES]
    )
    notes = [*study.notes, *judge.sampling.notes]
    return Report(
        passed, verdict, "Which method suits this study?", metrics, notes=notes, sections=[Section("Ranking", parts)]
    )


def _recommendation(frame: pd.DataFrame) -> tuple[bool, str]:
    if frame.empty:
        return False, "No method is recommended: each one refused this study."
    name, best = frame.index[0], frame.iloc[0]
    if frame["batch removed"].isna().all():
        return True, "No method is recommended, and none is needed: the batches differ no more than chance allows."
    if best["tier"] == 2 or not best["batch removed"] >= thresholds.WORTHWHILE:
        return False, "No method is recommended: each one leaks, does harm or leaves most of the batch effect."
    if best["tier"] == 1:
        removed = f"it removes the most ({best['batch removed']:.0%} by the worst distance)"
        return True, f"Use {name}, with care: no safe method removes the whole batch effect, and {removed}."
    return True, (
        f"Use {name}: of the methods that remove the batch effect without leaking or losing biology, it changes the "
        f"samples least (distances kept: {best['distances kept']:.2f})."
    )

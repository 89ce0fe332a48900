"""Which method suits this study? The one that comes closest to a known truth without leaking."""

import time
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.trials.closeness import UNCORRECTED, Contest
from q2_batchcorrect.assess.trials.leaks import FREE, WITHIN, Leak
from q2_batchcorrect.assess.trials.planting import Correction, Planter
from q2_batchcorrect.assess.trials.ranking import ranking_sections, recommendation
from q2_batchcorrect.assess.trials.shuffling import Shuffler
from q2_batchcorrect.assess.trials.side_effects import SideEffects
from q2_batchcorrect.data.protocols import Profile, Study, Values
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report.parts import tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import CompareOptions
from q2_batchcorrect.spec.methods import JUDGED

# Every method gets this part of the usual shuffles. One that may leak, or may win, gets them all.
_GLANCE = 1 / 4


@dataclass
class _Entry:
    correct: Correction
    measures: dict[str, float]
    leaks: list[Leak]
    harms: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[str]:
        return [*self.harms, *dict.fromkeys(f"it leaks a shuffled '{leak.label}'" for leak in self.leaks if leak.found)]


class _Judge:
    def __init__(self, study: Study, raw: Profile, options: CompareOptions) -> None:
        self.study = study
        self.raw = raw
        self.options = options
        self.sampling = Sampling.of(study, options)
        self.side_effects = SideEffects(raw, self.sampling, thread_count(options))
        self.testbed = study.testbed()
        covariates = range(max(1, len(study.design.covariates)))
        self.shufflers = [Shuffler(study, raw, options, FREE, covariate) for covariate in covariates]
        self.shufflers.append(Shuffler(study, raw, options, WITHIN))
        self.glance = options.shuffles or int(np.ceil(_GLANCE * self.shufflers[0].count))
        self.contest = Contest(study, options.random_seed)
        self.contest.enter(UNCORRECTED, _untouched)
        self.entries = {UNCORRECTED: _Entry(_untouched, self.side_effects.measure(raw), [])}

    def enter(self, name: str, correct: Correction) -> None:
        corrected = self.raw.like(correct(self.study))
        times = []

        def timed(shuffled: Study) -> Values:  # These runs are warm, unlike the first.
            start = time.perf_counter()
            values = correct(shuffled)
            times.append(time.perf_counter() - start)
            return values

        leak = self.shufflers[0].leak(timed, self.glance)
        entry = _Entry(correct, self.side_effects.measure(corrected), [leak])
        entry.measures["seconds"] = float(np.median(times))
        if self.raw.losses_to(corrected).get("samples emptied"):
            entry.harms.append("it empties samples")
        if self.side_effects.has_changed_samples(corrected, entry.measures["distances kept"]):
            entry.harms.append("samples no longer resemble themselves")
        if self.study.design.covariates:
            at_hand = corrected.values if self.testbed.is_whole else None
            for each in Planter(self.testbed, correct, self.options.random_seed, at_hand).surviving(0, 1).values():
                entry.measures[f"{each.strength} effects kept"] = each.share.value
        self.contest.enter(name, correct)
        self.entries[name] = entry

    def winners(self) -> list[str]:
        """Those that tie for first place, with the one to use first. That one has met every kind of shuffle."""
        while True:
            safe = [name for name, entry in self.entries.items() if not entry.faults]
            tied = self.contest.settle(sorted(safe, key=self._preference))
            if tied[0] == UNCORRECTED:
                return tied
            entry = self.entries[tied[0]]
            first, *others = self.shufflers
            entry.leaks = [first.leak(entry.correct, earlier=entry.leaks[0])]
            entry.leaks += [shuffler.leak(entry.correct, self.glance) for shuffler in others]
            if not entry.faults:
                return tied

    def _preference(self, name: str) -> tuple[bool, int]:
        """A tie goes to whatever makes up no detection, and then by a fixed order, so that chance does not break it."""
        invents = self.entries[name].measures.get("detections invented", 0) > 0
        return invents, (UNCORRECTED, *JUDGED).index(name)

    def row(self, name: str) -> dict[str, float]:
        entry = self.entries[name]
        left = self.contest.error_left(name)
        row = {"error left": left.value, "error left, low": left.low, "error left, high": left.high}
        row |= {f"error left, {kind}": value for kind, value in self.contest.error_left_by_kind(name).items()}
        row["made-up studies"] = self.contest.n_trials(name)
        if entry.leaks:
            row["shuffled-label AUC"] = entry.leaks[0].trials["forest AUC"].mean()
        return row | entry.measures


def compare(study: Study, raw: Profile, options: CompareOptions, methods: dict[str, Correction]) -> Report:
    """Each method gives a study's corrected values, or refuses it."""
    judge = _Judge(study, raw.sharing(study.design), options)
    refusals = {}
    for name, correct in methods.items():
        try:
            judge.enter(name, correct)
        except InputError as error:
            refusals[name] = str(error).split("\n\n")[0]
    winners = judge.winners()
    frame = pd.DataFrame.from_dict({name: judge.row(name) for name in judge.entries}, orient="index")
    faults = {name: entry.faults for name, entry in judge.entries.items() if entry.faults}
    frame = frame.replace([-np.inf, np.inf], np.nan)  # One deal gives no interval.
    frame = frame.loc[sorted(frame.index, key=lambda name: (name in faults, frame.at[name, "error left"]))]

    n_independent = judge.shufflers[0].n_independent
    passed, verdict = recommendation(frame, winners, faults, judge.side_effects.has_batch_effect, n_independent)
    sections = ranking_sections(frame, winners, faults, refusals, judge.contest.truth.measure)
    # The metrics list the methods that were asked for. Each one's `error left` is against no correction.
    asked = frame.drop(UNCORRECTED)
    metrics = [(name, "", metric, "", asked.at[name, metric]) for name in asked.index for metric in asked]
    notes = [*study.notes, *judge.sampling.notes]
    if not judge.testbed.is_whole:
        notes.append("To save time, the made-up studies and the planted effects use a part of the table's features.")
    return Report(passed, verdict, "Which method suits this study?", tidy(metrics), notes=notes, sections=sections)


def _untouched(study: Study) -> Values:
    return study.profile().values

"""Does a method invent biology, and does it erase any?"""

from functools import partial

import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.trials.leaks import FREE, WITHIN, Leak
from q2_batchcorrect.assess.trials.planting import Correction, Planter, Survival
from q2_batchcorrect.assess.trials.shuffling import MOST_SAMPLES, Shuffler
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import ShuffleOptions

_ROUNDS = (2, 4, 8, 16, 32)  # Of planting. It goes on only while the answer is in doubt.


def audit(study: Study, profile: Profile, options: ShuffleOptions, method: str, correct: Correction) -> Report:
    covariates = range(len(study.design.covariates))
    # A method that writes a label into the table does so however it is shuffled, so further ones get one scheme.
    plan = [(FREE, 0), (WITHIN, 0), *((FREE, covariate) for covariate in covariates[1:])]
    leaks = [Shuffler(study, profile, options, *each).leak(correct) for each in plan]
    planter = Planter(study.testbed(), correct, options.random_seed)
    survivals = [each for covariate in covariates for each in _settled(planter, covariate)]

    findings = [finding for leak in leaks for finding in leak.findings]
    findings += map(_kept_finding, survivals)
    sections = [Section("Shuffled labels", _leak_parts(leaks))]
    if survivals:
        sections.append(Section("Planted effects", _survival_parts(survivals)))
    else:
        findings.append(Finding("Planted effects kept?", None, _why_unplanted(study), _kept_rule("strong")))
    notes = [*study.notes, *Sampling.of(study, options, MOST_SAMPLES).notes]
    if survivals and not planter.testbed.is_whole:
        notes.append("To save time, effects were planted in a part of the table, and only that part was corrected.")
    passed, verdict = _verdict(method, leaks, survivals, study)
    title = "Does the method invent or erase biology?"
    return Report(passed, verdict, title, _metrics(leaks, survivals), findings, notes, sections)


def _settled(planter: Planter, covariate: int) -> list[Survival]:
    for rounds in _ROUNDS:
        found = planter.surviving(covariate, rounds)
        if "strong" not in found or not found["strong"].share.covers(thresholds.PLANTED_KEPT):
            break
    return list(found.values())


def _verdict(method: str, leaks: list[Leak], survivals: list[Survival], study: Study) -> tuple[bool, str]:
    kept = _kept_sentences(survivals) if survivals else _why_unplanted(study)
    for leak in leaks:
        if leak.found:
            answer = next(each.answer for each in leak.findings if each.passed is False)
            return False, (
                f"Leak: after {method}, a shuffled '{leak.label}' shows up in the table. {answer} "
                f"Do not trust findings on '{leak.label}' from its output. {kept}"
            )
    doubt = _doubt(leaks)
    invents = f"Whether it invents biology cannot be told: {doubt}" if doubt else "No leak was found."
    for each in survivals:
        if each.strength == "strong" and each.share.value < thresholds.PLANTED_KEPT:
            return False, f"Erases biology: {method} removes real effects of '{each.covariate}'. {kept} {invents}"
    if doubt:
        return False, f"Cannot tell whether {method} invents biology: {doubt} {kept}"
    labels = " or ".join(dict.fromkeys(f"'{leak.label}'" for leak in leaks))
    return True, f"No leak found: {method} does not write a shuffled {labels} into the table. {kept}"


def _doubt(leaks: list[Leak]) -> str:
    for leak in leaks:
        if leak.is_too_small:
            return f"{leak.n_independent} independent samples are too few for a leak to show."
    for leak in leaks:
        if any(each.passed is None for each in leak.findings):
            return f"what a shuffled '{leak.label}' shows could be a leak or chance. Run it with more shuffles."
    return ""


def _kept_sentences(survivals: list[Survival]) -> str:
    """For the variable of interest, and for any other covariate that loses some."""
    losing = [
        each.covariate for each in survivals if each.share.value < thresholds.BIOLOGY_KEPT and each.share.high < 1
    ]
    sentences = []
    for name in dict.fromkeys([survivals[0].covariate, *losing]):
        shares = [f"{each.share.value:.0%} of a {each.strength} one" for each in survivals if each.covariate == name]
        sentences.append(f"Of effects planted for '{name}', it keeps {' and '.join(shares)}.")
    if losing:
        sentences.append("Real effects will come out too small: take their sizes from `differential` on the raw table.")
    return " ".join(sentences)


def _why_unplanted(study: Study) -> str:
    cause = (
        "The table has too few features to plant effects in" if study.design.covariates else "No covariate was named"
    )
    return f"{cause}, so whether it erases biology was not checked."


def _kept_finding(survival: Survival) -> Finding:
    answer = f"Of {survival.n_effects} planted effects ({survival.size}), it keeps {survival.share.worded('.0%')}."
    passed: bool | None = bool(survival.share.value >= thresholds.PLANTED_KEPT)
    if survival.strength != "strong" and survival.share.covers(thresholds.PLANTED_KEPT):
        passed = None
    question = f"{survival.strength.capitalize()} effects of '{survival.covariate}' kept?"
    return Finding(question, passed, answer, _kept_rule(survival.strength))


def _kept_rule(strength: str) -> str:
    rule = f"At least {thresholds.PLANTED_KEPT:.0%} of their size survives."
    return rule if strength == "strong" else f"{rule} The verdict gives this loss, but does not rest on it."


def _leak_parts(leaks: list[Leak]) -> list[Part]:
    named = {f"{leak.label}, {leak.scheme}": leak for leak in leaks}
    aucs = {name: leak.trials["forest AUC"].to_numpy() for name, leak in named.items()}
    limits = {name: leak.auc_baseline + thresholds.LEAKED_AUC for name, leak in named.items()}
    draw = partial(figures.draws, groups=aucs, limits=limits, label="Cross-validated AUC for the fake label")
    trials = pd.concat([leak.trials.assign(label=leak.scheme, covariate=leak.label) for leak in leaks])
    trials = trials[["label", *leaks[0].trials, "covariate"]].astype({"discoveries": int, "raw discoveries": int})
    return [
        f"The method was run {len(trials)} times, each time protecting a shuffled copy of a covariate, which has no "
        "biology in it. Shuffling freely asks whether the method writes a label into the table. Shuffling within "
        "batches keeps the label's tie to the batches, and asks whether what is left of them passes for biology. "
        "The raw table met the same labels, and the method is blamed only for what it adds.",
        Plot("shuffles", draw, "How well a random forest reads each fake label from the corrected table."),
        Numbers("shuffles", trials.reset_index(drop=True), "Each shuffle.", 10),
    ]


def _survival_parts(survivals: list[Survival]) -> list[Part]:
    columns = ["covariate", "effect", "effects planted", "share kept", "95% interval from", "to"]
    rows = [
        (
            each.covariate,
            f"{each.strength} ({each.size})",
            each.n_effects,
            each.share.value,
            each.share.low,
            each.share.high,
        )
        for each in survivals
    ]
    return [
        "Effects of known size were added to some features of your table, half of them upwards and half downwards, "
        "and the method was run with and without them. Each is a difference between one group and the rest, or over "
        "two standard deviations of a number. Where the batches hold the groups unevenly, part of an effect looks "
        "like a batch effect, and is removed with it. Weak effects suffer most, since no feature shows them clearly.",
        Numbers("planted", pd.DataFrame(rows, columns=columns), "What survives. 1 is the whole effect."),
    ]


def _metrics(leaks: list[Leak], survivals: list[Survival]) -> pd.DataFrame:
    rows = []
    for leak in leaks:
        variable = f"{leak.label}, {leak.scheme}"
        # The raw table's figures have names of their own, so that a metric's name alone still picks the method's.
        for metric, value in leak.trials.mean().dropna().items():
            rows.append(("raw" if metric.startswith("raw") else "corrected", variable, metric, "", value))
    for each in survivals:
        ends = {"": each.share.value, ", low": each.share.low, ", high": each.share.high}
        rows += [("corrected", each.covariate, f"{each.strength} effects kept{end}", "", ends[end]) for end in ends]
    return tidy(rows)

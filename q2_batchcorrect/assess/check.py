"""Before correcting: is there a batch effect, and can this design be corrected?"""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.feature_plots import feature_names, feature_plot, sample_plots
from q2_batchcorrect.assess.features import term_q_values
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import Variation, explained, judged_distances, own_distances
from q2_batchcorrect.assess.variation_plots import ordination_plots, variation_parts
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.errors import DesignError
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Quote, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import DistanceOptions


def check(study: Study, profile: Profile, options: DistanceOptions, distances: Any, taxonomy: Any) -> Report:
    sampling, design = Sampling.of(study, options), study.design
    matrices = profile.take(sampling.rows).distances() | own_distances(distances, sampling.ids)
    variation = Variation.measure({"raw": matrices}, sampling, options.permutations, thread_count(options))
    obstacle = _obstacle(study)
    cautions = [] if obstacle else study.cautions()
    effect = _batch_effect(variation, judged_distances(variation, profile.judged))
    separable = Finding(
        "Can it be corrected?",
        not obstacle,
        _first_sentence(obstacle or (cautions[0] if cautions else "Batch and biology can be told apart.")),
        "Needs two or more batches, shared features, and no covariate that the batch determines.",
    )

    batches = _batch_table(study, profile)
    q_values = term_q_values(profile, design, 0, study.design.roles.subject_codes, options)
    names, order = feature_names(profile.feature_ids, taxonomy), np.argsort(q_values, kind="stable")
    affected = pd.DataFrame({"name": names, "batch q": q_values}).rename_axis("feature-id").iloc[order]
    count = int((q_values <= thresholds.SIGNIFICANT).sum())
    explanation: list[Part] = [Quote(text, fixed_width=True) for text in filter(None, [obstacle, *cautions])]
    crossings: list[Part] = [
        Numbers(f"design-{number}", design.cross_table(each), f"'{each.name}' in each batch.")
        for number, each in enumerate(design.covariates, start=1)
    ]
    feature_parts: list[Part] = [
        f"{count:,} of {len(q_values):,} features differ between batches, given the covariates "
        f"({profile.test}, false discovery rate {thresholds.SIGNIFICANT}).",
        feature_plot({"raw": profile}, order, names, sampling, "The features most affected. Lines are medians."),
        Numbers("features", affected if taxonomy is not None else affected[["batch q"]], "Every feature's test.", 10),
    ]
    sections = [
        Section("Design", [*explanation, Numbers("batches", batches, "The batches."), *crossings]),
        Section("Samples by batch", sample_plots({"raw": profile}, sampling)),
        Section("Variation explained", variation_parts(variation)),
        Section("Ordination", ordination_plots(variation, profile.axis)),
        Section("Features most affected", feature_parts),
    ]
    rows = [("raw", design.batch.name, "features associated", "", count), *variation.metrics()]
    rows += [
        ("raw", each.name, "share within batches", "", design.overlap(each.matrix())) for each in design.covariates
    ]
    return Report(
        passed=not obstacle,
        verdict=_verdict(obstacle, effect, cautions),
        title="Does this study need a batch correction?",
        metrics=tidy(rows),
        findings=[effect, separable],
        notes=[*study.notes, *sampling.notes, *variation.notes],
        sections=[section for section in sections if section.parts],
    )


def _obstacle(study: Study) -> str:
    try:
        study.require_correctable()
    except DesignError as error:
        return str(error)
    return ""


def _batch_effect(variation: Variation, distances: list[str]) -> Finding:
    rule = (
        f"Yes if PERMANOVA, given the covariates, has p \u2264 {thresholds.EFFECT_P} by any of: {', '.join(distances)}."
    )
    tests = variation.adjusted.get(variation.sampling.design.batch.name)
    if tests is None or np.isnan(tests["raw", distances[0]].r2):
        return Finding("Is there a batch effect?", None, "The batches cannot be compared.", rule)
    real = [name for name in distances if tests["raw", name].p_value <= thresholds.EFFECT_P]
    name = max(real or distances, key=lambda name: tests["raw", name].r2 - tests["raw", name].chance)
    test = tests["raw", name]
    answer = (
        f"Batch explains {test.r2:.1%} of the variation by {explained(name)}, where chance gives "
        f"{test.chance:.1%} (p = {test.p_value:.3g})."
    )
    return Finding("Is there a batch effect?", bool(real), answer, rule)


def _verdict(obstacle: str, effect: Finding, cautions: list[str]) -> str:
    if obstacle:
        return f"Cannot be corrected: {_first_sentence(obstacle)}"
    if not effect.passed:
        return f"No need to correct: the batches differ no more than chance allows. {effect.answer}"
    care = f" Take care: {_first_sentence(cautions[0])}" if cautions else ""
    return f"Go ahead: there is a batch effect, and this design can be corrected. {effect.answer}{care}"


def _first_sentence(message: str) -> str:
    """Without the cross-table, which has its own place on the page."""
    return message.split("\n\n")[0]


def _batch_table(study: Study, profile: Profile) -> pd.DataFrame:
    batch = study.design.batch
    medians = pd.DataFrame(profile.sample_measures()).groupby(batch.values).median().add_prefix("median ")
    table = pd.concat([pd.DataFrame({"samples": batch.sizes}), medians, pd.DataFrame(study.sharing())], axis=1)
    return table.set_axis(pd.Index(study.design.batch_labels, name="batch"), axis=0)

"""After correcting: did it work?"""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.controls import with_controls
from q2_batchcorrect.assess.evaluating.comparison import Comparison
from q2_batchcorrect.assess.evaluating.judging import Row
from q2_batchcorrect.assess.evaluating.measure_remarks import with_remarks
from q2_batchcorrect.assess.evaluating.other_measures import MOST_FOREST_SAMPLES, forest_scores, mixing_scores
from q2_batchcorrect.assess.feature_plots import feature_names, feature_plot, sample_plots
from q2_batchcorrect.assess.features import q_values_by_term
from q2_batchcorrect.assess.nouns import nouns_for
from q2_batchcorrect.assess.probe_sections import probe_sections
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation_plots import ordination_plots, variation_parts
from q2_batchcorrect.assess.writeup import methods_section
from q2_batchcorrect.data.protocols import Profile, Study, Values
from q2_batchcorrect.data.results import Correction
from q2_batchcorrect.design.batches import given_the_others
from q2_batchcorrect.report.painter import begin_drawing
from q2_batchcorrect.report.parts import Numbers, Part, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import EvaluateOptions

_ADVICE = (
    "To test a difference in a {feature}, run `differential` on the raw table. Corrected values "
    "understate their own uncertainty; they are for ordination, clustering, plots and prediction."
)


def evaluate(
    study: Study,
    raw: Profile,
    corrected: Profile,
    options: EvaluateOptions,
    given: tuple[Any, Any] = (None, None),
    taxonomy: Any = None,
    correction: Correction | None = None,
    held_out: Values | None = None,
) -> Report:
    """`given` holds the user's own distances, before and after. `correction` made the table, if it ran here."""
    study.design.require_several_batches()
    nouns = nouns_for(study.holds)
    names = feature_names(raw.feature_ids, taxonomy)
    sampling = Sampling.of(study, options)
    batch = sampling.design.batch
    profiles = {"raw": raw, "corrected": corrected}
    sampled = {table: profile.take(sampling.rows) for table, profile in profiles.items()}

    # The plots come first, so that a command draws them while the rest is measured.
    by_batch = sample_plots(sampled, sampling)
    feature_rows, feature_parts = _features(study, profiles, sampling, options, taxonomy)
    begin_drawing([*by_batch, *feature_parts])
    comparison = Comparison.of(study, raw, corrected, sampling, options, given, names, held_out)
    variation = comparison.variation
    ordinations = ordination_plots(variation, raw.axis)
    explained = variation_parts(variation)
    on_probes, probe_rows = probe_sections(study, profiles, variation, options)
    begin_drawing([*ordinations, *explained, *(part for section in on_probes for part in section.parts)])

    kept = comparison.by_distances.value
    rows: list[Row] = [("corrected", batch.name, "within-batch distances kept", raw.identity_distance, kept)]
    rows += [row for each in comparison.judgements for row in each.rows]
    rows += [("corrected", "", name, "", count) for name, count in comparison.losses.items()] + feature_rows
    for table, profile in sampled.items():
        rows += [(table, "", f"median {name}", "", np.median(each)) for name, each in profile.sample_measures().items()]
        measured = [*forest_scores(profile, sampling, options), *mixing_scores(profile, sampling)]
        rows += [(table, *row) for row in (*measured, *comparison.separations[table])]

    caption = (
        "A forest's AUC is 0.5 by chance. kBET, iLISI, batch ASW and batch ARI rise as batches mix, but noise "
        "scores best on them, so the verdict does not use them. A lower replicate ratio is better."
    )
    if len(sampling.rows) > MOST_FOREST_SAMPLES:
        caption += f" The forests use {MOST_FOREST_SAMPLES} random samples."
    quoted = (comparison.batch, comparison.biology, comparison.by_distances)
    results = [each.finding.answer for each in quoted if each.finding.passed is not None]
    changed = Numbers(
        "samples-changed",
        comparison.samples,
        "The samples that changed most. Likeness is a sample's correlation with its raw self, in what sets it apart "
        "from its batch and its covariates.",
        10,
    )
    measures = with_remarks(_side_by_side(rows), [column.name for column in variation.batch_columns], nouns)
    measures["measure"] = measures["measure"].str.replace("features", nouns.features)
    sections = [
        Section("Ordination", ordinations),
        Section("Variation explained", explained),
        Section("Other measures", [Numbers("measures", measures, caption, 60)]),
        Section("Samples by batch", [*by_batch, changed]),
        *on_probes,
        Section(nouns.heading, feature_parts),
        methods_section(study, variation, results, options, correction),
    ]
    scope = filter(None, [comparison.fidelity.paired.note])
    notes = [*study.notes, *sampling.notes, *scope, *variation.notes, _ADVICE.format(feature=nouns.feature)]
    findings = [each.finding for each in comparison.judgements]
    metrics = tidy(variation.metrics() + rows + probe_rows)
    report = Report(
        *comparison.verdict, "Did the batch correction work?", metrics, findings, notes, sections, noun=nouns.feature
    )
    return with_controls(report, study, taxonomy)


def _features(
    study: Study, profiles: dict[str, Profile], sampling: Sampling, options: EvaluateOptions, taxonomy: Any
) -> tuple[list[Row], list[Part]]:
    design, subjects, raw = study.design, study.design.roles.subject_codes, profiles["raw"]
    names, change = feature_names(raw.feature_ids, taxonomy), raw.change_to(profiles["corrected"])
    frame = pd.DataFrame({"name": names, "mean change": change}).rename_axis("feature-id")
    nouns = nouns_for(study.holds)
    model = given_the_others(design, design.batch.name)
    rows: list[Row] = []
    terms = list(zip(("batch", "biology"), (design.batch, *design.covariates), strict=False))
    tested = {
        table: q_values_by_term(profile, model, range(len(terms)), subjects, options)
        for table, profile in profiles.items()
    }
    for term, (role, variable) in enumerate(terms):
        for table in profiles:
            found = frame[f"{role} q {table}"] = tested[table][term]
            rows.append((table, variable.name, "features associated", "", (found <= thresholds.SIGNIFICANT).sum()))
    frame = frame if taxonomy is not None else frame.drop(columns="name")
    order = np.argsort(-change, kind="stable")
    tests = f"{raw.test}, each variable given the others, at a false discovery rate of {thresholds.SIGNIFICANT}."
    parts: list[Part] = [
        feature_plot(profiles, order, names, sampling, f"The most changed {nouns.features}. Lines are medians.")
    ]
    if design.covariates:
        before, after = (frame[f"biology q {table}"] <= thresholds.SIGNIFICANT for table in profiles)
        changed = frame.filter(regex="^(name|biology)").assign(association=np.where(after, "appears", "vanishes"))
        changed = changed[before != after].sort_values(["association", "biology q corrected"])
        caption = (
            f"{nouns.heading} whose association with '{design.covariates[0].name}' appears "
            f"({(after & ~before).sum()}) or vanishes ({(before & ~after).sum()}); "
            f"{(before & after).sum()} keep theirs. {tests}"
        )
        parts.append(Numbers("associations-changed", changed, caption, 20))
    return rows, [*parts, Numbers("features", frame.iloc[order], f"Every {nouns.feature}'s change and tests.", 0)]


def _side_by_side(rows: list[Row]) -> pd.DataFrame:
    values: dict[tuple[str, str, str], dict[str, float]] = {}
    for table, variable, metric, distance, value in rows:
        values.setdefault((metric, variable, distance), {"raw": np.nan})[table] = value
    keys = pd.DataFrame(list(values), columns=["measure", "variable", "distance"])
    return keys.join(pd.DataFrame(list(values.values()), dtype=float))

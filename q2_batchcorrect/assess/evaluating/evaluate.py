"""After correcting: did it work?"""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.controls import with_controls
from q2_batchcorrect.assess.evaluating.comparison import Comparison
from q2_batchcorrect.assess.evaluating.judging import Row
from q2_batchcorrect.assess.evaluating.measure_remarks import with_remarks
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
from q2_batchcorrect.metrics import mixing
from q2_batchcorrect.metrics.identity import replicate_ratio
from q2_batchcorrect.metrics.permanova import gower, principal_coordinates
from q2_batchcorrect.metrics.prediction import forest_score
from q2_batchcorrect.parallel.threads import in_threads, thread_count
from q2_batchcorrect.report.painter import begin_drawing
from q2_batchcorrect.report.parts import Numbers, Part, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import EvaluateOptions
from q2_batchcorrect.stats.keys import subsample

_MOST_FOREST_SAMPLES = 600  # No verdict rests on the forests, and they are the slowest measure.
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
    distances = comparison.distances
    ordinations = ordination_plots(variation, raw.axis)
    explained = variation_parts(variation)
    on_probes, probe_rows = probe_sections(study, profiles, variation, options)
    begin_drawing([*ordinations, *explained, *(part for section in on_probes for part in section.parts)])

    kept = comparison.by_distances.value
    rows: list[Row] = [("corrected", batch.name, "within-batch distances kept", raw.identity_distance, kept)]
    rows += [row for each in comparison.judgements for row in each.rows]
    rows += [("corrected", "", name, "", count) for name, count in comparison.losses.items()] + feature_rows
    mixed = in_threads(lambda profile: profile.mixing_space(), sampled.values(), thread_count(options))
    for (table, profile), space in zip(sampled.items(), mixed, strict=True):
        rows += [(table, "", f"median {name}", "", np.median(each)) for name, each in profile.sample_measures().items()]
        rows += [(table, *row) for row in _forests(profile, sampling, options)]
        rows += [(table, *row) for row in _mixing(*space, distances[table], sampling)]
        rows += [(table, *row) for row in _replicates(distances[table], sampling)]

    caption = (
        "A forest's AUC is 0.5 by chance. kBET, iLISI, batch ASW and batch ARI rise as batches mix, but noise "
        "scores best on them, so the verdict does not use them. A lower replicate ratio is better."
    )
    if len(sampling.rows) > _MOST_FOREST_SAMPLES:
        caption += f" The forests use {_MOST_FOREST_SAMPLES} random samples."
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


def _forests(profile: Profile, sampling: Sampling, options: EvaluateOptions) -> list[tuple[str, str, str, float]]:
    design = sampling.design
    grown_on = subsample(sampling.ids, design.batch.values, _MOST_FOREST_SAMPLES, options.random_seed)
    predictors = profile.take(grown_on).predictors()
    rows = []
    for each in (design.batch, *design.covariates[:1]):
        rows_known = grown_on[each.known[grown_on]]
        if not len(rows_known):
            continue
        own = profile.take(rows_known).predictors() if each.n_gaps else predictors
        subjects = None if sampling.subjects is None else sampling.subjects[rows_known]
        score = forest_score(own, each.take(rows_known), subjects, options.random_seed, thread_count(options))
        rows.append((each.name, "forest RMSE" if each.is_numeric else "forest AUC", "", score))
    return rows


def _mixing(
    space: np.ndarray, coordinates: np.ndarray | None, distances: dict[str, np.ndarray], sampling: Sampling
) -> list[tuple[str, str, str, float]]:
    design = sampling.design
    batch = design.batch.values
    if coordinates is None or batch.max() > 12:  # A full covariance for each cluster would take minutes.
        coordinates = principal_coordinates(gower(space), min(30, len(batch)))[0]
    neighbours = mixing.neighbour_counts(space, batch)
    scores = {
        "kBET": mixing.kbet(neighbours, batch),
        "iLISI": mixing.ilisi(neighbours),
        "batch ASW": 1 - abs(mixing.silhouette(space, batch)),
        "batch ARI": mixing.batch_ari(coordinates, batch),
    }
    rows = [(design.batch.name, name, "", value) for name, value in scores.items()]
    return rows + [
        (design.batch.name, "silhouette", name, mixing.silhouette(each, batch)) for name, each in distances.items()
    ]


def _replicates(distances: dict[str, np.ndarray], sampling: Sampling) -> list[tuple[str, str, str, float]]:
    replicates = sampling.design.roles.replicates
    if replicates is None:
        return []
    codes, batch = replicates.values, sampling.design.batch.values
    ratios = {name: replicate_ratio(each, codes, batch) for name, each in distances.items()}
    return [(replicates.name, "replicate ratio", name, ratio) for name, ratio in ratios.items()]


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

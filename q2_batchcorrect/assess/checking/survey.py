"""With no batch column named: which columns of the metadata shape the table, and is anything left that none does?"""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.checking import survey_plots
from q2_batchcorrect.assess.checking.ranking_columns import joint_model, model_basis, overlaps, tests_of
from q2_batchcorrect.assess.nouns import nouns_for
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import own_distances
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.design.every_column import Column, read_every_column
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.inference.hidden.counting import count_hidden
from q2_batchcorrect.metrics.permanova import gower
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report.parts import CANNOT_TELL, Finding, Numbers, Part, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import CheckOptions

_MOST_SAMPLES = 1000
_MOST_NAMED = 3
_GO_TOGETHER = 0.5  # The share of one column that is known from another.


def survey(study: Study, profile: Profile, options: CheckOptions, given_distances: Any) -> Report:
    sampling = Sampling.of(study, options, _MOST_SAMPLES)
    distances = profile.take(sampling.rows).distances(profile.judged) | own_distances(given_distances, sampling.ids)
    inners = {name: gower(distances[name]) for name in distances}
    metadata = study.metadata.loc[:, [not _has_role(name, options) for name in study.metadata.columns]]
    columns, skipped = read_every_column(metadata.iloc[sampling.rows], sampling.design.covariates)
    findings = []
    sections = []
    rows = []
    shaping: list[str] = []
    if columns:
        ranked, ranking, tests = _rank(columns, inners, sampling, options)
        shaping = list(ranking.index[ranking["p alone"] <= thresholds.EFFECT_P])
        together = overlaps(ranked)
        findings += [_shaping_finding(ranking.loc[shaping], list(inners)), _together_finding(together, shaping)]
        caption = f"Shares are R2 less what chance gives, averaged over these distances: {', '.join(inners)}."
        ranking_parts: list[Part] = [
            survey_plots.ranking_plot(ranking),
            Numbers("columns", ranking, f"{caption} The p-value is the smallest of theirs."),
            Numbers("permanova", tests.reset_index(), "Every column's tests, by each distance.", 0),
        ]
        overlap_parts: list[Part] = [
            survey_plots.overlap_plot(together),
            Numbers("overlaps", together, "The same, for every pair.", 0),
        ]
        sections += [
            Section("What explains the variation", ranking_parts),
            Section("Which columns go together", overlap_parts),
            Section("Ordination", survey_plots.ordinations(inners, ranked, sampling.ids, profile.axis)),
        ]
        rows = [("raw", name, metric, distance, value) for (name, distance, metric), value in tests.stack().items()]
    if skipped:
        reasons = pd.Series(skipped, name="reason").rename_axis("column").to_frame()
        sections.append(Section("Columns not ranked", [Numbers("not-ranked", reasons, "And why.")]))
    hidden, n_hidden = _hidden_finding(study, metadata, shaping, options)
    lead = findings[0].answer if findings else "The metadata has no column to rank."
    advice = " If one of these is technical, check again with it as the batch column." if shaping else ""
    verdict = f"No batch column was named. {lead}{advice} {hidden.answer}"
    return Report(
        passed=bool(hidden.passed),
        verdict=f"{CANNOT_TELL}. {verdict}" if hidden.passed is None else verdict,
        title="What shapes this table?",
        metrics=tidy([*rows, ("raw", "", "hidden factors", "", n_hidden)]),
        findings=[*findings, hidden],
        notes=[*study.notes, *sampling.notes],
        sections=sections,
        undecided=not hidden.passed,
        noun=nouns_for(study.holds).feature,
    )


def _has_role(name: object, options: CheckOptions) -> bool:
    return str(name).casefold() in [
        role.casefold() for role in (options.exclude_column, options.subject_column, options.replicate_column) if role
    ]


def _rank(
    columns: list[Column], inners: dict[str, np.ndarray], sampling: Sampling, options: CheckOptions
) -> tuple[list[Column], pd.DataFrame, pd.DataFrame]:
    """The columns in order, a row on each, and their tests by each distance."""
    threads = thread_count(options)
    alone = tests_of(columns, [], inners, sampling, options.permutations, threads)
    shares = _above_chance(alone)
    ranked = sorted(columns, key=lambda column: (-np.nan_to_num(shares[column.name]), column.name))
    modelled = joint_model(ranked)
    adjusted = tests_of(modelled, modelled, inners, sampling, options.permutations, threads)
    names = pd.Index([column.name for column in ranked], name="column")
    ranking = {
        "read as": [column.variable.reading.removeprefix(f"{column.name} ").strip("()") for column in ranked],
        "samples": [column.known.sum() for column in ranked],
        "alone": shares[names],
        "p alone": alone["p"].groupby(level="column").min()[names],
        "given the others": _above_chance(adjusted).reindex(names),
        "p given the others": adjusted["p"].groupby(level="column").min().reindex(names),
    }
    return ranked, pd.DataFrame(ranking, names), alone.join(adjusted.add_prefix("adjusted "))


def _above_chance(tests: pd.DataFrame) -> pd.Series:
    return (tests["R2"] - tests["chance R2"]).groupby(level="column").mean()


def _shaping_finding(shaping: pd.DataFrame, distances: list[str]) -> Finding:
    question = "Does any column explain variation?"
    rule = f"Yes if PERMANOVA has p \u2264 {thresholds.EFFECT_P} by any of: {', '.join(distances)}."
    if shaping.empty:
        return Finding(question, False, "No column explains more of the variation than chance allows.", rule)
    leading = ", then ".join(f"'{name}' ({share:.1%})" for name, share in shaping["alone"].head(_MOST_NAMED).items())
    more = f", and {len(shaping) - _MOST_NAMED} more" if len(shaping) > _MOST_NAMED else ""
    return Finding(question, True, f"Of the metadata's columns, most variation goes with {leading}{more}.", rule)


def _together_finding(together: pd.DataFrame, shaping: list[str]) -> Finding:
    """Of the pairs in which at least one column explains variation."""
    question = "Can their effects be told apart?"
    rule = f"No if over {_GO_TOGETHER:.0%} of a column is known from another, and one of the two explains variation."
    close = (together > _GO_TOGETHER) | (together.T > _GO_TOGETHER)
    groups = []
    for place, name in enumerate(together.index):
        later = together.index[place + 1 :]
        partners = [other for other in later if close.loc[name, other] and {name, other} & set(shaping)]
        if partners:
            groups.append(f"'{name}' goes with {listed(partners, 4)}.")
    return Finding(question, not groups, " ".join(groups[:_MOST_NAMED]) or "No two columns go closely together.", rule)


def _hidden_finding(
    study: Study, metadata: pd.DataFrame, shaping: list[str], options: CheckOptions
) -> tuple[Finding, float]:
    question = "Do the columns account for all structure?"
    rule = "No if a component of what they leave is larger than the same noise gives with random signs."
    whole = {column.name: column for column in read_every_column(metadata, study.design.covariates)[0]}
    modelled = joint_model([whole[name] for name in shaping if name in whole])
    known = model_basis(modelled) if modelled else np.empty((len(metadata), 0))
    count = count_hidden(study, np.c_[known, study.design.matrix], options.random_seed)
    if not count.can_tell:
        return Finding(question, None, "The table is too small to look for hidden structure.", rule), np.nan
    if not count.n_factors:
        return Finding(question, True, "No hidden structure is left.", rule), 0
    answer = (
        f"Hidden structure is left: {counted(count.n_factors, 'factor')}, the largest with {count.shares[0]:.0%} of "
        "the remaining variation. It may be a batch or biology that nobody recorded; `hidden_factors` finds it."
    )
    return Finding(question, False, answer, rule), count.n_factors

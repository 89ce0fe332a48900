"""What a report says of blanks, mock communities and failed samples."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.controls_mocks import mock_review
from q2_batchcorrect.assess.feature_plots import PLOTTED, feature_names
from q2_batchcorrect.data.counts.controls import REMEDY, Controls, contaminant_note
from q2_batchcorrect.data.counts.controls.contaminants import EXCESS, Evidence, percent
from q2_batchcorrect.data.counts.controls.libraries import NO_BATCH, Libraries
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.methods.counts.depths import FAILED_READS, FAILED_RICHNESS, has_failed, measure_depths
from q2_batchcorrect.report import control_figures
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Plot, Section
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.stats.variables import Variable

MOSTLY = 0.5  # A sample with this share of its reads in contaminants looks like the blanks.
_EVIDENCE_COLUMNS = [name.replace("_", " ") for name in Evidence._fields]


@dataclass
class Review:
    findings: list[Finding] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # Sentences for the verdict.
    said: list[str] = field(default_factory=list)  # Notes that the findings would repeat.


def with_controls(report: Report, study: Study, taxonomy: Any = None) -> Report:
    """The report on any study, with what its controls add. Whether it passed does not change."""
    if not isinstance(study, CountStudy):
        return report
    return with_review(report, review_controls(study.table, study.design.batch, study.controls, taxonomy))


def with_review(report: Report, review: Review) -> Report:
    return replace(
        report,
        verdict=" ".join([report.verdict, *review.warnings]),
        findings=[*report.findings, *review.findings],
        notes=[note for note in report.notes if note not in review.said],
        sections=[*review.sections, *report.sections],
    )


def review_controls(table: Table, batch: Variable, controls: Controls, taxonomy: Any = None) -> Review:
    """It needs no design, so it serves new batches too."""
    review = Review()
    names = feature_names(table.feature_ids, taxonomy)
    if controls.blanks is not None:
        review.findings.append(_blanks_finding(controls, controls.blanks, names))
        review.sections.append(Section("Blanks", _blank_parts(table, batch, controls, controls.blanks, names)))
    if controls.evidence:
        named = names[list(controls.contaminants)]
        noun = "a likely contaminant" if len(named) == 1 else "likely contaminants"
        review.warnings.append(f"The blanks mark {listed(named, 3)} as {noun}, which no batch correction removes.")
        review.said.append(contaminant_note(controls.contaminants))
    if controls.mocks:
        finding, parts, drifted = mock_review(controls, table, names)
        review.findings.append(finding)
        review.sections.append(Section("Mock communities", parts))
        if drifted:
            review.warnings.append(f"The mock has drifted in {listed(drifted, 3)}.")
    failed = _failed_samples(table, batch, controls)
    if len(failed):
        review.findings.append(_failed_finding(failed))
        review.sections.append(
            Section("Failed samples", [Numbers("failed-samples", failed, "Each sample that may have failed.", 20)])
        )
    return review


def _blanks_finding(controls: Controls, blanks: Libraries, names: pd.Series) -> Finding:
    question = "Are the samples free of what the blanks hold?"
    rule = (
        f"A feature of the samples is named if half of a batch's blanks, or several, hold over {EXCESS:g} times as "
        "much of it as leaking from the other libraries would give, and more than chance would."
    )
    if controls.evidence:
        named = {names[feature]: evidence for feature, evidence in controls.contaminants.items()}
        return Finding(question, False, contaminant_note(named), rule)
    empty = int((blanks.reads == 0).sum())
    answer = f"No feature of the samples is explained by the {counted(len(blanks), 'blank')}."
    if empty:
        answer += f" {empty:,} of them {'has' if empty == 1 else 'have'} no reads."
    if len(controls.batch_labels) == 1:
        return Finding(question, None, f"{answer} They were taken as one batch, which can hide one run's kit.", rule)
    lacking = [label for code, label in enumerate(controls.batch_labels) if code not in blanks.batch]
    if lacking and NO_BATCH not in blanks.batch:
        return Finding(question, None, f"{answer} But no blank is from {listed(lacking, 4)}.", rule)
    return Finding(question, True, answer, rule)


def _blank_parts(table: Table, batch: Variable, controls: Controls, blanks: Libraries, names: pd.Series) -> list[Part]:
    labels = np.array([*controls.batch_labels, "none"], object)  # NO_BATCH is the last.
    columns = {
        "batch": labels[blanks.batch],
        "reads": blanks.reads.astype(int),
        "features": blanks.shares.getnnz(axis=1),
    }
    each_blank = pd.DataFrame(columns, blanks.ids.rename("sample-id"))
    each_blank = each_blank if table.holds_counts else each_blank.drop(columns="reads")
    listing = Numbers("blanks", each_blank.sort_values("features", ascending=False, kind="stable"), "The blanks.", 10)
    if not controls.evidence:
        return [listing]

    evidence = pd.DataFrame(controls.evidence).set_axis(_EVIDENCE_COLUMNS, axis=1).fillna({"batch": "none"})
    if (names != names.index).any():
        evidence.insert(1, "name", names[evidence["feature"]].to_numpy())
    features = table.feature_ids.get_indexer(list(controls.contaminants)[:PLOTTED])
    in_samples = table.shares(features).toarray()
    panels = {
        names.iloc[feature]: np.r_[in_samples[:, place], blanks.shares[:, feature].toarray().ravel()]
        for place, feature in enumerate(features)
    }
    draw = partial(
        control_figures.in_blanks,
        panels=panels,
        batch=Variable(batch.name, np.r_[batch.values, blanks.batch % len(labels)], tuple(labels)),
        ids=table.sample_ids.append(blanks.ids),
        is_blank=np.arange(len(in_samples) + len(blanks)) >= len(in_samples),
    )
    return [
        "A correction cannot remove contamination, and evening it out would spread it to clean batches. Unless run as "
        f"published, the methods here leave these features at the share that they had. To remove them, run {REMEDY} "
        "on the raw table.",
        Plot("contaminants", draw, "The likely contaminants that are most abundant in the raw samples."),
        Numbers("contaminants", evidence, "The evidence, for each batch whose blanks explain a feature.", 20),
        listing,
    ]


def _failed_samples(table: Table, batch: Variable, controls: Controls) -> pd.DataFrame:
    codes = batch.values
    depths = measure_depths(table, table.totals, codes, np.ones(codes.max() + 1, bool))
    contaminated = _contaminated_shares(table, batch, controls)
    rows = np.flatnonzero(has_failed(table, table.totals, codes, depths) | (contaminated > MOSTLY))
    reasons = []
    for row in rows:
        reads = depths.reads[codes[row]]
        if contaminated[row] > MOSTLY:
            reasons.append(f"looks like the blanks: {percent(contaminated[row])} of it is likely contaminants")
        elif table.totals[row] < FAILED_READS * reads:
            reasons.append(f"has {counted(int(table.totals[row]), 'read')}, against its batch's median of {reads:,.0f}")
        else:
            usual = depths.richness[codes[row]]
            reasons.append(f"has {counted(table.richness[row], 'feature')}, against its batch's median of {usual:,.0f}")
    return pd.DataFrame({"batch": batch.labels[rows], "reason": reasons}, table.sample_ids[rows].rename("sample-id"))


def _contaminated_shares(table: Table, batch: Variable, controls: Controls) -> np.ndarray:
    """Each sample's share in the features that its own batch's blanks explain."""
    shares = np.zeros(len(table.sample_ids))
    for code, label in enumerate(batch.levels or ()):
        names = [each.feature for each in controls.evidence if each.batch in (label, None)]
        if names:
            rows = batch.values == code
            reads = table.values[:, table.feature_ids.isin(names)].sum(axis=1)
            shares[rows] = (np.asarray(reads).ravel() / table.totals)[rows]
    return shares


def _failed_finding(failed: pd.DataFrame) -> Finding:
    answer = (
        f"{counted(len(failed), 'sample')} may have failed: {listed(failed.index, 5)} "
        f"({'the first ' if len(failed) > 1 else ''}{failed['reason'].iloc[0]}). "
        "No correction mends a failed library, so run it again or filter it out."
    )
    rule = (
        f"A sample is named if it has under {FAILED_READS:.0%} of its batch's median reads or under "
        f"{FAILED_RICHNESS:.0%} of its median features, or if over {MOSTLY:.0%} of it is likely contaminants."
    )
    return Finding("Did every sample work?", False, answer, rule)

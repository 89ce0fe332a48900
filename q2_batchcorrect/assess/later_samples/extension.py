"""Did the new batches join the model well?"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.controls import review_controls, with_review
from q2_batchcorrect.assess.later_samples.extension_findings import FAR_PLACE, findings_on
from q2_batchcorrect.assess.later_samples.later import LaterSamples
from q2_batchcorrect.data.added import AddedBatch
from q2_batchcorrect.errors import listed
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import CANNOT_TELL, Finding, Numbers, Part, Plot, Quote, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.corrections import ApplyOptions

_TITLE = "Did the new batches join the model?"
_MOST_DRAWN = 24


def extension_report(later: LaterSamples, options: ApplyOptions) -> Report:
    methods = Section("For your methods section", [Quote(later.result.methods)])
    if not later.added:
        verdict = "Nothing was added: the model knows every batch in this table. A new run needs a label of its own."
        return Report(False, verdict, _TITLE, tidy([]), (), later.result.notes, [methods])
    batches = pd.DataFrame(
        [_measures(later, batch) for batch in later.added], pd.Index(_names(later.added), name="batch")
    )
    metrics = [
        ("raw" if name.endswith("before") else "corrected", label, name, "", value)
        for label, row in batches.iterrows()
        for name, value in row.dropna().items()
    ]
    findings = findings_on(later, options)
    sections = [Section("The new batches", _batch_parts(later, batches)), *_bridges(later), *_mixes(later), methods]
    report = Report(*_verdict(later, findings), _TITLE, tidy(metrics), findings, later.result.notes, sections)
    if not later.controls:
        return report
    review = review_controls(*later.controls)
    # One run's mocks cannot be compared among themselves. Named as replicates, they are compared with earlier ones.
    judged = [*findings, *(finding for finding in review.findings if finding.passed is not None)]
    return replace(with_review(report, review), findings=judged, sections=[*sections[:-1], *review.sections, methods])


def _verdict(later: LaterSamples, findings: list[Finding]) -> tuple[bool, str]:
    faults = [finding.answer for finding in findings if finding.passed is False]
    if faults:
        return False, f"Look into this before you use the table or the extended model. {' '.join(faults)}"
    doubts = [finding.answer for finding in findings if finding.passed is None]
    if doubts:
        return False, f"{CANNOT_TELL}. {' '.join(doubts)}"
    names = listed(batch.label for batch in later.added)
    return (
        True,
        f"Added {names}. The corrected samples lie where the training samples do, and earlier ones are unchanged.",
    )


def _names(added: list[AddedBatch]) -> list[str]:
    has_several_columns = len({batch.column for batch in added}) > 1
    return [f"{batch.column}: {batch.label}" if has_several_columns else batch.label for batch in added]


def _measures(later: LaterSamples, batch: AddedBatch) -> dict[str, float]:
    measures = {"samples": len(batch.rows), "moved": float(np.median(later.moves[batch.rows]))}
    evidence = batch.evidence
    if evidence is None:
        return measures
    return measures | {
        "replicates used": sum(bridge.used for bridge in evidence.bridges),
        "effect size": evidence.size,
        "usual effect size": evidence.usual_size,
        "share measured": evidence.measured,
        "share from replicates": evidence.from_bridges,
        "offset before": evidence.offset_before,
        "offset after": evidence.offset_after,
        "place before": float(np.median(evidence.places_before)),
        "place after": float(np.median(evidence.places_after)),
    }


def _batch_parts(later: LaterSamples, batches: pd.DataFrame) -> list[Part]:
    caption = f"'moved' is the median sample's {later.move_unit} distance from its raw self."
    if "offset after" not in batches:
        return [Numbers("batches", batches, caption)]
    caption += (
        " 'effect size' is the standard deviation of the batch's effect over features, and the usual one is the "
        "training batches'. 'share measured' is how much of that effect the evidence reveals; the rest stays in the "
        "table. 'offset' is how far the batch's mean lies from the training samples', where chance gives about 1. "
        "'place' is the share of training samples that lie nearer to their centre than the batch's median sample."
    )
    places: dict[str, np.ndarray] = {}
    samples = []
    for name, batch in zip(batches.index, later.added, strict=True):
        if batch.evidence:
            columns = {"place before": batch.evidence.places_before, "place after": batch.evidence.places_after}
            places |= {f"{name}, raw": columns["place before"], f"{name}, corrected": columns["place after"]}
            ids = later.sample_ids[batch.rows].rename("sample-id")
            samples.append(pd.DataFrame({"batch": name, "moved": later.moves[batch.rows], **columns}, ids))
    drawn = dict(list(places.items())[:_MOST_DRAWN])
    label = "Share of training samples that lie nearer to their centre"
    furthest = pd.concat(samples).sort_values("place after", ascending=False, kind="stable")
    return [
        Numbers("batches", batches, caption),
        Plot(
            "places",
            partial(
                figures.draws,
                groups=drawn,
                limits=dict.fromkeys(drawn, FAR_PLACE),
                label=label,
                point="one sample",
                limit_name="far out",
            ),
            "A dot for each sample. Samples like the training ones spread evenly from 0 to 1; strangers crowd at 1.",
        ),
        Numbers("samples", furthest, "The new samples, from the furthest out.", most_rows=10),
    ]


def _bridges(later: LaterSamples) -> list[Section]:
    rows = [
        {"batch": batch.label, **vars(bridge)}
        for batch in later.added
        if batch.evidence
        for bridge in batch.evidence.bridges
    ]
    if not rows:
        return []
    caption = (
        "Each replicate's Bray-Curtis distance to its specimen in the earlier batches. 'after' is by a correction "
        "that this replicate had no part in."
    )
    return [Section("Replicates", [Numbers("replicates", pd.DataFrame(rows).set_index("sample"), caption)])]


def _mixes(later: LaterSamples) -> list[Section]:
    if not later.shifts:
        return []
    rows = [(each.batch, each.covariate, each.here, each.in_training, each.p_value) for each in later.shifts]
    frame = pd.DataFrame(rows, columns=["batch", "covariate", "here", "in training", "p"]).set_index("batch")
    caption = "For groups, the one whose share rose most. p is the chance of such a difference in a random batch."
    return [Section("Case mix", [Numbers("case-mix", frame, caption)])]

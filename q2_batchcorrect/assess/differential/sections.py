"""The sections of the report that show single features."""

from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.differential import plots
from q2_batchcorrect.assess.differential.wording import support_sentence
from q2_batchcorrect.assess.feature_plots import feature_names
from q2_batchcorrect.inference.differential.answer import Answer
from q2_batchcorrect.inference.differential.effects import by_batch_table
from q2_batchcorrect.report.labels import short, short_names
from q2_batchcorrect.report.parts import Numbers, Part, Plot, Section

MOST_LISTED = 10_000  # Findings in the report's own tables. The effects have them all.
MOST_BY_BATCH = 200_000  # Rows of effects by batch.
MOST_CONTRASTS = 12  # That are drawn.
_MOST_POINTS = 12_000  # That are all drawn.
_FORESTS = 9
_SHOWN = ["effect", "interval_low", "interval_high", "q_value"]
_SHOWN_ON_BATCHES = ["batches", "i2", "rests_on"]


def _named(answer: Answer, rows: np.ndarray, taxonomy: object) -> pd.DataFrame:
    frame = answer.effects.iloc[rows]
    ids = pd.Index(frame.index.map(str), dtype=object)
    return frame.assign(name=feature_names(ids.unique(), taxonomy)[ids].to_numpy())


def _listed(answer: Answer, rows: np.ndarray, taxonomy: object) -> pd.DataFrame:
    columns = [] if taxonomy is None else ["name"]
    if len(answer.question.contrasts) > 1:
        columns.append("contrast")
    columns += _SHOWN
    if answer.has_batches:
        columns += _SHOWN_ON_BATCHES
    return _named(answer, rows[:MOST_LISTED], taxonomy).fillna({"rests_on": ""})[columns]


def findings_section(answer: Answer, taxonomy: object) -> Section:
    caption = f"The findings, surest first, as {answer.estimates.unit} with 95% intervals."
    if len(answer.findings) > MOST_LISTED:
        caption += f" This table has the surest {MOST_LISTED:,} of {len(answer.findings):,}; the effects have all."
    parts: list[Part] = [_volcano(answer, taxonomy)] if answer.n_tested else []
    parts.append(Numbers("findings", _listed(answer, answer.findings, taxonomy), caption, most_rows=20))
    untested = np.isnan(answer.estimates.p_value).all(axis=1)
    if untested.any():
        reasons = pd.Series(answer.estimates.detail[untested]).value_counts().sort_index()
        frame = reasons.rename_axis("reason").to_frame(f"{answer.kind.noun}s")
        parts.append(Numbers("untested", frame, "What was not tested, and so does not count in the q-values.", 10))
    return Section("What differs", parts)


def _volcano(answer: Answer, taxonomy: object) -> Plot:
    contrasts = answer.question.contrasts
    drawn = contrasts[:MOST_CONTRASTS]
    most = _MOST_POINTS // len(drawn)
    caption = f"Each tested {answer.kind.noun}'s effect against its p-value. Findings are in colour."
    panels = {}
    is_thinned = False
    for place, contrast in enumerate(drawn):
        p_values = answer.estimates.p_value[:, place]
        order = np.argsort(p_values, kind="stable")[: (~np.isnan(p_values)).sum()]
        if len(order) > most:
            is_thinned = True
            order = order[plots.uncovered(answer.estimates.effect[order, place], p_values[order])]
        panels[contrast] = _named(answer, order * len(contrasts) + place, taxonomy)
    if is_thinned:
        caption += " Of points that would cover each other, one is drawn."
    if len(drawn) < len(contrasts):
        caption += f" These are the first {len(drawn)} of {len(contrasts)} contrasts."
    draw = partial(plots.volcano, panels=panels, unit=answer.estimates.unit, rate=answer.options.false_discovery_rate)
    return Plot("volcano", draw, caption)


def batches_section(answer: Answer, taxonomy: object) -> Section:
    design = answer.question.design
    parts: list[Part] = []
    if answer.n_found:
        parts += _support(answer, taxonomy)
    parts.append(_by_batch(answer))
    crossing = design.cross_table(answer.question.variable)
    parts.append(Numbers("design", crossing, f"'{answer.question.variable.name}' in each batch."))
    return Section("In every batch?", parts)


def _support(answer: Answer, taxonomy: object) -> list[Part]:
    findings = answer.findings
    resting = findings[answer.effects["rests_on"].notna().to_numpy()[findings]]
    parts: list[Part] = [
        "The test asks whether there is a difference in these batches. The random-effects estimate asks what a further "
        "batch would show on average, so its interval widens where the batches disagree. I2 is the percentage of that "
        "disagreement which is more than noise.",
        _forests(answer, findings, taxonomy, "forest", "The surest findings in each batch, with 95% intervals."),
        f"{support_sentence(answer)} A finding does so if, without that batch, the others together show no effect in "
        "its direction (p above 0.05) and under a third of the evidence is left. Confirm such a finding elsewhere.",
    ]
    if len(resting):
        frame = _listed(answer, resting, taxonomy)
        caption = "The surest findings that rest on one batch, which is in orange."
        parts.append(_forests(answer, resting[:3], taxonomy, "forest-one-batch", caption))
        parts.append(Numbers("one-batch", frame, "Findings that rest on one batch.", most_rows=10))
    return parts


def _forests(answer: Answer, rows: np.ndarray, taxonomy: object, name: str, caption: str) -> Plot:
    rows = rows[:_FORESTS]
    frame = _named(answer, rows, taxonomy)
    n_contrasts = len(answer.question.contrasts)
    estimates = answer.estimates
    cells = np.divmod(rows, n_contrasts)
    shown = np.isfinite(estimates.batch_effect[cells]).any(axis=0)
    effects = estimates.batch_effect[cells][:, shown]
    errors = estimates.batch_error[cells][:, shown]
    panels = []
    for place, (title, (_, row)) in enumerate(zip(short_names(frame["name"], 44), frame.iterrows(), strict=True)):
        details = [short(row["contrast"], 22)] if n_contrasts > 1 else []
        details.append(f"q = {row['q_value']:.1g}")
        if np.isfinite(row["i2"]):
            details.append(f"I2 = {row['i2']:.0f}%")
        heading = f"{title}\n{', '.join(details)}"
        panels.append(plots.Forest(heading, effects[place], errors[place], row))
    batches = list(compress(answer.question.design.batch_labels, shown))
    draw = partial(plots.forests, panels=panels, batches=batches, unit=estimates.unit)
    return Plot(name, draw, f"{caption} A batch that cannot estimate the effect is not shown.")


def _by_batch(answer: Answer) -> Numbers:
    p_values = answer.estimates.p_value.ravel()
    most = MOST_BY_BATCH // len(answer.question.design.batch_labels)
    caption = "Each effect in each batch, with its standard error."
    rows = None
    if (~np.isnan(p_values)).sum() > most:
        rows = np.argsort(p_values, kind="stable")[:most]
        caption += f" This file has the {most:,} smallest p-values. In Python, `by_batch` has all."
    return Numbers("by-batch", by_batch_table(answer.estimates, answer.question, rows), caption, most_rows=0)

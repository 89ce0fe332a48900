"""Is there a batch that nobody recorded, and what might it be?"""

from functools import partial

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.hidden.relations import CLOSE, SHARE, overlaps_with, relations, separable
from q2_batchcorrect.assess.paragraph.wording import Paragraph
from q2_batchcorrect.assess.writeup import paper_section
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.design.every_column import Column, read_every_column
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.inference.hidden import counting
from q2_batchcorrect.inference.hidden.counting import Count, count_factors
from q2_batchcorrect.inference.hidden.factors import Factors, known_matrix
from q2_batchcorrect.inference.hidden.signals import Signals, row_squares, with_intercept
from q2_batchcorrect.report import factor_figures
from q2_batchcorrect.report.parts import CANNOT_TELL, Finding, Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.hidden import HiddenFactorOptions
from q2_batchcorrect.spec.ports import BETAS

_MOST_PLOTTED = 4
_MOST_NAMED = 3
_LEAK = (
    "As published, the table exaggerates the covariates, even meaningless ones. Do not test, cluster or train on it."
)
_ZEROS = "Zeros stay as they are, so a batch that detects other features still shows in the table."
_ADVICE = (
    "A factor may be biology, such as a mixture of cell types or a kind of community. Name any that you wish to keep "
    "among the covariates. The table is for plots: to test features, run `differential` on the raw table with "
    "hidden_factors."
)


def factors_report(
    study: Study, signals: Signals, factors: Factors, paragraph: Paragraph, options: HiddenFactorOptions
) -> Report:
    design = study.design
    known = known_matrix(design)
    if options.as_published:
        signals = Signals.of(study)
    count = factors.count or count_factors(signals, known, design.roles.subject_codes, options.random_seed)
    columns, skipped = read_every_column(study.metadata, (*design.covariates, *design.batch_columns))
    related = relations(factors, columns, design.roles.subject_codes)
    shares = _shares(signals, factors, known)
    overlaps = overlaps_with(design, factors)
    findings = [_standing_out(count), *([separable(overlaps)] if overlaps else [])]
    if options.as_published:
        findings.append(Finding("Is the table free of invented differences?", False, _LEAK, "Never as published."))

    sections = [Section("How many factors", _counting_parts(count))] if count.can_tell else []
    if factors.names:
        parts = _relation_parts(study, factors, columns, related, shares)
        parts += [f"Column '{name}' was not compared. {reason}" for name, reason in skipped.items()]
        sections.append(Section("What they go with", parts))
    if factors.coefficients is not None:
        caption = "The published method's own test of the first covariate, on a base-2 log scale."
        ranked = factors.coefficients.reset_index().sort_values("p_value", kind="stable")
        sections.append(Section("Coefficients", [Numbers("coefficients", ranked, caption, most_rows=10)]))
    sections.append(paper_section(paragraph))

    numbers = {"factors": len(factors.names), "factors above noise": count.n_factors}
    metrics = [("raw", "", name, "", float(number)) for name, number in numbers.items()]
    metrics += [("raw", name, "share of variation", "", share) for name, share in shares.items()]
    metrics += [("raw", name, "overlap with the factors", "", share) for name, share in overlaps.items()]
    notes = [*study.notes, *study.profile_notes(), *([_ADVICE] if factors.names else [])]
    if factors.names and study.holds != BETAS and not options.as_published:
        notes.append(_ZEROS)
    passed = all(finding.passed for finding in findings)
    verdict = _verdict(count, shares, related, findings)
    return Report(passed, verdict, "Are there hidden factors?", tidy(metrics), findings, notes, sections)


def _shares(signals: Signals, factors: Factors, known: np.ndarray) -> pd.Series:
    """What each factor adds to the earlier ones, of the variation that the known columns leave."""
    basis = with_intercept(known)
    residuals = signals.standardised(basis)
    added = np.linalg.qr(factors.values - basis @ (basis.T @ factors.values))[0]
    return pd.Series(row_squares(added.T @ residuals.T) / (row_squares(residuals).sum() or 1), factors.names)


def _standing_out(count: Count) -> Finding:
    question = "Could factors be told from noise?"
    rule = (
        f"A factor passes the strongest pattern in {counting.FLIPS} copies of the table with random signs by "
        f"{counting.MARGIN:.0%} and {counting.DEVIATIONS} standard deviations. Where depth matters, it must also hold "
        f"{counting.LEAST_SHARE:.1%} of the variation. At most {counting.MOST_FACTORS} count."
    )
    if not count.can_tell:
        needs = f"{counting.FEWEST_FEATURES} usable features, and {counting.FEWEST_SPARE} samples"
        return Finding(question, None, f"That needs {needs} beyond the known columns.", rule)
    answer = f"The limit is {count.threshold:.1%} of the variation. Factors above that: {count.n_factors or 'none'}."
    return Finding(question, True, answer, rule)


def _verdict(count: Count, shares: pd.Series, related: pd.DataFrame, findings: list[Finding]) -> str:
    faults = [finding.answer for finding in findings if finding.passed is False]
    if not count.can_tell:
        return " ".join([f"{CANNOT_TELL}: the study is too small to tell factors from noise.", *faults])
    if shares.empty:
        return " ".join(["No hidden factor was found.", *faults])
    holds = "holds" if len(shares) == 1 else "hold"
    sentences = [f"{counted(len(shares), 'hidden factor')} {holds} {shares.sum():.0%} of the unexplained variation."]
    if count.n_factors < len(shares):
        sentences.append(f"The number that stands out from noise is {count.n_factors}.")
    close = related[(related[SHARE] >= CLOSE) & (related["q"] <= thresholds.EFFECT_P)]
    names = close["column"].unique()
    if len(names):
        sentences.append(f"Columns that go closely with a factor: {listed(names, _MOST_NAMED)}.")
    else:
        sentences.append("No metadata column goes closely with a factor.")
    return " ".join([*sentences, *faults])


def _counting_parts(count: Count) -> list[Part]:
    caption = (
        "The strongest patterns in what the named columns leave unexplained, with every feature counting alike. "
        "Those above the line stand out from noise."
    )
    return [Plot("components", partial(factor_figures.scree, shares=count.spectrum, limit=count.threshold), caption)]


def _relation_parts(
    study: Study, factors: Factors, columns: list[Column], related: pd.DataFrame, shares: pd.Series
) -> list[Part]:
    summary = shares.rename("share of variation").rename_axis("factor").reset_index()
    if related.empty:
        return [Numbers("factors", summary, "No metadata column could be compared with the factors.")]
    closest = related.drop_duplicates("factor")[["factor", "column", SHARE, "q"]]
    by_name = {column.name: column for column in columns}
    panels = {}
    for variable in factors.variables[:_MOST_PLOTTED]:
        column = by_name[closest.set_index("factor").at[variable.name, "column"]]
        panels[variable.name] = (column.variable, variable.values[column.known], study.sample_ids[column.known])
    summary = summary.merge(closest.rename(columns={"column": "closest column"}))
    return [
        Numbers("factors", summary, "Each factor, and the metadata column that explains most of it.", most_rows=20),
        Plot(
            "factors",
            partial(factor_figures.against_columns, panels=panels),
            "The leading factors against their closest columns. Separate clouds within one group suggest a batch.",
        ),
        Numbers("relations", related, "Every factor and column, the closest first: adjusted R2 and F-tests.", 12),
    ]

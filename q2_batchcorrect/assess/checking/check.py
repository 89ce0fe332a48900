"""Before correcting: is there a batch effect, and can this design be corrected?"""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.checking.forecast import forecast
from q2_batchcorrect.assess.checking.need import batch_effect
from q2_batchcorrect.assess.controls import with_controls
from q2_batchcorrect.assess.feature_plots import feature_names, feature_plot, sample_plots
from q2_batchcorrect.assess.features import term_q_values
from q2_batchcorrect.assess.nouns import Nouns, nouns_for
from q2_batchcorrect.assess.probe_sections import probe_sections
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import Variation, judged_distances, own_distances
from q2_batchcorrect.assess.variation_plots import ordination_plots, variation_parts
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.design.batches import crossed_columns, given_the_others
from q2_batchcorrect.design.cautions import unnamed_followers
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, listed
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Quote, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import CheckOptions
from q2_batchcorrect.spec.ports import BETAS, READS
from q2_batchcorrect.stats.variables import Variable

_MOST_FOLLOWERS_SHOWN = 3


def check(study: Study, profile: Profile, options: CheckOptions, distances: Any, taxonomy: Any) -> Report:
    sampling = Sampling.of(study, options)
    design = study.design
    nouns = nouns_for(study.holds)
    matrices = profile.take(sampling.rows).distances() | own_distances(distances, sampling.ids)
    variation = Variation.measure({"raw": matrices}, sampling, options.permutations, thread_count(options))
    judged = judged_distances(variation, profile.judged)
    effects = [batch_effect(variation, column, judged) for column in sampling.design.batch_columns]
    obstacle = _obstacle(study)
    cautions = [] if obstacle else study.cautions()
    followers = [] if obstacle else unnamed_followers(design, study.metadata)
    separable = _separable(design, obstacle, cautions, followers, nouns)
    expected = None if obstacle else forecast(study, options)
    losses = [expected.caution] if expected and expected.caution else []
    passed, verdict = _verdict(obstacle, effects, separable, [*losses, *cautions], followers)

    affected, feature_parts = _features(study, profile, sampling, options, taxonomy)
    on_probes, probe_rows = probe_sections(study, {"raw": profile}, variation, options)
    sections = [
        Section("Design", _design_parts(study, profile, [obstacle, *cautions], followers)),
        Section("Samples by batch", sample_plots({"raw": profile}, sampling)),
        Section("Variation explained", variation_parts(variation)),
        Section("Ordination", ordination_plots(variation, profile.axis)),
        Section(f"{nouns.heading} most affected", feature_parts),
        *on_probes,
    ]
    rows = [("raw", design.batch.name, "features associated", "", affected), *variation.metrics()]
    rows += [("raw", each.name, "share within batches", "", design.share_within(each)) for each in design.covariates]
    notes = [*study.notes, *sampling.notes, *variation.notes]
    if followers and design.covariates:
        notes.append(_followers_warning(followers))
    report = Report(
        passed=passed,
        verdict=verdict,
        title="Does this study need a batch correction?",
        metrics=tidy(rows + probe_rows + (expected.metrics if expected else [])),
        findings=[*effects, separable, *_linking(design), *([expected.finding] if expected else [])],
        notes=notes,
        sections=[section for section in sections if section.parts],
        noun=nouns.feature,
    )
    return with_controls(report, study, taxonomy)


def _obstacle(study: Study) -> str:
    try:
        study.require_correctable()
        crossed_columns(study.design, None if study.holds in (BETAS, READS) else study.sample_ids)
    except DesignError as error:
        return str(error)
    return ""


def _separable(design: Design, obstacle: str, cautions: list[str], followers: list[Variable], nouns: Nouns) -> Finding:
    question = "Can it be corrected?"
    rule = f"Needs two or more batches, shared {nouns.features}, and no covariate that unlinked batches determine."
    if obstacle:
        return Finding(question, False, _first_sentence(obstacle), rule)
    if not design.covariates and design.without_mocks.linked.batch.is_constant:
        return Finding(question, True, "Replicates link every batch, so batch and biology can be told apart.", rule)
    if not design.covariates:
        risk = _followers_warning(followers) if followers else "Name your variable of interest, and check again."
        answer = f"No covariate was named, so whether batch and biology can be told apart is not known. {risk}"
        return Finding(question, None, answer, rule)
    answer = " ".join(map(_first_sentence, cautions)) or "Batch and biology can be told apart."
    return Finding(question, True, answer, rule)


def _linking(design: Design) -> list[Finding]:
    links = design.roles.links
    if links is None:
        return []
    answer = " ".join([*map(links.account, design.batch_columns), *links.cautions])
    rule = "Replicates join every batch to the rest, directly or through others. The verdict does not rest on this."
    return [Finding("Do replicates link the batches?", design.linked.batch.is_constant, answer, rule)]


def _followers_warning(followers: list[Variable]) -> str:
    return (
        f"The batches largely determine {listed(column.name for column in followers)} in the metadata, so a "
        "correction removes those differences too. If one is biology that you study, name it as a covariate."
    )


def _verdict(
    obstacle: str, effects: list[Finding], separable: Finding, cautions: list[str], followers: list[Variable]
) -> tuple[bool, str]:
    if obstacle:
        return False, f"Cannot be corrected: {_first_sentence(obstacle)}"
    real = " ".join(effect.answer for effect in effects if effect.passed)
    unsure = " ".join(effect.answer for effect in effects if effect.passed is None)
    if not real and unsure:
        return False, f"Cannot tell: there are too few samples to show a batch effect or to rule one out. {unsure}"
    if not real:
        answers = " ".join(effect.answer for effect in effects)
        return True, f"No need to correct: the batches differ no more than chance allows. {answers}"
    if separable.passed is None and followers:
        return False, f"Cannot tell: the batches differ, but that may be biology. {real} {separable.answer}"
    warnings = [_first_sentence(caution) for caution in cautions]
    if separable.passed is None:
        warnings.append(separable.answer)
    care = f" Take care: {' '.join(warnings)}" if warnings else ""
    can_be = ", and this design can be corrected" if separable.passed else ""
    return True, f"Go ahead: there is a batch effect{can_be}. {real}{care}"


def _design_parts(study: Study, profile: Profile, messages: list[str], followers: list[Variable]) -> list[Part]:
    design = study.design
    parts: list[Part] = [Quote(text, fixed_width=True) for text in messages if "\n\n" in text]
    parts.append(Numbers("batches", _batch_table(study, profile), "The batches."))
    complete = [column for column in followers if len(column.values) == len(design.batch.values)]
    crossed = [*design.covariates, *design.other_batches, *complete[:_MOST_FOLLOWERS_SHOWN]]
    for number, column in enumerate(crossed, start=1):
        parts.append(Numbers(f"design-{number}", design.cross_table(column), f"'{column.name}' in each batch."))
    return parts


def _features(
    study: Study, profile: Profile, sampling: Sampling, options: CheckOptions, taxonomy: Any
) -> tuple[int, list[Part]]:
    """How many features differ between batches, and the section on them."""
    design = given_the_others(study.design, study.design.batch.name)
    q_values = term_q_values(profile, design, 0, design.roles.subject_codes, options)
    names = feature_names(profile.feature_ids, taxonomy)
    order = np.argsort(q_values, kind="stable")
    affected = pd.DataFrame({"name": names, "batch q": q_values}).rename_axis("feature-id").iloc[order]
    nouns = nouns_for(study.holds)
    given = "the covariates and the other batch columns" if study.design.other_batches else "the covariates"
    count = int((q_values <= thresholds.SIGNIFICANT).sum())
    return count, [
        f"{count:,} of {len(q_values):,} {nouns.features} differ between batches, given {given} "
        f"({profile.test}, false discovery rate {thresholds.SIGNIFICANT}).",
        feature_plot(
            {"raw": profile}, order, names, sampling, f"The {nouns.features} most affected. Lines are medians."
        ),
        Numbers(
            "features",
            affected if taxonomy is not None else affected[["batch q"]],
            f"Every {nouns.feature}'s test.",
            10,
        ),
    ]


def _first_sentence(message: str) -> str:
    """Without the cross-table, which has its own place on the page."""
    return message.split("\n\n")[0]


def _batch_table(study: Study, profile: Profile) -> pd.DataFrame:
    batch = study.design.batch
    medians = pd.DataFrame(profile.sample_measures()).groupby(batch.values).median().add_prefix("median ")
    table = pd.concat([pd.DataFrame({"samples": batch.sizes}), medians, pd.DataFrame(study.sharing())], axis=1)
    return table.set_axis(pd.Index(study.design.batch_labels, name="batch"), axis=0)

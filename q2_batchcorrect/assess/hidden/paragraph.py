"""The methods paragraph of `hidden_factors`."""

from q2_batchcorrect.assess.paragraph.options import excluded
from q2_batchcorrect.assess.paragraph.wording import SOFTWARE, Paragraph, batches, covariates, gaps
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.errors import counted
from q2_batchcorrect.inference.hidden.factors import CONTROL_Q, Factors
from q2_batchcorrect.spec.citations import NYGAARD_2016
from q2_batchcorrect.spec.hidden import NAMES, SOURCES, HiddenFactorOptions
from q2_batchcorrect.spec.ports import BETAS


def factors_paragraph(study: Study, n_features: int, factors: Factors, options: HiddenFactorOptions) -> Paragraph:
    design = study.design
    abundances = "log-ratios (pseudocount 0.5)" if options.as_published else "presence and the non-zero log-ratios"
    scale = "M-values" if study.holds == BETAS else abundances
    used = n_features if factors.coefficients is None else factors.coefficients.index.nunique()
    sentences = [
        f"Hidden factors were sought in the {scale} of {used:,} of {counted(study.n_features, 'feature')} in "
        f"{counted(len(study.sample_ids), 'sample')} by {NAMES[options.method]} ({SOURCES[options.method].in_text}), "
        f"as implemented in {SOFTWARE}.",
        _variant(factors, options),
        f"The model included {covariates(design.covariates)}." if design.covariates else "No covariate was protected.",
        gaps(design.covariates).strip(),
        f"The known batches were {batches(design.batch_columns)}." if design.batch_columns else "",
        _number(factors, options),
        _table(study, factors, options),
        excluded(study.n_excluded, options.exclude_column, options.exclude_values, "left out and not adjusted"),
        f"The random seed was {options.random_seed}.",
    ]
    return Paragraph.of(sentences, [*SOURCES.values(), NYGAARD_2016])


def _variant(factors: Factors, options: HiddenFactorOptions) -> str:
    if not options.as_published:
        return (
            "The software's default variant was used, which departs from the published algorithm: features were "
            "standardised, and each factor's relation to the covariates was estimated from the features that showed "
            "no effect of them."
        )
    if factors.n_controls is None:
        return "The algorithm was run as published."
    name = "RUV-2" if options.ruv2 else "RUV-4" if options.n_factors else "RUV-inverse"
    rule = "were least significant" if options.n_controls else f"had a q-value over {CONTROL_Q}"
    return (
        f"{name} was run as published. Its controls were the {counted(factors.n_controls, 'feature')} that {rule} in "
        "a first pass of moderated t-tests."
    )


def _number(factors: Factors, options: HiddenFactorOptions) -> str:
    number = len(factors.names)
    if options.n_factors or factors.n_controls:
        return f"The number of factors was set to {number}."
    if factors.count is None:
        return f"Permutations of the residuals gave {counted(number, 'factor')}."
    if not factors.count.can_tell:
        return "The study was too small for the number of factors to be estimated, and none was used."
    together = f", with the samples of each '{options.subject_column}' kept together" if options.subject_column else ""
    return f"Parallel analysis by random sign flips{together} gave {counted(number, 'factor')}."


def _table(study: Study, factors: Factors, options: HiddenFactorOptions) -> str:
    removed = ["the factors"] if factors.names else []
    if study.design.batch_columns:
        removed.append("the known batches")
    if not removed:
        return "The table was left as it was."
    sentence = f"For plots, {' and '.join(removed)} were regressed out of each feature"
    if not study.design.covariates:
        return f"{sentence}."
    if options.as_published:
        return f"{sentence} with the covariates held fixed, which exaggerates them (see {NYGAARD_2016.in_text})."
    counting = f", counting each '{options.subject_column}' once" if options.subject_column else ""
    return f"{sentence}, with the covariates protected as far as the data supported them{counting}."

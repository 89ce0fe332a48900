"""What each option adds to a methods paragraph. `PHRASES`, at the end, names them all."""

from q2_batchcorrect.assess.paragraph import settings
from q2_batchcorrect.assess.paragraph.wording import Phrase, Run, covariates, gaps, quoted, were
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.errors import counted
from q2_batchcorrect.spec.citations import NYGAARD_2016, PARK_2025
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, COUNTS, READS

_ZEROS = {
    "keep": "Zeros were left as they were, and no non-zero value was set to zero.",
    "trim": "Low values were then set to zero to even out detection between batches; no zero was filled.",
    "match": "Detection was then evened out between batches, by filling some zeros and zeroing some low values.",
}
_RULES = {
    "largest": ", chosen as the largest",
    "kruskal-wallis": f", chosen by the Kruskal-Wallis rule ({PARK_2025.in_text})",
}
_DEFAULT_RULES = {"conqur": "largest", "nb_cqr": "kruskal-wallis"}
_DEPARTURES = dict.fromkeys(
    ("conqur", "tune_conqur"),
    ": one map serves all samples of a batch, and batches are brought to the reference's depth",
) | {
    "beclear": (
        ": raised and lowered batches are both flagged, and are shifted to the median batch on the M-value scale "
        "instead of being erased and imputed"
    )
}
_WITHOUT_DRAWS = ("combat", "combat_seq", "limma", "mean_center", "mmuphin", "plsda")


def _variant(run: Run) -> str:
    if not run.options.as_published:
        how = _DEPARTURES.get(run.action, "")
        return f"The software's default variant was used, which departs from the published algorithm{how}."
    if not (run.study.design.covariates and _protects(run)):
        return "The algorithm was run as published."
    return (
        "The algorithm was run as published, in which form it can exaggerate differences between the groups that it "
        f"is told to keep (see {NYGAARD_2016.in_text})."
    )


def _protects(run: Run) -> bool:
    if run.action == "mean_center":
        return run.options.always_protects and not run.options.as_published
    if run.action == "beclear":
        return not run.options.as_published
    return run.action != "percentile" and not run.option("simple_match")


def _covariates(run: Run) -> str:
    design = run.study.design
    in_full = run.option("protect") == "always"
    setting = " (protect = always)" if in_full else ""
    if not design.covariates:
        return f"No biological covariate was protected{setting}."
    names = covariates(design.covariates)
    count = len(design.covariates)
    if not _protects(run):
        return f"{names} {were(count)} named to the software{setting}, but this method does not protect covariates."
    if run.option("as_published"):
        return f"The model included {names}."
    extent = "in full" if in_full else "as far as the data supported " + ("it" if count == 1 else "them")
    return f"The effect{'s' if count > 1 else ''} of {names} {were(count)} protected {extent}.{gaps(design.covariates)}"


def _subjects(run: Run) -> str:
    """Elsewhere they shape only the report, whose own sentences name them."""
    column = run.options.subject_column
    if not column or run.action not in ("correct", "fit", "correct_distances"):
        return ""
    modelled = f"Samples with the same '{column}' were modelled as repeated measures of one subject."
    if run.action == "correct_distances" and run.study.design.covariates and not run.options.always_protects:
        judged = f"That support was judged by permutations that respected repeated measures of each '{column}'."
        return f"{judged} {modelled}"
    return modelled


def _replicates(run: Run) -> str:
    links = run.study.design.roles.links
    if not run.options.replicate_column or links is None:
        return ""
    if run.action == "correct_distances":
        links = links.without_mocks()
    linking = links.linking(run.study.design.batch_columns)
    if not linking.any():
        return f"No technical replicates in '{links.name}' linked the batches, so none were used."
    sentence = (
        f"Technical replicates of {counted(len(links.named(linking)), 'specimen')}, named in '{links.name}', informed "
        "the estimate of the batch effect, weighted against the other samples by their precision."
    )
    n_mocks = linking[links.n_samples :].sum()
    if n_mocks:
        sentence += f" They included {counted(n_mocks, 'control sample')}, used for nothing else in the fit."
    return sentence


def _reference(run: Run) -> str:
    named = run.option("reference_batch")
    if named is not None:
        return f"Batch '{run.reference or named}' was specified as the reference."
    rule = run.option("reference_rule") or _DEFAULT_RULES.get(run.action)
    if rule is None:
        return "All batches were moved to their pooled average."
    return f"The reference was batch '{run.reference}'{_RULES[rule]}."


def treatment_of_zeros(zeros: str, holds_counts: bool) -> str:
    if zeros != "keep" and holds_counts:
        return f"{_ZEROS[zeros]} The batches were also brought to a common depth."
    return _ZEROS[zeros]


def _zeros(run: Run) -> str:
    if run.holds in (BETAS, READS):
        return ""
    return treatment_of_zeros(run.options.zeros, run.holds == COUNTS)


def excluded(count: int, column: str | None, values: list[str] | None, fate: str) -> str:
    if not count:
        return ""
    marks = f"{quoted(values or (), 'or')} in '{column}'"
    return f"A further {counted(count, 'sample')}, marked {marks}, {were(count)} {fate}."


def _exclusions(run: Run) -> str:
    is_dropped = run.action == "percentile" or run.option("metric")
    fate = "left out" if is_dropped else "left out of the fit and not adjusted"
    return excluded(run.study.n_excluded, run.options.exclude_column, run.options.exclude_values, fate)


def _contaminants(run: Run) -> str:
    stated = run.options.exclude_kinds
    declared = f"The controls were declared as {quoted(stated, 'and')}." if stated else ""
    count = len(run.study.controls.contaminants) if isinstance(run.study, CountStudy) else 0
    if not count or run.option("as_published") or run.option("metric"):
        return declared
    fate = "left out" if run.action == "percentile" else "neither adjusted nor removed"
    found = f"Blanks marked {counted(count, 'feature')} as likely contamination, which {were(count)} {fate}."
    return f"{declared} {found}".strip()


def _seed(run: Run) -> str:
    only_rescales = run.option("zeros") == "keep" and run.holds in (COUNTS, ABUNDANCES)
    if only_rescales or run.action in _WITHOUT_DRAWS:
        return ""
    return f"The random seed was {run.options.random_seed}."


def _imputation(run: Run) -> str:
    if run.options.as_published:
        return "Flagged and missing values were imputed by latent factor models."
    if run.options.impute:
        return "Missing values were imputed from up to ten principal components of the corrected M-values."
    return "Missing values were not imputed."


def _in_opening(run: Run) -> str:
    """The first sentence, in `actions.py`, has said it."""
    return ""


# In the paragraph's order. Options that share a phrase get it once.
PHRASES: dict[str, Phrase] = {
    **dict.fromkeys(("batch_column", "other_batch_columns", "scale", "metric"), _in_opening),
    "as_published": _variant,
    **dict.fromkeys(("covariates", "categorical_covariates", "protect"), _covariates),
    "subject_column": _subjects,
    "replicate_column": _replicates,
    **dict.fromkeys(("reference_batch", "reference_rule"), _reference),
    "reference_batches": settings.tuned_reference,
    "zeros": _zeros,
    **dict.fromkeys(
        ("quantile_levels", "quantile_fit", "lasso_penalty", "logistic_lasso", "interpolate", "simple_match"),
        settings.quantiles,
    ),
    "library_size": settings.library_size,
    **dict.fromkeys(("prior", "likelihood", "latent_dimensions"), settings.network),
    **dict.fromkeys(("training_length", "learning_speed", "device"), settings.training),
    **dict.fromkeys(
        ("biology_components", "batch_components", "weighted", "sparse_features", "canonical"), settings.components
    ),
    **dict.fromkeys(("control_column", "control_level", "min_prevalence"), settings.controls),
    "mean_only": settings.moments,
    "shrink": settings.shrinkage,
    "impute": _imputation,
    **dict.fromkeys(("exclude_column", "exclude_values"), _exclusions),
    "exclude_kinds": _contaminants,
    "random_seed": _seed,
}
SILENT = ("threads", "scheduler")  # These cannot change a result.

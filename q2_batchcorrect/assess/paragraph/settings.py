"""Phrases for the options of single methods."""

from q2_batchcorrect.assess.paragraph.wording import Run, joined, quoted
from q2_batchcorrect.errors import counted

_FITS = {
    "standard": "quantile regression",
    "lasso": "lasso-penalised quantile regression",
    "composite": "composite quantile regression",
}
_PRIORS = {"vamp": "a VampPrior mixture", "gaussians": "a Gaussian mixture prior", "normal": "a standard normal prior"}
_LIKELIHOODS = {"zinb": "zero-inflated negative binomial", "nb": "negative binomial"}
_DEVICES = {"auto": "", "cpu": " on a CPU", "cuda": " on a GPU"}


def tuned_reference(run: Run) -> str:
    named = run.options.reference_batches
    among = f" among {quoted(named)}" if named else ""
    if run.reference is None:
        return f"No reference batch{among} improved on the raw table, which was therefore left as it was."
    return f"The tuning chose batch '{run.reference}' as the reference{among}."


def quantiles(run: Run) -> str:
    levels = f"{run.options.quantile_levels} quantile levels"
    fit = run.option("quantile_fit")
    if fit is None:
        return f"Non-zero abundance was modelled at {levels}."
    if run.options.simple_match:
        return f"Each batch's own quantiles were matched to the reference's, without regression ({levels})."
    presence = "lasso-penalised logistic regression" if run.options.logistic_lasso else "logistic regression"
    penalty = f" (penalty {run.options.lasso_penalty or '2p/n'})" if fit == "lasso" else ""
    ramp = ", with interpolation from zero to the lowest quantiles" if run.options.interpolate else ""
    return f"Presence was modelled by {presence}, and non-zero abundance by {_FITS[fit]}{penalty} at {levels}{ramp}."


def library_size(run: Run) -> str:
    if not run.options.library_size:
        return ""
    if run.options.as_published:
        return "Library size was included in the model (ConQuR-libsize)."
    return "Presence was modelled given library size."


def network(run: Run) -> str:
    options = run.options
    return (
        f"The model had a {_LIKELIHOODS[options.likelihood]} likelihood and {options.latent_dimensions} latent "
        f"dimensions with {_PRIORS[options.prior]}."
    )


def training(run: Run) -> str:
    def usual(factor: float, what: str) -> str:
        return f"the default {what}" if factor == 1 else f"{factor} times the default {what}"

    options = run.options
    return (
        f"It was trained{_DEVICES[options.device]} for {usual(options.training_length, 'number of steps')}, at "
        f"{usual(options.learning_speed, 'learning rates')}."
    )


def components(run: Run) -> str:
    options = run.options
    removed = options.batch_components or len(run.study.design.batch_labels) - 1
    choices = [f"up to {counted(removed, 'batch component')} removed"]
    if options.biology_components:
        choices.append(f"up to {counted(options.biology_components, 'treatment component')}")
    if options.sparse_features:
        choices.append(f"{counted(options.sparse_features, 'feature')} in each treatment component")
    if options.weighted:
        choices.append("samples weighted to balance the groups within batches")
    choices.append(f"deflation in {'canonical' if options.canonical else 'regression'} mode")
    return f"The method was run with {joined(choices)}."


def controls(run: Run) -> str:
    options = run.options
    yardstick = f"their batch's controls ('{options.control_level}' in '{options.control_column}')"
    if not options.as_published:
        yardstick += " or, for features in which controls did not differ from the rest, of their whole batch"
    return (
        f"Values became percentiles of {yardstick}. Features with a prevalence under "
        f"{100 * options.min_prevalence:g}% in any batch were dropped."
    )


def moments(run: Run) -> str:
    return "Only batch means were adjusted." if run.options.mean_only else "Batch means and spreads were adjusted."


def shrinkage(run: Run) -> str:
    return "Batch effects were shrunk across probes by empirical Bayes." if run.options.shrink else ""

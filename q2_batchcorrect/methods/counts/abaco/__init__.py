"""ABaCo (Vidal et al. 2026): an adversarial variational autoencoder of counts."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.methods.counts import correct as last_step
from q2_batchcorrect.methods.counts.closing import (
    FEWEST_NON_ZEROS,
    at_one_depth,
    keep_totals,
    select,
    widen,
    with_no_empty_sample,
)
from q2_batchcorrect.methods.counts.depths import depth_notes
from q2_batchcorrect.methods.shared.protection import covariates_shaping_table
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.corrections import FitOptions
from q2_batchcorrect.spec.count_methods import AbacoOptions
from q2_batchcorrect.stats.variables import Variable

MOST_FEATURES = 10_000  # The most prevalent; the network's size grows with them.


@dataclass(frozen=True, kw_only=True)
class Trained(Corrected):
    latent: np.ndarray
    losses: pd.DataFrame


def correct(study: CountStudy, options: AbacoOptions) -> Trained:
    table, design, counts = study.table, study.design, study.table.values
    strict = design.covariates if options.as_published else design.covariates[:1]
    numeric = [each.name for each in strict if _is_continuous(each)]
    if numeric:
        raise InputError(
            f"abaco keeps groups, but {listed(numeric)} is numeric. Name it in categorical_covariates if its numbers "
            "are codes, cut it into groups, or use `correct`."
        )
    if find_spec("torch") is None:
        raise InputError(
            "abaco needs PyTorch. Install it with `pip install torch`, or this package with the extra [abaco]."
        )
    from q2_batchcorrect.methods.counts.abaco.fitting import fit_and_decode

    shaping = covariates_shaping_table(counts, design, options)
    labels = np.column_stack([np.zeros(len(table.totals)), *map(_groups, shaping)])
    group = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    limits.check("combinations of covariate values", group.max() + 1)
    prevalence = counts.getnnz(axis=0)
    modelled = prevalence >= (1 if options.as_published else FEWEST_NON_ZEROS)
    modelled[np.argsort(-prevalence, kind="stable")[MOST_FEATURES:]] = False
    if not modelled.any():
        raise InputError(f"No feature is in {FEWEST_NON_ZEROS} or more samples. Collapse the table to a higher rank.")

    fitted = fit_and_decode(counts[:, modelled].tocsr(), table.totals, design.batch.values, group, options)
    values = widen(fitted.counts, modelled)
    scaled: tuple[str, ...] = ()
    if options.as_published:
        values = with_no_empty_sample(values + select(counts, np.ones(len(table.totals), bool), ~modelled), counts)
        values.data = values.data.clip(max=table.totals.max())
    else:
        values = _matched(study, keep_totals(table, values, modelled, options), options)
        values, _, factors = at_one_depth(study, values, modelled, None, options)
        scaled = depth_notes(factors)
    groups = ", ".join(each.reading + " in thirds" * _is_continuous(each) for each in shaping) or "no covariate"
    model = f"autoencoder ({options.likelihood}, {options.prior} prior) with {groups}"
    details = np.where(modelled, model, "too rare for the autoencoder").astype(object)
    device = "GPU" if fitted.device == "cuda" else "CPU"
    notes = (f"Trained for {len(fitted.losses):,} steps on the {device}, with {groups}.", *scaled)
    return Trained(values, details, notes, latent=fitted.latent, losses=fitted.losses)


def _matched(study: CountStudy, values: sparse.csc_matrix, options: AbacoOptions) -> sparse.csc_matrix:
    """What the network leaves of the batches goes through `correct`."""
    shared = {
        name: getattr(options, name) for name in ("batch_column", "protect", "random_seed", "threads", "scheduler")
    }
    decoded = replace(study, table=replace(study.table, values=values))
    return last_step.correct(decoded, FitOptions(**shared, zeros="match")).values


def _is_continuous(covariate: Variable) -> bool:
    """Two numbers, such as 0 and 1, are two groups however they are read."""
    return covariate.is_numeric and len(np.unique(covariate.values)) > 2


def _groups(covariate: Variable) -> np.ndarray:
    """A number given beside the groups is cut into thirds."""
    values = covariate.values
    cuts = np.quantile(values, [1 / 3, 2 / 3]) if _is_continuous(covariate) else np.unique(values)
    return np.searchsorted(cuts, values)

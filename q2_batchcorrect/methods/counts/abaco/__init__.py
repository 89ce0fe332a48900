"""ABaCo (Vidal et al. 2026): an adversarial variational autoencoder of counts."""

import os
from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.gaps import require_no_gaps
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.methods.counts import correct as last_step
from q2_batchcorrect.methods.counts.closing import (
    ALL_TOO_RARE,
    FEWEST_NON_ZEROS,
    at_one_depth,
    keep_totals,
    with_no_empty_sample,
)
from q2_batchcorrect.methods.counts.depths import depth_notes
from q2_batchcorrect.methods.counts.selecting import select, widen
from q2_batchcorrect.methods.shared.protection import covariates_shaping_table
from q2_batchcorrect.methods.shared.strata import joint_groups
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
    table, design = study.table, study.design
    counts = table.values
    require_no_gaps(design.covariates, "abaco", "use `correct`")
    must_be_groups = design.covariates if options.as_published else design.covariates[:1]
    numeric = [covariate.name for covariate in must_be_groups if _is_continuous(covariate)]
    if numeric:
        raise InputError(
            f"abaco keeps groups, but {listed(numeric)} is numeric. Name it in categorical_covariates if its numbers "
            "are codes, cut it into groups, or use `correct`."
        )
    if find_spec("torch") is None:
        raise InputError(
            "abaco needs PyTorch. Install it with `pip install torch`, or this package with the extra [abaco]."
        )
    # Waiting threads spin, which on a shared machine makes training ten times slower. OpenMP reads this as it loads.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from q2_batchcorrect.methods.counts.abaco.fitting import fit_and_decode

    shaping = covariates_shaping_table(counts, design, options)
    group = joint_groups([np.zeros(len(table.totals)), *map(_groups, shaping)])
    limits.check("combinations of covariate values", group.max() + 1)
    prevalence = counts.getnnz(axis=0)
    modelled = prevalence >= (1 if options.as_published else FEWEST_NON_ZEROS)
    modelled[np.argsort(-prevalence, kind="stable")[MOST_FEATURES:]] = False
    if not modelled.any():
        raise InputError(ALL_TOO_RARE)

    fitted = fit_and_decode(counts[:, modelled].tocsr(), table.totals, design.batch.values, group, options)
    values = widen(fitted.counts, modelled)
    scaled: tuple[str, ...] = ()
    if options.as_published:
        values = with_no_empty_sample(values + select(counts, features=~modelled), counts)
        values.data = values.data.clip(max=table.totals.max())
    else:
        values = _matched(study, keep_totals(table, values, modelled, options), options)
        values, _, factors = at_one_depth(study, values, modelled, None, options)
        scaled = depth_notes(factors)
    groups = ", ".join(map(_reading, shaping)) or "no covariate"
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


def _reading(covariate: Variable) -> str:
    return f"{covariate.reading} in thirds" if _is_continuous(covariate) else covariate.reading


def _groups(covariate: Variable) -> np.ndarray:
    """A number given beside the groups is cut into thirds."""
    values = covariate.values
    cuts = np.quantile(values, [1 / 3, 2 / 3]) if _is_continuous(covariate) else np.unique(values)
    return np.searchsorted(cuts, values)

"""Which covariates a method protects in each feature (see `stats/evidence.py`)."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.solvers.inputs import Regressors
from q2_batchcorrect.spec.options import MethodRunOptions
from q2_batchcorrect.stats.evidence import LIKELY, effect_probability
from q2_batchcorrect.stats.ranks import rank_p_values
from q2_batchcorrect.stats.variables import Variable

# A covariate shapes the table if it affects this share of the features, and this many.
_LEAST_SHARE_AFFECTED = 0.02
_FEWEST_AFFECTED = 2


def covariates_in_models(values: sparse.csc_matrix, design: Design, options: MethodRunOptions) -> np.ndarray:
    """Features by covariates. All, or by default those whose effect is more likely than not."""
    if options.as_published or options.always_protects or not design.covariates:
        return np.ones((values.shape[1], len(design.covariates)), bool)
    return effect_probability(rank_p_values(values, design.family_tests, options)[1:]).T > LIKELY


def regressors_for(design: Design, used: np.ndarray) -> Regressors:
    """For a kernel: the models with the covariates that are `used` (features by covariates)."""
    covariates = np.array(design.matrix.T, order="C")
    return Regressors(design.batch.values, covariates, wanted=np.array(used[:, design.owners], order="C"))


def is_blind(options: MethodRunOptions) -> bool:
    """A covariate that no evidence bears out may shape its batch's map, but never a sample's own."""
    return options.always_protects and not options.as_published


def covariates_shaping_table(values: sparse.csc_matrix, design: Design, options: MethodRunOptions) -> list[Variable]:
    """For a model of all features at once. All, or by default those that affect enough of the features."""
    if options.as_published or options.always_protects:
        return list(design.covariates)
    affected = covariates_in_models(values, design, options).sum(axis=0)
    fewest = max(_FEWEST_AFFECTED, _LEAST_SHARE_AFFECTED * values.shape[1])
    return [covariate for covariate, count in zip(design.covariates, affected, strict=True) if count >= fewest]


def name_covariates(design: Design, used: np.ndarray) -> np.ndarray:
    """For each feature, the covariates in its model and how they were read."""
    # Each distinct choice is worded once. Rows compare fast as bytes, and the leading 1 keeps those from being empty.
    codes = np.packbits(np.c_[np.ones(len(used), bool), used], axis=1)
    _, firsts, choice = np.unique(codes.view(f"S{codes.shape[1]}"), return_index=True, return_inverse=True)
    readings = np.array([covariate.reading for covariate in design.covariates], dtype=object)
    none = "no covariate (none shows an effect on it)" if design.covariates else "no covariate"
    wordings = np.array([", ".join(readings[chosen]) or none for chosen in used[firsts]], dtype=object)
    return wordings[choice.ravel()]

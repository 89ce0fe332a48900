"""Which covariates a method protects in each feature (see `stats/evidence.py`)."""

import numpy as np
from scipy import sparse

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.options import MethodRunOptions
from q2_batchcorrect.stats.evidence import effect_probability
from q2_batchcorrect.stats.ranks import rank_p_values
from q2_batchcorrect.stats.variables import Variable


def covariates_in_models(values: sparse.csc_matrix, design: Design, options: MethodRunOptions) -> np.ndarray:
    """Features by covariates. All, or by default those whose effect is more likely than not."""
    if options.as_published or options.always_protects or not design.covariates:
        return np.ones((values.shape[1], len(design.covariates)), bool)
    return effect_probability(rank_p_values(values, design.family_tests, options)[1:]).T > 0.5


def is_blind(options: MethodRunOptions) -> bool:
    """A covariate that no evidence bears out may shape its batch's map, but never a sample's own."""
    return options.always_protects and not options.as_published


def covariates_shaping_table(values: sparse.csc_matrix, design: Design, options: MethodRunOptions) -> list[Variable]:
    """For a model of all features at once. All, or by default those that affect 2% of the features."""
    affected = covariates_in_models(values, design, options).sum(axis=0)
    least = 0 if options.as_published or options.always_protects else max(2, 0.02 * values.shape[1])
    return [each for each, count in zip(design.covariates, affected, strict=True) if count >= least]


def name_covariates(design: Design, used: np.ndarray) -> np.ndarray:
    """For each feature, the covariates in its model and how they were read."""
    codes = np.packbits(np.c_[np.ones(len(used), bool), used], axis=1)
    _, firsts, which = np.unique(codes.view(f"S{codes.shape[1]}"), return_index=True, return_inverse=True)
    readings = np.array([each.reading for each in design.covariates], dtype=object)
    none = "no covariate (none shows an effect on it)" if design.covariates else "no covariate"
    return np.array([", ".join(readings[chosen]) or none for chosen in used[firsts]], dtype=object)[which.ravel()]

"""From a study and its options to factors, by whichever method."""

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.methylation.probes import FrameSource
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, InputError, listed
from q2_batchcorrect.inference.hidden.factors import Factors, batch_matrix, find_factors
from q2_batchcorrect.inference.hidden.published_model import Model
from q2_batchcorrect.inference.hidden.published_ruv import unwanted_variation
from q2_batchcorrect.inference.hidden.published_sva import surrogate_variables
from q2_batchcorrect.inference.hidden.signals import Signals, with_intercept
from q2_batchcorrect.spec.hidden import HiddenFactorOptions
from q2_batchcorrect.stats.bases import added_basis

_DECIMALS = 8


def estimate(study: Study, signals: Signals, options: HiddenFactorOptions) -> Factors:
    _refuse_confounding(study.design)
    if not options.as_published:
        return find_factors(signals, study.design, options.method, options.random_seed, options.n_factors)
    if isinstance(study, CountStudy) and not study.table.holds_counts:
        raise InputError("As published, log-ratios need read counts. Give those, or leave as_published out.")
    model = Model.of(signals, study.design)
    if options.method == "ruv":
        return unwanted_variation(model, options.n_factors, options.n_controls, options.ruv2)
    if options.n_controls or options.ruv2:
        raise InputError("n_controls and ruv2 need method='ruv'. Set that, or leave them out.")
    return surrogate_variables(model, options.n_factors, options.random_seed)


def by_sample(study: Study, factors: Factors) -> pd.DataFrame:
    """In the order of the user's table, and under its own IDs."""
    if isinstance(study, CountStudy):
        rows, labels = study.table.source_order()
    else:
        assert isinstance(study, MethylationStudy)
        source = study.table.source
        rows = np.argsort(study.table.columns)
        every = source.frame.index if isinstance(source, FrameSource) else pd.Index(source.sample_ids)
        labels = every[study.table.columns[rows]]
    return pd.DataFrame(factors.values[rows].round(_DECIMALS), labels.rename("sample-id"), factors.names)


def _refuse_confounding(design: Design) -> None:
    if not design.batch.is_constant:
        design.require_correctable(lone_samples=None)
    if added_basis(design.matrix, with_intercept(batch_matrix(design))).shape != design.matrix.shape:
        raise DesignError(
            f"The batch columns {listed(column.name for column in design.batch_columns)} determine some of the "
            "covariates, so removing them would remove the biology too. Leave out the column that follows it."
        )

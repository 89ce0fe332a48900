"""Open a user's table as the right kind of study."""

from typing import Any

import pandas as pd

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.methylation.study import MethylationStudy, is_source
from q2_batchcorrect.options import METHYLATION_METHODS, DesignOptions
from q2_batchcorrect.study import Study
from q2_batchcorrect.table_kinds import ABUNDANCES, plainly_betas

TAKE_SHARES = ("correct", "percentile", "mmuphin")


def is_methylation(table: Any, options: Any, coverage: Any = None) -> bool:
    scale = getattr(options, "scale", None)
    if coverage is not None or scale:
        return coverage is not None or scale != ABUNDANCES
    if not isinstance(table, pd.DataFrame):
        return is_source(table)
    if not any(map(pd.api.types.is_float_dtype, set(table.dtypes))):
        return False
    corner = table.iloc[:200, :2000].select_dtypes("number")
    return plainly_betas(corner.astype(float).to_numpy(), list(map(str, corner.columns)))


def open_study(table: Any, metadata: Any, options: DesignOptions, coverage: Any = None) -> Study:
    if is_methylation(table, options, coverage):
        return MethylationStudy.open(table, metadata, options, coverage)
    return Study.read(table, metadata, options)


def open_for(method: str, table: Any, metadata: Any, options: DesignOptions, coverage: Any = None) -> Study:
    """A study that `method` can correct."""
    if method in METHYLATION_METHODS:
        study: Study = MethylationStudy.open(table, metadata, options, coverage)
    else:
        study = open_study(table, metadata, options, coverage)
    require_suited(method, study)
    return study.correctable()


def require_suited(method: str, study: Study) -> None:
    if not isinstance(study, MethylationStudy):
        if method in METHYLATION_METHODS:
            raise InputError(f"{method} is for methylation tables, and this one holds abundances.")
        if method not in TAKE_SHARES:
            study.table.require_counts()
    elif method not in METHYLATION_METHODS:
        raise InputError(f"The table looks like methylation values, and {method} is for abundances. Use combat_met.")
    elif (method == "combat_biseq") != (study.table.coverage is not None):
        raise InputError("combat_biseq needs methylated reads and their coverage; the other methods take neither.")

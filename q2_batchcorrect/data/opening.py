"""The one place that tells the kinds of table apart."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.distances import DistanceStudy
from q2_batchcorrect.data.methylation.study import MethylationStudy, is_source
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.data.recognising import plainly_betas
from q2_batchcorrect.design.model_matrix import warn_of
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.corrections import CorrectDistancesOptions
from q2_batchcorrect.spec.options import DesignOptions
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, READS, Method

AnyStudy = TypeVar("AnyStudy", bound=Study)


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


def open_study(table: Any, metadata: Any, options: DesignOptions, coverage: Any = None, expected: str = "") -> Study:
    """The design may still be one that cannot be corrected. An action for methylation `expected` that kind."""
    if expected in (BETAS, READS) or is_methylation(table, options, coverage):
        return MethylationStudy.open(table, metadata, options, coverage)
    return CountStudy.read(table, metadata, options)


def open_for(
    name: str, method: Method, table: Any, metadata: Any, options: DesignOptions, coverage: Any = None
) -> Study:
    """A study that this method can correct."""
    study = open_study(table, metadata, options, coverage, method.takes)
    study.require_suited(name, method)
    return correctable(study)


def open_abundances(table: Any, metadata: Any, options: DesignOptions) -> CountStudy:
    if is_methylation(table, options):
        raise InputError("The table looks like methylation values, and this action is for abundances. Use combat_met.")
    return correctable(CountStudy.read(table, metadata, options))


def correctable(study: AnyStudy) -> AnyStudy:
    """Refuse a study that cannot be corrected; warn of one that barely can."""
    study.require_correctable()
    cautions = study.cautions()
    warn_of(cautions)
    return study.with_notes(study.overlap_note(), *cautions)


def open_distances(given: Any, metadata: Any, phylogeny: Any, options: CorrectDistancesOptions) -> DistanceStudy:
    """With a metric, `given` is a table. Its excluded samples may have no reads, so they get no distances."""
    if (phylogeny is not None) != (options.metric or "").endswith("UniFrac"):
        raise InputError("A UniFrac metric needs a phylogeny, and no other does. Give both, or neither.")
    if options.metric is None:
        return DistanceStudy.read(given, metadata, options)
    study = open_abundances(given, metadata, options)
    limits.check("samples in a distance matrix", len(study.sample_ids))
    names = [options.metric] if phylogeny is None else []
    matrix = study.profile(phylogeny=phylogeny).distances(names)[options.metric]
    rows, labels = study.table.source_order()
    frame = pd.DataFrame(matrix[np.ix_(rows, rows)], labels, labels)
    return DistanceStudy(frame, frame.to_numpy(), np.argsort(rows), study.metadata, study.design, study.notes)

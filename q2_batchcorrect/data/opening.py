"""The one place that tells the kinds of table apart."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from q2_batchcorrect.data.counts.study import CountStudy, read_samples
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.counts.transforms import require_untransformed
from q2_batchcorrect.data.distances import DistanceStudy, UserDistances
from q2_batchcorrect.data.methylation.links import with_links
from q2_batchcorrect.data.methylation.probes import Source
from q2_batchcorrect.data.methylation.study import MethylationStudy, ProbeTable, is_source
from q2_batchcorrect.data.protocols import Study, UserTable
from q2_batchcorrect.data.recognising import plainly_betas
from q2_batchcorrect.design.cautions import warn_of
from q2_batchcorrect.design.joining import UserMetadata, excluded_samples, with_numbers_restored
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.corrections import ApplyOptions, CorrectDistancesOptions
from q2_batchcorrect.spec.declaring import Options
from q2_batchcorrect.spec.methods import METHODS
from q2_batchcorrect.spec.options import DesignOptions, OptionalBatchOptions
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, READS

if TYPE_CHECKING:
    from skbio import TreeNode

AnyStudy = TypeVar("AnyStudy", bound=Study)
AnyTable: TypeAlias = UserTable | Source

_SAMPLES_SEEN = 200  # A table is judged by its corner.
_FEATURES_SEEN = 2000


class StoredRules(NamedTuple):
    """What a model says of how later tables are read."""

    holds: str
    exclude_column: str | None
    exclude_values: list[str] | None
    seed: int


def _is_methylation(table: AnyTable, options: Options) -> bool:
    scale = getattr(options, "scale", None)
    if scale:
        return scale != ABUNDANCES
    if not isinstance(table, pd.DataFrame):
        return is_source(table)
    if not any(map(pd.api.types.is_float_dtype, set(table.dtypes))):
        return False
    corner = table.iloc[:_SAMPLES_SEEN, :_FEATURES_SEEN].select_dtypes("number")
    return plainly_betas(corner.to_numpy(float, na_value=np.nan), list(map(str, corner.columns)))


def open_study(
    table: AnyTable,
    metadata: UserMetadata,
    options: OptionalBatchOptions,
    coverage: AnyTable | None = None,
    expected: str = "",
) -> Study:
    """The design may still be one that cannot be corrected. `expected` is the kind of data that a method takes."""
    if expected in (BETAS, READS) or coverage is not None or _is_methylation(table, options):
        return MethylationStudy.open(table, metadata, options, coverage)
    return CountStudy.read(table, metadata, options)


def open_for(
    name: str, table: AnyTable, metadata: UserMetadata, options: DesignOptions, coverage: AnyTable | None = None
) -> Study:
    """A study that the method of this name can correct."""
    study = open_study(table, metadata, options, coverage, METHODS[name].takes)
    study.require_suited(name, METHODS[name])
    return correctable(study)


def open_for_testing(
    table: AnyTable, metadata: UserMetadata, options: OptionalBatchOptions, coverage: AnyTable | None
) -> Study:
    """A study whose values are on a scale on which effects have their usual meaning."""
    study = open_study(table, with_numbers_restored(metadata, options), options, coverage)
    if isinstance(study, CountStudy):
        require_untransformed(study.table.values)
    return study


def open_for_model(
    table: AnyTable, metadata: UserMetadata, options: DesignOptions, coverage: AnyTable | None
) -> CountStudy | MethylationStudy:
    """A study of either kind that can be corrected."""
    if coverage is not None or _is_methylation(table, options):
        return correctable(with_links(MethylationStudy.open(table, metadata, options, coverage)))
    return open_abundances(table, metadata, options)


def open_abundances(table: UserTable, metadata: UserMetadata, options: DesignOptions) -> CountStudy:
    if _is_methylation(table, options):
        raise InputError("The table looks like methylation values, and this action is for abundances. Use `correct`.")
    return correctable(CountStudy.read(table, metadata, options))


def open_counts(table: UserTable, metadata: UserMetadata, options: DesignOptions) -> CountStudy:
    study = open_abundances(table, metadata, options)
    study.table.require_counts()
    return study


def open_new_samples(
    table: UserTable,
    metadata: UserMetadata,
    options: ApplyOptions,
    exclude_column: str | None,
    exclude_values: list[str] | None,
) -> tuple[Table, pd.DataFrame, list[str]]:
    """For a stored model. They need no design, and may lack the kinds of sample that it excludes."""
    if _is_methylation(table, options):
        raise InputError("The table looks like methylation values, and this model is for abundances.")
    left_out = partial(excluded_samples, column=exclude_column, values=exclude_values, strict=False)
    return read_samples(table, metadata, options, left_out)


def open_new_probes(
    table: AnyTable, metadata: UserMetadata, coverage: AnyTable | None, options: ApplyOptions, model: StoredRules
) -> tuple[ProbeTable, pd.DataFrame, list[str]]:
    """As `open_new_samples`, for a model of methylation."""
    if model.holds == READS and coverage is None:
        raise InputError("This model is for methylated reads. Give the table of those, and their coverage too.")
    if model.holds == BETAS and coverage is not None:
        raise InputError("This model is for beta values, not reads. Give betas, or fit a model to reads and coverage.")
    may_be_betas = isinstance(table, pd.DataFrame) and any(map(pd.api.types.is_float_dtype, set(table.dtypes)))
    if not (coverage is not None or may_be_betas or _is_methylation(table, options)):
        raise InputError("The table looks like abundances, and this model is for methylation. If it is not, set scale.")
    left_out = partial(excluded_samples, column=model.exclude_column, values=model.exclude_values, strict=False)
    return ProbeTable.open(table, metadata, coverage, options.scale, model.seed, left_out)


def correctable(study: AnyStudy) -> AnyStudy:
    """Refuse a study that cannot be corrected; warn of one that barely can."""
    study.require_correctable()
    cautions = study.cautions()
    warn_of(cautions)
    return study.with_notes(study.overlap_note(), *cautions)


def open_distances(
    given: "UserDistances | UserTable",
    metadata: UserMetadata,
    phylogeny: "TreeNode | None",
    options: CorrectDistancesOptions,
) -> DistanceStudy:
    """With a metric, `given` is a table. Its excluded samples may have no reads, so they get no distances."""
    needs_phylogeny = (options.metric or "").endswith("UniFrac")
    if needs_phylogeny != (phylogeny is not None):
        raise InputError("A UniFrac metric needs a phylogeny, and no other does. Give both, or neither.")
    if options.metric is None:
        return DistanceStudy.read(given, metadata, options)
    study = open_abundances(given, metadata, options)
    limits.check("samples in a distance matrix", len(study.sample_ids))
    names = [] if needs_phylogeny else [options.metric]  # A profile with a phylogeny always gives UniFrac.
    matrix = study.profile(phylogeny=phylogeny).distances(names)[options.metric]
    rows, labels = study.table.source_order()
    frame = pd.DataFrame(matrix[np.ix_(rows, rows)], labels, labels)
    return DistanceStudy(
        frame, frame.to_numpy(), np.argsort(rows), study.metadata, study.design, study.notes, study.n_excluded
    )

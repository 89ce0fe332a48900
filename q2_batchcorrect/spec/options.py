"""The options that several groups of actions share.

A class lists its bases last first: a dataclass orders its fields from the right-most base.
"""

from dataclasses import dataclass
from typing import Any

from q2_batchcorrect.spec.declaring import Options, option

_BATCH_HELP = (
    "The metadata column that names each sample's batch (sequencing run, plate, study). "
    "Its values are always labels, even if they are digits."
)


@dataclass(frozen=True, kw_only=True)
class OptionalBatchOptions(Options):
    batch_column: str | None = option(
        f"{_BATCH_HELP} Leave it out if no batch was recorded.", default=None, names_columns=True
    )
    covariates: list[str] | None = option(
        "Metadata columns that hold the biology to keep, such as disease or age, with the variable of interest first. "
        "An empty cell is a missing value.",
        default=None,
        names_columns=True,
    )
    categorical_covariates: list[str] | None = option(
        "Those of the covariates whose numbers are codes for groups, such as site 1, 2, 3.",
        default=None,
        names_columns=True,
    )
    exclude_column: str | None = option(
        "The metadata column that marks blanks and mock communities. They come back unchanged, and are not analysed "
        "as samples. A mock helps to measure the batch effect only if replicate_column names it too.",
        default=None,
        names_columns=True,
    )
    exclude_values: list[str] | None = option(
        "The values of exclude_column that mark those samples, such as blank and mock.", default=None
    )
    exclude_kinds: list[str] | None = option(
        "Says what each of exclude_values is, if the notes show a wrong guess: VALUE=blank, VALUE=mock or "
        "VALUE=other. For abundances, blanks reveal likely contaminants, and mocks show drift between batches.",
        default=None,
    )

    @property
    def needed_columns(self) -> list[str]:
        """Those for which a sample with no value is left out. A correction must return every sample, so has none."""
        return []


@dataclass(frozen=True, kw_only=True)
class DesignOptions(OptionalBatchOptions):
    batch_column: str = option(_BATCH_HELP, names_columns=True)


@dataclass(frozen=True, kw_only=True)
class SeedOptions(Options):
    random_seed: int = option(
        "Seed for random draws. The same input and seed give the same output.",
        default=0,
        minimum=0,
        maximum=2**31 - 1,
    )


@dataclass(frozen=True, kw_only=True)
class ThreadOptions(Options):
    threads: int = option("Number of threads, or 0 for every available core.", default=0, minimum=0, maximum=1024)
    scheduler: str | None = option(
        "For a cluster: the address of a Dask scheduler, such as tcp://head-node:8786. Leave it out to run on this "
        "computer.",
        default=None,
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions(ThreadOptions, SeedOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PublishedOptions(Options):
    as_published: bool = option(
        "Follow the paper exactly. The published method writes the covariates into the table: even a "
        "random label can show up in the output as a finding. Use it only to reproduce published work.",
        default=False,
    )


@dataclass(frozen=True, kw_only=True)
class ProtectOptions(Options):
    protect: str = option(
        "How much of the covariates' effects to keep. 'evidence' keeps an effect on a feature as far as the data bear "
        "it out. 'always' keeps it whole, even where it is too weak to see in one feature, and leaves more noise. "
        "Choose that for a score summed over many features, such as an age clock.",
        default="evidence",
        choices=("evidence", "always"),
    )

    @property
    def always_protects(self) -> bool:
        return self.protect == "always"


@dataclass(frozen=True, kw_only=True)
class PublishedRunOptions(RunOptions, PublishedOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class MethodRunOptions(ProtectOptions, PublishedRunOptions, DesignOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class ReferenceRuleOptions(Options):
    reference_batch: str | None = option(
        "A batch for the others to resemble, such as the best run. Leave it out to use this action's default.",
        default=None,
    )
    reference_rule: str | None = option(
        "Choose the reference batch by a rule instead: 'largest' has most samples; 'kruskal-wallis' is the "
        "steadiest of the batches that are like the rest.",
        default=None,
        choices=("largest", "kruskal-wallis"),
        excludes=("reference_batch",),
    )

    @property
    def has_reference(self) -> bool:
        return self.reference_batch is not None or self.reference_rule is not None


@dataclass(frozen=True, kw_only=True)
class ScaleOptions(Options):
    scale: str | None = option(
        "What the table holds, where its values do not show it: counts or relative abundances; or methylation as "
        "beta values from 0 to 1, as percentages, or as M-values in base 2.",
        default=None,
        choices=("abundances", "beta", "percent", "m-values"),
    )


@dataclass(frozen=True, kw_only=True)
class SubjectOptions(Options):
    subject_column: str | None = option(
        "If a person, animal or cage gave several samples, the metadata column that names each sample's subject. "
        "Tests then do not take a subject's samples for independent.",
        default=None,
        names_columns=True,
    )


def replicate_option() -> Any:
    return option(
        "The metadata column that gives technical replicates the same value: a specimen or a mock community that was "
        "run in several batches. Their differences show the batch effect free of biology. It may be blank for other "
        "samples.",
        default=None,
        names_columns=True,
    )


@dataclass(frozen=True, kw_only=True)
class OptionalBatchReportOptions(RunOptions, SubjectOptions, OptionalBatchOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class ReportOptions(OptionalBatchReportOptions, DesignOptions):
    batch_column: str = option(_BATCH_HELP, names_columns=True)  # Again, since the first base's would win.


@dataclass(frozen=True, kw_only=True)
class OtherBatchOptions(Options):
    other_batch_columns: list[str] | None = option(
        "Further batch columns, such as the run within a study, the extraction kit, or the position on a chip.",
        default=None,
        names_columns=True,
    )

"""The recommended corrections, and their stored model."""

from dataclasses import dataclass, replace

from q2_batchcorrect.spec import citations
from q2_batchcorrect.spec.declaring import option
from q2_batchcorrect.spec.options import (
    DesignOptions,
    OtherBatchOptions,
    ProtectOptions,
    ReferenceRuleOptions,
    ReportOptions,
    RunOptions,
    ScaleOptions,
    ThreadOptions,
    replicate_option,
)
from q2_batchcorrect.spec.ports import (
    ABUNDANCES,
    BETAS,
    CORRECTED,
    COVERAGE,
    METADATA,
    MODEL,
    READS,
    REPORT,
    STATUS,
    Action,
    Method,
    Port,
)

METRICS = ("Bray-Curtis", "Aitchison", "Jaccard", "Canberra", "Manhattan", "Unweighted UniFrac", "Weighted UniFrac")


@dataclass(frozen=True, kw_only=True)
class TargetOptions(ReferenceRuleOptions):
    zeros: str = option(
        "What to do if batches detect different taxa. 'keep' corrects abundance alone: no feature appears in a sample "
        "or leaves it. 'trim' also sets low values to zero until the batches detect each feature equally often. "
        "'match' does that by filling zeros too, with small values that nobody observed. 'trim' and 'match' also bring "
        "the batches to one depth. Not for methylation.",
        default="keep",
        choices=("keep", "trim", "match"),
    )


@dataclass(frozen=True, kw_only=True)
class FitOptions(ScaleOptions, ProtectOptions, RunOptions, OtherBatchOptions, TargetOptions, DesignOptions):
    # Declared here, since a base class would reorder the options that QIIME 2's Python API takes by position.
    subject_column: str | None = option(
        "For repeated measures, the metadata column that names each sample's subject. Repeats then do not count as "
        "independent evidence, and subjects who span batches help to measure the batch effect.",
        default=None,
        names_columns=True,
    )
    replicate_column: str | None = replicate_option()


@dataclass(frozen=True, kw_only=True)
class CorrectOptions(FitOptions, ReportOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CorrectDistancesOptions(ScaleOptions, ProtectOptions, OtherBatchOptions, ReportOptions):
    reference_batch: str | None = option(
        "A batch for the others to move to. This matters only for distances to excluded samples, which do not move.",
        default=None,
    )
    metric: str | None = option(
        "Name a metric to give a table of counts or relative abundances in place of the distances.",
        default=None,
        choices=METRICS,
        in_qiime=False,
    )
    replicate_column: str | None = replicate_option()


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(ScaleOptions, ThreadOptions):
    use_covariates: bool = option(
        "For a batch new to the model, read its covariates to learn its case mix, such as mostly cases. Otherwise "
        "that is assumed to be like the training samples'. Leave this off when those covariates are what you will "
        "predict.",
        default=False,
    )
    assume_training_mix: bool = option(
        "Go on even if the metadata shows that a new batch's case mix is unlike the training samples'. That "
        "difference is then removed as a batch effect: a run of cases alone loses about half of the disease effect.",
        default=False,
        excludes=("use_covariates",),
    )
    replicate_column: str | None = option(
        "For abundances, the metadata column that names the specimen of each bridge sample or mock, if it is not the "
        "one that the model was fitted with. For a specimen that the model does not hold, put its earlier sample in "
        "the table too.",
        default=None,
        names_columns=True,
    )


_CITED = (citations.MCLAREN_2019, citations.WANG_2025)
_CORRECTED = replace(CORRECTED, kind="correctable")
_INPUTS = (
    Port("table", "correctable", "Counts, relative abundances or methylation of all batches, merged into one table."),
    METADATA,
    COVERAGE,
)
_LATER_INPUTS = (
    Port(
        "table",
        "correctable",
        "Counts, relative abundances or methylation, with features named as in the training table.",
    ),
    Port("metadata", "metadata", "Sample metadata, with the batch columns that the model was fitted on."),
    Port("model", "model", "A model from `fit`, `correct` or `extend`."),
    COVERAGE,
)

ACTIONS = (
    Action(
        "correct",
        title="Remove batch effects (recommended)",
        description=(
            "Gives the corrected table, a report on whether it worked, and a model for later samples. For abundances, "
            "it finds the factor by which each batch over- or under-counts each feature, and divides it out. No "
            "feature appears in a sample or leaves it, and each sample keeps its total. For methylation, it corrects "
            "each probe's mean and spread, for chip, plate and position together. Batches move to their average, or "
            "to a reference batch, which comes back unchanged. A sample's group is never written into its values."
        ),
        options=CorrectOptions,
        inputs=_INPUTS,
        outputs=(_CORRECTED, MODEL, STATUS, REPORT),
        citations=_CITED,
        advice=(
            "Read the verdict at the top of the report first. Use the corrected table for ordination, clustering,"
            " plots and prediction. To test which features differ between groups, run `differential` on the raw"
            " table."
        ),
        returns="ModelResult",
        method=Method(ABUNDANCES, detail="batch effect likely", also_takes=(BETAS, READS)),
    ),
    Action(
        "correct_distances",
        title="Remove batch effects from a distance matrix, for ordination and clustering",
        description=(
            "Moves each batch's centre to the common one. It works for any distance, UniFrac and presence/absence"
            " included, changes no table, and leaves the distances within a batch as they were."
        ),
        options=CorrectDistancesOptions,
        inputs=(
            Port("distances", "distance_matrix", "Distances between the uncorrected samples of all batches."),
            METADATA,
            Port("phylogeny", "phylogeny", "A rooted tree, for a UniFrac metric.", optional=True, in_qiime=False),
        ),
        outputs=(
            Port("corrected_distances", "distance_matrix", "The corrected distances, between the same samples."),
            Port("ordination", "ordination", "Their first ten principal coordinates, which Emperor opens."),
            REPORT,
        ),
        citations=(citations.SHI_2020, citations.ANDERSON_2001),
        advice="Give a distance matrix, such as UniFrac from QIIME 2, or a table and a metric.",
        returns="DistanceResult",
    ),
    Action(
        "fit",
        title="Learn a correction, to apply to these or later samples",
        description="Fits the model of `correct` without changing the table.",
        options=FitOptions,
        inputs=_INPUTS,
        outputs=(MODEL,),
        citations=_CITED,
        advice="Keep the model with your study, and give it to `apply` when new samples arrive.",
        returns="BatchModel",
    ),
    Action(
        "apply",
        title="Correct samples with a learned model, without their labels",
        description=(
            "A sample of a batch that the model knows gets that batch's correction. A new batch is moved towards the "
            "corrected training samples, as far as its own samples and replicates show its bias. Features that the "
            "model lacks pass through."
        ),
        options=ApplyOptions,
        inputs=_LATER_INPUTS,
        outputs=(_CORRECTED, STATUS),
        citations=_CITED,
        advice="Use this for held-out or later samples, so that their labels cannot influence the correction.",
    ),
    Action(
        "extend",
        title="Add new batches to a learned model",
        description=(
            "Corrects new batches as `apply` does, and adds them to the model. The target and all earlier output stay "
            "as they were, and a late sample of these batches can then be given to `apply` alone. The report says "
            "how far each batch moved, on what evidence, and whether it now lies where the training samples do."
        ),
        options=ApplyOptions,
        inputs=_LATER_INPUTS,
        # Not "model": the QIIME 2 command line cannot tell an output from an input of the same name.
        outputs=(_CORRECTED, Port("extended_model", "model", "The model, with the new batches."), STATUS, REPORT),
        citations=_CITED,
        advice="Use this for each new run of a study that goes on. Read the verdict, and keep the extended model.",
        returns="ModelResult",
    ),
)

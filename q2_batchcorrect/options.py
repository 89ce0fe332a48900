"""Every option, once. Each interface and the reference docs derive from these classes.

A class lists its bases last first: a dataclass orders its fields from the right-most base.
"""

from dataclasses import dataclass

from q2_batchcorrect.option import Options, option

FAST_METHODS = ("correct", "conqur", "nb_cqr", "combat_seq", "mmuphin", "combat", "limma", "mean_center", "plsda")
COUNT_METHODS = (*FAST_METHODS, "tune_conqur", "abaco")
METHYLATION_METHODS = ("combat_met", "combat_biseq", "combat_m")
METRICS = ("Bray-Curtis", "Aitchison", "Jaccard", "Canberra", "Manhattan", "Unweighted UniFrac", "Weighted UniFrac")


@dataclass(frozen=True, kw_only=True)
class DesignOptions(Options):
    batch_column: str = option(
        "The metadata column that names each sample's batch (sequencing run, plate, study). "
        "Its values are always labels, even if they are digits.",
        names_columns=True,
    )
    covariates: list[str] | None = option(
        "Metadata columns that hold the biology to keep, with the variable of interest first.",
        default=None,
        names_columns=True,
    )
    categorical_covariates: list[str] | None = option(
        "Those of the covariates whose numbers are codes for groups, such as site 1, 2, 3.",
        default=None,
        names_columns=True,
    )
    exclude_column: str | None = option(
        "The metadata column that marks blanks and mock communities. They stay out of the fit and of reports, "
        "and come back unchanged.",
        default=None,
        names_columns=True,
    )
    exclude_values: list[str] | None = option(
        "The values of exclude_column that mark those samples, such as blank and mock.", default=None
    )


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
        "The address of a Dask scheduler, such as tcp://head-node:8786, to spread the features over its workers.",
        default=None,
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions(ThreadOptions, SeedOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PublishedOptions(Options):
    as_published: bool = option(
        "Follow the paper exactly. The published method leaks the covariates into the table: even a "
        "random label can show up in the output as a finding. Use it only to reproduce published work.",
        default=False,
    )


@dataclass(frozen=True, kw_only=True)
class ProtectOptions(Options):
    protect: str = option(
        "'evidence' keeps a covariate's effect on a feature as far as the data bear it out. 'always' keeps it whole, "
        "even where it is too weak to see in one feature, and leaves more noise. Choose that for a score summed over "
        "many features, such as an age clock.",
        default="evidence",
        choices=("evidence", "always"),
    )

    @property
    def always_protects(self) -> bool:
        return self.protect == "always"


@dataclass(frozen=True, kw_only=True)
class MethodRunOptions(ProtectOptions, RunOptions, PublishedOptions, DesignOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class ReferenceRuleOptions(Options):
    reference_batch: str | None = option(
        "A batch for the others to resemble, such as the best run. Leave it out to use this action's own target.",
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
class TwoPartOptions(MethodRunOptions):
    quantile_levels: int = option(
        "How many evenly spaced quantiles describe a feature's distribution.", default=199, minimum=9, maximum=999
    )


@dataclass(frozen=True, kw_only=True)
class LibrarySizeOptions(Options):
    library_size: bool = option(
        "Model presence given depth. With as_published, also model log relative abundance in place of counts "
        "(the paper's ConQuR-libsize), as the default always does.",
        default=False,
    )


@dataclass(frozen=True, kw_only=True)
class ConqurOptions(LibrarySizeOptions, ReferenceRuleOptions, TwoPartOptions):
    quantile_fit: str = option(
        "How abundance is fitted: each quantile freely, with a lasso penalty, or with slopes shared by all quantiles.",
        default="standard",
        choices=("standard", "lasso", "composite"),
    )
    lasso_penalty: str | None = option(
        "The lasso's strength, for p coefficients and n non-zeros. By default the weaker, 2p/n.",
        default=None,
        choices=("2p/n", "2p/logn"),
        needs=("quantile_fit", "lasso"),
    )
    logistic_lasso: bool = option("Fit presence with a lasso penalty, chosen by cross-validation.", default=False)
    interpolate: bool = option("Ramp up from zero to the lowest fitted quantiles, in place of a step.", default=False)
    simple_match: bool = option(
        "Match each batch's own quantiles to the reference's, with no model. Covariates are then not protected.",
        default=False,
        excludes=("quantile_fit", "logistic_lasso", "interpolate"),
    )


@dataclass(frozen=True, kw_only=True)
class TuneOptions(LibrarySizeOptions, TwoPartOptions):
    reference_batches: list[str] | None = option(
        "The batches to try as the reference. By default all of them, or the ten largest.", default=None
    )


@dataclass(frozen=True, kw_only=True)
class NbCqrOptions(ReferenceRuleOptions, TwoPartOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class AbacoOptions(MethodRunOptions):
    prior: str = option(
        "The latent prior: a VampPrior mixture or a mixture of Gaussians, with a component for each group, or one "
        "standard normal.",
        default="vamp",
        choices=("vamp", "gaussians", "normal"),
    )
    likelihood: str = option(
        "Negative binomial, with or without zero inflation.", default="zinb", choices=("zinb", "nb")
    )
    latent_dimensions: int = option("The size of the latent space.", default=16, minimum=3, maximum=256)
    training_length: float = option("Multiplies the number of training steps.", default=1.0, minimum=0.01, maximum=100)
    learning_speed: float = option("Multiplies every learning rate.", default=1.0, minimum=0.0001, maximum=1000)
    device: str = option(
        "Where to train. 'auto' takes a GPU if there is one.", default="auto", choices=("auto", "cpu", "cuda")
    )


@dataclass(frozen=True, kw_only=True)
class PlsdaOptions(MethodRunOptions):
    biology_components: int | None = option(
        "Components that hold the biology. By default, one fewer than there are groups.",
        default=None,
        minimum=1,
        maximum=1000,
    )
    batch_components: int | None = option(
        "Components to remove. By default, one fewer than there are batches.", default=None, minimum=1, maximum=1000
    )
    weighted: bool = option(
        "Weigh samples so that each group of each batch counts alike, for unbalanced designs.", default=False
    )
    sparse_features: int | None = option(
        "The sparse variant: how many features each biology component may use.",
        default=None,
        minimum=1,
        maximum=5_000_000,
    )
    canonical: bool = option("Deflate in canonical mode, as the R package did up to version 1.6.", default=False)


@dataclass(frozen=True, kw_only=True)
class ScaleOptions(Options):
    scale: str | None = option(
        "What the table holds, where its values do not show it: counts or relative abundances; or methylation as "
        "beta values from 0 to 1, as percentages, or as M-values in base 2.",
        default=None,
        choices=("abundances", "beta", "percent", "m-values"),
    )


@dataclass(frozen=True, kw_only=True)
class MmuphinOptions(ScaleOptions, MethodRunOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PercentileOptions(ScaleOptions, MethodRunOptions):
    control_column: str = option("The metadata column that tells controls from cases.", names_columns=True)
    control_level: str = option("The value in control_column that marks a control, such as healthy.")
    min_prevalence: float = option(
        "Drop a feature that is in less than this share of some batch's samples.", default=0.3, minimum=0, maximum=1
    )


@dataclass(frozen=True, kw_only=True)
class BetaScaleOptions(Options):
    scale: str | None = option(
        "What a methylation table holds, if not beta values from 0 to 1: percentages, or M-values in base 2.",
        default=None,
        choices=("beta", "percent", "m-values"),
    )


@dataclass(frozen=True, kw_only=True)
class PooledOptions(MethodRunOptions):
    reference_batch: str | None = option(
        "A batch for the others to resemble, which comes back unchanged. By default all move to their pooled average.",
        default=None,
    )


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(PooledOptions):
    mean_only: bool = option("Correct each batch's mean, and leave its spread as it is.", default=False)


@dataclass(frozen=True, kw_only=True)
class CombatMOptions(BetaScaleOptions, ProbeOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CombatMetOptions(CombatMOptions):
    shrink: bool = option(
        "Borrow each probe's batch effects from similar probes (empirical Bayes). It corrects less.", default=False
    )


@dataclass(frozen=True, kw_only=True)
class SubjectOptions(Options):
    subject_column: str | None = option(
        "For repeated measures, the metadata column that names each sample's subject. "
        "Permutations, shuffles and folds then keep a subject's samples together.",
        default=None,
        names_columns=True,
    )


@dataclass(frozen=True, kw_only=True)
class ReportOptions(RunOptions, SubjectOptions, DesignOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PermutationOptions(Options):
    permutations: int = option("Permutations for each PERMANOVA test.", default=999, minimum=199, maximum=9999)
    distances_on: str = option(
        "Whether distances are taken between proportions, or between the counts as they are, as in the ConQuR "
        "and NB-CQR papers. On counts, a difference in depth is part of the batch effect.",
        default="proportions",
        choices=("proportions", "counts"),
    )


@dataclass(frozen=True, kw_only=True)
class DistanceOptions(ScaleOptions, PermutationOptions, ReportOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(DistanceOptions):
    replicate_column: str | None = option(
        "The metadata column that gives technical replicates the same value. It may be blank for other samples.",
        default=None,
        names_columns=True,
    )
    method: str | None = option(
        "The action or tool that made the corrected table, for the methods paragraph.", default=None
    )


@dataclass(frozen=True, kw_only=True)
class OtherBatchOptions(Options):
    other_batch_columns: list[str] | None = option(
        "Further batch columns, such as the run within a study or the kit across plates.",
        default=None,
        names_columns=True,
    )


@dataclass(frozen=True, kw_only=True)
class TargetOptions(ReferenceRuleOptions):
    zeros: str = option(
        "'keep' corrects abundance alone: no feature appears in a sample or leaves it. 'trim' also drops low values "
        "until the batches detect each feature alike, for tools that know nothing of batches. 'match' evens out "
        "detection both ways, so it puts traces where nothing was seen. Those two also bring batches to one depth.",
        default="keep",
        choices=("keep", "trim", "match"),
    )


@dataclass(frozen=True, kw_only=True)
class FitOptions(ScaleOptions, ProtectOptions, RunOptions, OtherBatchOptions, TargetOptions, DesignOptions):
    pass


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


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(ScaleOptions, ThreadOptions):
    use_covariates: bool = option(
        "For a batch new to the model, read its covariates to learn its case mix, which is otherwise assumed to be "
        "like the training samples'. Leave this off when those covariates are what you will predict.",
        default=False,
    )


@dataclass(frozen=True, kw_only=True)
class ShuffleOptions(ScaleOptions, ReportOptions):
    shuffles: int = option(
        "Shuffles of each kind, or 0 to suit the study: from 4 for a large one to 40 for a small one.",
        default=0,
        minimum=0,
        maximum=1000,
    )


@dataclass(frozen=True, kw_only=True)
class MethodOptions(PublishedOptions):
    method: str | None = option(
        "The correction to run. By default correct, or for methylation combat_met or combat_biseq.",
        default=None,
        choices=COUNT_METHODS + METHYLATION_METHODS,
    )
    method_options: list[str] | None = option(
        "The method's further options, each as NAME=VALUE, such as reference_batch=run1.", default=None
    )


@dataclass(frozen=True, kw_only=True)
class AuditOptions(MethodOptions, ShuffleOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CompareOptions(PublishedOptions, ShuffleOptions):
    methods: list[str] | None = option(
        "The corrections to compare. By default all for this kind of table, but for the slow tune_conqur and abaco.",
        default=None,
        choices=COUNT_METHODS + METHYLATION_METHODS,
    )


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(SeedOptions):
    scenario: str = option(
        "'zinb' is the ABaCo paper's simulation, and 'zinb-batch-only' the same without biology. A to F are the "
        "ConQuR paper's, and need a template: A has no batch effect, in B biology is the stronger, in C the batch "
        "is, and D, E and F repeat those with batch tied to depth. 'methylation' is the ComBat-met paper's.",
        default="zinb",
        choices=("zinb", "zinb-batch-only", "A", "B", "C", "D", "E", "F", "methylation"),
    )
    n_samples: int | None = option(
        "Number of samples. By default, as in the scenario's paper.", default=None, minimum=4, maximum=200_000
    )
    n_features: int | None = option(
        "Number of features. By default, as in the scenario's paper.", default=None, minimum=4, maximum=5_000_000
    )
    mean_shift: float | None = option(
        "For methylation: the second batch's shift, in percentage points. By default 5.",
        default=None,
        minimum=0,
        maximum=50,
        needs=("scenario", "methylation"),
    )
    precision_fold: float | None = option(
        "For methylation: the second batch's precision over the first's. By default 2.",
        default=None,
        minimum=0.01,
        maximum=100,
        needs=("scenario", "methylation"),
    )

# Written by `make generated`, from q2_batchcorrect/spec.
# fmt: off
# ruff: noqa: I001
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from q2_batchcorrect.data.annotated import AnnotatedTable
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.io.bismark import BismarkTable
from q2_batchcorrect.spec.version import __version__ as __version__
from q2_batchcorrect.errors import InputError as InputError
from q2_batchcorrect.errors import DesignError as DesignError
from q2_batchcorrect.errors import DesignWarning as DesignWarning
from q2_batchcorrect.data.results import Result as Result
from q2_batchcorrect.data.results import RatioResult as RatioResult
from q2_batchcorrect.report.results import ReportedResult as ReportedResult
from q2_batchcorrect.report.results import ModelResult as ModelResult
from q2_batchcorrect.report.results import LatentResult as LatentResult
from q2_batchcorrect.report.results import DistanceResult as DistanceResult
from q2_batchcorrect.report.results import DifferentialResult as DifferentialResult
from q2_batchcorrect.report.results import FactorResult as FactorResult
from q2_batchcorrect.report.report import Report as Report
from q2_batchcorrect.simulation.simulated import Simulated as Simulated
from q2_batchcorrect.io.model import BatchModel as BatchModel
from q2_batchcorrect.interfaces.scikit_learn import BatchCorrector as BatchCorrector
from q2_batchcorrect.io.bismark import read_bismark as read_bismark

def check(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str | None = None,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    other_batch_columns: Sequence[str] | None = None,
    permutations: int = 999,
    distances_on: Literal['proportions', 'counts'] = 'proportions',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    replicate_column: str | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
    phylogeny: Any = None,
    taxonomy: Any = None,
    distances: Any = None,
) -> Report:
    """Is there a batch effect, and can this design be corrected?

    Run this first. It shows the batches' sizes and depths, how they cross the covariates, what they share, and
    how much of the variation they explain. It forecasts how much of a real effect a correction would keep. The
    verdict is: no need, go ahead, cannot tell, or cannot be corrected. With no batch column, it ranks all columns
    of the metadata instead, and looks for batches that nobody recorded.
    """

def correct(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    reference_batch: str | int | None = None,
    reference_rule: Literal['largest', 'kruskal-wallis'] | None = None,
    zeros: Literal['keep', 'trim', 'match'] = 'keep',
    other_batch_columns: Sequence[str] | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    replicate_column: str | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
) -> ModelResult:
    """Remove batch effects (recommended)

    Gives the corrected table, a report on whether it worked, and a model for later samples. For abundances, it
    finds the factor by which each batch over- or under-counts each feature, and divides it out. No feature
    appears in a sample or leaves it, and each sample keeps its total. For methylation, it corrects each probe's
    mean and spread, for chip, plate and position together. Batches move to their average, or to a reference
    batch, which comes back unchanged. A sample's group is never written into its values.
    """

def correct_distances(
    distances: Any,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    other_batch_columns: Sequence[str] | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    reference_batch: str | int | None = None,
    metric: str | None = None,
    replicate_column: str | None = None,
    phylogeny: Any = None,
) -> DistanceResult:
    """Remove batch effects from a distance matrix, for ordination and clustering

    Moves each batch's centre to the common one. It works for any distance, UniFrac and presence/absence included,
    changes no table, and leaves the distances within a batch as they were.
    """

def fit(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    reference_batch: str | int | None = None,
    reference_rule: Literal['largest', 'kruskal-wallis'] | None = None,
    zeros: Literal['keep', 'trim', 'match'] = 'keep',
    other_batch_columns: Sequence[str] | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    subject_column: str | None = None,
    replicate_column: str | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
) -> BatchModel:
    """Learn a correction, to apply to these or later samples

    Fits the model of `correct` without changing the table.
    """

def apply(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    model: BatchModel,
    *,
    threads: int = 0,
    scheduler: str | None = None,
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    use_covariates: bool = False,
    assume_training_mix: bool = False,
    replicate_column: str | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
) -> Result:
    """Correct samples with a learned model, without their labels

    A sample of a batch that the model knows gets that batch's correction. A new batch is moved towards the
    corrected training samples, as far as its own samples and replicates show its bias. Features that the model
    lacks pass through.
    """

def extend(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    model: BatchModel,
    *,
    threads: int = 0,
    scheduler: str | None = None,
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    use_covariates: bool = False,
    assume_training_mix: bool = False,
    replicate_column: str | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
) -> ModelResult:
    """Add new batches to a learned model

    Corrects new batches as `apply` does, and adds them to the model. The target and all earlier output stay as
    they were, and a late sample of these batches can then be given to `apply` alone. The report says how far each
    batch moved, on what evidence, and whether it now lies where the training samples do.
    """

def differential(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str | None = None,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    other_batch_columns: Sequence[str] | None = None,
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    baseline: str | int | None = None,
    hidden_factors: Literal['sva', 'ruv'] | None = None,
    false_discovery_rate: float = 0.05,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
    taxonomy: Any = None,
) -> DifferentialResult:
    """Which features differ, and in every batch?

    Tests each feature of the uncorrected table against the variable of interest, comparing samples within
    batches. It gives effects with intervals, q-values, and the effect in each batch. The report says whether the
    community differs as a whole, which findings rest on one batch, and what the same test finds on shuffled
    labels.
    """

def evaluate(
    table: UserTable | BismarkTable | AnnotatedTable,
    corrected_table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    other_batch_columns: Sequence[str] | None = None,
    permutations: int = 999,
    distances_on: Literal['proportions', 'counts'] = 'proportions',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    replicate_column: str | None = None,
    method: str | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
    phylogeny: Any = None,
    taxonomy: Any = None,
    distances: Any = None,
    corrected_distances: Any = None,
) -> Report:
    """Did a correction work?

    Compares a table before and after any correction. The verdict says whether the batch effect is removed, the
    biology kept and the samples still themselves. Ordinations, metrics and a methods paragraph follow.
    """

def audit(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    other_batch_columns: Sequence[str] | None = None,
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    shuffles: int = 0,
    as_published: bool = False,
    method: str | None = None,
    method_options: Sequence[str] | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
) -> Report:
    """Does a method invent or erase biology on this study?

    Reruns a correction with each covariate shuffled, and asks whether a classifier or per-feature tests then find
    the fake label. Then it plants known effects in the table, and gives the share that survives.
    """

def compare(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    other_batch_columns: Sequence[str] | None = None,
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    shuffles: int = 0,
    as_published: bool = False,
    methods: Sequence[str] | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
) -> Report:
    """Which method suits this study?

    Ranks several corrections, and none, by how close they come to a known truth made from your table. It shows
    what each invents and erases, names ties, and recommends one method or none.
    """

def validate(
    table: UserTable | BismarkTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    reference_batch: str | int | None = None,
    reference_rule: Literal['largest', 'kruskal-wallis'] | None = None,
    zeros: Literal['keep', 'trim', 'match'] = 'keep',
    other_batch_columns: Sequence[str] | None = None,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    replicate_column: str | None = None,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable | None = None,
) -> Report:
    """Does a classifier carry to a new batch, and does the correction help?

    Leaves out each batch in turn, and fits `correct`, a random forest and a linear model for the first covariate
    to the rest. It corrects the batch without its labels, and predicts it. The verdict says whether each model
    beats chance there and does as well as within a batch, and then whether the correction helps, hurts or ties.
    """

def hidden_factors(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str | None = None,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    subject_column: str | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    method: str = 'sva',
    n_factors: int | None = None,
    other_batch_columns: Sequence[str] | None = None,
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    n_controls: int | None = None,
    ruv2: bool = False,
) -> FactorResult:
    """Find batches that nobody recorded (SVA and RUVm)

    Estimates patterns that many features share and that the named columns do not explain, shows which metadata
    columns go with them, and gives a table without them, for plots.
    """

def conqur(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    quantile_levels: int = 199,
    reference_batch: str | int | None = None,
    reference_rule: Literal['largest', 'kruskal-wallis'] | None = None,
    library_size: bool = False,
    quantile_fit: Literal['standard', 'lasso', 'composite'] = 'standard',
    lasso_penalty: Literal['2p/n', '2p/logn'] | None = None,
    logistic_lasso: bool = False,
    interpolate: bool = False,
    simple_match: bool = False,
) -> Result:
    """Correct counts by conditional quantile regression (ConQuR)

    Models each feature's presence by logistic regression and its abundance by quantile regression, then moves
    each batch onto the distribution that its samples would have in the reference batch. By default one map serves
    all samples of a batch, so no covariate is written into the table. It fills some zeros with traces, and brings
    the batches to the depth of the reference, which by default is the largest batch.
    """

def tune_conqur(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    quantile_levels: int = 199,
    library_size: bool = False,
    reference_batches: Sequence[str] | None = None,
) -> ReportedResult:
    """ConQuR, with its reference batch and fitting strategies tuned

    Tries 18 strategies on the features in each range of prevalence, for each candidate reference batch, and keeps
    the table with the least batch effect. The report shows what was chosen.
    """

def nb_cqr(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    quantile_levels: int = 199,
    reference_batch: str | int | None = None,
    reference_rule: Literal['largest', 'kruskal-wallis'] | None = None,
) -> Result:
    """Correct counts by negative binomial and composite quantile regression (NB-CQR)

    Removes each batch's shift and dispersion from the non-zero counts of every batch, then matches what is left
    to a reference batch by composite quantile regression. The reference is chosen by the paper's Kruskal-Wallis
    rule unless you name one.
    """

def abaco(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    prior: Literal['vamp', 'gaussians', 'normal'] = 'vamp',
    likelihood: Literal['zinb', 'nb'] = 'zinb',
    latent_dimensions: int = 16,
    training_length: float = 1.0,
    learning_speed: float = 1.0,
    device: Literal['auto', 'cpu', 'cuda'] = 'auto',
) -> LatentResult:
    """Correct counts with an adversarial autoencoder (ABaCo)

    Learns a latent space that keeps the groups and hides the batch. By default each count moves to the same
    quantile of its sample's batch-free distribution, and batches are brought to the same typical depth. The first
    covariate must be categorical. It needs PyTorch.
    """

def combat_seq(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
) -> Result:
    """Correct counts by negative binomial regression (ComBat-seq)

    Made for RNA-seq. It leaves zeros, and features that some batch lacks, as they are.
    """

def mmuphin(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
) -> Result:
    """Correct the non-zero values by ComBat (MMUPHin)

    Removes each batch's shift and scale from the log proportions of the non-zeros. Zeros stay zeros.
    """

def combat(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
) -> RatioResult:
    """Correct log-ratios by ComBat

    Removes each batch's shift and scale from centred log-ratios, and turns them back into counts.
    """

def limma(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
) -> RatioResult:
    """Correct log-ratios by a linear model (limma's removeBatchEffect)

    Removes each batch's shift from centred log-ratios, and turns them back into counts.
    """

def mean_center(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
) -> RatioResult:
    """Correct log-ratios by centring each batch

    Gives every batch the same mean log-ratios, whatever its covariates, and turns them back into counts.
    """

def plsda(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    biology_components: int | None = None,
    batch_components: int | None = None,
    weighted: bool = False,
    sparse_features: int | None = None,
    canonical: bool = False,
) -> RatioResult:
    """Correct log-ratios by partial least squares (PLSDA-batch)

    Removes the latent components of the centred log-ratios that tell batches apart, and turns the rest back into
    counts.
    """

def percentile(
    table: UserTable | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    control_column: str,
    control_level: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    scale: Literal['abundances', 'beta', 'percent', 'm-values'] | None = None,
    min_prevalence: float = 0.3,
) -> Result:
    """Turn a case-control study into percentiles of each batch's controls

    Every batch needs controls. The output is percentiles from 0 to 100, not counts, and lacks the features too
    rare to rank, which the status lists.
    """

def combat_met(
    table: pd.DataFrame | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    reference_batch: str | int | None = None,
    other_batch_columns: Sequence[str] | None = None,
    mean_only: bool = False,
    scale: Literal['beta', 'percent', 'm-values'] | None = None,
    shrink: bool = False,
) -> Result:
    """Correct methylation beta values by beta regression (ComBat-met)

    Fits a beta distribution to each probe, with a mean and a precision for each batch, and moves each value to
    the same quantile of the batch-free fit. Values stay between 0 and 1.
    """

def combat_biseq(
    table: pd.DataFrame | BismarkTable | AnnotatedTable,
    metadata: Any,
    coverage: pd.DataFrame | BismarkTable | AnnotatedTable,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    reference_batch: str | int | None = None,
    other_batch_columns: Sequence[str] | None = None,
    mean_only: bool = False,
) -> Result:
    """Correct bisulfite read counts by beta-binomial regression (ComBat-biseq)

    As ComBat-met, for methylated reads out of each site's coverage. The coverage does not change.
    """

def combat_m(
    table: pd.DataFrame | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    reference_batch: str | int | None = None,
    other_batch_columns: Sequence[str] | None = None,
    mean_only: bool = False,
    scale: Literal['beta', 'percent', 'm-values'] | None = None,
) -> Result:
    """Correct methylation values by ComBat on M-values

    Turns beta values into M-values, removes each batch's shift and scale by ComBat, and turns them back.
    """

def beclear(
    table: pd.DataFrame | AnnotatedTable,
    metadata: Any,
    batch_column: str,
    covariates: Sequence[str] | None = None,
    *,
    categorical_covariates: Sequence[str] | None = None,
    exclude_column: str | None = None,
    exclude_values: Sequence[str] | None = None,
    exclude_kinds: Sequence[str] | None = None,
    as_published: bool = False,
    random_seed: int = 0,
    threads: int = 0,
    scheduler: str | None = None,
    protect: Literal['evidence', 'always'] = 'evidence',
    other_batch_columns: Sequence[str] | None = None,
    scale: Literal['beta', 'percent', 'm-values'] | None = None,
    impute: bool = False,
) -> Result:
    """Correct only the batches in which a methylation probe stands out (BEclear)

    Tests each batch of each probe against the other samples, scores the batches, and shifts those that stand out.
    Every other value stays exactly as it is, and so do weak batch effects.
    """

def simulate(
    *,
    random_seed: int = 0,
    scenario: Literal['zinb', 'zinb-batch-only', 'A', 'B', 'C', 'D', 'E', 'F', 'methylation', 'array'] = 'zinb',
    n_samples: int | None = None,
    n_features: int | None = None,
    mean_shift: float | None = None,
    precision_fold: float | None = None,
    template: UserTable | AnnotatedTable | None = None,
) -> Simulated:
    """Simulate a study with a known batch effect

    The papers' simulations, with two batches (column 'batch') and two groups (column 'group').
    """

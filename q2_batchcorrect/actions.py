"""Every action, once: what it takes and what it gives. Each interface derives from this list."""

from dataclasses import dataclass

from q2_batchcorrect import options
from q2_batchcorrect.option import Options


@dataclass(frozen=True)
class Port:
    """An input or output. Each interface knows how to read or write each `kind`."""

    name: str
    kind: str
    help: str
    optional: bool = False
    in_qiime: bool = True


@dataclass(frozen=True)
class Action:
    name: str
    title: str
    description: str
    options: type[Options]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    citations: tuple[str, ...]

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")


COUNTS = Port("table", "counts", "Read counts of all batches, merged into one table and not normalised.")
METADATA = Port("metadata", "metadata", "Sample metadata, with the batch column and the covariates.")
# Not "table": the QIIME 2 command line cannot tell an output from an input of the same name.
CORRECTED_COUNTS = Port("corrected_table", "counts", "The corrected counts, with the same samples and features.")
STATUS = Port("status", "status", "For each feature: whether it was corrected, how, and how many zeros changed.")
ABUNDANCES = Port("table", "any_table", "The uncorrected table: counts, relative abundances or methylation values.")
BETAS = Port("table", "betas", "Beta values (or M-values) of all batches, which may have missing values.")
CORRECTED_BETAS = Port("corrected_table", "betas", "The corrected values, on the same scale. Missing stays missing.")
COVERAGE = Port("coverage", "coverage", "Total reads at each site, if the table holds methylated reads.", optional=True)
PHYLOGENY = Port("phylogeny", "phylogeny", "A rooted tree of the features, to add UniFrac distances.", optional=True)
TAXONOMY = Port("taxonomy", "taxonomy", "The features' taxonomy, to name them in plots.", optional=True)
DISTANCES = Port("distances", "distances", "Your own distances between the uncorrected samples.", optional=True)
REPORT = Port("report", "report", "The verdict, with its figures and numbers.")
COUNTS_OR_SHARES = Port("table", "abundances", "Counts or relative abundances of all batches, merged into one table.")
CORRECTED = Port(
    "corrected_table", "abundances", "The corrected table, on the same scale and with the same samples and features."
)
MODEL = Port("model", "model", "The learned correction, for `apply`.")


def _comparator(
    name: str, title: str, description: str, citation: str, own: type[Options] = options.MethodRunOptions
) -> Action:
    return Action(name, title, description, own, (COUNTS, METADATA), (CORRECTED_COUNTS, STATUS), (citation,))


_ALL = (
    Action(
        "check",
        "Is there a batch effect, and can this design be corrected?",
        "Run this first. It shows the batches' sizes and depths, how they cross the covariates, what they share, "
        "and how much of the variation they explain. The verdict is: no need, go ahead, or cannot be corrected.",
        options.DistanceOptions,
        (ABUNDANCES, METADATA, COVERAGE, PHYLOGENY, TAXONOMY, DISTANCES),
        (REPORT,),
        ("anderson2001permanova",),
    ),
    Action(
        "correct",
        "Remove batch effects (recommended)",
        "Finds the factor by which each batch over- or under-counts each feature, and divides it out. No feature "
        "appears in a sample or leaves it, each sample keeps its total, and no covariate is written into the table. "
        "Batches move to their pooled average, or to a reference batch, which comes back unchanged. It gives the "
        "table, a model for later samples and a report on whether it worked.",
        options.CorrectOptions,
        (COUNTS_OR_SHARES, METADATA),
        (CORRECTED, MODEL, STATUS, REPORT),
        ("mclaren2019bias",),
    ),
    Action(
        "correct_distances",
        "Remove batch effects from a distance matrix, for ordination and clustering",
        "Moves each batch's centre to the common one. It works for any distance, UniFrac and presence/absence "
        "included, changes no table, and leaves the distances within a batch as they were.",
        options.CorrectDistancesOptions,
        (
            Port("distances", "distance_matrix", "Distances between the uncorrected samples of all batches."),
            METADATA,
            Port("phylogeny", "phylogeny", "A rooted tree, for a UniFrac metric.", optional=True, in_qiime=False),
        ),
        (
            Port("corrected_distances", "distance_matrix", "The corrected distances, between the same samples."),
            Port("ordination", "ordination", "Their first ten principal coordinates, which Emperor opens."),
            REPORT,
        ),
        ("shi2020apcoa", "anderson2001permanova"),
    ),
    Action(
        "evaluate",
        "Did a correction work?",
        "Compares a table before and after any correction. The verdict says whether the batch effect is removed, "
        "the biology kept and the samples still themselves. Ordinations, metrics and a methods paragraph follow.",
        options.EvaluateOptions,
        (
            ABUNDANCES,
            Port("corrected_table", "any_table", "The table after correction, with the same samples and features."),
            METADATA,
            COVERAGE,
            PHYLOGENY,
            TAXONOMY,
            DISTANCES,
            Port("corrected_distances", "distances", "The same distances after correction, in order.", optional=True),
        ),
        (REPORT,),
        ("anderson2001permanova", "vidal2026abaco"),
    ),
    Action(
        "audit",
        "Does a method invent biology on this study?",
        "Reruns a correction with the first covariate shuffled, freely and within batches, and asks whether a "
        "classifier or per-feature tests then find the fake label.",
        options.AuditOptions,
        (ABUNDANCES, METADATA, COVERAGE),
        (REPORT,),
        ("nygaard2016batch",),
    ),
    Action(
        "compare",
        "Which method suits this study?",
        "Runs several corrections and ranks them by batch effect removed, biology kept, samples kept themselves and "
        "leakage of a shuffled label. It recommends one, or none, and says why.",
        options.CompareOptions,
        (ABUNDANCES, METADATA, COVERAGE),
        (REPORT,),
        ("anderson2001permanova", "nygaard2016batch"),
    ),
    Action(
        "fit",
        "Learn a correction, to apply to these or later samples",
        "Fits the model of `correct` without changing the table.",
        options.FitOptions,
        (COUNTS_OR_SHARES, METADATA),
        (MODEL,),
        ("mclaren2019bias",),
    ),
    Action(
        "apply",
        "Correct samples with a learned model, without their labels",
        "A sample of a batch that the model knows is corrected by itself. A new batch, of 8 samples or more, is "
        "moved to the model's target. Features that the model lacks pass through.",
        options.ApplyOptions,
        (
            Port("table", "abundances", "Counts or relative abundances, with features named as in the training table."),
            Port("metadata", "metadata", "Sample metadata, with the batch columns that the model was fitted on."),
            Port("model", "model", "A model from `fit` or `correct`."),
        ),
        (CORRECTED, STATUS),
        ("mclaren2019bias",),
    ),
    Action(
        "validate",
        "Does the correction help prediction in a new batch?",
        "Leaves out each batch in turn, fits `correct` and a random forest for the first covariate to the rest, "
        "corrects the batch without its labels, and scores the forest there, corrected against raw.",
        options.CorrectOptions,
        (Port("table", "any_abundances", COUNTS_OR_SHARES.help), METADATA),
        (REPORT,),
        ("mclaren2019bias",),
    ),
    Action(
        "conqur",
        "Correct counts by conditional quantile regression (ConQuR)",
        "Models each feature's presence by logistic regression and its abundance by quantile regression, then "
        "moves each batch onto the distribution that its samples would have in the reference batch. By default "
        "one map serves all samples of a batch, so no covariate is written into the table. It fills some zeros with "
        "traces, and brings the batches to the depth of the reference, which by default is the largest batch.",
        options.ConqurOptions,
        (COUNTS, METADATA),
        (CORRECTED_COUNTS, STATUS),
        ("ling2022conqur",),
    ),
    Action(
        "tune_conqur",
        "ConQuR, with its reference batch and fitting strategies tuned",
        "Tries 18 strategies on the features in each range of prevalence, for each candidate reference batch, and "
        "keeps the table with the least batch effect. The report shows what was chosen.",
        options.TuneOptions,
        (COUNTS, METADATA),
        (CORRECTED_COUNTS, STATUS, Port("report", "report", "What was chosen, and how the candidates scored.")),
        ("ling2022conqur",),
    ),
    Action(
        "nb_cqr",
        "Correct counts by negative binomial and composite quantile regression (NB-CQR)",
        "Removes each batch's shift and dispersion from the non-zero counts of every batch, then matches what is left "
        "to a reference batch by composite quantile regression. The reference is chosen by the paper's "
        "Kruskal-Wallis rule unless you name one.",
        options.NbCqrOptions,
        (COUNTS, METADATA),
        (CORRECTED_COUNTS, STATUS),
        ("park2025nbcqr", "ling2022conqur"),
    ),
    Action(
        "abaco",
        "Correct counts with an adversarial autoencoder (ABaCo)",
        "Learns a latent space that keeps the groups and hides the batch. By default each count moves to the same "
        "quantile of its sample's batch-free distribution, and batches are brought to the same typical depth. "
        "The first covariate must be categorical. It needs PyTorch.",
        options.AbacoOptions,
        (COUNTS, METADATA),
        (
            CORRECTED_COUNTS,
            STATUS,
            Port("latent", "ordination", "The samples' latent coordinates, as an ordination that Emperor opens."),
            Port("report", "report", "The training curves and the latent space."),
        ),
        ("vidal2026abaco",),
    ),
    _comparator(
        "combat_seq",
        "Correct counts by negative binomial regression (ComBat-seq)",
        "Made for RNA-seq. It leaves zeros, and features that some batch lacks, as they are.",
        "zhang2020combatseq",
    ),
    Action(
        "mmuphin",
        "Correct the non-zero values by ComBat (MMUPHin)",
        "Removes each batch's shift and scale from the log proportions of the non-zeros. Zeros stay zeros.",
        options.MmuphinOptions,
        (COUNTS_OR_SHARES, METADATA),
        (CORRECTED, STATUS),
        ("ma2022mmuphin",),
    ),
    _comparator(
        "combat",
        "Correct log-ratios by ComBat",
        "Removes each batch's shift and scale from centred log-ratios, and turns them back into counts.",
        "johnson2007combat",
    ),
    _comparator(
        "limma",
        "Correct log-ratios by a linear model (limma's removeBatchEffect)",
        "Removes each batch's shift from centred log-ratios, and turns them back into counts.",
        "ritchie2015limma",
    ),
    _comparator(
        "mean_center",
        "Correct log-ratios by centring each batch",
        "Gives every batch the same mean log-ratios, whatever its covariates, and turns them back into counts.",
        "wang2023plsda",
    ),
    _comparator(
        "plsda",
        "Correct log-ratios by partial least squares (PLSDA-batch)",
        "Removes the latent components of the centred log-ratios that tell batches apart, and turns the rest back "
        "into counts.",
        "wang2023plsda",
        options.PlsdaOptions,
    ),
    Action(
        "percentile",
        "Turn a case-control study into percentiles of each batch's controls",
        "Every batch needs controls. The output is percentiles from 0 to 100, not counts, and lacks the features too "
        "rare to rank, which the status lists.",
        options.PercentileOptions,
        (Port("table", "any_abundances", COUNTS_OR_SHARES.help), METADATA),
        (Port("corrected_table", "percentiles", "Percentiles of the features that are common in every batch."), STATUS),
        ("gibbons2018percentile",),
    ),
    Action(
        "combat_met",
        "Correct methylation beta values by beta regression (ComBat-met)",
        "Fits a beta distribution to each probe, with a mean and a precision for each batch, and moves each value to "
        "the same quantile of the batch-free fit. Values stay between 0 and 1. Recommended for arrays.",
        options.CombatMetOptions,
        (BETAS, METADATA),
        (CORRECTED_BETAS, STATUS),
        ("wang2025combatmet",),
    ),
    Action(
        "combat_biseq",
        "Correct bisulfite read counts by beta-binomial regression (ComBat-biseq)",
        "As ComBat-met, for methylated reads out of each site's coverage. The coverage does not change.",
        options.ProbeOptions,
        (
            Port("table", "methylated", "Methylated reads at each site."),
            METADATA,
            Port("coverage", "coverage", "Total reads at each site, with the sites in the same order."),
        ),
        (Port("corrected_table", "methylated", "The corrected methylated reads, out of the same coverage."), STATUS),
        ("wang2025combatmet",),
    ),
    Action(
        "combat_m",
        "Correct methylation values by ComBat on M-values",
        "Turns beta values into M-values, removes each batch's shift and scale by ComBat, and turns them back.",
        options.CombatMOptions,
        (BETAS, METADATA),
        (CORRECTED_BETAS, STATUS),
        ("johnson2007combat",),
    ),
    Action(
        "simulate",
        "Simulate a study with a known batch effect",
        "The papers' simulations, with two batches (column 'batch') and two groups (column 'group').",
        options.SimulateOptions,
        (Port("template", "counts", "Real counts for scenarios A to F to start from.", optional=True),),
        (
            Port("table", "simulated_table", "The simulated counts or beta values."),
            Port("metadata", "simulated_metadata", "Each sample's batch and group."),
            Port("truth", "simulated_truth", "Each feature's true effects; 0 is none."),
        ),
        ("ling2022conqur", "vidal2026abaco", "wang2025combatmet"),
    ),
)
ACTIONS = {action.name: action for action in _ALL}

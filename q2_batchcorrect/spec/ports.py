"""What an action is, and the inputs and outputs that actions share."""

from dataclasses import dataclass, field
from typing import Any

from q2_batchcorrect.spec.citations import Citation
from q2_batchcorrect.spec.declaring import Options

# The kinds of data. Abundances are counts or relative abundances; reads are methylated ones, with their coverage.
COUNTS = "counts"
ABUNDANCES = "abundances"
BETAS = "betas"
READS = "reads"

# The kinds of output that are a plain DataFrame: the result's attribute of the port's name, indexed by ID.
BY_SAMPLE = "by_sample"
BY_FEATURE = "by_feature"
ID_HEADINGS = {BY_SAMPLE: "sample-id", BY_FEATURE: "feature-id"}


@dataclass(frozen=True)
class Port:
    """An input or output. Each interface knows how to read or write each `kind`."""

    name: str
    kind: str
    help: str
    optional: bool = False
    in_qiime: bool = True
    type_name: str = ""  # For a table by sample or by feature: X in QIIME 2's SampleData[X] or FeatureData[X].

    @property
    def is_keyed(self) -> bool:
        return self.kind in ID_HEADINGS

    @property
    def is_list(self) -> bool:
        return self.kind == "distances"


@dataclass(frozen=True)
class Method:
    """What makes an action a correction. Its module in `methods/` has the action's name."""

    takes: str  # A kind of data.
    detail: str  # How a corrected feature's status begins, which its tests look for.
    is_slow: bool = False  # `compare` runs it only on request.
    keeps_scale: bool = True  # Otherwise `audit` and `compare` cannot judge it.
    also_takes: tuple[str, ...] = ()  # Further kinds, each with a module of its own.

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.takes, *self.also_takes)


@dataclass(frozen=True)
class Action:
    name: str
    title: str
    description: str
    options: type[Options]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    citations: tuple[Citation, ...]
    advice: str  # For Galaxy's help.
    returns: str = "Result"  # The class that Python gets.
    example: dict[str, Any] = field(default_factory=dict)  # The options of its examples and tests, beside the design.
    method: Method | None = None
    needs_raw_table: bool = False  # It warns of a corrected one, so each way in looks into the table's past.

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")

    @property
    def only_reports(self) -> bool:
        return self.outputs == (REPORT,)

    @property
    def is_for_methylation(self) -> bool:
        return self.method is not None and self.method.takes in (BETAS, READS)


COUNT_TABLE = Port("table", "counts", "Read counts of all batches, merged into one table and not normalised.")
METADATA = Port("metadata", "metadata", "Sample metadata, with the batch column and the covariates.")
# Not "table": the QIIME 2 command line cannot tell an output from an input of the same name.
CORRECTED_COUNTS = Port("corrected_table", "counts", "The corrected counts, with the same samples and features.")
STATUS = Port("status", "status", "For each feature: whether it was corrected, how, and how many zeros changed.")
ANY_TABLE = Port("table", "any_table", "The uncorrected table: counts, relative abundances or methylation values.")
BETA_TABLE = Port("table", "betas", "Beta values (or M-values) of all batches, which may have missing values.")
CORRECTED_BETAS = Port("corrected_table", "betas", "The corrected values, on the same scale. Missing stays missing.")
COVERAGE = Port("coverage", "coverage", "Total reads at each site, if the table holds methylated reads.", optional=True)
PHYLOGENY = Port("phylogeny", "phylogeny", "A rooted tree of the features, to add UniFrac distances.", optional=True)
TAXONOMY = Port("taxonomy", "taxonomy", "The features' taxonomy, to name them in plots.", optional=True)
DISTANCES = Port("distances", "distances", "Your own distances between the uncorrected samples.", optional=True)
REPORT = Port("report", "report", "The verdict, with its figures and numbers.")
COUNTS_OR_SHARES = Port("table", "abundances", "Counts or relative abundances of all batches, merged into one table.")
# For an action whose output need not have its input's type.
ANY_ABUNDANCES = Port("table", "any_abundances", COUNTS_OR_SHARES.help)
CORRECTED = Port(
    "corrected_table", "abundances", "The corrected table, on the same scale and with the same samples and features."
)
MODEL = Port("model", "model", "The learned correction, for `apply` and `extend`.")

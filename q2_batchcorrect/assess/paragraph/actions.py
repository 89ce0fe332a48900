"""How each action's paragraph begins: what was done, to what, and by whose method."""

from q2_batchcorrect.assess.paragraph.wording import SOFTWARE, Phrase, Run, batches
from q2_batchcorrect.errors import counted
from q2_batchcorrect.spec import citations
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, COUNTS, READS

_DATA = {
    COUNTS: "read counts",
    ABUNDANCES: "relative abundances",
    BETAS: "methylation values",
    READS: "methylated read counts",
}
_SCALES = {"beta": "methylation beta values", "percent": "methylation percentages", "m-values": "methylation M-values"}
_ON_LOG_RATIOS = "Log-ratios were centred, with a pseudocount of 0.5, and turned back into counts afterwards."
_OF_BIAS = (
    "The factor by which each batch over- or under-counts each feature was estimated and divided out, following "
    f"a multiplicative model of bias ({citations.MCLAREN_2019.in_text})."
)
_OF_PROBES = (
    "Batch effects on each probe's {moments} were estimated jointly with any covariates and shrunk by empirical Bayes, "
    "and each value was moved from its batch's {family} distribution to the same quantile of the target's "
    f"(after {citations.WANG_2025.in_text}). Missing values{{kept}} were left as they were."
)
_CORRECT: dict[str | None, str] = {
    COUNTS: _OF_BIAS,
    ABUNDANCES: _OF_BIAS,
    BETAS: _OF_PROBES.format(moments="mean and spread", family="beta", kept=" and genotype-like probes"),
    READS: _OF_PROBES.format(moments="mean", family="beta-binomial", kept=" and the coverage"),
}


def _opening(run: Run) -> str:
    design = run.study.design
    samples = counted(len(design.batch.values), "sample")
    if run.holds is None:
        data = f"{run.option('metric') or '[name the distance]'} distances between {samples}"
    else:
        data = f"{_SCALES.get(run.option('scale'), _DATA[run.holds])} of {samples}"
    return f"The {data} were adjusted for batch effects of {batches(design.batch_columns)}"


def _own(how: str) -> Phrase:
    return lambda run: f"{_opening(run)} with {SOFTWARE}. {how}"


def _published(name: str, how: str = "") -> Phrase:
    """Someone else's method, which the action's first citation describes."""

    def account(run: Run) -> str:
        source = ACTIONS[run.action].citations[0].in_text
        return f"{_opening(run)} by {name} ({source}), as implemented in {SOFTWARE}. {how}".rstrip()

    return account


ACCOUNTS: dict[str, Phrase] = {
    "correct": lambda run: _own(_CORRECT[run.holds])(run),
    "correct_distances": _own(
        "Each batch's centroid was moved to a common one in principal coordinate space "
        f"(after {citations.SHI_2020.in_text})."
    ),
    "conqur": _published("conditional quantile regression, ConQuR"),
    "tune_conqur": _published(
        "conditional quantile regression, ConQuR",
        "Fitting strategies were tuned within ranges of prevalence, and the resulting tables were compared with the "
        "untuned ones by the batch effect that remained.",
    ),
    "nb_cqr": _published("negative binomial and composite quantile regression, NB-CQR"),
    "abaco": _published("an adversarial autoencoder, ABaCo"),
    "combat_seq": _published("negative binomial regression, ComBat-seq"),
    "mmuphin": _published("MMUPHin"),
    "combat": _published("ComBat on log-ratios", _ON_LOG_RATIOS),
    "limma": _published("the linear model of limma's removeBatchEffect on log-ratios", _ON_LOG_RATIOS),
    "mean_center": _published("batch mean centring of log-ratios", _ON_LOG_RATIOS),
    "plsda": _published("PLSDA-batch on log-ratios", _ON_LOG_RATIOS),
    "percentile": _published("percentile normalisation"),
    "combat_met": _published("beta regression, ComBat-met"),
    "combat_biseq": _published("beta-binomial regression, ComBat-biseq"),
    "combat_m": _published("ComBat on M-values"),
    "beclear": _published("BEclear"),
}

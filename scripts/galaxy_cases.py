"""Each Galaxy tool's advice and tests. The data is from `galaxy_test_data.py`."""

from dataclasses import dataclass, field

INPUT_HELP = """**Inputs**

The *table* holds every batch, merged. It may be a QIIME 2 artifact, a BIOM file, or a tabular or CSV file with
samples in rows or in columns. The *metadata* has a header, a row for each sample, and the sample IDs in its first
column. A *batch* is a set of samples processed together, such as a sequencing run, a plate or a study. The
*variable of interest* is what the study is about. If each batch holds only one of its groups, no method can tell
the two apart, and the job stops and says so."""

_AFTER = "Afterwards, run `evaluate` on the two tables to see whether it worked."
_OLDER = (
    f"This is one of the older methods, here for comparison. For most studies `correct` is the better choice. {_AFTER}"
)
ADVICE = {
    "check": "If the verdict is *No need*, leave the table as it is. If it is *Go ahead*, run `correct`.",
    "correct": "Read the verdict at the top of the report first. Use the corrected table for ordination, clustering, "
    "plots and prediction. To test which features differ between groups, use the raw table with batch in the model.",
    "correct_distances": "Give a distance matrix, such as UniFrac from QIIME 2, or a table and a metric.",
    "evaluate": "The corrected table may come from any tool. The report ends with a methods paragraph.",
    "audit": "If the verdict is *Leak*, the method itself may have put differences between your groups.",
    "compare": "It takes a minute or two for a study of a few hundred samples.",
    "fit": "Keep the model with your study, and give it to `apply` when new samples arrive.",
    "apply": "Use this for held-out or later samples, so that their labels cannot influence the correction.",
    "validate": "Choose the variable of interest: it is what the classifier predicts.",
    "conqur": f"Name a reference batch if one is known to be of good quality. {_AFTER}",
    "tune_conqur": f"It takes about as long as fifty runs of `conqur`. {_AFTER}",
    "nb_cqr": f"The status names the reference batch that was chosen. {_AFTER}",
    "abaco": f"The result depends on the random seed more than other methods' do. {_AFTER}",
    **dict.fromkeys(("combat_seq", "mmuphin", "combat", "limma", "mean_center", "plsda"), _OLDER),
    "percentile": "Type the control level as the metadata spells it. Percentiles cannot be rarefied.",
    "combat_met": f"Write NA, or leave the cell empty, for a missing value. {_AFTER}",
    "combat_biseq": f"Divide the corrected reads by the coverage to get methylation levels. {_AFTER}",
    "combat_m": f"Write NA, or leave the cell empty, for a missing value. {_AFTER}",
    "simulate": "Use it to try the other tools, or to see how a method behaves where the answer is known.",
}


@dataclass(frozen=True)
class Case:
    """An output's check is a regular expression, after an optional `DATATYPE::` and, for an archive, `FILE has `."""

    values: dict[str, str]
    outputs: dict[str, str] = field(default_factory=dict)
    error: str = ""


# Columns: 2 is the batch, 3 the group, 4 a group that the batch determines, and 5 the batch under awkward names.
_STUDY = {"table": "table.tsv", "metadata": "metadata.tsv", "batch_column": "2", "variable_of_interest": "3"}
_BETAS = _STUDY | {"table": "betas.csv"}
AWKWARD_COLUMN, AWKWARD_BATCH = "it's a run; $(touch pwned)", "run 'two'; $(echo 2) & `id`"
_COUNTS = r"tabular::feature01(\t\d+){40}\n"


def _corrects(detail: str, **values: str) -> list[Case]:
    return [Case(_STUDY | values, {"corrected_table": _COUNTS, "status": rf"feature\d+\tcorrected\t{detail}"})]


CASES = {
    "check": [
        Case(_STUDY, {"report": "html::Go ahead", "visualization": "qzv::data/metrics.tsv has Bray-Curtis"}),
        Case(_STUDY | {"table": "table.qza", "variable_of_interest": "4"}, {"report": "Cannot be corrected"}),
    ],
    "correct": [
        Case(
            _STUDY,
            {"corrected_table": _COUNTS, "report": "The correction worked", "model": "qza::data/model.json has run2"},
        ),
        Case(
            _STUDY | {"table": "table.qza"},
            {"corrected_table": "qza::provenance/action/action.yaml has action: correct", "status": "pooled batches"},
        ),
        Case(_STUDY | {"variable_of_interest": "4"}, error="'site' is confounded with 'batch'"),
    ],
    "correct_distances": [
        Case(
            {"distances": "table.tsv", "metric": "Bray-Curtis"} | {k: v for k, v in _STUDY.items() if k != "table"},
            {
                "report": "The correction worked",
                "ordination": r"Site\t40\t10",
                "corrected_distances": r"sample01\t0\t0\.\d+",
            },
        )
    ],
    "evaluate": [Case(_STUDY | {"corrected_table": "table.qza"}, {"report": "a batch effect remains"})],
    "audit": [Case(_STUDY | {"shuffles": "8"}, {"report": "No leak found: correct"})],
    "compare": [Case(_STUDY | {"methods": "correct,combat_m", "shuffles": "8"}, {"report": "Use correct"})],
    "fit": [Case(_STUDY, {"model": "qza::metadata.yaml has BatchModel"})],
    "apply": [
        Case(
            {"table": "table.biom", "metadata": "metadata.tsv", "model": "model.qza"},
            {"corrected_table": "biom1::Biological Observation Matrix", "status": "batch effect likely"},
        )
    ],
    "validate": [Case(_STUDY, {"report": r"Mean AUC on held-out batches is [01]\.\d\d"})],
    "conqur": [
        *_corrects(
            r"two-part model.*reference batch 'run 'two'; \$\(echo 2\) & `id`'",
            batch_column="5",
            reference_batch=AWKWARD_BATCH,
        ),
        Case(
            _STUDY | {"batch_column": "5", "reference_batch": "run9"},
            error=f"'run9' is not in column '{AWKWARD_COLUMN}'",
        ),
    ],
    "tune_conqur": [
        Case(_STUDY | {"quantile_levels": "19"}, {"corrected_table": _COUNTS, "report": "tables compared"})
    ],
    "nb_cqr": _corrects("negative binomial step"),
    "abaco": [Case(_STUDY | {"training_length": "0.2"}, {"corrected_table": _COUNTS, "latent": r"Site\t40\t16"})],
    "combat_seq": _corrects("negative binomial model"),
    "mmuphin": _corrects("ComBat on non-zeros"),
    "combat": _corrects("ComBat on log-ratios"),
    "limma": _corrects("linear model"),
    "mean_center": _corrects("batch means"),
    "plsda": _corrects("PLSDA-batch", weighted="true"),
    "percentile": [
        Case(_STUDY | {"control_column": "3", "control_level": "control"}, {"status": "corrected\\tpercentile of"})
    ],
    "combat_met": [
        Case(_BETAS, {"corrected_table": r"csv::feature01,NA(,0\.\d+){39}\n", "status": "beta regression"}),
        Case(_STUDY, error="That is too large"),
    ],
    "combat_biseq": [
        Case(
            _STUDY | {"table": "methylated.tsv", "coverage": "coverage.tsv"},
            {"corrected_table": _COUNTS, "status": "beta-binomial"},
        )
    ],
    "combat_m": [Case(_BETAS, {"status": "corrected\\tComBat on M-values"})],
    "simulate": [
        Case(
            {"n_samples": "40", "n_features": "12"},
            {"table": _COUNTS, "metadata": r"sample01\trun\d", "truth": "group_effect"},
        )
    ],
}

"""The Galaxy tools' tests. The data is from `galaxy_test_data.py`."""

from dataclasses import dataclass, field

from q2_batchcorrect.spec.ports import BETAS, READS, Action, Method


@dataclass(frozen=True)
class Case:
    """An output's check is a regular expression, after an optional `DATATYPE::` and, for an archive, `FILE has `."""

    values: dict[str, str]
    outputs: dict[str, str] = field(default_factory=dict)
    error: str = ""
    first_words: str = ""  # Of what the history shows.


# Columns: 2 is the batch, 3 the group, 4 a group that the batch determines, and 5 the batch under awkward names.
_DESIGN = {"metadata": "metadata.tsv", "batch_column": "2", "variable_of_interest": "3"}
_STUDY = {"table": "table.tsv"} | _DESIGN
_BETAS = _STUDY | {"table": "betas.csv"}
_READS = _STUDY | {"table": "methylated.tsv", "coverage": "coverage.tsv"}
_CORRECTED_BETAS = r"csv::feature01,NA(,0\.\d+){39}\n"
_PROBE_MODEL = "qza::data/model.json has correct_methylation"
_HELD_OUT = {"report": r"Mean AUC on held-out batches is [01]\.\d\d"}
AWKWARD_COLUMN = "it's a run; $(touch pwned)"
AWKWARD_BATCH = "run 'two'; $(echo 2) & `id`"
_COUNTS = r"tabular::feature01(\t\d+){40}\n"


_CASES = {
    "check": [
        Case(_STUDY, {"report": "html::Go ahead", "visualization": "qzv::data/metrics.tsv has Bray-Curtis"}),
        Case(_STUDY | {"table": "table.qza", "variable_of_interest": "4"}, {"report": "Cannot be corrected"}),
    ],
    "correct": [
        Case(
            _STUDY,
            {"corrected_table": _COUNTS, "report": "The correction worked", "model": "qza::data/model.json has run2"},
            first_words="The correction worked",
        ),
        Case(
            _STUDY | {"table": "table.qza"},
            {"corrected_table": r"qza::metadata.yaml has FeatureTable\[Frequency\]", "status": "pooled batches"},
        ),
        Case(_BETAS, {"corrected_table": _CORRECTED_BETAS, "model": _PROBE_MODEL}),
        Case(_READS, {"corrected_table": _COUNTS, "model": _PROBE_MODEL}),
        Case(_STUDY | {"variable_of_interest": "4"}, error="'site' is confounded with 'batch'"),
    ],
    "correct_distances": [
        Case(
            {"distances": "table.tsv", "metric": "Bray-Curtis"} | _DESIGN,
            {
                "report": "The correction worked",
                "ordination": r"Site\t40\t10",
                "corrected_distances": r"sample01\t0\t0\.\d+",
            },
        )
    ],
    "differential": [
        Case(
            _STUDY,
            {"effects": r"tabular::feature01\t\w+ vs \w+\t-?\d", "report": "at a false discovery rate of 5%"},
        ),
        Case(
            {"table": "table.qza", "metadata": "metadata.tsv", "variable_of_interest": "3"},
            {"effects_artifact": "qza::metadata.yaml has DifferentialEffects", "report": "No batch variable"},
        ),
        Case(_BETAS, {"effects": r"feature01\t\w+ vs \w+\t-?0\.", "report": "The inflation factor was"}),
        Case(_STUDY | {"variable_of_interest": "4"}, error="'site' is confounded with 'batch'"),
    ],
    "hidden_factors": [
        Case(
            {"table": "table.tsv", "metadata": "metadata.tsv", "variable_of_interest": "3", "n_factors": "1"},
            {
                "factors": r"sample-id\tfactor_1\nsample01\t-?\d",
                "corrected_table": _COUNTS,
                "report": "Columns that go",
            },
        ),
        Case(_BETAS | {"method": "ruv"}, {"corrected_table": "csv::feature01,NA,0", "report": "No hidden factor"}),
    ],
    "evaluate": [Case(_STUDY | {"corrected_table": "table.qza"}, {"report": "a batch effect remains"})],
    "audit": [Case(_STUDY | {"shuffles": "8"}, {"report": "No leak found: correct"})],
    "compare": [Case(_STUDY | {"methods": "correct,combat_m", "shuffles": "8"}, {"report": "Use correct"})],
    "fit": [Case(_STUDY, {"model": "qza::metadata.yaml has BatchModel"}), Case(_READS, {"model": _PROBE_MODEL})],
    "apply": [
        Case(
            {"table": "table.biom", "metadata": "metadata.tsv", "model": "model.qza"},
            {"corrected_table": "biom1::Biological Observation Matrix", "status": "batch effect likely"},
        ),
        Case(
            {"table": "betas.csv", "metadata": "metadata.tsv", "model": "beta-model.qza"},
            {"corrected_table": _CORRECTED_BETAS, "status": r"feature\d+\tcorrected"},
        ),
    ],
    "extend": [
        Case(
            {"table": "table.tsv", "metadata": "next-run.tsv", "model": "model.qza"},
            {"corrected_table": _COUNTS, "extended_model": "qza::data/model.json has run3", "report": "run3"},
        ),
        Case(
            {"table": "betas.csv", "metadata": "next-run.tsv", "model": "beta-model.qza"},
            {"corrected_table": _CORRECTED_BETAS, "extended_model": "qza::data/model.json has run3", "report": "run3"},
        ),
        Case(
            {"table": "table.tsv", "metadata": "run-of-cases.tsv", "model": "model.qza"},
            error="case mix is unlike the training",
        ),
    ],
    "validate": [Case(_STUDY, _HELD_OUT), Case(_BETAS, _HELD_OUT), Case(_READS, _HELD_OUT)],
    "conqur": [
        Case(
            _STUDY | {"batch_column": "5", "reference_batch": f"{AWKWARD_BATCH} "},
            {"status": r"corrected\ttwo-part model.*reference batch 'run 'two'; \$\(echo 2\) & `id`'"},
        ),
        Case(
            _STUDY | {"batch_column": "5", "reference_batch": "run9"},
            error=f"'run9' is not in column '{AWKWARD_COLUMN}'",
        ),
    ],
    "combat_met": [Case(_STUDY, error="That is too large")],
    "simulate": [
        Case(
            {"n_samples": "40", "n_features": "12"},
            {"table": _COUNTS, "metadata": r"sample01\trun\d", "truth": "group_effect"},
        ),
        Case(
            {"scenario": "methylation", "n_samples": "40", "n_features": "12"},
            {"methylated": _COUNTS, "coverage": _COUNTS, "batch_free_table": r"feature01\t0\.\d+"},
        ),
    ],
}

_OWN_OUTPUTS = {"beclear": r"csv::feature01,NA,1(\.0+)?,0\.98390*,"}  # It leaves that probe as it is.
_INPUTS = {BETAS: _BETAS, READS: _READS}
_OUTPUTS = {BETAS: _CORRECTED_BETAS}


def cases_of(action: Action) -> list[Case]:
    """Every method has one that follows from its entry."""
    cases = _CASES.get(action.name, [])
    return [*cases, _method_case(action, action.method)] if action.method else cases


def _method_case(action: Action, method: Method) -> Case:
    group_column = _DESIGN["variable_of_interest"]
    options = {name: group_column if value == "group" else str(value) for name, value in action.example.items()}
    outputs = {"status": rf"feature\d+\tcorrected\t{method.detail}"}
    if action.returns == "RatioResult":
        outputs["log_ratios"] = r"feature01(\t-?\d[\d.e-]*){40}\n"
    outputs["notes"] = r"Methods\n"
    if method.keeps_scale:
        outputs["corrected_table"] = _OWN_OUTPUTS.get(action.name) or _OUTPUTS.get(method.takes, _COUNTS)
    return Case(_INPUTS.get(method.takes, _STUDY) | options, outputs)

"""The methods paragraph says what ran, and nothing else."""

import warnings
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.special import expit

import q2_batchcorrect as q2
from q2_batchcorrect.assess import variation
from q2_batchcorrect.assess.paragraph.actions import ACCOUNTS
from q2_batchcorrect.assess.paragraph.options import PHRASES, SILENT
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.interfaces.job import run_job
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.ports import BETAS, READS
from q2_batchcorrect.spec.version import __version__
from tests.studies import small_study

DESIGN = {"batch_column": "run", "covariates": ["group"]}
# Every action that gives more than a report, but for those that have tests of their own or no result to describe.
CORRECTIONS = [
    name
    for name, action in ACTIONS.items()
    if not action.only_reports and name not in ("fit", "apply", "extend", "simulate", "differential", "hidden_factors")
]
BLANKS = {"exclude_column": "kind", "exclude_values": ["blank"]}
# Other values for the options that are neither a choice nor a switch.
CHANGES = {
    "batch_column": [{"batch_column": "kit"}],
    "other_batch_columns": [{"other_batch_columns": ["kit"]}],
    "covariates": [{"covariates": None}, {"covariates": ["group", "site"]}, {"covariates": ["site", "group"]}],
    "categorical_covariates": [{"covariates": ["group", "site"], "categorical_covariates": ["site"]}],
    "exclude_column": [BLANKS, BLANKS | {"exclude_column": "other kind"}],
    "exclude_values": [BLANKS | {"exclude_values": ["mock"]}],
    "exclude_kinds": [BLANKS | {"exclude_kinds": ["blank=other"]}],
    "subject_column": [{"subject_column": "mouse"}],
    "replicate_column": [{"replicate_column": "mouse"}],
    "reference_batch": [{"reference_batch": "run1"}, {"reference_batch": "run2"}],
    "reference_batches": [{"reference_batches": ["run2"]}],
    "lasso_penalty": [{"quantile_fit": "lasso", "lasso_penalty": "2p/logn"}],
    "control_column": [{"control_column": "other group"}],
    "control_level": [{"control_level": "case"}],
    "metric": [{"metric": "Jaccard"}, {"metric": "Aitchison"}],
    "min_prevalence": [{"min_prevalence": 0.6}],
    "training_length": [{"training_length": 0.02}],
    "learning_speed": [{"learning_speed": 2}],
    "quantile_levels": [{"quantile_levels": 11}],
    "device": [{"device": "cpu"}],
    "scheduler": [],
}
QUICK = {
    "tune_conqur": {"quantile_levels": 9, "reference_batches": ["run0"]},
    "abaco": {"training_length": 0.01},
    "correct_distances": {"metric": "Bray-Curtis"},
}


def labelled_study():
    table, metadata = small_study(60, 12)
    order = np.arange(60)
    kinds = np.array(["blank", "blank", "mock", "mock", *["sample"] * 56])
    columns = {"kit": order // 3 % 2, "site": order // 6 % 3, "mouse": order // 2, "kind": kinds}
    return table, metadata.assign(
        **columns, **{"other kind": kinds[::-1], "other group": metadata["group"].values[::-1]}
    )


def inputs_for(name):
    table, metadata = labelled_study()
    takes = ACTIONS[name].method and ACTIONS[name].method.takes
    betas = expit(np.log1p(table) / 2 - 2)
    if takes == READS:
        return (betas * 40).round(), metadata, betas * 0 + 40
    return betas if takes == BETAS else table, metadata


def changes_of(option):
    if option.name in CHANGES:
        return CHANGES[option.name]
    if option.choices:
        return [{option.name: choice} for choice in option.choices]
    assert option.kind in (bool, int), f"Give {option.name} another value in CHANGES."
    return [{option.name: True if option.kind is bool else (option.default or 0) + 1}]


def paragraph_of(report):
    return next(section for section in report.sections if section.title == "For your paper").parts[0].text


@pytest.mark.parametrize("name", CORRECTIONS)
def test_every_action_has_an_account_and_every_option_a_phrase(name):
    assert name in ACCOUNTS, "Add it to assess/paragraph/actions.py."
    wordless = {option.name for option in describe(ACTIONS[name].options)} - {*PHRASES, *SILENT}
    assert not wordless, "Add them to assess/paragraph/options.py."


@pytest.mark.parametrize("name", CORRECTIONS)
def test_an_option_that_changes_the_table_changes_the_paragraph(name):
    if name == "abaco" and find_spec("torch") is None:
        pytest.skip("needs PyTorch")
    action = ACTIONS[name]
    declared = describe(action.options)
    names = {option.name for option in declared}
    modes = [{}, {"as_published": True}, {"zeros": "match"}, {"protect": "always"}, {"simple_match": True}]
    if action.method and action.method.is_slow:
        modes = [{}]
    changes = [{}, *(change for option in declared for change in changes_of(option))]
    inputs = inputs_for(name)
    tables = {}
    for options in (mode | change for mode in modes if set(mode) <= names for change in changes):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", q2.DesignWarning)
                result = getattr(q2, name)(*inputs, **DESIGN | action.example | QUICK.get(name, {}) | options)
        except q2.InputError:  # Options that exclude each other, or a scale that is not this table's.
            continue
        table = result.distances if name == "correct_distances" else result.table
        earlier, its_options = tables.setdefault(result.methods, (table, options))
        assert table.equals(earlier), f"{options} and {its_options} give two tables but one paragraph"
        assert __version__ in result.methods and "None" not in result.methods
    assert len(tables) >= len(names) - len(SILENT) - 2


def test_the_paragraph_gives_what_ran():
    table, metadata = labelled_study()
    metadata.loc[["s6", "s7"], "run"] = "run2"
    options = {"categorical_covariates": ["site"], "reference_rule": "largest"}
    result = q2.correct(table, metadata, "run", ["site", "age"], **options, **BLANKS, zeros="trim", random_seed=7)
    for fact in (
        "read counts of 58 samples",
        "'run' (3 batches)",
        "'site' (categorical, 3 levels) and 'age' (continuous)",
        "batch 'run2', chosen as the largest",
        "no zero was filled",
        "2 samples, marked 'blank' in 'kind'",
        "seed was 7",
    ):
        assert fact in result.methods and fact in paragraph_of(result.report)
    assert result.methods.endswith("doi:10.7554/eLife.46923")


@pytest.mark.parametrize("name", ["conqur", "nb_cqr", "tune_conqur"])
def test_the_reference_is_the_one_that_was_chosen(name):
    result = getattr(q2, name)(*small_study(60, 12), **DESIGN, quantile_levels=9)
    assert any(note.startswith(f"Reference batch: '{result.reference_batch}'") for note in result.notes)
    assert f"batch '{result.reference_batch}'" in result.methods
    if name == "tune_conqur":
        assert result.methods.startswith(paragraph_of(result.report))


def test_a_method_that_ignores_covariates_does_not_claim_to_protect_them(study):
    assert "does not protect covariates" in q2.mean_center(*study, **DESIGN).methods
    assert "was protected in full" in q2.mean_center(*study, **DESIGN, protect="always").methods


@pytest.mark.parametrize("method", ["combat", "correct", None])
def test_an_outside_table_is_not_credited_to_us(study, method):
    table, metadata = study
    text = paragraph_of(q2.evaluate(table, table, metadata, **DESIGN, method=method, permutations=199))
    correction, _, assessment = text.partition("The adjustment was assessed")
    assert "q2-batchcorrect" not in correction and "et al." not in correction and "[give the software" in correction
    assert (method or "[name the method]") in correction
    assert "q2-batchcorrect" in assessment and "199 permutations" in assessment


def test_the_assessment_gives_the_permutations_and_samples_really_used(monkeypatch):
    monkeypatch.setattr(variation, "_MOST_WORK", 250 * 50**2 * 2)
    monkeypatch.setattr(Sampling.of.__func__, "__defaults__", (50,))
    table, metadata = labelled_study()
    text = paragraph_of(q2.correct(table, metadata, **DESIGN, subject_column="mouse").report)
    assert "a random 50 of the 60 samples" in text and "repeated measures of each 'mouse'" in text
    assert "up to 999 permutations" in text and "'run' uses 250 permutations" in text


def test_a_stored_model_says_what_it_was_fitted_with(study, tmp_path):
    table, metadata = study
    q2.fit(table[metadata["run"] != "run2"], metadata, **DESIGN, reference_batch="run1", protect="always").save(
        tmp_path
    )
    model = q2.BatchModel.load(tmp_path)
    blind, told = (q2.apply(*study, model, use_covariates=each).methods for each in (False, True))
    assert "case mix was assumed" in blind and "covariates were read" in told and "[" not in blind + told
    assert "reference batch 'run1'" in blind and "60 samples in 2 batches" in blind and "protected in full" in blind
    extended = q2.extend(*study, model)
    assert "'run2' was new to the model" in extended.methods and "model was extended" in extended.methods
    assert "2 batches of 'run', and later extended by 1 batch" in q2.apply(*study, extended.model).methods


def test_distances_have_a_paragraph_and_the_plain_command_writes_it(tmp_path):
    table, metadata = labelled_study()
    result = q2.correct_distances(table, metadata, **DESIGN, **BLANKS, metric="Jaccard")
    assert "Jaccard distances between 58 samples" in result.methods and "2 samples" in result.methods
    assert paragraph_of(result.report).startswith(result.methods.partition("\n")[0])
    paths = {"table": tmp_path / "table.tsv", "metadata": tmp_path / "metadata.tsv"}
    table.T.to_csv(paths["table"], sep="\t")
    metadata.to_csv(paths["metadata"], sep="\t")
    run_job(ACTIONS["limma"], paths, DESIGN, tmp_path / "out", False)
    assert (tmp_path / "out/methods.txt").read_text().strip() == q2.limma(table, metadata, **DESIGN).methods

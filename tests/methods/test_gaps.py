"""Every action on a study in which some samples lack their covariates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import q2_batchcorrect as q2
from q2_batchcorrect.spec.methods import METHODS
from q2_batchcorrect.spec.ports import BETAS, COUNTS
from tests.leaks import leaks_to_a_forest, leaks_to_feature_tests, shuffled_labels
from tests.methods.known_truth import corrections, kind_of, known_study, takes_option
from tests.studies import small_study

pytestmark = pytest.mark.filterwarnings("ignore::q2_batchcorrect.errors.DesignWarning")
COVARIATES = ["group", "age"]
BY_LABEL = ("abaco", "percentile")


def with_gaps(metadata):
    """A third of the groups blank at random, and age blank in a whole run."""
    rng = np.random.default_rng(5)
    age = pd.Series(rng.normal(50, 10, len(metadata)), metadata.index)
    group = metadata["group"].mask(rng.random(len(metadata)) < 1 / 3)
    return metadata.assign(group=group, age=age.mask(metadata["run"] == "run1"))


def gappy(takes, **sizes):
    study = known_study(takes, **{"n_batches": 3, "batch_size": 40, "n_features": 40} | sizes)
    return replace(study, metadata=with_gaps(study.metadata))


@pytest.fixture(scope="module")
def counts():
    table, metadata = small_study()
    return table, with_gaps(metadata)


@pytest.mark.parametrize(("name", "options"), corrections([name for name in METHODS if name not in BY_LABEL]))
def test_samples_with_no_label_are_corrected_as_well_as_with_one(name, options):
    study = gappy(kind_of(name, options))
    whole = known_study(study.takes, 3, 40, 40)
    blank = study.metadata["group"].isna().to_numpy()
    errors = [
        abs(levels - study.truth)[blank].mean()
        for levels in (study.corrected(name, COVARIATES, **options), whole.corrected(name, ["group"], **options))
    ]
    assert errors[0] < 1.15 * errors[1]


@pytest.mark.parametrize("name", [name for name in METHODS if takes_option(name, "as_published")])
def test_published_forms_refuse(name):
    with pytest.raises(q2.InputError, match="needs every sample's covariates, but 'group' has no value for 4"):
        gappy(METHODS[name].takes).corrected(name, COVARIATES, as_published=True)


@pytest.mark.parametrize("name", BY_LABEL)
def test_methods_that_map_by_label_refuse(name):
    with pytest.raises(q2.InputError, match=r"'group' has no value for 4.*Fill in"):
        gappy(COUNTS).corrected(name, ["group"])


@pytest.mark.parametrize(("name", "options"), corrections(["correct", "combat", "conqur", "combat_met"]))
def test_a_meaningless_label_with_gaps_stays_hidden_and_so_do_the_gaps(name, options):
    study = gappy(kind_of(name, options), n_batches=8, batch_size=15, n_features=100)
    labels = shuffled_labels(len(study.table))
    gaps = np.random.default_rng(4).random(np.shape(labels)) < 1 / 3
    tables = [
        study.corrected(name, ["fake", *COVARIATES], {"fake": np.where(gap, "", np.where(label, "a", "b"))}, **options)
        for label, gap in zip(labels, gaps, strict=True)
    ]
    assert not leaks_to_a_forest(tables, labels) | leaks_to_feature_tests(tables, labels)
    assert not leaks_to_feature_tests(tables, gaps)


def test_crossed_columns_that_together_determine_a_covariate_are_refused(counts):
    table, metadata = counts
    kit = np.arange(len(table)) // 3 % 2
    dose = ((metadata["run"] == "run0") + 2.0 * kit).where(metadata["group"].notna())
    with pytest.raises(q2.DesignError, match="Together, 'run', 'kit' determine"):
        q2.correct(table, metadata.assign(kit=kit, dose=dose), "run", ["dose"], other_batch_columns=["kit"])


def test_the_known_labels_beat_none():
    """The runs hold 80% and 20% cases, so a correction without the labels takes biology with it."""
    study = known_study(COUNTS, n_batches=4, batch_size=100, n_features=60)
    rng = np.random.default_rng(0)
    follows = (study.metadata["group"] == "case") == study.metadata["run"].isin(["run0", "run1"])
    kept = (follows | (rng.random(len(follows)) < 0.25)).to_numpy()
    study = replace(study, table=study.table[kept], metadata=study.metadata[kept], truth=study.truth[kept])
    partly = study.metadata["group"].mask(rng.random(kept.sum()) < 1 / 3)

    def error(covariates):
        return abs(study.corrected("correct", covariates, added={"partly": partly}) - study.truth).mean()

    assert error(["partly"]) < 0.7 * error([])
    assert error(["partly"]) < 1.2 * error(["group"])


def test_the_notes_and_the_paragraph_count_the_gaps(counts):
    result = q2.correct(*counts, "run", COVARIATES)
    assert "'age' has no value for 30 of 90 samples" in " ".join(result.notes)
    assert "'age' for 30 of the 90 samples" in result.methods
    assert result.table.shape == counts[0].shape


def test_the_order_of_samples_does_not_matter(counts):
    table, metadata = counts
    expected = q2.correct(table, metadata, "run", COVARIATES, zeros="match").table
    assert q2.correct(table[::-1], metadata, "run", COVARIATES, zeros="match").table[::-1].equals(expected)


@pytest.mark.parametrize("zeros", ["keep", "match"])
def test_a_new_batch_takes_its_case_mix_from_the_labels_it_has(counts, zeros):
    table, metadata = counts
    model = q2.fit(table, metadata, "run", ["group"], zeros=zeros)
    cases = table[(metadata["run"] == "run0") & (metadata["group"] != "control")]
    labelled = metadata.assign(run="new", group="case")
    partly = labelled.assign(group=metadata["group"])
    assert partly.loc[cases.index, "group"].isna().any()
    expected, found = (q2.apply(cases, each, model, use_covariates=True) for each in (labelled, partly))
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert f"'group' has no value for {partly.loc[cases.index, 'group'].isna().sum()} of" in " ".join(found.notes)


def test_distances_protect_what_is_known(counts):
    table, metadata = counts
    distances = pd.DataFrame(squareform(pdist(np.log1p(table))), table.index, table.index)
    result = q2.correct_distances(distances, metadata, "run", COVARIATES)
    assert result.distances.shape == distances.shape
    assert "of its estimated effect was protected" in next(note for note in result.notes if "Covariate 'group'" in note)


def biology(report, metric):
    metrics = report.metrics
    return metrics[(metrics["variable"] == "group") & (metrics["metric"] == metric)]["value"].to_numpy()


def test_check_judges_biology_on_the_samples_with_a_value(counts):
    table, metadata = counts
    options = {"permutations": 199}
    found = q2.check(table, metadata, "run", ["group"], **options)
    expected = q2.check(table[metadata["group"].notna()], metadata, "run", ["group"], **options)
    assert found.verdict.startswith("Go ahead")
    assert biology(found, "adjusted R2")[0] == pytest.approx(biology(expected, "adjusted R2")[0], rel=0.02)


@pytest.mark.parametrize("covariates", [COVARIATES, COVARIATES[::-1]])
def test_evaluate_passes_a_sound_correction_and_draws_it(counts, covariates, tmp_path):
    table, metadata = counts
    report = q2.evaluate(table, q2.correct(*counts, "run", covariates).table, metadata, "run", covariates)
    assert report.passed
    assert biology(report, "effect kept")[0] == pytest.approx(1, abs=0.15)
    report.save(tmp_path)
    assert "no value for 30 of 90 samples" in (tmp_path / "index.html").read_text()


def test_evaluate_sees_biology_erased(counts):
    table, metadata = counts
    erased = q2.correct(table, small_study()[1], "group", other_batch_columns=["run"]).table
    assert "biology was lost" in q2.evaluate(table, erased, metadata, "run", COVARIATES, permutations=199).verdict


def test_audit_finds_no_leak_and_planted_effects_kept(counts):
    report = q2.audit(*counts, "run", COVARIATES, shuffles=4)
    assert report.verdict.startswith("No leak found")


def test_compare_ranks_the_methods_that_take_gaps(counts):
    report = q2.compare(*counts, "run", COVARIATES, methods=["correct", "limma", "abaco"], shuffles=2)
    assert {"correct", "limma"} <= set(report.metrics["table"])


def test_validate_scores_the_batches_that_have_values(counts):
    assert q2.validate(*counts, "run", COVARIATES).passed
    notes = q2.validate(*counts, "run", COVARIATES[::-1]).notes
    assert "Batch 'run1' was not scored. It has no value of 'age'." in notes


def test_reports_on_methylation():
    study = gappy(BETAS, batch_size=20, n_features=200)
    corrected = q2.combat_met(study.table, study.metadata, "run", COVARIATES).table
    assert q2.check(study.table, study.metadata, "run", COVARIATES, permutations=199).verdict.startswith("Go ahead")
    assert q2.evaluate(study.table, corrected, study.metadata, "run", COVARIATES, permutations=199).passed
    assert q2.audit(study.table, study.metadata, "run", ["group"], shuffles=20).verdict.startswith("No leak found")


def test_a_survey_and_hidden_factors_take_gaps(counts, tmp_path):
    assert biology(q2.check(*counts, covariates=COVARIATES, permutations=199), "p").min() < 0.05
    result = q2.hidden_factors(*counts, covariates=COVARIATES)
    assert len(result.table) == len(counts[0])
    assert "'age' for 30 of the 90 samples" in result.methods
    result.report.save(tmp_path)


def test_differential_leaves_out_words_for_missing_and_reads_the_rest_as_numbers(counts):
    table, metadata = counts
    stages = np.array(["1", "2", "3", "4", "not collected"])[np.arange(len(table)) % 5]
    notes = " ".join(q2.differential(table, metadata.assign(stage=stages), "run", ["stage"]).notes)
    assert "Left out, with no value for 'stage': 18 samples" in notes
    assert "stage (numeric)" in notes

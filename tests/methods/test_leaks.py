"""No correction may make a meaningless covariate visible. A new method is tested as soon as it is declared."""

import numpy as np
import pytest

from q2_batchcorrect import InputError, percentile
from q2_batchcorrect.spec.methods import METHODS
from tests.leaks import DRAWS, confounded_labels, leaks_to_a_forest, leaks_to_feature_tests, shuffled_labels
from tests.methods.known_truth import corrections, kind_of, known_study

SAMPLES, FEATURES = 120, 100
NUMBERS = np.random.default_rng(3).normal(size=(DRAWS, SAMPLES))
MOST_PULL = 0.02  # The changed labels also move the fit a little, by under 0.01.
NO_NUMBERS = {"abaco"}  # It refuses a numeric covariate.
pytestmark = pytest.mark.filterwarnings("ignore::q2_batchcorrect.DesignWarning")


def study_for(name, n_batches=8, options=None):
    """The smaller the batches, the more a method can leak."""
    return known_study(kind_of(name, options or {}), n_batches, SAMPLES // n_batches, FEATURES)


def corrected_with(labels, study, name, options):
    """A table for each fake label, which is protected beside the real group and a random number."""
    covariates = ["fake", "group"] if name in NO_NUMBERS else ["fake", "group", "number"]
    return [
        study.corrected(name, covariates, {"fake": np.where(label, "case", "control"), "number": number}, **options)
        for label, number in zip(labels, NUMBERS, strict=True)
    ]


def leaks_of_random_covariates(study, name, options):
    labels = shuffled_labels(SAMPLES)
    tables = corrected_with(labels, study, name, options)
    of_number = leaks_to_feature_tests(tables, NUMBERS > 0)
    of_label = leaks_to_a_forest(tables, labels) | leaks_to_feature_tests(tables, labels)
    return of_label | {f"{measure} for the number": value for measure, value in of_number.items()}


def leaks_of_a_confounded_label(study, name, options):
    """A forest is not asked: it reads such a label from any trace of the batches."""
    labels = confounded_labels(study.metadata["run"])
    return leaks_to_feature_tests(corrected_with(labels, study, name, options), labels)


def pull_of_own_label(name, options):
    """How far one sample of each batch moves when only its fake label changes, as a share of its values."""
    study, label = study_for(name, options=options), shuffled_labels(SAMPLES)[0]
    flipped = ~study.metadata["run"].duplicated().to_numpy()
    before, after = (
        study.corrected(name, ["fake", "group"], {"fake": np.where(each, "case", "control")}, **options)[flipped]
        for each in (label, label ^ flipped)
    )
    return abs(after - before).sum() / before.sum()


@pytest.mark.parametrize(("name", "options"), corrections(METHODS))
def test_a_default_does_not_move_a_sample_by_its_own_meaningless_label(name, options):
    """This sees a leak too weak for a forest or a test to find in 120 samples."""
    assert pull_of_own_label(name, options) < MOST_PULL


@pytest.mark.parametrize(("name", "options"), corrections(METHODS))
def test_a_default_hides_random_covariates(name, options):
    assert not leaks_of_random_covariates(study_for(name, options=options), name, options)


@pytest.mark.parametrize(("name", "options"), corrections(METHODS))
def test_a_default_does_not_turn_the_batches_into_a_label_that_follows_them(name, options):
    assert not leaks_of_a_confounded_label(study_for(name, options=options), name, options)


@pytest.mark.parametrize(("name", "options"), corrections([name for name in METHODS if name != "percentile"]))
def test_always_protecting_hides_random_covariates_in_batches_of_thirty(name, options):
    """It keeps chance effects by design, so it promises less: not small batches, nor a label that follows them."""
    assert not leaks_of_random_covariates(study_for(name, 4, options), name, options | {"protect": "always"})


@pytest.mark.parametrize(("name", "n_batches"), [("conqur", 8), ("conqur", 4), ("nb_cqr", 8)])
def test_each_measure_catches_the_published_two_part_models(name, n_batches):
    leaks = leaks_of_random_covariates(study_for(name, n_batches), name, {"as_published": True})
    assert {"forest AUC", "discoveries", "false positives", "false positives for the number"} <= set(leaks)


@pytest.mark.parametrize("name", ["conqur", "nb_cqr"])
def test_the_pull_of_a_label_catches_the_published_modes(name):
    assert pull_of_own_label(name, {"as_published": True}) > MOST_PULL


def test_the_forest_catches_published_percentiles():
    assert "forest AUC" in leaks_of_random_covariates(study_for("percentile"), "percentile", {"as_published": True})


@pytest.mark.parametrize("name", ["conqur", "combat", "limma", "plsda", "combat_met", "combat_biseq", "combat_m"])
def test_a_confounded_label_catches_the_published_modes(name):
    assert "false positives" in leaks_of_a_confounded_label(study_for(name), name, {"as_published": True})


def test_percentile_refuses_to_rank_controls_against_themselves_everywhere(study):
    with pytest.raises(InputError, match="writes the label into the table"):
        percentile(*study, "run", "group", "control", protect="always")

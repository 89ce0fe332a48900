"""Covariates that some samples lack: how they are read, filled and refused."""

import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect.design.cautions import design_cautions
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, InputError
from q2_batchcorrect.spec.corrections import FitOptions
from q2_batchcorrect.stats.shuffles import shuffles

SIZE = 240
RUN = np.arange(SIZE) % 4


def design_of(categorical=None, **columns):
    metadata = pd.DataFrame({"run": [f"r{run}" for run in RUN], **columns})
    options = FitOptions(batch_column="run", covariates=list(columns), categorical_covariates=categorical)
    return Design.read(metadata, options)


def blanked(values, seed=0):
    return pd.Series(values).mask(np.random.default_rng(seed).random(SIZE) < 1 / 3)


def slopes(design, response):
    return np.linalg.lstsq(design.within_batches(design.matrix), response, rcond=None)[0]


def test_an_effect_is_that_among_the_samples_with_a_value():
    rng = np.random.default_rng(1)
    case = rng.random(SIZE) < np.where(RUN % 2, 0.8, 0.2)
    response = 2 * case + RUN + rng.normal(size=SIZE)
    labels = blanked(np.where(case, "b", "a")).mask(RUN == 3)
    known = labels.notna().to_numpy()
    complete_cases = np.linalg.lstsq(np.c_[case, np.eye(4)[RUN]][known], response[known], rcond=None)[0][0]
    assert slopes(design_of(group=labels), response)[0] == pytest.approx(complete_cases)


def test_a_gap_is_like_its_batch_and_an_empty_batch_like_the_study():
    case = np.random.default_rng(1).random(SIZE) < np.where(RUN % 2, 0.8, 0.2)
    labels = blanked(np.where(case, "b", "a")).mask(RUN == 3)
    known = labels.notna().to_numpy()
    column = design_of(group=labels).matrix[:, 0]
    assert column[~known & (RUN == 1)] == pytest.approx(case[known & (RUN == 1)].mean())
    assert column[RUN == 3] == pytest.approx(case[known].mean())


def test_an_effect_does_not_pass_to_a_related_covariate():
    rng = np.random.default_rng(2)
    weight = rng.normal(size=SIZE)
    age = weight + 0.5 * rng.normal(size=SIZE)
    design = design_of(weight=weight, age=blanked(age))
    # Filled by batch alone, weight would get about 0.7 of the effect of age.
    assert slopes(design, age) == pytest.approx([0, age.std()], abs=0.1)


@pytest.mark.parametrize("labels", [blanked(RUN % 2), blanked(RUN), pd.Series(RUN % 2).mask(RUN == 3)])
@pytest.mark.parametrize("categorical", [None, ["group"]])
def test_gaps_do_not_hide_confounding(labels, categorical):
    design = design_of(categorical, group=labels, age=blanked(np.random.default_rng(3).normal(size=SIZE), seed=4))
    assert design.is_confounded()
    with pytest.raises(DesignError, match=r"(?s)'group' is confounded.*\(no value\)"):
        design.require_correctable(None)


def test_gaps_do_not_hide_confounding_by_two_covariates_together():
    age = np.random.default_rng(3).normal(50, 10, SIZE)
    design = design_of(at_entry=blanked(age, seed=1), at_visit=blanked(age + RUN, seed=2))
    with pytest.raises(DesignError, match="Together"):
        design.require_correctable(None)


def test_a_covariate_that_whole_batches_lack_is_accepted_with_a_caution():
    design = design_of(age=pd.Series(np.random.default_rng(3).normal(size=SIZE)).mask(RUN > 1))
    design.require_correctable(None)
    assert "'age' has no value for 120 of 240 samples" in " ".join(design.notes)
    assert [caution[:45] for caution in design_cautions(design)] == ["No sample of 'r2', 'r3' has a value for 'age'"]


def test_a_few_values_that_speak_for_a_batch_are_named():
    age = pd.Series(np.random.default_rng(3).normal(size=SIZE)).mask((RUN == 2) & (np.arange(SIZE) > 8))
    assert "In 'r2', fewer than 5 samples" in design_cautions(design_of(age=age))[0]


def test_an_empty_covariate_is_refused():
    with pytest.raises(InputError, match="'age' has no value for any sample"):
        design_of(age=[None] * SIZE)


def test_cases_marked_and_controls_left_empty_are_refused():
    with pytest.raises(InputError, match="holds only 'case', and has no value for 120 samples"):
        design_of(disease=np.where(np.arange(SIZE) < 120, "case", ""))


WORDS = ["NA", "missing", "Not Collected", "not_applicable", "not provided", "unknown", "restricted access"]


@pytest.mark.parametrize("word", [*WORDS, "missing: control sample"])
def test_a_word_for_missing_is_a_gap_among_numbers_and_a_group_among_labels(word):
    stages = np.array(["1", "2", word])[np.arange(SIZE) % 3]
    design = design_of(stage=stages, diet=np.array(["meat", "plants", "fish", "eggs", word])[np.arange(SIZE) % 5])
    stage, diet = design.covariates
    assert (stage.is_numeric, stage.n_gaps, len(diet.levels), diet.n_gaps) == (True, 80, 5, 0)
    cautions = " ".join(design_cautions(design))
    assert f"'{word}' in column 'stage' was taken as a missing value" in cautions
    assert f"'{word}' in column 'diet' was taken as a group of 48 samples" in cautions
    assert len(design_of(["stage"], stage=stages).covariates[0].levels) == 3


def test_shuffles_leave_the_gaps_in_place():
    values = blanked(np.arange(SIZE) // 2).to_numpy()
    known = ~np.isnan(values)
    sources = shuffles(values, 5, np.random.default_rng(0), subjects=np.arange(SIZE) // 2, known=known)
    assert (sources[:, ~known] == np.flatnonzero(~known)).all()
    assert known[sources[:, known]].all()
    assert (values[sources] != values)[:, known].mean() > 0.9

import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.inference.hidden.counting import count_hidden
from q2_batchcorrect.spec.hidden import HiddenFactorOptions
from tests.inference.hidden.unrecorded import made

KINDS = ["counts", "betas"]


def counted(table, metadata, known=("group",), **options):
    study = open_study(table, metadata, HiddenFactorOptions(**options))
    return count_hidden(study, pd.get_dummies(study.metadata[list(known)]).to_numpy(float))


@pytest.mark.parametrize("kind", [*KINDS, "shares"])
@pytest.mark.parametrize(("n_samples", "n_features"), [(16, 1000), (60, 300), (300, 60), (200, 1000)])
def test_noise_has_no_factor_however_unequal_the_features_and_the_depths(kind, n_samples, n_features):
    found = []
    for seed in range(5):
        study = made(kind, n_samples, n_features, batch=0, effect=1, depths=(3, 5), seed=seed)
        table = study.table.div(study.table.sum(axis=1), axis=0) if kind == "shares" else study.table
        found.append(counted(table, study.metadata).n_factors)
    assert found == [0] * 5


def test_a_few_noisy_samples_are_no_factor():
    study = made("betas", batch=0)
    noise = np.random.default_rng(1).normal(size=study.table.shape) * np.where(np.arange(60) < 3, 4, 1)[:, None]
    assert counted(study.table * 0 + noise, study.metadata, scale="m-values").n_factors == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("runs", [2, 4])
def test_runs_are_found_until_they_are_known(kind, runs):
    study = made(kind, 120, runs=runs)
    found = counted(study.table, study.metadata)
    assert found.n_factors == runs - 1 and (found.shares > found.threshold).all()
    assert counted(study.table, study.metadata, ["group", "run"]).n_factors == 0


def test_a_run_is_found_though_it_is_also_the_shallow_one():
    study = made("counts", depths=(4.5, 4.6))
    kept = np.where(study.metadata["run"] == "run0", 0.1, 1)[:, None]
    for table, expected in ((study.table, 1), (study.clean, 0)):
        thinned = table * 0 + np.random.default_rng(1).binomial(table, kept)
        assert counted(thinned, study.metadata).n_factors == expected


def test_subjects_are_no_factors():
    study = made("betas", batch=0)
    subject = np.arange(60) // 6
    rng = np.random.default_rng(1)
    table = study.table * 0 + rng.normal(size=(60, 300)) + rng.normal(size=(10, 300))[subject]
    metadata = study.metadata.assign(subject=subject)
    assert counted(table, metadata, scale="m-values").n_factors > 3
    assert counted(table, metadata, scale="m-values", subject_column="subject").n_factors == 0


def test_too_small_a_study_cannot_tell():
    study = made("betas", n_samples=4)
    assert not counted(study.table, study.metadata, scale="beta").can_tell

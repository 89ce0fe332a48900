import numpy as np
import pytest

from q2_batchcorrect import InputError, simulate
from tests.studies import small_study


def test_zinb_follows_the_paper():
    study = simulate()
    assert study.table.shape == (200, 1000) and (study.truth != 0).sum().tolist() == [500, 100, 200]
    assert study.metadata["batch"].value_counts().tolist() == [120, 80]
    first = study.metadata["batch"] == "run1"
    assert study.table[first].equals(study.batch_free_table[first])
    assert study.table.equals(simulate().table) and not study.table.equals(simulate(random_seed=1).table)


def test_planted_batch_effects_are_those_of_the_truth():
    study = simulate(scenario="zinb-batch-only", n_samples=4000, n_features=100)
    means = study.table.where(study.table > 0).groupby(study.metadata["batch"]).mean()
    assert np.log(means.loc["run2"] / means.loc["run1"]).corr(study.truth["batch_effect"]) > 0.9
    assert not study.truth["group_effect"].any()


@pytest.mark.parametrize(("scenario", "fold"), [("A", 1), ("B", 4), ("C", 64), ("F", 64)])
def test_template_scenarios_keep_depth_and_plant_their_fold_change(scenario, fold):
    template = small_study(400, 60, batch_effect=0)[0] * 1000
    study = simulate(scenario=scenario, template=template)
    assert study.table.shape == (270, 60) and (study.truth["group_effect"] != 0).sum() == 20
    assert study.table.sum(axis=1).to_numpy() == pytest.approx(study.batch_free_table.sum(axis=1).to_numpy(), abs=30)
    second, falling = study.metadata["batch"] == "run2", study.truth["batch_effect"] <= 0
    totals = [each.loc[second, falling].to_numpy().sum() for each in (study.batch_free_table, study.table)]
    assert totals[0] / totals[1] == pytest.approx(fold, rel=0.01)
    assert (np.corrcoef(second, study.table.sum(axis=1))[0, 1] > 0.25) == (scenario == "F")


def test_a_template_is_asked_for():
    with pytest.raises(InputError, match="Give a table as the template"):
        simulate(scenario="C")


def test_an_array_study_has_the_effects_of_its_truth():
    study = simulate(scenario="array", n_features=400)
    raw, free = (np.log(table / (1 - table)) for table in (study.table, study.batch_free_table))
    assert (raw - free).std(ddof=0).to_numpy() == pytest.approx(study.truth["batch_effect"], abs=0.03)
    means = free.groupby(study.metadata["group"]).mean()
    # Four and a half standard errors of a difference between two groups of 48.
    assert (means.loc["case"] - means.loc["control"]).to_numpy() == pytest.approx(study.truth["group_effect"], abs=0.23)
    assert study.metadata.nunique().to_dict() == {"batch": 12, "group": 2, "position": 8, "plate": 2}
